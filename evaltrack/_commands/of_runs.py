"""Compare recorded runs on one set of splits."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from evaltrack._commands import selection as select
from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._comparison.pairing import require_pairable
from evaltrack._errors import InputError, Notice, examples
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring, choose_scoring, metric_flags
from evaltrack._models.baselines import BEST_CONSTANT, baseline_configs, fit_baseline
from evaltrack._options.commands import PairingOptions, VerdictOptions
from evaltrack._options.recorded import command_line
from evaltrack._publishing.publish import located
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.looks import find_looks
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

METRIC_NOT_LOADED, METRIC_REVERSED = "metric-not-loaded", "metric-reversed"


def compare_runs(
    tracker: Tracker,
    selection: Selection,
    options: PairingOptions,
    against: StoredRun | None = None,
    strict: bool = True,
) -> Comparison:
    """Unless `strict`, runs that cannot be paired with the first are left out and named."""
    records = load_records(tracker, selection.runs)
    check_outputs(options, *(file for record in records for file in record.inputs))
    reference = records[selection.runs.index(against)] if against else None
    notices = list(selection.notices)
    if not strict:
        records = _pairable(records, reference, options, notices)
    notices += require_pairable(records, options.same_rows)
    scoring = scoring_of(records, options)
    records = _with_best_constant(records, scoring, reference, strict)
    assessments = assessed(records, scoring, options)
    chosen = (a for a, record in zip(assessments, records, strict=True) if record is reference)
    comparison = compare_records(assessments, options, next(chosen, None))
    looks = find_looks(tracker, records[0].data, records[0].splits)
    if looks is not None:
        notices += looks.notices((), selection.runs[0].tags[tags.ATTEMPT])
    saved = {run.id for run in selection.runs if tags.SAVED in run.tags}
    return dataclasses.replace(
        comparison,
        notices=(*metric_notices(records[0], scoring, options), *comparison.notices, *notices),
        saved_models=tuple(c.name for c in comparison.models if c.run_id in saved),
        held_out_looks=looks.count() if looks else None,
    )


def scoring_of(records: Sequence[Record], options: PairingOptions) -> Scoring:
    """What the options leave open is as the first run had it; costs, as any run had them."""
    costs = next((r.scoring.costs for r in records if r.scoring.costs is not None), None)
    recorded = dataclasses.replace(records[0].scoring, costs=costs)
    return choose_scoring(records[0].splits.rows, options, recorded)


def metric_notices(first: Record, scoring: Scoring, options: PairingOptions) -> list[Notice]:
    """Where the comparison is not on the study's own metric, though that is what one expects."""
    then, now = first.scoring.metric, scoring.metric
    if options.metric is None and now.key != then.key:
        message = (
            f"These runs were ranked by {then.name}, your own metric. Code that a run names is "
            f"never imported, so this is by {now.name}. To get it back, give {metric_flags(then)}."
        )
        return [Notice(METRIC_NOT_LOADED, message)]
    if (then.name, then.sign) == (now.name, -now.sign):
        message = (
            f"The study took {'higher' if then.higher_is_better else 'lower'} {then.name} as "
            f"better, and this takes the opposite. As in the study, it is {metric_flags(then)}."
        )
        return [Notice(METRIC_REVERSED, message)]
    return []


def _pairable(
    records: list[Record], needed: Record | None, options: PairingOptions, notices: list[Notice]
) -> list[Record]:
    kept: list[Record] = []
    refusals = []
    for record in records:
        try:
            require_pairable([*kept, record], options.same_rows)
            kept.append(record)
        except InputError as refusal:
            if record is needed:
                raise
            refusals += [] if record.baseline else [(record.name, refusal)]
    if refusals:
        message = f"Left out: {examples(name for name, _ in refusals)}. {refusals[0][1]}"
        notices.append(Notice("left-out", message))
    return kept


def _with_best_constant(
    records: list[Record], scoring: Scoring, needed: Record | None, named: bool
) -> list[Record]:
    """It depends on the metric and the costs, so it is made anew where they have changed."""
    config = baseline_configs(records[0].splits.rows, scoring, None).get(BEST_CONSTANT)
    records = [
        record
        for record in records
        if record is needed
        or not (record.baseline and record.name == BEST_CONSTANT)
        or record.config == config
    ]
    calls_for_it = scoring.metric.favours_a_constant or scoring.metric.costs is not None
    matters = calls_for_it or not named or any(record.baseline for record in records)
    if config is None or needed or not matters or any(r.config == config for r in records):
        return records
    like, splits = records[0], records[0].splits

    def predict(train: np.ndarray, test: np.ndarray) -> Predictions:
        return fit_baseline(BEST_CONSTANT, train, splits, scoring)(test)

    by_fold = [predict(splits.train(fold), fold.test) for fold in splits.folds]
    unsealed = any(record.held_out for record in records)
    made = Record(
        *(BEST_CONSTANT, None, config, True, splits, scoring, like.data, like.options),
        cv=joined(by_fold) if by_fold else None,
        held_out=predict(splits.training, splits.held_out) if unsealed else None,
    )
    return [*records, made]


def recall_study(
    tracker: Tracker, study: StoredRun, options: VerdictOptions, metric: Metric
) -> Comparison:
    """A finished study's comparison, as its runs are now."""
    finder = Finder(tracker, [study.experiment_id])
    pairing = PairingOptions(
        alpha=options.alpha, rope=options.rope, test=options.test, metric=metric
    )
    comparison = compare_runs(tracker, select.named_runs(finder, [study.id]), pairing)
    first = comparison.records[0]
    command = command_line(["run", first.data.source or "DATA"], first.options)
    return located(comparison.placed(command=command), tracker, study.experiment_id, study)
