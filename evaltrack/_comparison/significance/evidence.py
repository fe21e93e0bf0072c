"""What a test is, and what it finds."""

import dataclasses
import enum
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from evaltrack._metrics.estimate import corrected_error, spread, t_quantile
from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


class Basis(enum.StrEnum):
    """What a test was made on. The values are the JSON's `tested_on`."""

    FOLDS = "folds"
    OUT_OF_FOLD = "out-of-fold rows"
    HELD_OUT = "held-out rows"
    DATASETS = "data sets"

    def shown(self, splits: Splits | None) -> str:
        return splits.design.rows_title if splits and self is Basis.OUT_OF_FOLD else self.value


@dataclass(frozen=True)
class Evidence:
    """What one test says of the difference a − b."""

    test: "SignificanceTest"
    on: Basis
    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    error: float = math.nan  # the scale of the Student posterior
    df: float = math.nan
    statistics: dict[str, float] = field(default_factory=dict)  # the test's own, by name
    differences: np.ndarray | None = None  # for a test whose posterior is not Student's

    def possible_for(self, metric: Metric) -> "Evidence":
        """With the interval cut to the differences that the metric's range allows."""
        widest = metric.high - metric.low
        low, high = np.clip([self.low, self.high], -widest, widest).tolist()
        return dataclasses.replace(self, low=low, high=high)


class SignificanceTest:
    """A test of whether two models differ."""

    name: str  # in the JSON
    title: str

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        """For a methods section."""
        return self.title

    def limit(self, on: Basis) -> str | None:
        """A sentence that goes with every result."""
        return None

    def warning(self, on: Basis, splits: Splits, timed: bool) -> Notice | None:
        """For a winner in a design where it misses its level; see docs/calibration.md."""
        if splits.rows.groups is None:
            return None
        return Caution.GROUPED_FOLDS(
            "On grouped rows, unstable learners win by luck somewhat more often than the test "
            "claims. Distrust a p just below the level.",
        )

    def posterior(self, evidence: Evidence, region: float) -> tuple[float, ...] | None:
        """P(below −region), P(inside) and P(above), after Benavoli et al. (2017)."""
        if not math.isfinite(evidence.error):
            return None
        below, above = (
            float(
                special.stdtr(evidence.df, (side * evidence.difference - region) / evidence.error)
            )
            for side in (-1, 1)
        )
        return below, max(0.0, 1 - below - above), above

    def student(
        self, on: Basis, difference: float, error: float, df: float, alpha: float
    ) -> Evidence:
        half, p = t_quantile(df, 1 - alpha / 2) * error, two_sided(difference / error, df)
        return Evidence(self, on, difference, difference - half, difference + half, p, error, df)

    def without_variation(
        self, on: Basis, difference: float, units: int, unseen: float
    ) -> Evidence:
        """No variance is not certainty: `unseen` is how far rows not yet seen could move it."""
        p = sign_test(units, 0) if abs(difference) > 1e-12 * unseen else 1.0
        if not unseen or units < 2:
            return Evidence(self, on, difference, p=p)
        evidence = self.student(
            on, difference, unseen / t_quantile(units - 1, 0.975), units - 1, 0.05
        )
        return dataclasses.replace(evidence, p=p)


def two_sided(t: float, df: float) -> float:
    return float(2 * special.stdtr(df, -abs(t)))


def sign_test(wins: int, losses: int) -> float:
    """The exact binomial test of wins against losses."""
    if wins == losses:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))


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
