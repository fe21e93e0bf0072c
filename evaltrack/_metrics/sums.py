"""Metrics from sums over rows.

Sums add up, so one table of them, with a line for each unit, gives the folds' values, the
jackknife and the bootstrap. Each formula works on many lines at once.
"""

import numpy as np

from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import Units


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise, float), where=below > 0)


class SumMetric(Metric):
    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        raise NotImplementedError

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The value of each line. `whole` is what the jackknife left it out of, or else `sums`."""
        raise NotImplementedError

    def value(self, scored: Scored) -> float:
        return float(self.by_unit(scored, scored.whole)[0])

    def by_unit(self, scored: Scored, units: Units) -> np.ndarray:
        sums = self.sums(scored, units)
        return self.of_sums(sums, sums)

    def without_each(self, scored: Scored, units: Units) -> np.ndarray:
        # Added up from both ends: subtracting a vast unit from the whole would lose the rest.
        sums = self.sums(scored, units)
        others = np.zeros(sums.shape)
        others[1:] += np.cumsum(sums[:-1], axis=0)
        others[:-1] += np.cumsum(sums[:0:-1], axis=0)[::-1]
        return self.of_sums(others, sums.sum(axis=0, keepdims=True))

    def _resampled(self, scored: Scored, draws: np.ndarray) -> np.ndarray:
        sums = draws.T @ self.sums(scored, scored.units)
        return self.of_sums(sums, sums)
