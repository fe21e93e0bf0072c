"""A methods paragraph for a paper. Every sentence follows from what was actually done."""

from collections.abc import Iterator

from evaltrack import __version__
from evaltrack._comparison.comparison import Comparison
from evaltrack._record.record import Record
from evaltrack._report import numbers
from evaltrack._report.pair_wording import is_widened
from evaltrack._report.standing import Standing
from evaltrack._report.text import counted, listed, visible
from evaltrack._report.wording import tested_on
from evaltrack._splits.table import Splits

_ALL = 50


def methods_paragraph(standing: Standing) -> str:
    comparison = standing.comparison
    sentences = [_contestants(comparison)]
    if comparison.splits is not None:
        records = [c.assessment.record for c in comparison.contestants if c.assessment]
        sentences += _design(comparison.splits, records)
        sentences += _ranking(standing, comparison.splits)
        sentences += _final_models(standing, [r for r in records if not r.baseline])
    sentences += _tests(standing)
    sentences.append(f"The analysis was made with evaltrack {__version__}.")
    return visible(" ".join(sentences))


def _contestants(comparison: Comparison) -> str:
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
    labels = splits.target.labels
    task = f"{len(labels):,} classes" if labels else "a number"
    return (
        f"We evaluated {subject} on {comparison.title} ({len(splits.rows):,} rows), predicting "
        f"{splits.target.name} ({task})."
    )


def _design(splits: Splits, records: list[Record]) -> Iterator[str]:
    held_out, count = len(splits.held_out), splits.folds_per_repeat
    timed = splits.design == "time" or any("time" in record.data.roles for record in records)
    if splits.test_file:
        yield f"A separate sample of {held_out:,} rows served as the held-out set."
    elif held_out:
        how = "at random" if splits.groups is None else "in whole groups, at random"
        if splits.target.labels and splits.groups is None and (splits.stratified or splits.folds):
            how += ", stratified by class"
        rows = f"the latest {held_out:,} rows" if timed else f"{held_out:,} rows {how}"
        yield f"We first held out {rows}."
    stratified = splits.stratified and splits.target.labels and splits.groups is None
    repeated = f", repeated {splits.repeats} times" if splits.repeats > 1 else ""
    method = {
        "k-fold": f"{'stratified ' if stratified else ''}{count}-fold cross-validation{repeated}",
        "loo": f"leave-one-{'' if splits.groups is None else 'group-'}out cross-validation",
        "validation": f"one validation split of {len(splits.tested):,} rows",
        "time": f"{count} folds in time order, each training on all earlier rows",
        "custom": f"{count} splits from a user-supplied splitter{repeated}",
    }.get(splits.design)
    if method:
        rows = f"the {'other ' if held_out else ''}{len(splits.training):,} rows"
        yield f"On {rows} we used {method}, with the same splits for every model."
    if splits.groups is not None:
        within = "the training data's splits" if splits.test_file else "a split"
        yield f"Rows of one group were never on both sides of {within}."
    if tuned := [record.name for record in records if record.tuning]:
        how = {
            "validation": "on the validation rows, whose score is therefore optimistic",
            "holdout": "by cross-validation within the training rows",
        }.get(splits.design, "by inner cross-validation, nested in each fold's training rows")
        yield f"Hyperparameters of {listed(tuned, _ALL)} were chosen {how}."


def _ranking(standing: Standing, splits: Splits) -> Iterator[str]:
    metric, scoring = standing.metric, standing.scoring
    if scoring is None:
        return
    if standing.ranked_on == "held_out":
        how = "on the held-out rows"
    elif splits.design == "validation":
        how = "on the validation rows"
    elif splits.design == "loo" or metric.form == "pooled":
        how = "computed from the pooled out-of-fold predictions"
        how += " of each repeat and averaged" if splits.repeats > 1 else ""
    else:
        how = "averaged over the folds"
    about = ""
    if scoring.positive is not None and metric.needs in ("two classes", "scores"):
        about = f" (positive class: {scoring.labels[scoring.positive]})"
    yield f"Models were ranked by {metric.title}{about}, {how}."
    if scoring.min_cost:
        yield "Models that give probabilities predicted the class of least expected cost."


def _final_models(standing: Standing, records: list[Record]) -> Iterator[str]:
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
    if looks := standing.comparison.provenance.held_out_looks:
        yield f"In all, the held-out rows had scored {counted(looks, 'model configuration')}."
    if standing.failed:
        yield f"Left out because they failed: {listed([c.name for c in standing.failed], _ALL)}."


def _tests(standing: Standing) -> Iterator[str]:
    comparison = standing.comparison
    tested = [(pair, pair.findings.decisive) for pair in comparison.pairs]
    used = dict.fromkeys((found.test, pair.findings.on) for pair, found in tested if found)
    if not used:
        return
    ranks = comparison.datasets
    if ranks is not None:
        friedman = "Friedman's test and " if len(ranks.mean_ranks) > 2 else ""
        yield f"Ranks were compared with {friedman}Nemenyi's critical difference (Demšar, 2006)."
    descriptions = [_test(comparison, test, on) for test, on in used]
    yield f"Pairs were tested with {'; or, where that did not apply, with '.join(descriptions)}."
    families = ", separately for the tests against baselines" if comparison.baselines else ""
    yield (
        f"Tests were two-sided at the {comparison.alpha:g} level, with Holm's correction{families}."
    )
    if standing.leading and standing.leading.chances:
        region = numbers.region(standing.leading.pair.region)
        yield (
            "Two models were called equivalent when 95% of the posterior of their difference lay "
            f"in a region of practical equivalence ({region} for the leading pair; Benavoli "
            "et al., 2017)."
        )
    if ranks is None:
        yield "Intervals are not adjusted for multiple comparisons."


def _test(comparison: Comparison, test: str, on: str | None) -> str:
    corrected = "the corrected resampled t-test (Nadeau and Bengio, 2003)"
    splits = comparison.splits
    if test == "fold" and splits is not None:
        changes = []
        if comparison.metric.form == "pooled":
            changes.append("applied to the folds' jackknife pseudo-values")
        if splits.repeats > 1:
            changes.append("counting the folds of one repeat only, as repeats bring no new data")
        own = f" in evaltrack's own variant, {' and '.join(changes)}"
        return corrected + (own if changes else "")
    if test == "corrected_t":
        return f"{corrected}, at a test-to-training ratio of {comparison.test_ratio:.3g}"
    if test == "wilcoxon":
        return "Wilcoxon's signed-rank test over the data sets"
    units = "rows" if splits is None or splits.groups is None else "groups"
    name = "McNemar's exact test" if test == "mcnemar" else f"a paired bootstrap over {units}"
    limit = "which compares the fitted models and ignores training variation"
    if is_widened(test, on):
        limit = "with its variance widened for training variation by evaltrack's own rule"
    return f"{name} on the {tested_on(on, splits)}, {limit}"
