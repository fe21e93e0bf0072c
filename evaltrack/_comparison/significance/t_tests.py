"""The paired t-test on the folds' scores, and Nadeau and Bengio's (2003) correction of it."""

import math
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.significance.evidence import two_sided
from evaltrack._metrics.estimate import corrected_error, spread
from evaltrack._warnings import Caution, Notice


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


def repeated_splits(count: int, advice: str = "") -> Notice:
    return Caution.REPEATED_SPLITS(
        f"These {count} splits test each row several times. On such repeats the corrected t-test "
        "finds differences between equal unstable learners more often than it claims. Distrust "
        f"a p just below the level. {advice}".rstrip(),
    )
