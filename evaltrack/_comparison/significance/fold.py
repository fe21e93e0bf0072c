"""The fold test: the corrected t-test, counting the folds of one repeat."""

import numpy as np

from evaltrack._comparison.significance.classic import CorrectedTTest
from evaltrack._comparison.significance.deciding import IntervalTest, ScoreDesign
from evaltrack._comparison.significance.evidence import Basis, Evidence, repeated_splits
from evaltrack._comparison.significance.fixed_models import fixed_models_test
from evaltrack._metrics.estimate import corrected_error, row_interval, spread
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack._warnings import Notice


class FoldTest(IntervalTest):
    name, title, option = "fold", "fold test", "fold"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        splits, magnitude = a.splits, max(abs(a.value(metric)), abs(b.value(metric)))
        differences = a.fold_pseudo_values(metric) - b.fold_pseudo_values(metric)
        error, df = fold_error(differences, splits, metric, magnitude)
        if error:
            return self.student(Basis.FOLDS, gap, error, df, alpha)
        # Nadeau and Bengio's allowance for the training sample, with each row counted once.
        wider = 1 + splits.test_ratio * len(splits.folds) * len(a.first) / len(splits.tested)
        return fixed_models_test(a.first, b.first, Basis.OUT_OF_FOLD, gap, metric, alpha, wider)

    def on_scores(self, a: np.ndarray, b: np.ndarray, table: ScoreDesign, alpha: float) -> Evidence:
        """Every split counts, repeated or not: gates that name this test must not move."""
        return CorrectedTTest().on_scores(a, b, table, alpha)

    def interval_method(self, splits: Splits) -> str:
        on_folds = "corrected t intervals over the folds (Nadeau and Bengio, 2003); on one set of "
        on_folds += "rows, they are "
        has_folds = len(splits.folds) > 1 and splits.design.scores_each_fold
        return (
            f"A model's 95% intervals are {on_folds * has_folds}bootstrap percentiles, or Wilson's "
            "(Wilson, 1927) for a proportion of plain rows."
        )

    def interval_on_rows(self, scored: Scored, metric: Metric, value: float) -> tuple[float, float]:
        return row_interval(metric, scored, value)

    def interval_on_folds(
        self, cv: CrossValidation, metric: Metric, value: float
    ) -> tuple[float, float]:
        error, df = fold_error(cv.fold_pseudo_values(metric), cv.splits, metric, abs(value))
        if not error:
            return row_interval(metric, cv.first, value)
        evidence = self.student(Basis.FOLDS, value, error, df, 0.05)
        return evidence.low, evidence.high

    def warning_for(self, winner: Evidence, splits: Splits, timed: bool) -> Notice | None:
        # A splitter such as ShuffleSplit tests rows again within what counts as one repeat.
        if len(splits.tested) > 1.5 * splits.repeats * len(splits.first_tests):
            return repeated_splits(len(splits.folds))
        return winner.test.warning(winner.on, splits, timed)

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        changes = ["applied to the folds' jackknife pseudo-values"] * metric.pooled
        if splits and splits.repeats > 1:
            changes.append("counting the folds of one repeat only, as repeats bring no new data")
        own = f" in evaltrack's own variant, {' and '.join(changes)}"
        return CorrectedTTest().method(on, splits, metric) + (own if changes else "")


def fold_error(
    values: np.ndarray, splits: Splits, metric: Metric, magnitude: float
) -> tuple[float, int]:
    """The standard error and its degrees of freedom; an error of 0 if the folds cannot tell."""
    is_defined = np.isfinite(values)
    defined = values[is_defined]
    k = len(defined) // splits.repeats
    # A pseudo-value is undefined when the metric hangs on that one fold: the rest mislead.
    if not splits.has_fold_spread or k < 2 or (metric.pooled and not is_defined.all()):
        return 0.0, 0
    # One error in each fold, of 25 rows and of 26, differs by the sizes alone: no real spread.
    sizes = splits.fold_sizes[is_defined]
    counted = (defined, 1 - defined) if metric.on_unit_scale else (defined,)  # right or wrong
    if metric.is_row_mean and not all(spread(c * sizes, magnitude * sizes.max()) for c in counted):
        return 0.0, 0
    return corrected_error(spread(defined, magnitude), k, splits.test_ratio), k - 1
