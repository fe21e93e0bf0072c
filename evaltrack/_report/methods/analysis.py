"""How the models were ranked, and the intervals and tests."""

import math
from collections import defaultdict
from collections.abc import Iterator

from evaltrack._comparison.intervals import interval_method
from evaltrack._display import numbers
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._report.methods.data import ALL
from evaltrack._splits.table import Splits
from evaltrack._words import listed


def sentences(board: Leaderboard) -> Iterator[str]:
    splits = board.comparison.splits
    if splits is not None:
        yield from _ranking(board, splits)
        if board.detailed:
            yield interval_method(splits, board.metric)
    yield from _tests(board)


def _ranking(board: Leaderboard, splits: Splits) -> Iterator[str]:
    metric = board.metric
    if board.scoring is None or splits.rows.are_items:
        return
    if board.ranked_on == "held_out":
        how = "on the held-out rows" if len(splits.training) else "on all the rows"
    elif len(splits.folds) == 1:
        how = f"on the {splits.design.rows_title}"
    elif metric.pooled or not splits.design.scores_each_fold:
        how = "computed from the pooled out-of-fold predictions"
        how += " of each repeat and averaged" if splits.repeats > 1 else ""
    else:
        how = "averaged over the folds"
    positive = metric.positive
    rest = ", against all others" * (len(splits.rows.labels) > 2)
    about = "" if positive is None else f" (positive class: {splits.rows.labels[positive]}{rest})"
    yield f"Models were ranked by {metric.title}{about}, {how}."
    if order := board.scoring.order:
        yield (
            f"The classes were taken as ordered ({listed(order, ALL)}), one step apart, and kappa "
            "was weighted quadratically (Cohen, 1968)."
        )
    deciders, ways = board.comparison.deciders, defaultdict(list)
    for name, own in deciders.items():
        ways[own.decision_sentence].append(name)
    for sentence, names in ways.items():
        if sentence:
            yield (
                sentence if len(names) == len(deciders) else f"For {listed(names, ALL)}: {sentence}"
            )


def _tests(board: Leaderboard) -> Iterator[str]:
    comparison = board.comparison
    tested = filter(None, (pair.findings.decisive for pair in comparison.pairs))
    used = dict.fromkeys(e.test.method(e.on, comparison.splits, comparison.metric) for e in tested)
    if not used or comparison.has_only_seeds:
        return
    ranks = comparison.datasets
    if ranks is not None:
        friedman = "Friedman's test and " if len(ranks.mean_ranks) > 2 else ""
        yield f"Ranks were compared with {friedman}Nemenyi's critical difference (Demšar, 2006)."
    tests = "; or, where that did not apply, with ".join(used)
    if any(record.seeds for record in comparison.records):  # `Seeds` says what is compared
        tests = tests.replace(", which compares these fitted models", "")
    yield f"Pairs were tested with {tests}."
    if math.isfinite(comparison.test_ratio):
        yield f"The ratio of test rows to training rows was {comparison.test_ratio:.3g}."
    models = {entry.name for entry in comparison.models}
    count = sum({pair.a, pair.b} <= models for pair in comparison.pairs)
    families = f" over the {count:,} pairs of models that were tested" * (count > 1)
    families += ", separately for the tests against baselines" * bool(comparison.baselines)
    yield (
        f"Tests were two-sided at the {comparison.alpha:g} level, with Holm's correction (Holm, "
        f"1979){families}."
    )
    region = (
        numbers.region(board.leading.pair.region)
        if board.leading and board.leading.chances and board.leading.has_region
        else None
    )
    if region and ranks:
        yield (
            f"The chances of practical equivalence ({region} for the leading pair) are those of "
            "the Bayesian signed-rank test (Benavoli et al., 2017)."
        )
    elif region:
        yield (
            "Two models were called equivalent when 95% of the posterior of their difference lay "
            f"in a region of practical equivalence ({region} for the leading pair; Benavoli "
            "et al., 2017)."
        )
    if ranks is None:
        yield "Intervals are not adjusted for multiple comparisons."
