"""Which comparison the runs named to `compare` call for: on one data set, or over several."""

import dataclasses
from collections.abc import Mapping, Sequence

import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._comparison.of_records import assessed, compare_records, model_named
from evaltrack._comparison.pairing import on_shared_rows
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.groups import CompareOptions
from evaltrack._options.recorded import command_line, recorded_options
from evaltrack._publishing.outputs import check_outputs
from evaltrack._publishing.publish import located, write_comparison
from evaltrack._publishing.report_file import reported
from evaltrack._report.report import Report
from evaltrack._stored import selection as select
from evaltrack._stored.newest_scores import judged, newest_scores
from evaltrack._stored.of_runs import compare_runs, metric_notices, scoring_of
from evaltrack._stored.reproduce import reproducing_commands
from evaltrack._stored.segments import with_segments
from evaltrack._stored.selection import ChosenRuns
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder, require_sound
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.store import Store
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Writer


def finder_of(
    store: Store, experiments: Sequence[str], users: Sequence[str], wanted: Mapping[str, str]
) -> Finder:
    """A finder among the runs that --experiment, --user and --tag leave."""
    tracker, names = store.tracker, experiments or filter(None, [store.experiment])
    ids = [tracker.existing_experiment(name) for name in dict.fromkeys(names)]
    # `mlflow run` falls back on the experiment `Default` where none was asked for.
    if store.launcher and not ids:
        own = [store.launcher.experiment_id]
        ids = own if own != ["0"] or Finder(tracker).newest_study_in(own) else []
    return Finder(tracker, ids, users, wanted)


def compare_named(
    finder: Finder, references: Sequence[str], options: CompareOptions, over_datasets: bool
) -> tuple[Comparison, list[StoredRun]]:
    """The comparison, and the runs that it took."""
    tracker = finder.tracker
    if over_datasets or (
        not options.same_rows and select.spans_datasets(finder) and _no_ids(finder, references)
    ):
        return _over_datasets(tracker, select.runs_of_datasets(finder, references), options)
    # --user and --tag narrow the field, not the run that it is measured against.
    unnarrowed = Finder(tracker, finder.named_experiments) if finder.is_narrowed else finder
    named = [*references, *filter(None, [options.against if unnarrowed is finder else None])]
    scores = newest_scores(finder, named, None if references else finder.newest_study)
    for reference, run in scores.items():
        if not run.is_baseline:
            note(str(judged(reference, run)))
    if references:
        selection = select.named_runs(finder, references, scores)
        if select.is_grid(selection.runs) and not _are_versions(tracker, selection.runs):
            return _over_datasets(tracker, selection, options)
    against = None
    if options.against:
        if unnarrowed is not finder:
            beside = selection.runs[0] if references else finder.newest_study
            scores = newest_scores(unnarrowed, [options.against], beside)
        against = require_sound(scores.get(options.against) or unnarrowed.one(options.against))
    if not references:
        selection = select.runs_on_splits(finder, finder.newest_study)
    if against is not None:
        others = [run for run in selection.runs if run.id != against.id]
        if not others:
            raise InputError("There is no other run to compare with the one that --against names.")
        seeds = unnarrowed.seeds(str(options.against), against)[1:]
        others += [run for run in seeds if run not in others]
        selection = ChosenRuns([*others, against], selection.notices)
    comparison = compare_runs(
        tracker,
        selection,
        options,
        against,
        bool(references),
        lambda own: with_segments(own, options),
    )
    taken = {entry.run_id for entry in comparison.entries}
    seeded = {record.name for record in comparison.records if record.seeds}
    return comparison, [
        run for run in selection.runs if run.id in taken or (run.seed and run.name in seeded)
    ]


def _are_versions(tracker: Tracker, runs: list[StoredRun]) -> bool:
    """Whether it is one data set that has grown, and not several."""
    has_ids = all(tags.LINEAGE in run.tags for run in runs)
    return has_ids and on_shared_rows(load_records(tracker, runs)) is not None


def _no_ids(finder: Finder, references: Sequence[str]) -> bool:
    return not any(len(text) >= 8 and finder.by_id(text) for text in references)


def log_comparison(
    store: Store,
    comparison: Comparison,
    runs: list[StoredRun],
    options: CompareOptions,
    *,
    logs: bool,
    file: str | None,
) -> Report:
    """Give it the commands that reproduce it and, if it `logs`, a run of its own."""
    tracker, recorded = store.tracker, recorded_options(options)
    are_own = options.foreign or tags.KIND in runs[0].tags
    if options.against and not comparison.datasets:
        reference = comparison.entry(comparison.pairs[0].b)
        recorded["against"] = reference.run_id if are_own else options.against
    settings = {key: value for key, value in recorded.items() if key not in ("user", "tag")}
    command = command_line(["compare", *(run.id for run in runs)], settings)
    if comparison.records and are_own:
        command = reproducing_commands(tracker, comparison, settings)
    comparison = located(comparison.placed(command=command), tracker, runs[0].experiment_id)
    if not logs:
        return reported(comparison, file)
    with Writer(tracker, (store.launcher or runs[0]).experiment_id) as writer:
        name = f"comparison on {comparison.metric.name}"
        writer.open("comparison", name, {tags.KIND: "comparison"}, adopt=store.adopted)
        return write_comparison(writer, "comparison", comparison, recorded, file)


def _over_datasets(
    tracker: Tracker, selection: ChosenRuns, options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    if options.by:
        raise InputError("--by needs runs on one data set, and these are on several.")
    groups = select.by_dataset(selection.runs)
    if len(groups) < 2:
        raise InputError("--datasets needs runs on two data sets or more. Name each --experiment.")
    rows: dict[str, dict[str, float]] = {}
    pairs, asked, notices = {}, options, list(selection.notices)
    for runs in groups:
        records = load_records(tracker, runs)
        check_outputs(options, *(file for record in records for file in record.inputs))
        scoring = scoring_of(records, asked)
        notices += [] if rows else metric_notices(records[0], scoring, options)
        asked = dataclasses.replace(asked, metric=scoring.metric)
        within = compare_records(assessed(records, scoring, options), options)
        title = within.title if within.title not in rows else f"{within.title} ({runs[0].id[:8]})"
        estimates = {c.name: c.estimate(within.ranked_on, within.metric) for c in within.models}
        rows[title] = {name: estimate.value for name, estimate in estimates.items() if estimate}
        pairs[title] = list(within.pairs)
    scores = pd.DataFrame.from_dict(rows, orient="index")
    if lonely := list(scores.columns[scores.count() < 2]):
        note(f"Left out, as they ran on one data set only: {examples(lonely)}.")
        scores = scores.drop(columns=lonely)
    against = model_named(options.against, list(scores.columns))
    comparison = compare_datasets(scores, scoring.metric, options, against, pairs)
    return comparison.warned(*notices), [
        run for runs in groups for run in runs if run.name in scores
    ]
