"""Which of a comparison's models could be best.

Holm's correction pays for every pair, but the question is usually only about the best. The truly
best model is in this set with a chance of at least 1 − alpha.

A model is ruled out if it loses a pair, or by multiple comparisons with the best (Hsu 1984; Lei
2020). For those, take its largest standardised loss to another model. It is out if that lies beyond
the 1 − alpha/2 quantile of such a maximum, drawn from the joint normal distribution of the
differences. Each pair's p comes from the deciding test.

With two models the set is the pair's verdict. With more, a model can be ruled out while its pairs
are still `undecided`. `--against` does not narrow the set: all the models are compared.
`could_be_best` is `null` for baselines, and for models without a score.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.verdict import Findings, Pair
from evaltrack._metrics.folds import variation_on_folds, variation_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack.stats._best import could_be_best

# Of two models: the p of their test, and how far the first one leads.
Match = Callable[[Entry, Entry], tuple[float, float]]


def contenders(
    entries: Sequence[Entry],
    pairs: Sequence[Pair],
    weigh: Callable[[Entry, Entry], Findings],
    metric: Metric,
    alpha: float,
) -> dict[str, bool]:
    """For each model that has a score, whether it could be best. `weigh` tests further pairs."""
    models = [c for c in entries if not c.baseline and _has_score(c, metric)]
    known = {(pair.a, pair.b): pair.findings for pair in pairs}

    def match(a: Entry, b: Entry) -> tuple[float, float]:
        evidence = (known.get((a.name, b.name)) or weigh(a, b)).decisive
        return (evidence.deciding_p, metric.sign * evidence.difference) if evidence else (np.nan, 0)

    return among(models, match, _terms(models, metric) if len(models) > 2 else None, pairs, alpha)


def among(
    models: Sequence[Entry],
    match: Match,
    terms: np.ndarray | None,
    pairs: Sequence[Pair],
    alpha: float,
) -> dict[str, bool]:
    p, lead = np.full((2, len(models), len(models)), np.nan)
    for (i, a), (j, b) in itertools.combinations(enumerate(models), 2):
        p[i, j], lead[i, j] = match(a, b)
        p[j, i], lead[j, i] = p[i, j], -lead[i, j]
    names = [model.name for model in models]
    kept = dict(zip(names, could_be_best(p, lead < 0, terms, alpha).tolist(), strict=True))
    for pair in pairs:  # with --against, Holm's family is smaller
        if pair.winner and {pair.a, pair.b} <= kept.keys():
            kept[pair.b if pair.winner == pair.a else pair.a] = False
    # Pairs that were tested on different rows can beat each other in a ring.
    return kept if any(kept.values()) else dict.fromkeys(names, True)


def _has_score(entry: Entry, metric: Metric) -> bool:
    estimate = entry.estimate("cv", metric) or entry.estimate("held_out", metric)
    return estimate is not None and estimate.defined


def _terms(models: Sequence[Entry], metric: Metric) -> np.ndarray | None:
    """How their scores vary together; None unless all were scored on the same rows or splits."""
    assessed = [model.assessment for model in models if model.assessment]
    if not assessed:
        scores = np.array([model.scores.folds for model in models if model.scores])
        return None if np.isnan(scores).any() else scores - scores.mean(axis=1, keepdims=True)
    variations = [variation_on_folds(metric, each.cv) for each in assessed if each.cv] or [
        variation_on_rows(metric, each.held_out) for each in assessed if each.held_out
    ]
    terms = [each.terms for each in variations]
    is_alike = len(terms) == len(models) and len(set(map(len, terms))) == 1
    of_seeds = np.diag(np.sqrt([each.over_seeds for each in variations]))  # each model's own
    return np.hstack([np.array(terms), of_seeds]) if is_alike else None
