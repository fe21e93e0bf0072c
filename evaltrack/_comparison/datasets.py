"""Several data sets: Friedman, Nemenyi, and Wilcoxon with Holm (Demšar 2006)."""

import dataclasses
import itertools
import math

import numpy as np
import pandas as pd
import scipy  # loads `stats`, which is slow, only when it is used

from evaltrack._comparison.comparison import Comparison, DatasetRanks, Entry
from evaltrack._comparison.findings import Findings
from evaltrack._comparison.significance.wilcoxon import DIGITS, wilcoxon
from evaltrack._comparison.verdict import Pair, judge_family
from evaltrack._errors import InputError, examples
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._options.groups import VerdictOptions
from evaltrack._warnings import Caution, Notice


def compare_datasets(
    scores: pd.DataFrame,
    metric: Metric,
    options: VerdictOptions,
    against: str | None = None,
    pairs_by_dataset: dict[str, list[Pair]] | None = None,
) -> Comparison:
    """`scores` has a line for each data set and a column for each model."""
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
    tested = [wilcoxon(scores[a].to_numpy(), scores[b].to_numpy()) for a, b in matches]
    family = [
        (a, b, Findings(evidence, metric.best_of(scores[a].mean(), scores[b].mean())))
        for (a, b), (evidence, _) in zip(matches, tested, strict=True)
    ]
    judged = judge_family(family, metric, options.alpha, options.rope, None)
    pairs = [
        _by_ranks(pair, metric.sign * lead) for pair, (_, lead) in zip(judged, tested, strict=True)
    ]
    return Comparison(
        f"{count} data sets",
        metric,
        options.alpha,
        tuple(Entry(name, scores=Estimate(float(scores[name].mean()))) for name in ranks.index),
        tuple(pairs),
        tuple(_notices(list(gaps), count, len(pairs), options.alpha)),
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
