"""Score a sealed run on the held-out set, and save its model."""

import contextlib
import dataclasses
import time

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.of_records import ranked_assessments
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.declare import build, declarations
from evaltrack._options.groups import RefitOptions, VerdictOptions
from evaltrack._publishing import layout
from evaltrack._publishing.models import save_model
from evaltrack._publishing.publish import write_comparison
from evaltrack._record import formats
from evaltrack._record.record import Record
from evaltrack._report.report import Report
from evaltrack._runners.model_fits import ModelFits
from evaltrack._stored.of_runs import recall_study
from evaltrack._studies.refit import fitting, refitted, same_scoring, study_again, workers_for_refit
from evaltrack._studies.saving import final_model
from evaltrack._tracking import tags
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.versions import source_of
from evaltrack._tracking.writer import Content, Writer

_HELD_OUT_PARTS = ("held_out", "held_out_ensemble", "bootstrap")


def finalize_run(
    tracker: Tracker, run: StoredRun, record: Record, options: RefitOptions, on_all: bool
) -> Report:
    """Score and save the run's model. With `on_all`, the saved one is fitted on every row."""
    study_run = tracker.get(run.tags[tags.STUDY])
    if study_run is None or study_run.defect:
        raise InputError(f"The study of {run} is deleted or unfinished. Resume it first.")
    recorded = {key: record.options.get(key) for key in declarations(VerdictOptions)}
    verdicts, metric = build(VerdictOptions, recorded), same_scoring(record, options).metric
    form = _form_to_save(run, record, on_all)
    if not (record.sealed or form):
        if record.held_out is None and not on_all:
            raise InputError(f"The run {run} is not sealed, and has no held-out scores.")
        note(f"{run} has been scored on its held-out set already; nothing is refitted.")
        return Report(recall_study(tracker, study_run, verdicts, metric))
    baselines = _sealed_baselines(tracker, study_run) if record.sealed else []
    try:
        study = study_again(record, options, [each for _, each in baselines])
    except InputError as error:
        if record.held_out is None or on_all:
            raise
        note(f"{run} has been scored already, and its model cannot be saved. {error}")
        return Report(recall_study(tracker, study_run, verdicts, metric))
    with Writer(tracker, run.experiment_id) as writer:
        writer.reopen("study", study_run)
        _require_writable(writer, study_run)
        model = None
        with workers_for_refit(study, record, options) as workers:
            if record.sealed:
                sealed = baselines if record.baseline else [*baselines, (run, record)]
                with fitting(study, workers) as fits:
                    _write(writer, sealed, fits)
                    model = final_model(fits[-1]) if form and not on_all else None
            if form:
                model = model or refitted(study, workers, on_all)
        if model and form:
            writer.reopen(run.id, run)
            packages = study.models[-1].packages
            if notice := save_model(writer, run.id, record.name, model, packages, form):
                note(notice.message)
            writer.drain()
        elif tags.SAVED in run.tags and (scored := tracker.get(run.id)):
            source_of(tracker, scored, run.tags[tags.SAVED])  # its logged model gains the scores
        comparison = recall_study(tracker, study_run, verdicts, metric)
        return write_comparison(writer, "study", comparison, {})


def _form_to_save(run: StoredRun, record: Record, on_all: bool) -> str | None:
    """The form of the model that is wanted, and not saved yet."""
    can_save = not record.baseline and record.train is not None  # imports have no model
    if on_all and not can_save:
        raise InputError(f"{run} is a baseline or an import, so there is no model to refit.")
    form = "all" if on_all else record.options.get("final", "refit")
    # --save none may have been meant to keep a sealed study's rows out of the tracker.
    is_barred = record.sealed and record.options.get("save") == "none"
    is_wanted = on_all or not (is_barred or tags.SAVED in run.tags)
    return form if can_save and is_wanted and run.tags.get(tags.SAVED) != form else None


def _sealed_baselines(tracker: Tracker, study: StoredRun) -> list[tuple[StoredRun, Record]]:
    own = {tags.STUDY: study.id, tags.BASELINE: "true"}
    runs = [run for run in tracker.search([study.experiment_id], own) if not run.defect]
    return [pair for pair in zip(runs, load_records(tracker, runs), strict=True) if pair[1].sealed]


def _require_writable(writer: Writer, study_run: StoredRun) -> None:
    """The report is put back as it is: it is about to be replaced, so nothing can be lost."""
    report = {}
    with contextlib.suppress(OSError, RunError):
        report[layout.REPORT] = writer.tracker.fetch(study_run, layout.REPORT).read_bytes()
    if error := writer.try_writing("study", report):
        raise RunError(f"{error} Nothing was fitted.")


def _write(writer: Writer, sealed: list[tuple[StoredRun, Record]], fits: list[ModelFits]) -> None:
    """The folds were fitted again for the ensemble's sake; their recorded predictions stay."""
    runs, scored = [run for run, _ in sealed], []
    for (_, record), own in zip(sealed, fits, strict=True):
        fields = own.record_fields()
        parts = {part: fields[part] for part in _HELD_OUT_PARTS}
        record = dataclasses.replace(record, scoring=own.study.scoring, sealed=False, **parts)
        scored.append(Assessment(record, test=record.options.get("test")))
    baselines = [each for each in scored if each.record.baseline]
    for run, assessment in zip(runs, scored, strict=True):
        strongest = ranked_assessments(baselines)[0] if baselines and not run.is_baseline else None
        content = layout.model_content(assessment, strongest, b"")
        del content.files[formats.SPLITS]
        content.params = {}
        content.tags[tags.FINALIZED] = str(time.time_ns())
        content.metrics = [line for line in content.metrics if line[0] not in run.metrics]
        # The record says `sealed` until all else is in place, so that a repeat completes it.
        last = Content(files={formats.FACTS: content.files.pop(formats.FACTS)})
        writer.reopen(run.id, run)
        for step in (content, last):
            writer.write(run.id, step, status=None)
            writer.drain()
    if writer.error:
        raise writer.error
