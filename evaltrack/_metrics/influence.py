"""How much each row, group or stretch of time moves a metric: what its variance is made from.

The influences of U units sum to about 0, and U times each is that unit's pseudo-value, centred.
"""

import numpy as np

from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import Units


def influences_on_rows(metric: Metric, scored: Scored) -> np.ndarray:
    return scored.once(
        (metric, "influences"), lambda: metric.influences(scored, _units(scored, metric.most_units))
    )


def influences_on_folds(metric: Metric, cv: CrossValidation) -> np.ndarray:
    """Averaged over the repeats, which all have the same units."""

    def compute() -> np.ndarray:
        most = metric.most_units
        units = cv.shared((_units_by_repeat, most), lambda: _units_by_repeat(cv, most))
        per_repeat = [
            metric.influences(scored, own, None if cv.is_pooled(metric) else folds)
            for (scored, folds), own in zip(cv.repeats, units, strict=True)
        ]
        return np.mean(per_repeat, axis=0)

    return cv.pooled.once((metric, "influences"), compute)


def _units(scored: Scored, most: int) -> Units:
    """The same object for all metrics, so that they share the sums that they make of it."""
    return scored.once((_units, most), lambda: Units.independent(scored.rows, most, True))


def _units_by_repeat(cv: CrossValidation, most: int) -> list[Units]:
    units, numbers = _units(cv.first, most), cv.first.rows.numbers
    by_number = np.zeros(numbers[-1] + 1, np.intp)
    by_number[numbers] = units.of_row
    return [Units(by_number[scored.rows.numbers], units.count) for scored, _ in cv.repeats]
