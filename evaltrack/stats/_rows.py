"""The rows test: se² = V + F, the luck of the rows and that of the folds.

The test compares two models **when trained on this data**: their true gap on new rows, averaged
over the folds and over each fit's own luck. It reads only the predictions, so imported ones get the
same verdict.

To check a verdict by hand, take each row's loss under model a minus its loss under model b. Call
that d, for n rows in k folds:

```text
V  = var(d) / n
F  = var(the folds' means of d) / k
t  = mean(d) / √(V + F)
df = (k − 1) · ((V + F) / F)², at most n − 1
```

Each var divides by one less than its count. For losses of 0 and 1, add (1.5/n)² to V.

V is the luck of the rows, if the fits were fixed (Bayle, Bayle, Janson and Mackey 2020). F is the
variance of the cross-validated paired t-test (Dietterich 1998), and holds the luck of the fits too.
For steady learners F is about V. Counting it twice then allows for the fact that row i helps to
predict row j while j helps to predict i. Nobody has published the sum, so benchmarks/calibration.py
measures it.

**An example.** Of 100 rows in five folds, only a is wrong on 3 and only b on 18. The folds' means
of d are −0.15, −0.10, −0.20, −0.15 and −0.15.

| Step | Result |
|---|---|
| mean(d) | (3 − 18)/100 = −0.15 |
| V | (21 − 100 × 0.15²)/99/100 + 0.015² = 0.002119 |
| F | (0.05² + 0.05²)/4/5 = 0.00025 |
| t | −0.15/√0.002369 = −3.08, on 99 degrees of freedom |
| Verdict | p = 0.0027, and the interval is −0.247 to −0.053: a is better |

A study's rows and folds are in each model's `predictions.parquet`, and its figures are under
`pairs` in the JSON. With several pairs, Holm's correction follows.

**The constants** were not tuned. The 1.5 rows (`FEW_ROWS`) come from the rule of three: what n rows
never showed may still happen 3 times in n, and two standard errors of 1.5/n span that. It keeps a
handful of rows from making a winner. It applies to every metric that counts rows, and to any metric
where nothing varies.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # loads `fft` only when it is used
from numpy.typing import ArrayLike

from evaltrack._errors import InputError
from evaltrack.stats._arrays import check_alpha, check_same_index, codes, paired_numbers
from evaltrack.stats._classic import RULE_OF_THREE, is_zero_one
from evaltrack.stats._result import ROUNDING, PairedResult, student, unless_rounding

# As a standard error: two of them span the rule of three. So a few rows cannot make a winner.
FEW_ROWS = RULE_OF_THREE / 2


@dataclass(frozen=True, eq=False)
class Variation:
    """How a score, or the difference of two, varies over the rows and over the folds."""

    influences: np.ndarray  # how far each row, group or time moves it. They sum to about 0.
    folds: np.ndarray | None = None  # its value on each; None where the fits are given
    repeats: float = 1  # how often a row is tested
    in_time: bool = False
    seeds: tuple[tuple[float, int], ...] = ()  # of each model: its mean's variance, and the df

    def __sub__(self, other: "Variation") -> "Variation":
        folds = None if self.folds is None or other.folds is None else self.folds - other.folds
        seeds = self.seeds + other.seeds
        if len(seeds) == 1 and folds is None:
            # One fit cannot show its own luck, so it is taken to vary as the other's seeds do.
            seeds = ((seeds[0][0] * (seeds[0][1] + 2), seeds[0][1]),)
        influences = self.influences - other.influences
        return dataclasses.replace(self, influences=influences, folds=folds, seeds=seeds)

    @property
    def over_seeds(self) -> float:
        return sum(variance for variance, _ in self.seeds)

    @cached_property
    def _over_rows(self) -> tuple[np.ndarray, int]:
        """Terms whose squares sum to V, and its degrees of freedom."""
        u, n = self.influences, len(self.influences)
        if n < 2:
            return np.array([math.nan]), 0
        if not self.in_time:
            return (u - u.mean()) * math.sqrt(n / (n - 1)), n - 1
        # The equal-weighted cosine estimate, by the rule of Lazarus, Lewis, Stock and Watson (2018)
        df = max(1, int(0.4 * n ** (2 / 3)))
        return scipy.fft.dct(u)[1 : df + 1] / math.sqrt(2 * df), df

    @cached_property
    def _over_folds(self) -> tuple[np.ndarray, int]:
        """The same for F. Folds that have no spread of their own are taken to vary as the rows."""
        if self.folds is None:
            return np.zeros(0), 0
        k = int(np.isfinite(self.folds).sum())
        if k < 2:
            return self._over_rows
        return np.nan_to_num(self.folds - np.nanmean(self.folds)) / math.sqrt(k * (k - 1)), k - 1

    def variance(self, least: float = 0) -> tuple[float, float]:
        """se², and its degrees of freedom. `least` is a standard error that is added to V's."""
        (rows, most_df), (folds, fold_df) = self._over_rows, self._over_folds
        # Not `@`, which on many rows wakes BLAS's threads, and they then spin on every core.
        v, f = float(np.square(rows).sum()) + least**2, float(folds @ folds)
        # Repeats average F away, but bring no new rows: V makes up for it.
        total = (2 - 1 / self.repeats) * v + f
        df = min(most_df, fold_df * (total / f) ** 2) if f > ROUNDING * total else most_df
        if not (s := self.over_seeds) > ROUNDING * total or not df:
            return total, df
        # Welch's degrees of freedom between the models. His rule would be too sure of a few seeds
        # beside many rows, so there the two are averaged, much as by Cochran and Cox (1950).
        seed_df = s**2 / sum(own**2 / max(1, own_df) for own, own_df in self.seeds)
        return total + s, (total + s) / (total / df + s / seed_df)

    def test(self, difference: float, alpha: float, least: float = 0) -> PairedResult:
        variance, df = self.variance(least)
        if not variance >= 0:
            return PairedResult(difference)
        return student(difference, math.sqrt(variance), df, alpha)

    def varies(self, magnitude: float) -> bool:
        return not math.sqrt(self.variance()[0]) <= ROUNDING * abs(magnitude)

    @property
    def terms(self) -> np.ndarray:
        """The product of two models' terms is the covariance of their scores."""
        rows = math.sqrt(2 - 1 / self.repeats) * self._over_rows[0]
        return np.concatenate([rows, self._over_folds[0]])


def over_seeds(values: np.ndarray) -> tuple[tuple[float, int], ...]:
    """`Variation.seeds`, of one model's score under each seed."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return ((0.0, 0),) * len(values)
    return ((float(values.var(ddof=1)) / len(values), len(values) - 1),)


def influences_on_mean(
    losses: np.ndarray, weights: np.ndarray | None, units: np.ndarray, count: int
) -> np.ndarray:
    """The jackknife's, of the units to which rows belong. For plain rows, (loss − mean) / n."""
    weights = np.ones(len(losses)) if weights is None else weights
    sizes = np.bincount(units, weights, count)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred = weights * (losses - (weights * losses).sum() / weights.sum())
        moved = np.bincount(units, centred, count) / (sizes.sum() - sizes)
        return np.asarray((moved - moved.mean()) * (count - 1) / count)


@dataclass(frozen=True, eq=False)
class Losses:
    """One model's loss on each row."""

    mean: float  # of the folds' means
    variation: Variation
    rows: int
    is_zero_one: bool

    def against(self, other: "Losses", alpha: float) -> PairedResult:
        d, is_share = self.variation - other.variation, self.is_zero_one and other.is_zero_one
        magnitude = max(abs(self.mean), abs(other.mean))
        least = FEW_ROWS / self.rows if is_share else 0
        if not d.varies(magnitude):
            least = FEW_ROWS * (1 if is_share else magnitude) / len(d.influences)
        return d.test(unless_rounding(self.mean - other.mean, magnitude), alpha, least)


def rows_test(
    loss_a: ArrayLike,
    loss_b: ArrayLike,
    folds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    alpha: float = 0.05,
) -> PairedResult:
    """The test that gives evaltrack's verdicts, of two models when trained on this data.

    With d = loss_a − loss_b on n rows in k folds:

        V   = var(d) / n                  plus (1.5 / n)² for losses of 0 and 1
        F   = var(each fold's mean d) / k
        se² = V + F                       on (k − 1) · (se² / F)² degrees of freedom, at most n − 1

    Parameters
    ----------
    loss_a, loss_b
        Each model's loss on each row, from a fit that never saw that row. For repeated folds, a
        line for each repeat, with the rows in the same order: se² is then (2 − 1/r) · V + F.
    folds
        The fold that tested each row, in the shape of the losses. Each fold counts the same.
        Without it the fitted models are taken as given, as on a held-out set, and F is 0.
    groups
        A label for each row, where rows are not independent. V is then over the groups.
    alpha
        The interval is at the level 1 − alpha.

    Examples
    --------
    >>> a, b = [0, 0, 1, 0, 0, 0, 1, 0] * 10, [0, 1, 1, 0, 1, 0, 1, 1] * 10
    >>> found = evaltrack.stats.rows_test(a, b, folds=[row % 5 for row in range(80)])
    >>> found.difference, round(found.low, 3), round(found.high, 3)
    (-0.375, -0.49, -0.26)
    """
    check_alpha(alpha)
    a, b = losses_of({"`loss_a`": loss_a, "`loss_b`": loss_b}, folds, groups)
    return a.against(b, alpha)


def losses_of(given: Mapping[str, Any], folds: Any, groups: Any) -> list[Losses]:
    check_same_index({**given, "`folds`": folds, "`groups`": groups})
    arrays = paired_numbers(given, repeats=True)
    shape, n = arrays[0].shape, arrays[0].shape[-1]
    if folds is None and len(shape) > 1:
        raise InputError("A line of losses for each repeat needs `folds` in the same shape.")
    units = np.arange(n) if groups is None else codes("`groups`", groups, (n,))
    places = np.zeros((1, n), np.intp)
    if folds is not None:
        lines = np.atleast_2d(codes("`folds`", folds, shape))
        places = np.array([codes("`folds`", line, (n,)) for line in lines])
    count = int(units.max()) + 1

    def summed(losses: np.ndarray) -> Losses:
        influences, means = [], []
        for line, fold in zip(np.atleast_2d(losses), places, strict=True):
            sizes = np.bincount(fold)
            influences.append(influences_on_mean(line, 1 / sizes[fold], units, count))
            means.append(np.bincount(fold, line) / sizes)
        by_fold = np.concatenate(means)
        variation = Variation(
            np.mean(influences, axis=0), None if folds is None else by_fold, len(places)
        )
        return Losses(float(by_fold.mean()), variation, n, is_zero_one(losses))

    return list(map(summed, arrays))
