"""The textbook tests, for readers who ask for one of them to decide.

Take the differences a − b on J = k folds × r repeats, with mean d and standard deviation s. Let ρ
be the mean test size over the mean training size. Every p is two-sided, and a test that does not
fit the design is refused.

- `corrected-t` is d / (s · √(1/J + ρ)), on J − 1 degrees of freedom (Nadeau and Bengio 2003;
  Bouckaert and Frank 2004). It needs two folds or more, each with a score. It takes repeated folds
  for new data, and there warns `eager-test`.
- `paired-t` is d / (s · √(1/J)), with the same needs. It ignores that folds share training rows,
  and so always warns.
- `mcnemar` is McNemar's exact test on each row's first prediction. It needs error rate or accuracy,
  without groups, times or weights. On folds it ignores the training sample, and warns. Its interval
  is Bonett and Price's (2012), widened where needed so that it excludes 0 only if the test does.
- `5x2cv` is Alpaydin's (1999) combined F, on 10 and 5 degrees of freedom. It needs
  `--folds 2 --repeats 5`. The pair's `statistics` holds `f`, and Dietterich's (1998) `t` with its
  `t_p`. The interval holds the differences that F does not reject.

If all the folds' differences are 0, both t-tests give t = 0 and p = 1. If they are all one other
number, t and p are `null`. Either way a table of scores is `undecided`.
"""

import math

import numpy as np
from scipy import special

from evaltrack import stats
from evaltrack._comparison.significance.deciding import DecidingTest
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._errors import InputError
from evaltrack._metrics.estimate import mean_of_defined
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack.stats._result import PairedResult, t_quantile, two_sided


def t_test(
    a: np.ndarray, b: np.ndarray, test_ratio: float = 0, alpha: float = 0.05
) -> PairedResult | None:
    """The paired t-test on the folds that both have; with `test_ratio`, the corrected one."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2:
        return None
    if test_ratio:
        return stats.corrected_t(a[both], b[both], test_ratio, alpha=alpha)
    return stats.paired_t(a[both], b[both], alpha=alpha)


class CorrectedTTest(DecidingTest):
    name, title, option = "corrected_t", "corrected t-test", "corrected-t"
    is_corrected = True

    def needs(self, splits: Splits, metric: Metric) -> str | None:
        has_scores = splits.has_fold_spread or (len(splits.folds) > 1 and metric.is_row_mean)
        return None if has_scores else "folds that each have a score: --folds 2 or more"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        scores = a.fold_values(metric), b.fold_values(metric)
        return self.on_scores(*scores, a.splits.test_ratio, alpha)

    def on_scores(self, a: np.ndarray, b: np.ndarray, test_ratio: float, alpha: float) -> Evidence:
        found = t_test(a, b, test_ratio * self.is_corrected, alpha)
        return self.evidence(Basis.FOLDS, found or PairedResult(mean_of_defined(a - b)))

    def eagerness(self, repeated: bool, on_folds: bool) -> str | None:
        return "it counts every repeat of the folds as new data" if repeated else None

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "the corrected resampled t-test (Nadeau and Bengio, 2003; Bouckaert and Frank, 2004)"


class PairedTTest(CorrectedTTest):
    name, title, option = "paired_t", "paired t-test", "paired-t"
    is_corrected = False

    def eagerness(self, repeated: bool, on_folds: bool) -> str:
        return "it ignores that the folds share their training rows"

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "the paired t-test on the folds' scores, with no correction for their overlap"


class McNemarTest(DecidingTest):
    name, title, option = "mcnemar", "McNemar's test", "mcnemar"

    def needs(self, splits: Splits, metric: Metric) -> str | None:
        rows = splits.rows[:1]
        if self.fits(Scored(rows, Predictions(rows.y_true)), metric) and not rows.are_items:
            return None
        if rows.are_items:
            return "predictions. On items that pass or fail it decides anyway"
        return "error_rate or accuracy, on rows without --group, --time or --weight"

    def fits(self, scored: Scored, metric: Metric) -> bool:
        rows = scored.rows
        return rows.are_plain and rows.times is None and metric.counted_rows(scored) is not None

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        return self.on_rows(a.first, b.first, Basis.OUT_OF_FOLD, metric, alpha)

    def on_rows(self, a: Scored, b: Scored, on: Basis, metric: Metric, alpha: float) -> Evidence:
        counted = (np.asarray(metric.counted_rows(each)) for each in (a, b))
        return self.evidence(on, stats.mcnemar(*counted, alpha=alpha))

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        if splits and splits.rows.are_items:
            return "McNemar's exact test (McNemar, 1947)"
        return (
            f"McNemar's exact test (McNemar, 1947) on the {on.shown(splits)}, which compares "
            "these fitted models, and ignores training variation"
        )

    def limit(self, on: Basis) -> str:
        return "This verdict is about the fitted models, and ignores training variation."

    def eagerness(self, repeated: bool, on_folds: bool) -> str | None:
        return "it ignores how a model changes with its training rows" if on_folds else None

    def winner_warning(self, splits: Splits, timed: bool) -> None:
        """Its `eagerness` says it all."""


class FiveByTwo(DecidingTest):
    name, title, option = "5x2cv", "5×2cv F test", "5x2cv"

    def needs(self, splits: Splits, metric: Metric) -> str | None:
        halves = (splits.repeats, splits.folds_per_repeat) == (5, 2)
        return None if halves else "two folds repeated five times: --folds 2 --repeats 5"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        return five_by_two(a.fold_values(metric), b.fold_values(metric), alpha)

    def on_scores(self, a: np.ndarray, b: np.ndarray, test_ratio: float, alpha: float) -> Evidence:
        if len(a) != 10 or test_ratio != 1:
            raise InputError("--test 5x2cv needs ten splits, two a repeat, and --test-ratio 1.")
        return five_by_two(a, b, alpha)

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "the combined 5×2cv F test (Dietterich, 1998; Alpaydin, 1999)"


def five_by_two(a: np.ndarray, b: np.ndarray, alpha: float = 0.05) -> Evidence:
    """The 5×2cv test of ten scores each, in order. Its interval is what F does not reject."""
    differences = (a - b).reshape(5, 2)
    gap = float(differences.mean())
    variance = float(((differences - differences.mean(axis=1, keepdims=True)) ** 2).sum() / 5)
    if not variance > (1e-12 * np.abs(a).max()) ** 2:
        return Evidence(FiveByTwo(), Basis.FOLDS, gap, p=math.nan if gap else 1.0)
    t, f = differences[0, 0] / math.sqrt(variance), (differences**2).mean() / variance
    room = special.fdtri(10, 5, 1 - alpha) * variance - differences.var()
    half = math.sqrt(room) if room > 0 else math.nan
    return Evidence(
        *(FiveByTwo(), Basis.FOLDS, gap, gap - half, gap + half, float(special.fdtrc(10, 5, f))),
        error=half / t_quantile(5, 1 - alpha / 2),
        df=5,
        statistics={"f": float(f), "t": float(t), "t_p": two_sided(t, 5)},
    )
