"""A methods paragraph for a paper. Every sentence follows from what was actually done."""

import math
from collections.abc import Iterator

from evaltrack._comparison.comparison import Comparison
from evaltrack._record.record import Record
from evaltrack._report import numbers
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.text import visible
from evaltrack._splits.table import Splits
from evaltrack._version import __version__
from evaltrack._words import counted, listed

_ALL = 50


def methods_paragraph(board: Leaderboard) -> str:
    comparison = board.comparison
    sentences = [_entries(comparison)]
    if comparison.splits is not None:
        sentences += _design(comparison.splits, comparison.records)
        sentences += _ranking(board, comparison.splits)
        sentences += _final_models(board, [r for r in comparison.records if not r.baseline])
    sentences += _tests(board)
    sentences.append(f"The analysis was made with evaltrack {__version__}.")
    return visible(" ".join(sentences))


def _entries(comparison: Comparison) -> str:
    groups = [
        f"{counted(len(group), noun)} ({listed([c.name for c in group], _ALL)})"
        for group, noun in ((comparison.models, "model"), (comparison.baselines, "baseline"))
        if group
    ]
    subject, splits = " and ".join(groups) or "no model", comparison.splits
    if comparison.datasets is not None:
        return f"We compared {subject} on {comparison.title}, by {comparison.metric.title}."
    if splits is None:
        return f"We compared {subject} by mean {comparison.metric.title} over paired splits."
    task = f"{len(splits.rows.labels):,} classes" if splits.rows.has_classes else "a number"
    return (
        f"We evaluated {subject} on {comparison.title} ({len(splits.rows):,} rows), predicting "
        f"{splits.rows.target} ({task})."
    )


def _design(splits: Splits, records: list[Record]) -> Iterator[str]:
    held_out, timed = len(splits.held_out), any("time" in each.data.roles for each in records)
    if splits.test_file:
        yield f"A separate sample of {held_out:,} rows served as the held-out set."
    elif held_out:
        how = "at random" if splits.rows.groups is None else "in whole groups, at random"
        if (
            splits.rows.has_classes
            and splits.rows.groups is None
            and (splits.stratified or splits.folds)
        ):
            how += ", stratified by class"
        rows = f"the latest {held_out:,} rows" if timed else f"{held_out:,} rows {how}"
        yield f"We first held out {rows}."
    if splits.folds:
        method = splits.design.method(splits)
        method += f", repeated {splits.repeats} times" if splits.repeats > 1 else ""
        rows = f"the {'other ' if held_out else ''}{len(splits.training):,} rows"
        yield f"On {rows} we used {method}, with the same splits for every model."
    if splits.rows.groups is not None:
        within = "the training data's splits" if splits.test_file else "a split"
        yield f"Rows of one group were never on both sides of {within}."
    if splits.rows.weights is not None:
        yield (
            f"Rows were weighted by {records[0].data.roles['weight']} in all scores, and in the "
            "fits of those estimators that take weights."
        )
    if tuned := [record.name for record in records if record.tuning]:
        yield f"Hyperparameters of {listed(tuned, _ALL)} were chosen {splits.design.tuning_method}."


def _ranking(board: Leaderboard, splits: Splits) -> Iterator[str]:
    metric, scoring = board.metric, board.scoring
    if scoring is None:
        return
    if board.ranked_on == "held_out":
        how = "on the held-out rows"
    elif len(splits.folds) == 1:
        how = f"on the {splits.design.rows_title}"
    elif metric.pooled or not splits.design.scores_each_fold:
        how = "computed from the pooled out-of-fold predictions"
        how += " of each repeat and averaged" if splits.repeats > 1 else ""
    else:
        how = "averaged over the folds"
    positive = metric.positive
    about = "" if positive is None else f" (positive class: {splits.rows.labels[positive]})"
    yield f"Models were ranked by {metric.title}{about}, {how}."
    if scoring.min_cost:
        yield "Models that give probabilities predicted the class of least expected cost."


def _final_models(board: Leaderboard, records: list[Record]) -> Iterator[str]:
    imported = [record.name for record in records if record.train is None]
    scored = [record.name for record in records if record.held_out is not None]
    if imported:
        yield f"The predictions of {listed(imported, _ALL)} were made elsewhere, and imported."
    if refitted := [name for name in scored if name not in imported]:
        who = "every model" if len(refitted) == len(records) else listed(refitted, _ALL)
        yield f"We fitted {who} on all the training rows, and scored that fit on the held-out set."
    elif not scored and any(record.sealed for record in records):
        yield "The held-out set was sealed, and has not been scored."
    if sizes := sorted({len(record.bootstrap) for record in records} - {0}):
        yield (
            f"For the refit bootstrap, models were refitted on {listed([f'{n:,}' for n in sizes])} "
            "resamples of the training rows and scored on the held-out set."
        )
    if looks := board.comparison.held_out_looks:
        yield f"In all, the held-out rows had scored {counted(looks, 'model configuration')}."
    if board.failed:
        yield f"Left out because they failed: {listed([c.name for c in board.failed], _ALL)}."


def _tests(board: Leaderboard) -> Iterator[str]:
    comparison = board.comparison
    tested = filter(None, (pair.findings.decisive for pair in comparison.pairs))
    used = dict.fromkeys(e.test.method(e.on, comparison.splits, comparison.metric) for e in tested)
    if not used:
        return
    ranks = comparison.datasets
    if ranks is not None:
        friedman = "Friedman's test and " if len(ranks.mean_ranks) > 2 else ""
        yield f"Ranks were compared with {friedman}Nemenyi's critical difference (Demšar, 2006)."
    yield f"Pairs were tested with {'; or, where that did not apply, with '.join(used)}."
    if math.isfinite(comparison.test_ratio):
        yield f"The ratio of test rows to training rows was {comparison.test_ratio:.3g}."
    families = ", separately for the tests against baselines" if comparison.baselines else ""
    yield (
        f"Tests were two-sided at the {comparison.alpha:g} level, with Holm's correction{families}."
    )
    region = (
        numbers.region(board.leading.pair.region)
        if board.leading and board.leading.chances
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
