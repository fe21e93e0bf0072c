"""Several data sets: Friedman, Nemenyi, and Wilcoxon with Holm (Demšar 2006).

Each model gets one score on each data set. The JSON's `datasets` has these results:

- `mean_ranks`: 1 is best. Ties share their mean rank.
- `friedman`: Whether any ranks differ, corrected for ties. It needs three models.
- `pairs`: Wilcoxon's signed-rank test, without zero differences, and with Holm. It gives the
  verdicts.
- **A pair's `rope`.** The Bayesian signed-rank test (Benavoli and others 2017), with the region of
  `--rope`: how often each outcome is the likeliest, in 50,000 draws with a prior of 0.5. It names
  no winner, and never makes a pair `equivalent`.
- `critical_difference`: Nemenyi's, for readers who ask for it. It decides nothing.

The critical-difference diagram places the models by mean rank. Its bars come from the verdicts:
each joins neighbours among which Wilcoxon's test finds no winner.

The signed ranks name the winner, so one outlying data set can give `difference` the other sign. A
data set that lacks some model is left out, with a warning.
"""

import dataclasses
import functools
import itertools
import math

import numpy as np
import pandas as pd
import scipy  # loads `stats`, which is slow, only when it is used

from evaltrack._comparison.best import among
from evaltrack._comparison.comparison import Comparison, DatasetRanks, Entry
from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest
from evaltrack._comparison.verdict import Findings, Pair, judge_family
from evaltrack._errors import InputError, examples
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._options.groups import VerdictOptions
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice

DIGITS = 12  # so that rounding in means and differences does not break ties
_PRIOR = 0.5  # the weight of one imagined data set on which the two are equal
_DRAWS = 50_000


def compare_datasets(
    scores: pd.DataFrame,
    metric: Metric,
    options: VerdictOptions,
    against: str | None = None,
    pairs_by_dataset: dict[str, list[Pair]] | None = None,
) -> Comparison:
    """The models' ranks. `scores` has a line for each data set and a column for each model."""
    gaps = scores.index[scores.isna().any(axis=1)]
    scores = scores.dropna()
    if min(scores.shape) < 2:
        raise InputError(
            "Ranking needs two models or more, each scored on the same two data sets or more."
            + (f" Some model is missing on {examples(gaps)}." if len(gaps) else "")
        )
    count, models = scores.shape
    scores = scores.map(lambda value: float(f"{value:.{DIGITS + 1}g}"))
    ranks = (-metric.sign * scores).rank(axis=1).mean().sort_values(kind="stable")
    chi2, p = (0.0, 1.0) if models > 2 else (math.nan, math.nan)
    if models > 2 and (scores.nunique(axis=1) > 1).any():
        chi2, p = scipy.stats.friedmanchisquare(*scores.to_numpy().T)
    q = scipy.stats.studentized_range.ppf(1 - options.alpha, models, np.inf) / math.sqrt(2)
    critical = float(q * math.sqrt(models * (models + 1) / (6 * count)))

    matches = list(itertools.combinations(ranks.index, 2))
    if against is not None:
        matches = [(name, against) for name in ranks.index if name != against]
    test = functools.cache(lambda a, b: wilcoxon(scores[a].to_numpy(), scores[b].to_numpy()))
    tested = [test(a, b) for a, b in matches]
    family = [
        (a, b, Findings(evidence, metric.best_of(scores[a].mean(), scores[b].mean())))
        for (a, b), (evidence, _) in zip(matches, tested, strict=True)
    ]
    judged = judge_family(family, metric, options.alpha, options.rope, None)
    pairs = [
        _by_ranks(pair, metric.sign * lead) for pair, (_, lead) in zip(judged, tested, strict=True)
    ]
    entries = tuple(
        Entry(name, scores=Estimate(float(scores[name].mean()))) for name in ranks.index
    )

    def match(a: Entry, b: Entry) -> tuple[float, float]:
        evidence, lead = test(a.name, b.name)
        return evidence.p, metric.sign * lead

    terms = (scores[ranks.index].rank(axis=1).pipe(lambda own: own - own.mean())).to_numpy().T
    return Comparison(
        f"{count} data sets",
        metric,
        options.alpha,
        entries,
        tuple(pairs),
        tuple(_notices(list(gaps), count, len(pairs), options.alpha)),
        could_be_best=among(entries, match, terms, pairs, options.alpha),
        datasets=DatasetRanks(
            scores[ranks.index],
            ranks.to_dict(),
            float(chi2),
            float(p),
            critical,
            pairs_by_dataset or {},
        ),
    )


def _by_ranks(pair: Pair, lead: float) -> Pair:
    """The ranks name the winner: one outlying data set can turn the mean difference round."""
    if pair.verdict == "undecided":
        return pair
    return dataclasses.replace(pair, verdict="a_better" if lead > 0 else "b_better")


def _notices(gaps: list[str], count: int, pairs: int, alpha: float) -> list[Notice]:
    notices = []
    if gaps:
        message = (
            f"{len(gaps)} data sets lack some model's score and are left out: {examples(gaps)}."
        )
        notices.append(Caution.INCOMPLETE_DATASETS(message))
    needed = math.floor(math.log2(2 * pairs / alpha)) + 1
    if count < needed:
        message = (
            f"With {count} data sets, even a model that wins on all of them cannot be declared "
            f"better. That takes at least {needed}."
        )
        notices.append(Caution.FEW_DATASETS(message))
    return notices


class Wilcoxon(SignificanceTest):
    name, title = "wilcoxon", "Wilcoxon's test"

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return "Wilcoxon's signed-rank test over the data sets"

    def posterior(self, evidence: Evidence, region: float) -> tuple[float, ...]:
        return likeliest_shares(signed_rank_posterior(np.asarray(evidence.differences), region))


def wilcoxon(a: np.ndarray, b: np.ndarray) -> tuple[Evidence, float]:
    """The test, and the sum of the signed ranks."""
    magnitude = math.ceil(math.log10(max(np.abs(a).max(), np.abs(b).max()) or 1))
    differences = np.round(a - b, DIGITS - 1 - magnitude)
    nonzero = differences[differences != 0]
    p = float(scipy.stats.wilcoxon(differences).pvalue) if len(nonzero) else 1.0
    lead = float(np.sign(nonzero) @ scipy.stats.rankdata(np.abs(nonzero)))
    return Evidence(
        Wilcoxon(), Basis.DATASETS, float((a - b).mean()), p=p, differences=differences
    ), lead


def signed_rank_posterior(
    differences: np.ndarray, region: float, draws: int = _DRAWS
) -> np.ndarray:
    """Draws of the probabilities that a difference lies below, inside and above ±`region`."""
    differences = np.append(0.0, differences)
    # Rounded, so that a sum that lies on the region's edge counts half for each side.
    sums = np.add.outer(differences, differences) / (np.abs(differences).max() or 1)
    edge = 2 * region / (np.abs(differences).max() or 1)
    below, above = (np.heaviside(np.round(side * sums - edge, 10), 0.5) for side in (-1, 1))
    weights = _weights(len(differences), draws)
    left, right = (((weights @ side) * weights).sum(axis=1) for side in (below, above))
    return np.column_stack([left, np.maximum(1 - left - right, 0), right])


@functools.lru_cache(maxsize=2)
def _weights(count: int, draws: int) -> np.ndarray:
    return np.random.default_rng(0).dirichlet([_PRIOR, *np.ones(count - 1)], draws)


def likeliest_shares(posterior: np.ndarray) -> tuple[float, ...]:
    """How often each of the three is the most probable. Ties are shared."""
    leads = posterior >= posterior.max(axis=1, keepdims=True) - 1e-12
    return tuple((leads / leads.sum(axis=1, keepdims=True)).mean(axis=0).tolist())
