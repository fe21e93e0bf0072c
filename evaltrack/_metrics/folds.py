"""Cross-validated metrics: each fold's value, and how the folds combine."""

import math
from functools import cached_property

import numpy as np

from evaltrack._metrics import totals
from evaltrack._metrics.estimate import (
    Estimate,
    corrected_error,
    mean_of_defined,
    spread,
    t_quantile,
    within_range,
)
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.sample import Sample
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import Metric
from evaltrack._splits.table import Splits


class CrossValidation:
    """`predicted` follows `splits.tested`."""

    def __init__(self, splits: Splits, predicted: Predictions, scoring: Scoring) -> None:
        self.splits = splits
        self.predicted = predicted
        self.scoring = scoring
        self.actual = splits.target.values[splits.tested]

    def fold(self, number: int) -> Sample:
        rows = self.splits.fold_slice(number)
        return Sample(self.actual[rows], self.predicted[rows], self.scoring)

    @cached_property
    def pooled(self) -> Sample:
        """Every out-of-fold prediction, of all repeats."""
        return Sample(self.actual, self.predicted, self.scoring)

    @cached_property
    def rows(self) -> Sample:
        """Each row's first out-of-fold prediction, in row order, for row tests and intervals."""
        first, groups = self.splits.first_tests, self.splits.groups
        groups = None if groups is None else groups[self.splits.tested[first]]
        return Sample(self.actual[first], self.predicted[first], self.scoring, groups)

    def fold_values(self, metric: Metric) -> np.ndarray:
        if self.splits.design == "loo" and metric.form != "mean":
            return np.full(len(self.splits.folds), np.nan)
        if metric.form == "ranking":
            return np.array([fold.value(metric) for fold in self._folds])
        return totals.from_sums(metric.name, self._sums, self.scoring)

    def value(self, metric: Metric) -> float:
        if self.splits.design == "loo":
            return self.pooled.value(metric)
        if metric.form != "pooled":
            return mean_of_defined(self.fold_values(metric))
        return mean_of_defined(totals.from_sums(metric.name, self._repeat_sums, self.scoring))

    def evidence(self, metric: Metric) -> np.ndarray:
        """What the fold test rests on: the folds' values, or their jackknife pseudo-values."""
        if metric.form != "pooled":
            return self.fold_values(metric)
        k = self.splits.folds_per_repeat
        all_folds = np.repeat(self._repeat_sums, k, axis=0)
        pooled = totals.from_sums(metric.name, all_folds, self.scoring)
        all_but_one = totals.from_sums(metric.name, self._other_sums, self.scoring, all_folds)
        return k * pooled - (k - 1) * all_but_one

    def fold_error(
        self, evidence: np.ndarray, metric: Metric, magnitude: float
    ) -> tuple[float, int]:
        """The standard error and its degrees of freedom; an error of 0 if the folds cannot tell.

        Repeats bring no new data, so the folds of one repeat are counted.
        """
        is_defined = np.isfinite(evidence)
        defined = evidence[is_defined]
        k = len(defined) // self.splits.repeats
        # A pseudo-value is undefined when the metric hangs on that one fold: the rest mislead.
        hangs_on_one = metric.form == "pooled" and len(defined) < len(evidence)
        if not self.splits.has_fold_spread or k < 2 or hangs_on_one:
            return 0.0, 0
        # One error in each fold, of 25 rows and of 26, differs by the sizes alone: no real spread.
        sizes = np.diff(self.splits.fold_bounds)[is_defined]
        counted = (defined, 1 - defined) if metric.on_unit_scale else (defined,)  # right or wrong
        if metric.form == "mean" and not all(
            spread(shares * sizes, magnitude * sizes.max()) for shares in counted
        ):
            return 0.0, 0
        return corrected_error(spread(defined, magnitude), k, self.splits.test_ratio), k - 1

    def estimate(self, metric: Metric) -> Estimate:
        value, folds = self.value(metric), self.fold_values(metric)
        if math.isnan(value):
            return Estimate(value, folds=folds, reason=self.pooled.why_undefined(metric))
        error, df = self.fold_error(self.evidence(metric), metric, abs(value))
        if not error:
            return Estimate(value, *self.rows.interval(metric, value), folds=folds)
        half = t_quantile(df, 0.975) * error
        return Estimate(
            value, *within_range(metric, value, value - half, value + half), folds=folds
        )

    @cached_property
    def _folds(self) -> list[Sample]:
        return [self.fold(number) for number in range(len(self.splits.folds))]

    @cached_property
    def _sums(self) -> np.ndarray:
        count = len(self.splits.folds)
        units = np.repeat(np.arange(count), np.diff(self.splits.fold_bounds))
        return totals.tabulate(self.actual, self.predicted, self.scoring, units, count)

    @cached_property
    def _other_sums(self) -> np.ndarray:
        """For each fold, its repeat without it. Subtracting a vast fold would lose the rest."""
        sums = self._sums.reshape(self.splits.repeats, self.splits.folds_per_repeat, -1)
        others = np.zeros_like(sums)
        others[:, 1:] += np.cumsum(sums[:, :-1], axis=1)
        others[:, :-1] += np.cumsum(sums[:, :0:-1], axis=1)[:, ::-1]
        return others.reshape(self._sums.shape)

    @cached_property
    def _repeat_sums(self) -> np.ndarray:
        return self._sums.reshape(self.splits.repeats, self.splits.folds_per_repeat, -1).sum(axis=1)
