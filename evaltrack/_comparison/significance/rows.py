"""The rows test of `evaltrack.stats`, for any metric and design.

V is the variance over the rows, and F that over the folds. These cases change them:

- **Folds of unequal size.** Each fold counts the same, in the mean and in V.
- **A metric that is no mean of losses.** V is n × the variance of the rows' influences on it: the
  jackknife's, or for AUC and average precision their derivatives within each fold. A pooled metric
  gives F its pseudo-values.
- **Groups.** V is the jackknife's over the groups, and n counts them in the degrees of freedom.
- **Time.** V is the equal-weighted cosine estimate (Lazarus, Lewis, Stock and Watson 2018), on ⌊0.4
  n^⅔⌋ degrees of freedom.
- **R repeats.** The variance is (2 − 1/r) · V + F. V is of each row's mean d, and F and k are over
  all the folds. For your own splitter, r is how often a tested row is tested.
- **Leave-one-out.** F = V.
- **A validation split.** F = V. One fit cannot show its own luck, so the final fits must find the
  same on the held-out rows, and the larger p counts (Berger 1982). Without held-out scores no model
  beats another, and `gate` refuses. Tests against baselines go by the split alone.
- **Held-out rows.** F = 0, and the verdict is about the two fitted models. Error rate and accuracy
  get McNemar's exact test, if the rows are independent and unweighted.

The 0.4 and ⅔ are the published rule for the cosine estimate.

F1 on five positive rows moves in fifths. So with w rows of the rarer of two classes, a metric that
is no mean of losses has at most w − 1 degrees of freedom. If it counts rows, its standard error is
at least 1.5/w. Unequal weights count for fewer rows.

To bound the cost, a pooled metric other than RMSE merges the rows into 2,000 random blocks. Your
own metric merges them into 63, of which it takes balanced half-samples.
"""

import dataclasses
import math

import numpy as np

from evaltrack._comparison.significance.classic import CorrectedTTest, McNemarTest
from evaltrack._comparison.significance.deciding import DecidingTest
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._metrics.estimate import effective_count, most_df, units_behind
from evaltrack._metrics.folds import CrossValidation, variation_on_folds, variation_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice
from evaltrack.stats._result import student, t_quantile, unless_rounding
from evaltrack.stats._rows import FEW_ROWS, Variation


class RowsTest(DecidingTest):
    name, title, option = "rows", "rows test", "rows"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        d = variation_on_folds(metric, a) - variation_on_folds(metric, b)
        magnitude = max(abs(a.value(metric)), abs(b.value(metric)))
        return self._tested(Basis.OUT_OF_FOLD, d, gap, magnitude, a.first, metric, alpha)

    def on_held_out(
        self, a: Scored, b: Scored, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        """Whichever test decides on folds: the classic ones have no form for one set of rows."""
        if len(a) > 1 and all(McNemarTest().fits(each, metric) for each in (a, b)):
            return McNemarTest().on_rows(a, b, Basis.HELD_OUT, metric, alpha)
        d = variation_on_rows(metric, a) - variation_on_rows(metric, b)
        magnitude = max(abs(metric.value(a)), abs(metric.value(b)))
        return self._tested(Basis.HELD_OUT, d, gap, magnitude, a, metric, alpha)

    def _tested(
        self,
        on: Basis,
        d: Variation,
        gap: float,
        magnitude: float,
        scored: Scored,
        metric: Metric,
        alpha: float,
    ) -> Evidence:
        step, largest = scored.once((_steps, metric), lambda: _steps(metric, scored))
        if not d.varies(magnitude):
            step = metric.reach(magnitude) / units_behind(metric, scored)
        found = d.test(unless_rounding(gap, magnitude), alpha, max(FEW_ROWS * step, metric.unseen))
        if found.standard_error > 0:
            error = max(found.standard_error, FEW_ROWS * largest)
            found = student(found.difference, error, min(found.df, most_df(metric, scored)), alpha)
        return self.evidence(on, found)

    def on_one_split(self, found: Evidence, held_out: Evidence | None, alpha: float) -> Evidence:
        """One fit cannot show its own luck, so the final fits must find the same (Berger 1982)."""
        if held_out is None or math.isnan(found.low + held_out.low):
            return dataclasses.replace(found, test=_OneFit(), can_decide=False)
        low, high = min(found.low, held_out.low), max(found.high, held_out.high)
        reach = max(found.difference - low, high - found.difference)
        return dataclasses.replace(
            found,
            test=_TwoFits(),
            low=low,
            high=high,
            p=max(found.p, held_out.p) if found.difference * held_out.difference > 0 else 1.0,
            error=reach / t_quantile(found.df, 1 - alpha / 2),
        )

    def on_scores(self, a: np.ndarray, b: np.ndarray, test_ratio: float, alpha: float) -> Evidence:
        return CorrectedTTest().on_scores(a, b, test_ratio, alpha)

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        rows = splits.rows if splits else None
        over = "over the rows" if rows is None or rows.groups is None else "over the groups"
        if rows is not None and rows.times is not None:
            over = "over time (Lazarus et al., 2018)"
        test = f"a t-test on the {on.shown(splits)}, with"
        if rows is not None and rows.are_items:
            return f"a paired t-test, with the variance {over.replace('rows', 'items')}"
        if on is Basis.HELD_OUT:
            return f"{test} the variance {over}, which compares these fitted models"
        if splits and not splits.has_fold_spread:
            return (
                f"{test} twice the variance {over} (Bayle et al., 2020), which compares the "
                "models when trained on this data"
            )
        return (
            f"{test} the sum of two published variances: that {over} (Bayle et al., 2020), and "
            "that over the folds, of the cross-validated paired t-test (Dietterich, 1998). This "
            "rows test compares the models when trained on this data, not the learners in general"
        )

    def limit(self, on: Basis) -> str:
        return "This verdict is about the models as trained on this data."

    def winner_warning(self, splits: Splits, timed: bool) -> Notice | None:
        if not timed or splits.rows.times is not None:
            return None
        return Caution.ROW_TEST(
            "These runs do not keep the order of their rows in time, so the rows count as "
            "independent, and equal models are told apart far too often. Run the study again.",
        )


class _TwoFits(RowsTest):
    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return (
            f"{super().method(on, splits, metric)}. As one fit cannot show its own luck, the final "
            "fits had to show the same on the held-out rows, and the larger p counted "
            "(Berger, 1982)"
        )

    def limit(self, on: Basis) -> str:
        return "One fit may be lucky, so a winner must also win on the held-out rows."


class _OneFit(RowsTest):
    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        unnamed = "As one fit cannot show its own luck, no model was declared better than another"
        return f"{super().method(on, splits, metric)}. {unnamed}"

    def limit(self, on: Basis) -> str:
        return "One fit of each may be lucky, so no winner is named. Use --folds 2 or more."


def _steps(metric: Metric, scored: Scored) -> tuple[float, float]:
    """Of a metric that counts rows: how far any row moves it, and one of the rarer of two classes.

    F1 on five positives moves in fifths. Unequal weights count for fewer rows.
    """
    if not metric.counts(scored.rows):
        return 0, 0
    weights = scored.weighted(np.ones(len(scored)))
    rows = rarer = effective_count(weights)
    if not metric.is_row_mean and (len(scored.rows.labels) == 2 or metric.positive is not None):
        is_positive = scored.y_true == (metric.positive or 0)
        rarer = min(effective_count(weights[side]) for side in (is_positive, ~is_positive))
    return 1 / max(1, rows), 1 / max(1, rarer)
