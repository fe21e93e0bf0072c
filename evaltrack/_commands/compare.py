"""`compare`: pull runs back out of the tracker and compare them."""

from collections.abc import Sequence

from evaltrack._commands import selection as select
from evaltrack._commands.newest_scores import judged, newest_scores
from evaltrack._commands.of_datasets import compare_over_datasets
from evaltrack._commands.of_foreign import compare_foreign
from evaltrack._commands.of_runs import compare_runs
from evaltrack._commands.of_segments import with_segments
from evaltrack._commands.reproduce import reproducing_commands
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.shared_rows import on_shared_rows
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options.commands import CompareOptions
from evaltrack._options.recorded import command_line, recorded_options
from evaltrack._publishing.publish import located, write_comparison
from evaltrack._publishing.report_file import save_report
from evaltrack._tracking import tags
from evaltrack._tracking.address import Launcher, chosen_experiment, locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import Finder, require_sound
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Writer

_CHOOSING = ("user", "tag")


def compare_tracked(
    references: Sequence[str], options: CompareOptions, launcher: Launcher | None = None
) -> Comparison:
    with connected(locate(options.tracking_uri, launcher.folder if launcher else None)) as tracker:
        finder = _finder(tracker, options, launcher)
        if options.foreign:
            comparison, runs = compare_foreign(finder, references, options)
        else:
            comparison, runs = _compare_own(finder, references, options)
        recorded = recorded_options(options)
        if options.against and not comparison.datasets:
            recorded["against"] = comparison.entry(comparison.pairs[0].b).run_id
        settings = {key: value for key, value in recorded.items() if key not in _CHOOSING}
        command = command_line(["compare", *(run.id for run in runs)], settings)
        if comparison.records:
            command = reproducing_commands(tracker, comparison, settings)
        comparison = located(comparison.placed(command=command), tracker, runs[0].experiment_id)
        if options.no_log:
            return save_report(comparison, options.report)
        with Writer(tracker, (launcher or runs[0]).experiment_id) as writer:
            name = f"comparison on {comparison.metric.name}"
            adopted = launcher.run_id if launcher else None
            writer.open("comparison", name, {tags.KIND: "comparison"}, adopt=adopted)
            comparison = write_comparison(
                writer, "comparison", comparison, recorded, options.report
            )
        if writer.error:
            raise writer.error
        return comparison


def _finder(tracker: Tracker, options: CompareOptions, launcher: Launcher | None) -> Finder:
    names = options.experiment or filter(None, [chosen_experiment(None)])
    experiments = [tracker.existing_experiment(name) for name in dict.fromkeys(names)]
    # `mlflow run` falls back on the experiment `Default` where none was asked for.
    if launcher and not experiments:
        own = [launcher.experiment_id]
        experiments = own if own != ["0"] or Finder(tracker).newest_study_in(own) else []
    return Finder(tracker, experiments, options.user, dict(options.tag))


def _compare_own(
    finder: Finder, references: Sequence[str], options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    tracker = finder.tracker
    if options.datasets or (
        not options.same_rows and select.spans_datasets(finder) and _no_ids(finder, references)
    ):
        return compare_over_datasets(tracker, select.runs_of_datasets(finder, references), options)
    # --user and --tag narrow the field, not the run that it is measured against.
    unnarrowed = (
        Finder(tracker, finder.named_experiments) if options.user or options.tag else finder
    )
    named = [*references, *filter(None, [options.against if unnarrowed is finder else None])]
    scores = newest_scores(finder, named, None if references else finder.newest_study)
    for reference, run in scores.items():
        if not run.is_baseline:
            note(str(judged(reference, run)))
    if references:
        selection = select.named_runs(finder, references, scores)
        if select.is_grid(selection.runs) and not _are_versions(tracker, selection.runs):
            return compare_over_datasets(tracker, selection, options)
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
        selection = Selection([*others, against], selection.notices)
    comparison = compare_runs(
        tracker,
        selection,
        options,
        against,
        bool(references),
        lambda own: with_segments(own, options),
    )
    taken = {entry.run_id for entry in comparison.entries}
    return comparison, [run for run in selection.runs if run.id in taken]


def _are_versions(tracker: Tracker, runs: list[StoredRun]) -> bool:
    """Whether it is one data set that has grown, and not several."""
    has_ids = all(tags.LINEAGE in run.tags for run in runs)
    return has_ids and on_shared_rows(load_records(tracker, runs)) is not None


def _no_ids(finder: Finder, references: Sequence[str]) -> bool:
    return not any(len(text) >= 8 and finder.by_id(text) for text in references)
