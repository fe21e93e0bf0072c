"""Fit a recorded model again, after checking that its data and its code are still the same."""

import contextlib
import dataclasses
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from evaltrack._data.dataset import Dataset
from evaltrack._definition import Definition
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._models.embedding.preset import file_hashes
from evaltrack._models.model import Model, build_models
from evaltrack._models.saved import SavedModel
from evaltrack._models.spec import parse_spec
from evaltrack._options.groups import RefitOptions, WorkOptions
from evaltrack._options.study import DEFAULT_CANDIDATES
from evaltrack._progress import Progress
from evaltrack._record.legacy import is_encoder_logged_earlier
from evaltrack._record.record import Record, Searched
from evaltrack._record.source import same_dataset
from evaltrack._runners.journal import Journal
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.replay import replaying
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.start import start_workers
from evaltrack._runners.study import FitKind, Study
from evaltrack._runners.tuning import searched
from evaltrack._runners.workers import Workers
from evaltrack._secrets import MASK
from evaltrack._splits.designs import Holdout
from evaltrack._studies.prepare import baseline_models
from evaltrack._studies.saving import final_model


def same_scoring(record: Record, options: RefitOptions) -> Scoring:
    then, metric = record.scoring, record.scoring.metric.loaded()
    if options.metric is not None:
        metric = find_metric(options.metric)
        if isinstance(metric, SuppliedMetric):
            metric = dataclasses.replace(metric, higher_is_better=then.metric.higher_is_better)
    if metric is None or metric.key != then.metric.key:
        source = then.metric.option
        if options.metric is not None:
            raise InputError(
                f"That is not the metric that ranked the study: {then.metric.name} has changed "
                "since, or is another. Give it as it was, or run the study again."
            )
        raise InputError(
            f"The study was ranked by {then.metric.name}, and a refit needs that metric as it "
            f"was. Give {f'--metric {shlex.quote(source)}' if source else 'it as `metric`'}."
        )
    settings = then.positive, then.costs, then.decision.option, then.calibrated, then.order
    return Scoring.of(record.splits.rows, metric, *settings)


def _drawn(arguments: Sequence[Searched]) -> list[list[object]]:
    """Without the listed values, whose text may hold an address in memory."""
    return [[value for value in each.values if not isinstance(value, str)] for each in arguments]


def _is_recorded(model: Model, record: Record) -> bool:
    if model.config == record.config or not model.embedding:
        return model.config == record.config
    source = model.embedding.source
    files = file_hashes(source.name) if Path(source.name).is_absolute() else {}
    # An older record has another fingerprint for the same encoder, whose folder may have moved.
    then, now = (
        Definition(sorted((parse_spec(str(spec)).arguments | {"model": ""}).items())).fingerprint
        for spec in (record.spec, model.spec)
    )
    return is_encoder_logged_earlier(record.params, source.params, files) and then == now


def same_model(record: Record, dataset: Dataset, options: RefitOptions) -> Model:
    given = record.spec if options.model is None else options.model
    if given is None:
        raise InputError("That model was a Python object. Give the same `model`.")
    if options.model is None and repr(MASK) in given:
        raise InputError(
            f"The record of {record.name!r} does not hold its secret. Give the model again, with "
            f'that in place of {MASK}: --model "{given}"'
        )
    if options.model is None and parse_spec(given).kind != "preset":
        note(f"Importing the code that the record names: {given}")
    seed = record.options.get("seed", 0)
    draws = record.options.get("candidates", DEFAULT_CANDIDATES)
    built = build_models({record.name: given}, dataset, record.scoring, seed, draws)
    if record.tuning and record.tuning.raced:
        built = [model.racing() for model in built]
    if len(built) != 1 or not _is_recorded(built[0], record):
        raise InputError(
            f"The definition of {record.name!r} is not the one that was {record.state}: its "
            "code, its encoder, its arguments or the version of Python changed. Give the original "
            "with --model."
        )
    if record.tuning and _drawn(searched(built[0])) != _drawn(record.tuning.searched):
        raise InputError(
            f"The ranges of {record.name!r} now give other candidates than the ones that were "
            f"{record.state}. Use the version of SciPy that the run has as `version.scipy`."
        )
    return dataclasses.replace(
        built[0], final_choice=record.tuning.final if record.tuning else None
    )


def study_again(record: Record, options: RefitOptions, baselines: Sequence[Record] = ()) -> Study:
    """The record's study, with only its own model and these baselines, the model last."""
    scoring = same_scoring(record, options)
    record = dataclasses.replace(record, scoring=scoring)
    dataset = same_dataset(record, options)
    known = {model.config: model for model in baseline_models(dataset, scoring)}
    models = [known[each.config] for each in baselines]
    models += [] if record.baseline else [same_model(record, dataset, options)]
    splits = record.splits.of_rows(dataset.rows.with_history_of(record.splits.rows))
    keeps: FitKind = "cv" if record.options.get("final") == "ensemble" else "final"
    seed, bootstrap = record.options.get("seed", 0), record.options.get("bootstrap", 0)
    return Study(dataset, splits, scoring, tuple(models), seed, bootstrap=bootstrap, keeps=keeps)


@contextlib.contextmanager
def workers_for_refit(study: Study, record: Record, options: WorkOptions) -> Iterator[Workers]:
    """Workers that have shown that the study's last model is still the one that was scored."""
    with start_workers(options) as workers:
        if not record.baseline:
            with replaying(study, workers) as replay:
                change = replay.change(len(study.models) - 1, record)
            if change:
                raise InputError(
                    f"{record.name!r} is no longer the model that was scored. {change} A file, a "
                    "setting or a library that it uses has changed. Put that back, or run the "
                    "study again."
                )
        yield workers


@contextlib.contextmanager
def fitting(study: Study, workers: Workers) -> Iterator[list[ModelFits]]:
    """Each model's fits, which can be read until the block ends."""
    journal = Journal.start("finalize", {})
    try:
        schedule = Schedule(study, journal, workers)
        with Progress(schedule.total) as progress:
            for complete in schedule.start(progress.advance):
                if complete.failure:
                    raise RunError(f"The refit failed: {complete.failure.private}")
        yield [ModelFits(study, journal, number) for number in range(len(study.models))]
    except BaseException:
        workers.stop()  # before their journal goes
        raise
    finally:
        journal.discard()


def refitted(study: Study, workers: Workers, on_all: bool = False) -> SavedModel:
    """The study's last model, fitted only to be saved. No held-out row is scored."""
    splits = study.splits
    if on_all or study.keeps == "final":
        is_held_out = splits.is_held_out & (not on_all)
        splits = dataclasses.replace(splits, design=Holdout(), is_held_out=is_held_out, folds=())
    keeps: FitKind = "cv" if splits.folds else "final"
    alone = dataclasses.replace(
        study, splits=splits, models=study.models[-1:], bootstrap=0, sealed=True, keeps=keeps
    )
    with fitting(alone, workers) as (fits,):
        return final_model(fits)


def refitted_to_save(study: Study, model: Model, record: Record, work: WorkOptions) -> SavedModel:
    """A model whose scores a study has taken from `record`."""
    chosen = dataclasses.replace(model, final_choice=record.tuning.final if record.tuning else None)
    alone = dataclasses.replace(
        study, models=(chosen,), curve_points=0, curve_step=None, out_of_bag=0
    )
    with start_workers(dataclasses.replace(work, from_python=True)) as workers:
        return refitted(alone, workers)
