"""Cross-validated metrics: each fold's value, how they combine, and how each row moves them.

- **Mean.** The value is the mean of the folds' values. AUC and average precision belong here
  because each fold's model has its own scale of scores. Folds where the metric is undefined are
  skipped, with a warning.
- **Pooling.** The metric is computed once on all the out-of-fold predictions of a repeat, and the
  repeats are averaged. A mean of F over small folds is biased, and can reverse a ranking. So
  `value` is not the mean of `folds` for these metrics.

A pooled metric M has no fold values that average to it, so its spread comes from the jackknife. Of
k folds, fold j has the pseudo-value

    k · M(all folds) − (k − 1) · M(all folds but j)

Macro averages keep the classes of the whole repeat when a fold is left out.
"""

import weakref
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any

import numpy as np

from evaltrack._metrics.estimate import mean_of_defined
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored, Units, Value
from evaltrack._splits.table import Splits
from evaltrack.stats._rows import Variation, over_seeds

_OF_SPLITS = weakref.WeakKeyDictionary[Splits, dict[Hashable, Any]]()


class CrossValidation:
    """A model's out-of-fold predictions, which follow `splits.tested`."""

    def __init__(self, splits: Splits, predicted: Predictions) -> None:
        self.splits = splits
        self.pooled = Scored(splits.tested_rows, predicted)  # all the folds, of all repeats

    def shared(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For what depends on the splits alone, and so is the same for all their models."""
        known = _OF_SPLITS.setdefault(self.splits, {})
        if key not in known:
            known[key] = compute()
        return known[key]

    @cached_property
    def first(self) -> Scored:
        """Each row's first out-of-fold prediction, in row order."""
        first = self.splits.first_tests
        rows = self.shared("first", lambda: self.pooled.rows[first])
        # Most callers want only its rows, and the scores may be large.
        return Scored(rows, partial(self.pooled.predicted.__getitem__, first))

    @cached_property
    def repeats(self) -> list[tuple[Scored, Units]]:
        """Each repeat's predictions, and its folds."""
        sizes = self.splits.fold_sizes.reshape(self.splits.repeats, -1)
        ends = np.cumsum(sizes.sum(axis=1))
        folds = self.shared("folds", lambda: list(map(Units.of_sizes, sizes)))
        return [
            (self.pooled[end - own.sum() : end], units)
            for own, end, units in zip(sizes, ends, folds, strict=True)
        ]

    @cached_property
    def seeds(self) -> "list[CrossValidation]":
        return [CrossValidation(self.splits, own) for own in self.pooled.predicted.seeds]

    def by_seed(self, metric: Metric) -> np.ndarray:
        return np.array([own.value(metric) for own in self.seeds])

    def is_pooled(self, metric: Metric) -> bool:
        return metric.pooled or not self.splits.design.scores_each_fold

    def value(self, metric: Metric) -> float:
        if self.is_pooled(metric):
            return mean_of_defined(self._repeat_values(metric))
        return mean_of_defined(self.fold_values(metric))

    def fold_values(self, metric: Metric) -> np.ndarray:
        if not (self.splits.design.scores_each_fold or metric.is_row_mean):
            return np.full(len(self.splits.folds), np.nan)
        return self.pooled.once(
            (metric, "folds"), lambda: np.concatenate([metric.by_unit(*r) for r in self.repeats])
        )

    def fold_pseudo_values(self, metric: Metric) -> np.ndarray:
        """Values that vary as the folds do: their own, or for a pooled metric the jackknife's."""
        if not (metric.pooled and self.splits.has_fold_spread):
            return self.fold_values(metric)

        def jackknife() -> np.ndarray:
            k, others = (
                self.splits.folds_per_repeat,
                [metric.without_each(*r) for r in self.repeats],
            )
            return k * np.repeat(self._repeat_values(metric), k) - (k - 1) * np.concatenate(others)

        return self.pooled.once((metric, "jackknife"), jackknife)

    def _repeat_values(self, metric: Metric) -> np.ndarray:
        return self.pooled.once(
            (metric, "repeats"), lambda: np.array([metric.value(rows) for rows, _ in self.repeats])
        )


def influences_on_rows(metric: Metric, scored: Scored) -> np.ndarray:
    """How much each row, group or stretch of time moves a metric: what makes its variance.

    The influences of U units sum to about 0, and U times each is that unit's pseudo-value, centred.
    """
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


def variation_on_rows(metric: Metric, scored: Scored) -> Variation:
    """With the fits taken as given."""
    seeds = scored.once((metric, "seeds"), lambda: over_seeds(metric.by_seed(scored)))
    in_time = scored.rows.times is not None
    return Variation(influences_on_rows(metric, scored), in_time=in_time, seeds=seeds)


def variation_on_folds(metric: Metric, cv: CrossValidation) -> Variation:
    splits = cv.splits
    return Variation(
        influences_on_folds(metric, cv),
        cv.fold_pseudo_values(metric) if splits.has_fold_spread else np.empty(0),
        len(splits.tested) / len(splits.first_tests),  # a splitter may test rows unevenly
        splits.rows.times is not None,
        over_seeds(cv.by_seed(metric)),
    )
