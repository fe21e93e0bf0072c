"""Record a comparison as a run, and say where it is."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._display import wording
from evaltrack._display.text import markdown, shortened
from evaltrack._publishing import layout
from evaltrack._publishing.report_file import reported
from evaltrack._publishing.verdict import save_verdict
from evaltrack._record.parquet import write_splits
from evaltrack._record.record import Record
from evaltrack._report import notes
from evaltrack._report.report import Report
from evaltrack._tracking import tags
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.listing import settle, unlist, view_key
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.views import View, board_link, has_view, run_url, runs_url, save_view
from evaltrack._tracking.writer import Content, Writer
from evaltrack._words import counted, listed


def located(
    comparison: Comparison, tracker: Tracker, experiment_id: str, run: StoredRun | None = None
) -> Comparison:
    """The comparison, with its store, its experiment and any run that holds it."""
    address, folder = tracker.address, run and tracker.local_folder(run.artifact_uri)
    if run:  # unlike a leaderboard, its page is the same after a reload
        link = run_url(address.shown, experiment_id, run.id)
    else:
        record = _in_one_view(comparison, experiment_id, None)
        key = view_key(record) if record and not _is_outside(record) else None
        is_saved = key and has_view(tracker, experiment_id, key)
        link = runs_url(address.shown, experiment_id, key if is_saved else None)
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


def _is_outside(record: Record) -> bool:
    """Whether it was read from someone else's run, which no leaderboard's tag may change."""
    return record.origin is not None and record.origin.study_id is None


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
    board = board_link(tracker, experiment_id, view.key) if view else None
    content = layout.comparison_content(report, options, board)
    writer.drain()
    _amend_models(writer, comparison, run)
    writer.write(key, content)
    if record and _is_outside(record):
        _write_standings(writer, key, comparison, view_key(record))
    elif record:
        writer.update_ui(settle, record)
    writer.drain()
    if view:
        writer.update_ui(save_verdict, view, writer.started, comparison).result()
    return report


def _write_standings(writer: Writer, parent: str, comparison: Comparison, view: str) -> None:
    """A line in the leaderboard for each model, in place of those of the last comparison."""
    writer.update_ui(unlist, view).result()
    for number, entry in enumerate(comparison.entries):
        content = layout.standing_content(comparison, entry)
        content.tags |= {tags.KIND: tags.STANDING, tags.VIEW: view}
        writer.add(f"standing-{number}", entry.name, content, parent)


def _amend_models(writer: Writer, comparison: Comparison, study: StoredRun | None) -> None:
    """A model's run is written before it is known which are saved, and which could be best."""
    for entry in comparison.models:
        if not (entry.assessment and entry.run_id and _is_of(entry.assessment.record, study)):
            continue
        content = Content()
        if entry.name in comparison.saved_models:
            content.description = notes.model_note(entry.assessment, saved=True)
        if len(comparison.could_be_best) > 1 and entry.name in comparison.could_be_best:
            content.tags[tags.COULD_BE_BEST] = str(comparison.could_be_best[entry.name]).lower()
        if content.description or content.tags:
            writer.amend(entry.run_id, content)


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
    shared[tags.VIEW] = view_key(records[0])
    writer.open("study", title, shared | {tags.KIND: "study"}, data=data, adopt=adopt)
    dataset = None if splits.rows.are_items else data  # scores of items are no model's input
    logged = []
    for number, record in enumerate(records):
        own = shared | tags.of_model(record.name, record.config, record.baseline)
        own |= {tags.REPEAT: record.seed} if record.seed else {}
        own |= (own_tags or {}).get(record.name, {})
        writer.open(f"model-{number}", record.name, own, {tags.STUDY: "study"}, dataset)
        if run := writer.run(f"model-{number}"):  # its page links to its study
            record = dataclasses.replace(record, origin=run.origin)
        content = layout.model_content(Assessment(record, test=test), None, splits_file)
        writer.write(f"model-{number}", content)
        logged.append(record)
    writer.drain()
    if writer.error:
        raise writer.error
    return logged


def study_name(data_name: str, models: Sequence[str], started: int) -> str:
    when = time.strftime("%d %b %H:%M:%S", time.localtime(started / 1000))
    names = listed([shortened(name, 24) for name in models], 3) if models else "baselines"
    return f"study of {names} on {shortened(data_name, 40)}, {when}"


def view_of(record: Record) -> View:
    splits, scoring, key = record.splits, record.scoring, view_key(record)
    metric, target = scoring.metric, splits.rows.target
    # Splits that were taken from another run do not come from this one's seed.
    is_given = "splits_from" in record.options or splits.rows.are_items or _is_outside(record)
    details = [] if is_given else [f"seed {record.options.get('seed', 0)}"]
    if metric.positive is not None:
        details.append(f"positive class {shortened(splits.rows.labels[metric.positive], 20)}")
    if splits.rows.weights is not None:
        details.append(f"weighted by {shortened(record.data.roles['weight'], 20)}")
    if scoring.decision.phrase:
        details.append(scoring.decision.phrase)
    data, rows = shortened(record.data.name, 30), splits.rows
    if rows.are_items:
        subject = f"{shortened(target, 24)} on {counted(len(rows), 'item')} in {data}"
        name, title = subject, f"{subject}, by {wording.measure(metric)}"
    else:
        subject = f"{shortened(target, 24)} in {data} ({counted(len(rows), 'row')})"
        name = ", ".join([subject, shortened(metric.title, 24), splits.describe(), *details])
        title = ", ".join([subject, f"by {wording.measure(metric)}", splits.describe(), *details])
    # The code tells apart what the words do not, such as two cost matrices.
    code = f"#{key[:4]}"
    sizes = {"cv": len(splits.folds), "held_out": len(splits.held_out)}
    parts = tuple(part for part, size in sizes.items() if size)
    return View(
        key,
        f"{code} {name}",
        markdown(f"{code} {title}"),
        tags.metric_key(metric.name),
        metric.higher_is_better,
        parts,
        is_own=not _is_outside(record),
    )
