"""The paired t-test on the folds' scores, and Nadeau and Bengio's (2003) correction of it."""

import math
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest, two_sided
from evaltrack._errors import Notice
from evaltrack._metrics.estimate import corrected_error, spread
from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits


@dataclass(frozen=True)
class TStatistic:
    t: float  # NaN, with p, where the differences are one constant other than 0
    df: int
    p: float
    error: float = 0.0


def t_test(a: np.ndarray, b: np.ndarray, test_ratio: float = 0.0) -> TStatistic | None:
    """The paired t-test on the folds that both have; with `test_ratio`, the corrected one."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2:
        return None
    differences, df = (a - b)[both], int(both.sum()) - 1
    magnitude = float(np.abs(a[both]).max())
    error = corrected_error(spread(differences, magnitude), df + 1, test_ratio)
    if not error:
        all_zero = abs(differences.mean()) <= 1e-12 * magnitude
        return TStatistic(0.0, df, 1.0) if all_zero else TStatistic(math.nan, df, math.nan)
    t = float(differences.mean()) / error
    return TStatistic(t, df, two_sided(t, df), error)


class CorrectedT(SignificanceTest):
    name, title = "corrected_t", "corrected t-test"

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "the corrected resampled t-test (Nadeau and Bengio, 2003)"

    def of(self, difference: float, found: TStatistic | None, alpha: float) -> Evidence:
        if found and found.error:
            return self.student(Basis.FOLDS, difference, found.error, found.df, alpha)
        return Evidence(self, Basis.FOLDS, difference, p=found.p if found else math.nan)


def repeated_splits(count: int) -> Notice:
    return Notice(
        "repeated-splits",
        f"These {count} splits test each row several times. On such repeats the corrected t-test "
        "finds differences between equal unstable learners more often than it claims. Distrust "
        "a p just below the level.",
    )
