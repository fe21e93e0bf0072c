"""Metrics from sums over rows.

Sums add up, so one table of them, with a line for each unit, gives the folds' values, the
jackknife and the bootstrap. Each formula works on many lines at once.
"""

import dataclasses

import numpy as np

from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import MOST_UNITS, REPLICATES, Units


def divided(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise, float), where=below > 0)


def _evenly_by_fold(scored: Scored, folds: Units) -> Scored:
    """Weighted so that each fold counts the same, whatever its size."""

    def compute() -> Scored:
        weights = scored.weighted(np.ones(len(scored)))
        weights = divided(weights, folds.total(weights)[folds.of_row], 0)
        return Scored(dataclasses.replace(scored.rows, weights=weights), scored.predicted)

    return scored.once((_evenly_by_fold, folds), compute)


class SumMetric(Metric):
    resamples, most_units = REPLICATES, MOST_UNITS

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

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> np.ndarray:
        """The jackknife's. A unit that the metric hangs on may move it by all of its reach."""
        if folds is not None:
            scored = _evenly_by_fold(scored, folds)
        value = self.value(scored)
        others = np.nan_to_num(
            self.without_each(scored, units), nan=value - self.sign * self.reach(value)
        )
        return (others.mean() - others) * (units.count - 1) / units.count

    def _resampled(self, scored: Scored, units: Units, draws: np.ndarray) -> np.ndarray:
        sums = draws.T @ self.sums(scored, units)
        return self.of_sums(sums, sums)
