"""`finalize`: refit a sealed run from its recorded spec, and score the held-out set."""

import contextlib
import dataclasses
import shlex
from typing import Any

from evaltrack._commands.of_runs import recall_study
from evaltrack._commands.prepare import baseline_models
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import ranked_assessments
from evaltrack._data.dataset import Dataset
from evaltrack._data.load import load_dataset
from evaltrack._errors import InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._models.model import Model, build_models
from evaltrack._models.spec import parse_spec
from evaltrack._options.commands import FinalizeOptions, VerdictOptions
from evaltrack._options.declare import build, declarations
from evaltrack._options.reading import DataOptions
from evaltrack._options.recorded import IN_MEMORY
from evaltrack._publishing import layout
from evaltrack._publishing.publish import write_comparison
from evaltrack._record import formats
from evaltrack._record.formats import format_of
from evaltrack._record.record import Record
from evaltrack._report.progress import Progress
from evaltrack._runners.journal import Journal
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.start import start_workers
from evaltrack._runners.study import Study
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for
from evaltrack._tracking.loader import load_record, load_records
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.writer import Content, Writer

_HELD_OUT_PARTS = ("held_out", "held_out_ensemble", "bootstrap")


def finalize_run(
    reference: str, options: FinalizeOptions, in_memory: dict[str, Any] | None = None
) -> Comparison:
    """`in_memory` is for Python callers: `y`, and the options that they gave as arrays."""
    with connected(locate(options.tracking_uri)) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        record = load_record(tracker, run)
        study_run = tracker.get(run.tags[tags.STUDY])
        if study_run is None or study_run.defect:
            raise InputError(f"The study of {run} is deleted or unfinished. Resume it first.")
        verdicts, scoring = _recorded(VerdictOptions, record), _same_scoring(record, options)
        record = dataclasses.replace(record, scoring=scoring)
        if not record.sealed:
            if record.held_out is None:
                raise InputError(f"The run {run} is not sealed, and has no held-out scores.")
            note(f"{run} has been scored on its held-out set already; nothing is refitted.")
            return recall_study(tracker, study_run, verdicts, scoring.metric)

        own = {tags.STUDY: study_run.id, tags.BASELINE: "true"}
        baselines = [r for r in tracker.search([run.experiment_id], own) if not r.defect]
        runs = baselines if run.is_baseline else [*baselines, run]
        sealed = [
            pair for pair in zip(runs, load_records(tracker, runs), strict=True) if pair[1].sealed
        ]
        dataset = _same_dataset(record, options, in_memory or {})
        models = {m.config: m for m in baseline_models(dataset, record.scoring)}
        if not record.baseline:
            models[record.config] = _same_model(record, dataset, options)
        study = Study(
            dataset,
            record.splits,
            record.scoring,
            tuple(models[each.config] for _, each in sealed),
            record.options.get("seed", 0),
            bootstrap=record.options.get("bootstrap", 0),
        )
        with Writer(
            tracker, run.experiment_id, version=format_of(record.splits, scoring)
        ) as writer:
            writer.reopen("study", study_run)
            _require_writable(writer, study_run)
            scored = _score(study, [each for _, each in sealed], options, in_memory is not None)
            _write(writer, [each for each, _ in sealed], scored)
            comparison = recall_study(tracker, study_run, verdicts, scoring.metric)
            write_comparison(writer, "study", comparison, {})
        if writer.error:
            raise writer.error
        return comparison


def _require_writable(writer: Writer, study_run: StoredRun) -> None:
    """The report is put back as it is: it is about to be replaced, so nothing can be lost."""
    report = {}
    with contextlib.suppress(OSError, RunError):
        report[layout.REPORT] = writer.tracker.fetch(study_run, layout.REPORT).read_bytes()
    if error := writer.try_writing("study", report):
        raise RunError(f"{error} Nothing was fitted.")


def _recorded(options_class: Any, record: Record, **instead: Any) -> Any:
    known = {key: record.options.get(key) for key in declarations(options_class)}
    return build(options_class, known | {k: v for k, v in instead.items() if v is not None})


def _same_scoring(record: Record, options: FinalizeOptions) -> Scoring:
    then, metric = record.scoring, record.scoring.metric.loaded()
    if options.metric is not None:
        metric = find_metric(options.metric, not then.metric.higher_is_better)
    if metric is None or metric.key != then.metric.key:
        source = then.metric.option
        raise InputError(
            f"The study was ranked by {then.metric.name}, and `finalize` needs that metric as it "
            f"was. Give {f'--metric {shlex.quote(source)}' if source else 'it as `metric`'}."
        )
    return Scoring.of(record.splits.rows, metric, then.positive, then.costs, then.min_cost)


def _same_dataset(record: Record, options: FinalizeOptions, in_memory: dict[str, Any]) -> Dataset:
    arrays = {key: value for key, value in in_memory.items() if key != "y"}
    reading = _recorded(DataOptions, record, test_data=options.test_data, **arrays)
    data = record.data.source if options.data is None else options.data
    lacking = [
        key for key, value in vars(reading).items() if isinstance(value, str) and value == IN_MEMORY
    ]
    if data is None or lacking:
        needed = ", ".join(lacking if data is not None else ["X", "y", *lacking])
        raise InputError(f"That study had its data from Python. Give evaltrack.finalize {needed}.")
    if options.data is None and ".py:" in data:
        note(f"Running the code that the record names for its data: {data}")
    dataset = load_dataset(data, in_memory.get("y"), reading)
    then, now = record.data.column_hashes, dataset.column_hashes
    if dataset.fingerprint != record.data.fingerprint:
        changed = sorted(
            name for name in then.keys() | now.keys() if then.get(name) != now.get(name)
        )
        raise InputError(
            f"This is not the data that was sealed: {examples(changed)} changed. "
            "Give the original with --data."
        )
    if dataset.kinds.keys() == record.data.kinds.keys() and list(dataset.kinds) != list(
        record.data.kinds
    ):
        # Some models depend on the order of their columns, which the fingerprint ignores.
        order = list(record.data.kinds)
        features = (
            dataset.features[order] if dataset.features is dataset.table else dataset.features
        )
        dataset = dataclasses.replace(dataset, features=features, kinds=record.data.kinds)
    return dataset


def _same_model(record: Record, dataset: Dataset, options: FinalizeOptions) -> Model:
    given = record.spec if options.model is None else options.model
    if given is None:
        raise InputError(
            "That model was a Python object. Give evaltrack.finalize the same `model`."
        )
    if options.model is None and parse_spec(given).kind != "preset":
        note(f"Importing the code that the record names: {given}")
    seed = record.options.get("seed", 0)
    built = build_models({record.name: given}, dataset, record.scoring, seed)
    if [model.config for model in built] != [record.config]:
        raise InputError(
            f"The definition of {record.name!r} is not the one that was sealed: its code, its "
            "arguments or the version of Python changed. Give the original with --model."
        )
    return dataclasses.replace(
        built[0], final_choice=record.tuning.final if record.tuning else None
    )


def _score(
    study: Study, records: list[Record], options: FinalizeOptions, from_python: bool
) -> list[Assessment]:
    """The folds are fitted again for the ensemble's sake; their recorded predictions stay."""
    scored = {}
    journal = Journal.start("finalize", {})
    try:
        with start_workers(options, may_share_process=from_python) as workers:
            schedule = Schedule(study, journal, workers)
            with Progress(schedule.total) as progress:
                for complete in schedule.start(progress.advance):
                    number = complete.model_fits.number
                    if complete.failure:
                        raise RunError(f"The refit failed: {complete.failure.splitlines()[0]}")
                    if complete.fold is None:
                        fields = complete.model_fits.record_fields()
                        parts = {part: fields[part] for part in _HELD_OUT_PARTS}
                        scored[number] = dataclasses.replace(
                            records[number], scoring=study.scoring, sealed=False, **parts
                        )
    finally:
        journal.discard()
    return [
        Assessment(scored[number], test=records[0].options.get("test"))
        for number in range(len(records))
    ]


def _write(writer: Writer, runs: list[StoredRun], scored: list[Assessment]) -> None:
    baselines = [each for each in scored if each.record.baseline]
    for run, assessment in zip(runs, scored, strict=True):
        strongest = ranked_assessments(baselines)[0] if baselines and not run.is_baseline else None
        content = layout.model_content(assessment, strongest, b"")
        del content.files[formats.SPLITS]
        content.params = {}
        content.metrics = [line for line in content.metrics if line[0] not in run.metrics]
        # The record says `sealed` until all else is in place, so that a repeat completes it.
        last = Content(files={formats.FACTS: content.files.pop(formats.FACTS)})
        writer.reopen(run.id, run)
        for step in (content, last):
            writer.write(run.id, step, status=None)
            writer.drain()
    if writer.error:
        raise writer.error
