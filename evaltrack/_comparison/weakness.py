"""Whether a model does worse in a segment than in the others.

A segment is named for two findings. Each gets half of `--alpha`, with Holm's correction over the
segments of all columns. A gap inside the region of practical equivalence is not named, and `--test`
does not apply.

- **Weak.** The segment is set against the mean of the column's other segments, weighted by their
  size. A bounded metric gets Fisher's exact test. Its count of rows is the number of independent
  rows that would vary as much as the segment's rows, groups or periods do. A loss gets a t-test.
  The variance is never taken as less than all the segments together suggest. Where size alone moves
  a metric, as few rows lower a macro F1, the segment must also stand out from random sets of its
  size.
- **The winner changes.** The best two models get the rows test within the segment. On folds its
  variance is doubled, to allow for training. A validation split has no such test.

**How often.** With 20 segments that are alike, and two equally good models, this share of studies
names any segment. A study has 2,000 rows and five folds unless stated. In an unequal one, the
largest segment is 30 times the smallest.

| Study | Names one |
|---|---|
| Error rate | 2.0% |
| 400 rows; no folds; 3 repeats | 1.0%; 3.5%; 2.0% |
| Unequal; and with 1% errors; and with weights | 1.0%; 0.5%; 1.0% |
| Groups of 10; and unequal with rare errors; and with no folds | 0%; 0.5%; 2.0% |
| Periods, with difficulty that wanders over time | 2.0% |
| F1, AUC and average precision: unequal, 10% positive | 0.5%; 1.0%; 1.5% |
| F1 with no folds; AUC with groups | 0%; 0% |
| Macro F1, unequal: 15 classes; 100 classes in 10,000 rows | 0%; 2.0% |
| Unequal: log loss; RMSE and R² with heavy tails | 1.0%; 0%; 0% |
| Fitted models with the segment as a feature; and AUC with 3 repeats | 1.5%; 2.0% |
| UCI bank marketing dealt into unequal segments: error rate; F1 | 1.0%; 0% |

Where one of the 20 differs, this share of studies names it:

| In that segment | Its rows | Named |
|---|---|---|
| The error rate is 0.40, not 0.20 | 100 | 90% |
| The error rate is 0.30, not 0.20 | 500 | 98% |
| The error rate is 0.10, not 0.01 | 100 | 90% |
| AUC is 0.69, not 0.88 | 200 | 99.5% |
| RMSE is doubled | 200 | 88% |
| The runner-up errs on 0.05, and the best model on 0.20 | 200 | 80% |
| The runner-up errs on 0.10, and the best model on 0.20 | 500 | 81% |

`python benchmarks/segments.py --studies 200 --data bank.csv y` simulates these.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from evaltrack._metrics.estimate import effective_count
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack.stats._result import t_quantile

_DRAWS = 20
_LARGE = 1000  # rows for each class, from which on a segment's size no longer moves its score
_TAIL = 0.001  # about where the tests are decided
_NORMAL_SCORES = np.linspace(-7, 7, 57)


@dataclass(frozen=True)
class Standing:
    """One model in the segments of one column. Each array has an entry for each."""

    values: np.ndarray
    variances: np.ndarray
    df: np.ndarray
    units: np.ndarray  # see `informative_units`
    weights: np.ndarray

    def __getitem__(self, among: np.ndarray) -> "Standing":
        return Standing(*(each[among] for each in vars(self).values()))


def informative_units(metric: Metric, scored: Scored) -> float:
    """The rows or groups behind a score, of the rarer side if it has two. Kish's (1965) count."""
    rows, weights = scored.rows, scored.weighted(np.ones(len(scored)))
    sides = [np.ones(len(rows), bool)]
    if not metric.is_row_mean and (len(rows.labels) == 2 or metric.positive is not None):
        is_positive = rows.y_true == (metric.positive or 0)
        sides = [is_positive, ~is_positive]

    def count(side: np.ndarray) -> float:
        own = (
            weights[side] if rows.groups is None else np.bincount(rows.groups[side], weights[side])
        )
        return effective_count(own)

    trials = metric.proportion(scored) if rows.weights is None else None
    return min(*map(count, sides), trials[1] if trials else math.inf)


def weakness(metric: Metric, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
    """For each segment, the mean score of the others, and the one-sided p that it is worse.

    Their rows taken together would not do: AUC and R² also reward telling the segments apart.
    """
    elsewhere, p = np.full((2, len(standing.values)), np.nan)
    among = np.isfinite(standing.values) & (standing.units > 0) & (standing.weights > 0)
    if among.sum() > 1:
        own = standing[among]
        shares = own.weights * (1 - np.eye(among.sum()))
        shares /= shares.sum(axis=1, keepdims=True)
        elsewhere[among] = shares @ own.values
        df = np.where(np.isfinite(own.variances), own.df, 0)
        if df.any():
            own = replace(own, variances=np.nan_to_num(own.variances), df=df)
            test = _as_shares if math.isfinite(metric.high - metric.low) else _as_means
            p[among] = np.where(df > 0, test(metric, own, shares), np.nan)
    return elsewhere, p


def _as_means(metric: Metric, own: Standing, shares: np.ndarray) -> np.ndarray:
    """Student's test. A variance is no less than the segments' common one would make it."""
    common = own.df @ (own.variances * own.units) / own.df.sum() / own.units
    variance = np.maximum(own.variances, common)
    variance += np.maximum(shares**2 @ own.variances, shares**2 @ common)
    lead = metric.sign * (own.values - shares @ own.values)
    error = np.maximum(np.sqrt(variance), 1e-9 * np.abs(own.values).max() or 1e-300)
    return np.asarray(special.stdtr(own.df.sum(), lead / error))


def _as_shares(metric: Metric, own: Standing, shares: np.ndarray) -> np.ndarray:
    """Fisher's exact test, on as many plain rows as would vary like these units."""
    span = metric.high - metric.low
    bad, variances = np.clip(abs(own.values - metric.best) / span, 0, 1), own.variances / span**2
    binomial, seen = own.df @ (bad * (1 - bad)), own.df @ (variances * own.units)
    common = own.units * (binomial / seen if min(binomial, seen) > 1e-20 else 1)
    unsure = (special.ndtri(_TAIL) / t_quantile(own.df.sum(), _TAIL)) ** 2

    def trials(
        share: np.ndarray, variance: np.ndarray, most: np.ndarray, flat: np.ndarray
    ) -> np.ndarray:
        varies = (variance > 1e-20) & (share * (1 - share) > 1e-12)
        alone = np.divide(share * (1 - share), variance, out=flat.astype(float), where=varies)
        return np.asarray(unsure * np.minimum(alone, most))

    others, of_others = shares @ bad, 1 / (shares**2 @ (1 / common))
    here = trials(bad, variances, common, own.units)
    there = trials(others, shares**2 @ variances, of_others, of_others)
    return np.array([_fisher(*each) for each in zip(bad, here, others, there, strict=True)])


def _fisher(share: float, trials: float, other: float, other_trials: float) -> float:
    """For counts that need not be whole: the chance that one beta variable is below another."""
    if share <= other:
        return 1.0
    ours = share * trials, (1 - share) * trials + 1
    theirs = other * other_trials + 1, (1 - other) * other_trials
    if trials > other_trials:  # the narrower one is integrated over
        ours, theirs = theirs[::-1], ours[::-1]
    points = special.betaincinv(*theirs, special.ndtr(_NORMAL_SCORES))
    chances = special.betainc(*ours, points)
    return float(np.average(chances, weights=np.exp(-(_NORMAL_SCORES**2) / 2)))


def size_effects(metric: Metric, scored: Scored, sizes: np.ndarray) -> np.ndarray:
    """How far its size alone moves a segment's score, as a few rows lower a macro F1."""
    rng, groups = np.random.default_rng(0), scored.rows.groups
    whole, effects = metric.value(scored), np.zeros(len(sizes))
    is_unknown = isinstance(getattr(metric, "one", metric), SuppliedMetric)  # it may be a total
    large = math.inf if is_unknown else _LARGE * max(1, len(scored.rows.labels))
    small = np.flatnonzero(sizes < large)
    if not len(small):
        return effects
    ends, drawn = np.cumsum(sizes[small]), np.empty((_DRAWS, len(small)))
    for draw in drawn:
        if groups is None:
            order = rng.choice(len(scored), ends[-1], replace=False)
        else:
            order = np.argsort(rng.permutation(groups.max() + 1)[groups])
        draw[:] = [metric.value(scored[part]) for part in np.split(order, ends)[:-1]]
    defined = np.isfinite(drawn).sum(axis=0)
    effects[small] = np.nansum(drawn - whole, axis=0) / np.maximum(defined, 1)
    return effects
