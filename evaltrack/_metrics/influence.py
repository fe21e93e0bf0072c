"""How much each row, group or stretch of time moves a metric: what its variance is made from.

The influences of U units sum to about 0, and U times each is that unit's pseudo-value, centred.
"""

import numpy as np

from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import Units


def influences_on_rows(metric: Metric, scored: Scored) -> np.ndarray:
    def compute() -> np.ndarray:
        return metric.influences(scored, Units.independent(scored.rows, metric.most_units, True))

    return scored.once((metric, "influences"), compute)


def influences_on_folds(metric: Metric, cv: CrossValidation) -> np.ndarray:
    """Averaged over the repeats, which all have the same units."""

    def compute() -> np.ndarray:
        units = Units.independent(cv.first.rows, metric.most_units, True)
        per_repeat = []
        for scored, folds in cv.repeats:
            places = np.searchsorted(cv.first.rows.numbers, scored.rows.numbers)
            own = Units(units.of_row[places], units.count)
            per_repeat.append(
                metric.influences(scored, own, None if cv.is_pooled(metric) else folds)
            )
        return np.mean(per_repeat, axis=0)

    return cv.pooled.once((metric, "influences"), compute)
