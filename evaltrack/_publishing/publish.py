"""Record a comparison as a run, and say where it is."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._publishing import layout
from evaltrack._publishing.naming import view_of
from evaltrack._publishing.report_file import reported
from evaltrack._record.parquet import write_splits
from evaltrack._record.record import Record
from evaltrack._report import notes
from evaltrack._report.report import Report
from evaltrack._tracking import dashboard, tags
from evaltrack._tracking.lineage import data_tags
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
    file: str | None = None,
) -> Report:
    """The run is finished only after everything else that the writer was given."""
    tracker, experiment_id, run = writer.tracker, writer.experiment_id, writer.run(key)
    record = _in_one_view(comparison, experiment_id, run)
    view = record and view_of(record)
    if view and not has_view(tracker, experiment_id, view.key):
        writer.update_ui(save_view, view, writer.started).result()
    report = reported(located(comparison, tracker, experiment_id, run), file)
    comparison = report.comparison
    has_board = view and has_view(tracker, experiment_id, view.key)
    board = dashboard.runs_url("", experiment_id, view.key)[1:] if view and has_board else None
    content = layout.comparison_content(report, options, board)
    writer.drain()
    _say_saved(writer, comparison, run)
    writer.write(key, content)
    if record:
        writer.update_ui(settle, record)
    writer.drain()
    if view:
        writer.update_ui(save_view, view, writer.started, notes.latest_verdict(comparison)).result()
    return report


def _say_saved(writer: Writer, comparison: Comparison, study: StoredRun | None) -> None:
    """A model's page is written before it is known which models are saved."""
    for name in comparison.saved_models:
        entry = comparison.entry(name)
        if entry.assessment and entry.run_id and _is_of(entry.assessment.record, study):
            note = notes.model_note(entry.assessment, saved=True)
            writer.amend(entry.run_id, Content(description=note))


def write_records(
    writer: Writer,
    title: str,
    records: Sequence[Record],
    test: str | None = None,
    adopt: str | None = None,
    own_tags: Mapping[str, Mapping[str, str]] | None = None,
) -> list[Record]:
    """Log records that no fits made, under a study run, and give them with their origins.

    That run, whose key is "study", stays open for the comparison.
    """
    data, splits = records[0].data, records[0].splits
    shared, splits_file = data_tags(data, splits), write_splits(splits)
    writer.open("study", title, shared | {tags.KIND: "study"}, adopt=adopt)
    logged = []
    for number, record in enumerate(records):
        own = shared | tags.of_model(record.name, record.config, record.baseline)
        own |= (own_tags or {}).get(record.name, {})
        writer.open(f"model-{number}", record.name, own, {tags.STUDY: "study"}, data)
        if run := writer.run(f"model-{number}"):  # its page links to its study
            record = dataclasses.replace(record, origin=run.origin)
        content = layout.model_content(Assessment(record, test=test), None, splits_file)
        writer.write(f"model-{number}", content)
        logged.append(record)
    writer.drain()
    if writer.error:
        raise writer.error
    return logged
