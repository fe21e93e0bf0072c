"""Record a comparison as a run, and say where it is."""

from collections.abc import Mapping
from typing import Any

from evaltrack._comparison.comparison import Comparison
from evaltrack._publishing import layout
from evaltrack._publishing.naming import view_of
from evaltrack._publishing.report_file import save_report
from evaltrack._record.record import Record
from evaltrack._report import notes
from evaltrack._tracking import dashboard
from evaltrack._tracking.listing import settle, view_key
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.views import has_view, save_view
from evaltrack._tracking.writer import Content, Writer


def located(
    comparison: Comparison, tracker: Tracker, experiment_id: str, run: StoredRun | None = None
) -> Comparison:
    """With the store and the experiment in its provenance, and the run that holds it, if any."""
    address, folder = tracker.address, run and tracker.local_folder(run.artifact_uri)
    record = _in_one_view(comparison, experiment_id, run)
    if record and has_view(tracker, experiment_id, key := view_key(record)):
        link = dashboard.runs_url(address.shown, experiment_id, key)
    elif run:
        link = dashboard.run_url(address.shown, experiment_id, run.id)
    else:
        link = dashboard.runs_url(address.shown, experiment_id)
    return comparison.placed(
        experiment=tracker.experiment_name(experiment_id),
        experiment_id=experiment_id,
        ui_url=link if address.is_server else None,
        store_flags=address.flags,
        run_id=run and run.id,
        report_file=folder and str(folder / layout.REPORT),
    )


def _in_one_view(
    comparison: Comparison, experiment_id: str, run: StoredRun | None
) -> Record | None:
    """A record whose leaderboard is the study's own, or ranks all these models as they are here."""
    if own := [record for record in comparison.records if _is_of(record, run)]:
        return own[0]
    assessed = [entry.assessment for entry in comparison.models if entry.assessment]
    alike = all(
        each.scoring.measure == each.record.scoring.measure
        and each.record.origin
        and each.record.origin.experiment_id == experiment_id
        for each in assessed
    )
    keys = {view_key(each.record) for each in assessed}
    return assessed[0].record if alike and len(keys) == 1 and not comparison.datasets else None


def _is_of(record: Record, study: StoredRun | None) -> bool:
    return bool(study and record.origin and record.origin.study_id == study.id)


def write_comparison(
    writer: Writer,
    key: str,
    comparison: Comparison,
    options: Mapping[str, Any],
    report: str | None = None,
) -> Comparison:
    """The run is finished only after everything else that the writer was given."""
    tracker, experiment_id, run = writer.tracker, writer.experiment_id, writer.run(key)
    record = _in_one_view(comparison, experiment_id, run)
    view = record and view_of(record)
    if view and not has_view(tracker, experiment_id, view.key):
        writer.dress(save_view, view, writer.started).result()
    comparison = save_report(located(comparison, tracker, experiment_id, run), report)
    has_board = view and has_view(tracker, experiment_id, view.key)
    board = dashboard.runs_url("", experiment_id, view.key)[1:] if view and has_board else None
    content = layout.comparison_content(comparison, options, board)
    writer.drain()
    _say_saved(writer, comparison, run)
    writer.write(key, content)
    if record:
        writer.dress(settle, record)
    writer.drain()
    if view:
        writer.dress(save_view, view, writer.started, notes.latest_verdict(comparison)).result()
    return comparison


def _say_saved(writer: Writer, comparison: Comparison, study: StoredRun | None) -> None:
    """A model's page is written before it is known which models are saved."""
    for name in comparison.saved_models:
        entry = comparison.entry(name)
        if entry.assessment and entry.run_id and _is_of(entry.assessment.record, study):
            note = notes.model_note(entry.assessment, saved=True)
            writer.amend(entry.run_id, Content(description=note))
