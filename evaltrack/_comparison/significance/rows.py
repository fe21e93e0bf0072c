"""The rows test: the spread comes from every row, with an allowance for the training sample.

docs/deciding-test.md states the rule, and docs/calibration.md measures it.
"""

import math
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.significance.classic import CorrectedTTest
from evaltrack._comparison.significance.deciding import IntervalTest, ScoreDesign
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._comparison.significance.fold import FoldTest
from evaltrack._metrics.estimate import (
    corrected_error,
    spread,
    t_quantile,
    units_behind,
    unseen_effect,
    wilson,
)
from evaltrack._metrics.folds import CrossValidation, influences_on_folds, influences_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored, Units
from evaltrack._record.legacy import lacks_time_order
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice

_LEAST_INSTABILITY = 0.1
_MOST_EXCESS = 6  # times V. Past it the fits differ by chance, which the folds' spread counts


@dataclass(frozen=True)
class Stability:
    """What the folds' scores on their own training rows show of a learner's stability, or a pair's.

    The rows' variance V takes the fits as fixed. It misses how each row moves the fits that it
    trains, and two signs of that cost no extra fit: optimism, and how the fits differ on all the
    rows. NaN stands for what is not known.
    """

    optimism: float = math.nan  # squared; of a pair, the sum of the two
    fits: np.ndarray | None = None  # each fit's score on all the rows, centred
    scale: float = math.nan  # from the variance of `fits` to the jackknife's

    @classmethod
    def of(cls, cv: CrossValidation, metric: Metric) -> "Stability":
        return cv.pooled.once((metric, "stability"), lambda: _measured(cv, metric))

    def __sub__(self, other: "Stability") -> "Stability":
        if self.fits is None or other.fits is None:
            return Stability()
        return Stability(self.optimism + other.optimism, self.fits - other.fits, self.scale)

    @property
    def fit_variance(self) -> float:
        """The jackknife's variance of a fit's true score, over training samples."""
        defined = np.empty(0) if self.fits is None else self.fits[np.isfinite(self.fits)]
        return float(self.scale * defined.var(ddof=1)) if len(defined) > 1 else math.nan

    def instability(self, v: float) -> float:
        """How much of the allowance for unstable learners is due: all of it, unless shown not."""
        if not v > 0:
            return 1
        # It covaries with the rows' own variation, so it counts by its square root.
        instability = (
            _LEAST_INSTABILITY + math.sqrt(self.fit_variance / v) + self.optimism / (4 * v)
        )
        return instability if instability < 1 else 1

    def excess(self, v: float) -> float:
        """The variance that even the whole allowance leaves out, as naive Bayes has."""
        excess = self.fit_variance - v
        return min(excess, _MOST_EXCESS * v) if excess > 0 else 0


def _measured(cv: CrossValidation, metric: Metric) -> Stability:
    splits, train = cv.splits, cv.train_values(metric)
    # A jackknife needs fits that each train on all the rows that they do not test.
    is_jackknife = splits.has_fold_spread and all(f.listed_train is None for f in splits.folds)
    if train is None or not is_jackknife or splits.rows.times is not None:
        return Stability()
    if len(train) != len(splits.folds) or not np.isfinite(train).all():
        return Stability()
    weights = splits.rows.weights if splits.rows.weights is not None else np.ones(len(splits.rows))
    share = Units.of_sizes(splits.fold_sizes).total(weights[splits.tested])
    share = share / weights[splits.training].sum()
    # A pseudo-value has its fold's size in it already.
    tested = 1 / splits.folds_per_repeat if metric.pooled else share
    value, ratio = cv.value(metric), splits.test_ratio
    fits = tested * (cv.fold_pseudo_values(metric) - value) + (1 - share) * (train - train.mean())
    optimism = float(value - train.mean())
    return Stability(optimism * optimism, fits, 1 / (ratio * (1 + ratio)))


def unit_variance(influences: np.ndarray, in_time: bool = False) -> tuple[float, int]:
    """V, the variance if the fits were fixed, and its degrees of freedom.

    In time it is the equal-weighted cosine estimate (Lazarus, Lewis, Stock and Watson 2018).
    """
    count = len(influences)
    if count < 2:
        return math.nan, 0
    if not in_time:
        return float(count * influences.var(ddof=1)), count - 1
    df = int(np.clip(0.4 * count ** (2 / 3), 1, 40))
    cosines = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(1, df + 1)) / count)
    return float(2 * np.mean((influences @ cosines) ** 2)), df


@dataclass(frozen=True)
class _Folds:
    variance: float  # F, the paired t-test's
    count: int
    repeats: float  # how often a row is tested

    @classmethod
    def of(cls, values: np.ndarray, splits: Splits, v: float) -> "_Folds":
        defined = values[np.isfinite(values)]
        repeats = len(splits.tested) / len(splits.first_tests)
        if not splits.has_fold_spread or len(defined) < 2:
            return cls(v, len(splits.folds), repeats)
        return cls(float(defined.var(ddof=1) / len(defined)), len(defined), repeats)


def _pair_on_folds(a: CrossValidation, b: CrossValidation, metric: Metric) -> tuple[float, float]:
    """The variance of a − b, and its degrees of freedom."""
    scored, splits = a.first, a.splits
    in_time = scored.rows.times is not None
    influences = [influences_on_folds(metric, cv) for cv in (a, b)]
    v, df = unit_variance(influences[0] - influences[1], in_time)
    if len(splits.folds) == 1:
        return _split_factor(metric, scored, splits.test_ratio) * v, df
    folds = _Folds.of(a.fold_pseudo_values(metric) - b.fold_pseudo_values(metric), splits, v)
    margin = 1.1 if in_time else _margin(metric, scored)
    # Row i helps to predict j while j helps to predict i: that can double V. F is about V / r.
    restored = (1 - 1 / folds.repeats) * (1 + folds.repeats / folds.count)
    if_unstable = margin * ((1 + restored) * v + folds.variance)
    each = [Stability.of(cv, metric) for cv in (a, b)]
    both = each[0] - each[1]
    instability = both.instability(v)
    total, from_folds = (
        (1 - instability) * v + instability * if_unstable,
        instability * margin * folds.variance,
    )
    freedom = min(df, (folds.count - 1) * (total / from_folds) ** 2) if from_folds else df
    # Each learner's excess is judged by its own V. What moves both alike cancels.
    excess = sum(
        one.excess(unit_variance(own)[0]) for one, own in zip(each, influences, strict=True)
    )
    return total + float(np.fmin(excess, both.fit_variance)), freedom


def _model_on_folds(cv: CrossValidation, metric: Metric) -> tuple[float, float]:
    """The variance of one model's value, and its degrees of freedom."""
    scored, splits = cv.first, cv.splits
    in_time = scored.rows.times is not None
    v, df = unit_variance(influences_on_folds(metric, cv), in_time)
    if len(splits.folds) == 1:
        return _split_factor(metric, scored, splits.test_ratio) * v, df
    folds = _Folds.of(cv.fold_pseudo_values(metric), splits, v)
    beyond_rows = max(0.0, folds.variance - v / folds.repeats)
    total = (1.9 + 0.2 * (1 - 1 / folds.repeats)) * v + beyond_rows
    freedom = min(df, (folds.count - 1) * total / beyond_rows) if beyond_rows else df
    if_unstable = total if in_time else total * (1 + 2 * _margin(metric, scored)) / 3
    stability = Stability.of(cv, metric)
    instability = (
        1 + stability.instability(v)
    ) / 2  # one model's losses are skewed, as differences are not
    return (1 - instability) * v + instability * if_unstable + stability.excess(v), freedom


class RowsTest(IntervalTest):
    name, title, option = "rows", "rows test", "rows"

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        if lacks_time_order(a.splits) or lacks_time_order(b.splits):
            return FoldTest().on_folds(a, b, gap, metric, alpha)
        variance, df = _pair_on_folds(a, b, metric)
        return self._evidence(
            Basis.OUT_OF_FOLD, a.first, gap, variance, df, metric, alpha, a.value(metric)
        )

    def on_held_out(
        self, a: Scored, b: Scored, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        if a.rows.are_plain and a.rows.times is None and metric.counted_rows(a) is not None:
            return super().on_held_out(a, b, gap, metric, alpha)  # McNemar's is exact
        influences = influences_on_rows(metric, a) - influences_on_rows(metric, b)
        v, df = unit_variance(influences, a.rows.times is not None)
        variance = _split_factor(metric, a) * v
        return self._evidence(Basis.HELD_OUT, a, gap, variance, df, metric, alpha, metric.value(a))

    def on_scores(self, a: np.ndarray, b: np.ndarray, table: ScoreDesign, alpha: float) -> Evidence:
        """With no rows to go by, the folds of one repeat count."""
        k, deviation = len(a) // table.repeats, spread(a - b, np.abs(a).max()) if len(a) > 1 else 0
        if table.repeats == 1 or k < 2 or not deviation:
            return CorrectedTTest().on_scores(a, b, table, alpha)
        error = corrected_error(deviation, k, table.test_ratio)
        return FoldTest().student(Basis.FOLDS, float((a - b).mean()), error, k - 1, alpha)

    def interval_on_folds(
        self, cv: CrossValidation, metric: Metric, value: float
    ) -> tuple[float, float]:
        if lacks_time_order(cv.splits):
            return FoldTest().interval_on_folds(cv, metric, value)
        return _interval(metric, cv.first, value, *_model_on_folds(cv, metric))

    def interval_on_rows(self, scored: Scored, metric: Metric, value: float) -> tuple[float, float]:
        rows = scored.rows
        if rows.are_plain and rows.times is None and (proportion := metric.proportion(scored)):
            return wilson(*proportion)
        v, df = unit_variance(influences_on_rows(metric, scored), rows.times is not None)
        return _interval(metric, scored, value, _split_factor(metric, scored) * v, df)

    def _evidence(
        self,
        on: Basis,
        scored: Scored,
        gap: float,
        variance: float,
        df: float,
        metric: Metric,
        alpha: float,
        value: float,
    ) -> Evidence:
        if not variance >= 0 or df < 1:
            return Evidence(self, on, gap)
        if math.sqrt(variance) <= 1e-12 * abs(value):
            unseen = unseen_effect(metric, scored, value)
            return self.without_variation(on, gap, units_behind(metric, scored), unseen)
        # A few rows that differ cannot make a winner, nor a class that is all but absent.
        rare = _rare_units(metric, scored)
        error = math.sqrt(variance + (1.5 * metric.on_unit_scale / len(scored)) ** 2)
        if metric.pooled and metric.on_unit_scale and _has_two_sides(metric, scored):
            error = max(error, 1 / rare)
        return self.student(on, gap, error, max(1, min(df, rare - 1)), alpha)

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        rows = splits.rows if splits else None
        units = "rows" if rows is None or rows.groups is None else "groups"
        source = f"the variation among the {units}"
        if rows is not None and rows.times is not None:
            source = "a long-run variance over time (Lazarus et al., 2018)"
        allowance = ", and enlarged for the variation of training" * (on is not Basis.HELD_OUT)
        return (
            f"evaltrack's rows test, a t-test on the {on.shown(splits)} whose standard error is "
            f"taken from {source}{allowance}"
        )

    def warning(self, on: Basis, splits: Splits, timed: bool) -> Notice | None:
        if timed and splits.rows.times is None:
            return Caution.ROW_TEST(
                "These runs do not keep the order of their rows in time, so the rows count as "
                "independent, and equal models are told apart far too often. Run the study again.",
            )
        if on is Basis.HELD_OUT or len(splits.folds) > 1:
            return None
        return Caution.ROW_TEST(
            "A verdict rests on one fit of each model. If a learner's fits vary on their own, as a "
            "network's do, it may have won by luck. Confirm with --folds 10.",
        )


def _margin(metric: Metric, scored: Scored) -> float:
    """Where a few units steer every fit, doubling the variance is not enough."""
    groups = scored.rows.groups
    ranks = 1.2 if metric.needs == "scores" else 1  # with no signal, every pair of rows counts
    if groups is not None:
        return ranks * min(2, 1 + 0.22 * math.log(len(groups) / len(np.unique(groups))))
    return 1.3 if _has_rare_class(metric, scored) else ranks


def _has_rare_class(metric: Metric, scored: Scored) -> bool:
    rows = scored.rows
    if not (metric.is_row_mean and rows.has_classes):
        return False
    sizes = np.bincount(rows.y_true)
    return bool(sizes[sizes > 0].min() < 0.4 * len(rows) / len(rows.labels))


def _split_factor(metric: Metric, scored: Scored, test_ratio: float = 0) -> float:
    """A validation split has a `test_ratio`: its verdict is about learners, not fitted models."""
    if scored.rows.times is not None or scored.rows.groups is not None:
        return 1.5 * (1 + test_ratio)
    return 1.1 * (1 + test_ratio) * (1.2 if test_ratio and _has_rare_class(metric, scored) else 1)


def _has_two_sides(metric: Metric, scored: Scored) -> bool:
    return len(scored.rows.labels) == 2 or metric.positive is not None


def _rare_units(metric: Metric, scored: Scored) -> float:
    """The rows, groups or unbroken stretches of time that the rarer of two classes has."""
    rows = scored.rows
    if metric.is_row_mean or not _has_two_sides(metric, scored):
        return (
            units_behind(metric, scored)
            if rows.weights is not None and metric.is_row_mean
            else math.inf
        )
    units = units_behind(metric, scored)
    if rows.times is None or len(np.unique(rows.times)) < len(rows):
        return units
    sides = rows.y_true == (metric.positive or 0)
    changes = int(np.count_nonzero(np.diff(sides[np.argsort(rows.times)])))
    return min(units, (changes + 2) // 2)


def _interval(
    metric: Metric, scored: Scored, value: float, variance: float, df: float
) -> tuple[float, float]:
    """Wilson's for a share, on the log scale for a loss, and else Student's."""
    if not variance >= 0 or df < 1:
        return math.nan, math.nan
    t = t_quantile(max(1, min(df, _rare_units(metric, scored) - 1)), 0.975)
    error = math.sqrt(variance)
    varies = error > 1e-12 * abs(value)
    if metric.on_unit_scale and metric.low == 0:
        binomial = value * (1 - value)
        trials = (
            binomial / variance if varies and binomial > 1e-12 else units_behind(metric, scored)
        )
        return wilson(value * trials, trials, t)
    if not varies:
        unseen = unseen_effect(metric, scored, value) or math.nan
        return value - unseen, value + unseen
    if metric.low == 0 and value > 0:
        factor = math.exp(min(t * error / value, 50))
        return value / factor, value * factor
    return value - t * error, value + t * error
