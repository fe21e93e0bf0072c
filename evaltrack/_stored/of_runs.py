"""Compare recorded runs on one set of splits."""

import dataclasses
import shlex
from collections.abc import Callable, Sequence

import numpy as np

from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._comparison.pairing import on_shared_rows, require_pairable
from evaltrack._comparison.seeds import with_seeds_joined
from evaltrack._errors import InputError, RunError, examples
from evaltrack._metrics.items import ItemScore, item_score
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring, choose_scoring, metric_flags
from evaltrack._models.baselines import BEST_CONSTANT, baseline_configs, fit_baseline
from evaltrack._options.groups import PairingOptions, ScoringOptions, VerdictOptions
from evaltrack._publishing.layout import TRACEBACK
from evaltrack._publishing.outputs import check_outputs
from evaltrack._publishing.publish import located
from evaltrack._record.record import Record
from evaltrack._stored import selection as select
from evaltrack._stored.reproduce import reproducing_commands
from evaltrack._stored.selection import ChosenRuns
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.looks import Looks, find_looks
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tally import occasion_of
from evaltrack._tracking.tracker import Tracker
from evaltrack._warnings import Caution, Notice


def compare_runs(
    tracker: Tracker,
    selection: ChosenRuns,
    options: PairingOptions,
    against: StoredRun | None = None,
    strict: bool = True,
    segmenting: Callable[[list[Record]], list[Record]] = list,
) -> Comparison:
    """The runs' comparison. Unless `strict`, those that do not pair with the first are left out."""
    runs, notices = selection.runs, list(selection.notices)
    # Scores go by their version, though they may have been logged under an alias or a run's name.
    records = [
        dataclasses.replace(record, name=run.tags[tags.VERSION])
        if tags.VERSION in run.tags and "model.uri" in run.params
        else record
        for run, record in zip(runs, load_records(tracker, runs), strict=True)
    ]
    check_outputs(options, *(file for record in records for file in record.inputs))
    # Of several versions of the data, the newest has the labels, the costs and the history.
    first, where = records[0], _flags_to_reach(tracker, runs[0])
    if strict and (shared := on_shared_rows(records)):
        first = max(records, key=lambda each: each.started)
        scoring = scoring_of([first], options)
        notices.append(shared[1])
        records = [
            cut
            for cut, own, run in zip(shared[0], records, runs, strict=True)
            if run is against
            or not own.baseline
            or own.splits.fingerprint == first.splits.fingerprint
        ]
        reference = _record_of(against, records)
    else:
        reference = _record_of(against, records)
        if not strict:
            records = _pairable(records, reference, options, notices, where)
        notices += require_pairable(records, options.same_rows, where)
        scoring = scoring_of(records, options)
    models = with_seeds_joined(records)
    records, reference = (
        list(dict.fromkeys(models[own] for own in records)),
        reference and models[reference],
    )
    records = _with_best_constant(records, scoring, reference, strict)
    assessments = assessed(segmenting(records), scoring, options)
    chosen = (a for a, record in zip(assessments, records, strict=True) if record is reference)
    comparison = compare_records(assessments, options, next(chosen, None))
    comparison = dataclasses.replace(comparison, notices=(*comparison.notices, *notices))
    comparison = comparison.warned(*metric_notices(first, scoring, options))
    return _with_history(comparison, find_looks(tracker, first.data, first.splits), runs)


def _record_of(run: StoredRun | None, records: list[Record]) -> Record | None:
    return next((r for r in records if run and r.origin and r.origin.run_id == run.id), None)


def _flags_to_reach(tracker: Tracker, run: StoredRun) -> str:
    experiment = shlex.quote(tracker.experiment_name(run.experiment_id))
    return f" --experiment={experiment}{tracker.address.flags}"


def _with_history(comparison: Comparison, looks: Looks | None, runs: list[StoredRun]) -> Comparison:
    """What the tracker knows of the models, beyond their records."""
    by_id = {run.id: run for run in runs}
    models = {entry: by_id[entry.run_id] for entry in comparison.models if entry.run_id}
    looked = [run for run in models.values() if tags.LOOKED in run.tags]
    looked.sort(key=lambda run: int(run.tags.get(tags.FINALIZED, run.started * 10**6)))
    chosen = [
        entry.name
        for run in looked
        for entry in models
        if entry.run_id == run.id
        and entry.assessment
        and entry.assessment.record.options.get("sealed")
        and entry.assessment.record.train is not None  # an import only inherits that option
    ]
    history = looks.notices((), occasion_of(looked[-1]) if looked else None) if looks else ()
    versions = {
        (key, value)
        for run in runs
        for key, value in run.params.items()
        if key.startswith("version.")
    }
    return dataclasses.replace(
        comparison.placed(
            versions=tuple(sorted((key.partition(".")[2], v) for key, v in versions))
        ),
        notices=(*comparison.notices, *history),
        saved_models=tuple(entry.name for entry, run in models.items() if tags.SAVED in run.tags),
        refitted_on_all=tuple(
            e.name for e, run in models.items() if run.tags.get(tags.SAVED) == "all"
        ),
        held_out_looks=looks.count() if looks else None,
        finalized=chosen[-1] if chosen else None,
    )


def scoring_of(records: Sequence[Record], options: PairingOptions) -> Scoring:
    """What the options leave open is as the first run had it; costs and order, as any had."""
    if records[0].splits.rows.are_items:
        return item_scoring(records, options)
    costs = next((r.scoring.costs for r in records if r.scoring.costs is not None), None)
    order = next((r.scoring.order for r in records if r.scoring.order), ())
    recorded = dataclasses.replace(records[0].scoring, costs=costs, order=order)
    return choose_scoring(records[0].splits.rows, options, recorded)


def item_scoring(records: Sequence[Record], options: PairingOptions) -> Scoring:
    """Items have the one score that was recorded."""
    rows, then = records[0].splits.rows, records[0].scoring.metric
    if (
        options.metric not in (None, then.name)
        or options.decide
        or options.positive
        or options.is_ordinal
        or options.costs is not None
    ):
        raise InputError(
            f"These runs hold only each item's {then.name!r}, and no predictions to compute "
            "anything else from. For another score, give the table to `compare --items` again."
        )
    higher = then.higher_is_better if options.direction is None else options.direction
    own = [each.scoring.metric for each in records]
    is_pass_fail = all(isinstance(each, ItemScore) and each.is_pass_fail for each in own)
    scores = (s.y_pred for r in records if r.held_out for s in r.held_out.seeds or [r.held_out])
    checks = [each.check for each in records if each.check]
    return Scoring.of(rows, item_score(then.name, higher, is_pass_fail, scores, checks))


def metric_notices(first: Record, scoring: Scoring, options: ScoringOptions) -> list[Notice]:
    """Where the comparison is not on the study's own metric, though that is what one expects."""
    then, now = first.scoring.metric, scoring.metric
    if options.metric is None and now.key != then.key:
        message = (
            f"These runs were ranked by {then.name}, your own metric. Code that a run names is "
            f"never imported, so this is by {now.name}. To get it back, give {metric_flags(then)}."
        )
        return [Caution.METRIC_NOT_LOADED(message)]
    if (then.name, then.sign) == (now.name, -now.sign) and not first.splits.rows.are_items:
        message = (
            f"The study took {'higher' if then.higher_is_better else 'lower'} {then.name} as "
            "better, and this takes the opposite. If this is right, the study tuned and saved the "
            "wrong model: run it again."
        )
        return [Caution.METRIC_REVERSED(message)]
    return []


def _pairable(
    records: list[Record],
    needed: Record | None,
    options: PairingOptions,
    notices: list[Notice],
    where: str,
) -> list[Record]:
    kept: list[Record] = []
    refusals = []
    for record in records:
        try:
            require_pairable([*kept, record], options.same_rows, where)
            kept.append(record)
        except InputError as refusal:
            if record is needed:
                raise
            refusals += [] if record.baseline else [(record.name, refusal)]
    if refusals:
        message = f"Left out: {examples(name for name, _ in refusals)}. {refusals[0][1]}"
        notices.append(Caution.LEFT_OUT(message))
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
    like = next((record for record in records if record.held_out), records[0])
    return [*records, baseline_record(like, BEST_CONSTANT, config, scoring)]


def baseline_record(like: Record, name: str, config: str, scoring: Scoring) -> Record:
    """A baseline on the splits of `like`, and on its held-out rows if it has scored them."""
    splits = like.splits

    def predict(train: np.ndarray, test: np.ndarray) -> Predictions:
        # The runs of `score` have no training rows.
        return fit_baseline(name, train if len(train) else test, splits, scoring)(test)

    by_fold = [predict(splits.train(fold), fold.test) for fold in splits.folds]
    return Record(
        name=name,
        config=config,
        baseline=True,
        splits=splits,
        scoring=scoring,
        data=like.data,
        options=like.options,
        cv=joined(by_fold) if by_fold else None,
        held_out=predict(splits.training, splits.held_out) if like.held_out else None,
    )


def recall_study(
    tracker: Tracker, study: StoredRun, options: VerdictOptions, metric: Metric
) -> Comparison:
    """A finished study's comparison, as its runs are now."""
    finder = Finder(tracker, [study.experiment_id])
    pairing = PairingOptions(
        alpha=options.alpha, rope=options.rope, test=options.test, metric=metric
    )
    comparison = compare_runs(tracker, select.named_runs(finder, [study.id]), pairing)
    command = reproducing_commands(tracker, comparison)
    return located(comparison.placed(command=command), tracker, study.experiment_id, study)


def as_it_ended(
    tracker: Tracker, study: StoredRun, options: VerdictOptions, metric: Metric
) -> Comparison:
    """A finished study's comparison with its failed models, which others leave out."""
    comparison = recall_study(tracker, study, options, metric)
    own, have_failed = {tags.STUDY: study.id}, "attributes.status = 'FAILED'"
    failed = [
        Entry(run.name, run.id, run.is_baseline, failure=_reason(tracker, run))
        for run in tracker.search([study.experiment_id], own, have_failed)
    ]
    return dataclasses.replace(comparison, entries=(*comparison.entries, *reversed(failed)))


def _reason(tracker: Tracker, run: StoredRun) -> str:
    try:
        return tracker.fetch(run, TRACEBACK).read_text("utf-8", "replace").splitlines()[0]
    except (OSError, RunError, IndexError):
        return "Its traceback is gone."
