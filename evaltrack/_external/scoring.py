"""Fitted models on newly labelled rows, as records."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.drift import drift_notices
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.promise import broken_promise
from evaltrack._data.labels import match_label
from evaltrack._data.load import Use, load_dataset
from evaltrack._data.names import distinct_names, fold_name, pair_columns
from evaltrack._data.rows import Rows
from evaltrack._data.side_tables import as_written
from evaltrack._data.sources import ReadOnce, is_named, is_sparse, read_source
from evaltrack._display.text import markdown
from evaltrack._errors import InputError, RunError, examples
from evaltrack._external.fitted import NamedModel, named, with_their_classes
from evaltrack._external.untrained import Untrained, reading_options
from evaltrack._messages import note
from evaltrack._metrics.predictions import relabelled
from evaltrack._metrics.scoring import Scoring, choose_scoring
from evaltrack._options.groups import ScoreOptions, ScoringOptions
from evaltrack._options.reading import DataOptions
from evaltrack._options.recorded import absolute_source, recorded_options
from evaltrack._predicting.asking import read_as_then
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.make import MORE_RANDOM_ROWS
from evaltrack._stored.of_runs import metric_notices
from evaltrack._stored.past import Past
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.fitted_keys import is_outside_store
from evaltrack._tracking.store import Store
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Content, Writer
from evaltrack._warnings import Caution, Notice, only
from evaltrack._words import counted

_ABOUT_THE_ROWS = (Caution.MISSING_TARGET, Caution.SIMILAR_LABELS, Caution.SEVERAL_LABELS)


class ModelFailed(RunError):
    """The failure of one model on the rows to be scored."""

    def __init__(self, model: NamedModel, data_name: str, error: RunError) -> None:
        super().__init__(f"{model.name!r} cannot be scored. {error}")
        self.model, self.data_name = model, data_name


def store_for(store: Store, references: Sequence[str]) -> Store:
    """Folders need no store if nothing is logged, so an empty one stands in where there is none."""
    file = store.address.file
    if not file or file.exists() or not all(is_outside_store(named(r)[1]) for r in references):
        return store
    folder = store.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    empty = Store(None, may_create=True)
    empty.address = locate("mlflow.db", Path(folder))
    return store.enter_context(empty)


def home(store: Store, models: list[NamedModel], data_name: str) -> str:
    """The experiment in which the scores are logged: by default, that of the first model."""
    homes = [each.run.experiment_id for each in models if each.run]
    is_named = store.launcher or store.experiment
    return homes[0] if homes and not is_named else store.experiment_for_writing(data_name)


def log_failure(store: Store, models: list[NamedModel], failed: ModelFailed) -> None:
    """Log a failed run, so that no gate takes the model's earlier scores for these."""
    model = failed.model
    own = tags.of_model(model.name, model.config, False) | _source_tags(model, None)
    with Writer(store.tracker, home(store, models, failed.data_name)) as writer:
        writer.open("model", model.name, own | {tags.DATASET: failed.data_name})
        about = markdown(f"It failed on the rows of {failed.data_name}.")
        writer.write("model", Content(params={"model.uri": model.uri}, description=about), "FAILED")


def _source_tags(model: NamedModel, seen: np.ndarray | None) -> dict[str, str]:
    share = None if seen is None else float(seen.mean())
    known = {tags.SCORED: model.run and model.run.id, tags.VERSION: model.version, tags.SEEN: share}
    return {tag: str(value) for tag, value in known.items() if value is not None}


def scored_records(
    tracker: Tracker, data: Any, y: Any, models: list[NamedModel], options: ScoreOptions
) -> tuple[list[Record], dict[str, dict[str, str]]]:
    """The models' and baselines' records; and by name, the tags of each model's run."""
    source = absolute_source(data) if is_named(data) else None
    data = ReadOnce(data) if is_named(data) else data
    first = next((each.record for each in models if each.record), None)
    data, written, reading = _as_its_study_read(data, first, options, has_y=y is not None)
    classes = {label for each in models if each.record for label in each.record.splits.rows.labels}
    dataset = load_dataset(data, y, reading, Use(trains=False, classes=tuple(classes)))
    for line in (f"Read {counted(len(dataset), 'labelled row')}.", *dataset.notes):
        note(line)
    answers = {}
    for model in models:
        try:
            answers[model.name] = model.answer(tracker, data, dataset, written, options)
        except RunError as error:
            raise ModelFailed(model, dataset.name, error) from error
    rows, predicted = dataset.rows, {name: answer.predicted for name, answer in answers.items()}
    if odd := [name for name, each in answers.items() if bool(each.labels) != rows.has_classes]:
        raise InputError(f"{examples(odd)} was not made for {rows.task}. See --target and --task.")
    seen = {name: each.seen for name, each in answers.items() if each.seen is not None}
    rows = Past(tracker, dataset).selected_rows()
    chosen = _chosen_rows(rows.train_only)
    if len(new := _new_rows(seen, rows.train_only)) < len(rows):
        rows, predicted = (
            rows.renumbered(new),
            {name: each[new] for name, each in predicted.items()},
        )
    codes: dict[str, np.ndarray] = {}
    if rows.has_classes:
        rows, codes = with_their_classes(rows, answers, reading.merge_labels)
        predicted = {
            name: relabelled(each, codes[name], len(rows.labels))
            for name, each in predicted.items()
        }
    scoring = choose_scoring(rows, options, _carried(first, rows, options) if first else None)
    facts = DataFacts.of(dataset, source)
    # With what the models have settled, so that the file can be read again without them.
    untrained = Untrained(
        rows, scoring, facts, recorded_options(options) | recorded_options(reading)
    )
    general = [*chosen, *only(dataset.notices, *_ABOUT_THE_ROWS)]
    general += metric_notices(first, scoring, options) if first else []
    records = []
    for model in models:
        answer, params = answers[model.name], {"model.uri": model.uri}
        record = untrained.record(model.name, model.config, predicted[model.name], params=params)
        own = [_unchecked(model.name)] if answer.is_blind else []
        if model.name in codes and (model.record or answer.predicted.y_score is not None):
            own += _unseen_labels(model.name, rows, codes[model.name])
        own += _notices(model, answer.seen, record, options)
        notices = (*general, *own, *drift_notices(model.name, answer.drift))
        records.append(dataclasses.replace(record, notices=notices, drift=tuple(answer.drift)))
    sources = {each.name: _source_tags(each, seen.get(each.name)) for each in models}
    return [*records, *untrained.baselines()], sources


def _as_its_study_read(
    data: Any, first: Record | None, options: ScoreOptions, has_y: bool
) -> tuple[Any, pd.DataFrame, DataOptions]:
    """The data, its cells as written, and the options of the first model's study for reading it."""
    reading = reading_options(options)
    if first is not None:
        if first.options.get("no_header") and isinstance(data, pd.DataFrame) and 0 in data:
            data = data.rename(columns={n: str(n + 1) for n in data if isinstance(n, int)})
        merge, real = first.options.get("merge_labels"), first.options.get("not_missing", ())
        reading = _filled(
            read_as_then(reading, first), merge_labels=merge, task=first.splits.rows.task
        )
        reading = dataclasses.replace(reading, not_missing=(*reading.not_missing, *real))
    written = pd.DataFrame(index=range(data.shape[0] if is_sparse(data) else 0))
    if not is_sparse(data):
        written = as_written(read_source(data, reading))
    if first is not None:
        reading = _with_its_columns(reading, first, written, has_y)
    return data, written, reading


def _unchecked(name: str) -> Notice:
    return Caution.UNCHECKED_ROWS(
        f"Rows that trained {name!r} may be among these unnoticed, which would flatter it: no ids "
        "tell them apart, and its study's data is not here as it was."
    )


def _unseen_labels(name: str, rows: Rows, known: np.ndarray) -> Iterator[Notice]:
    if len(unseen := rows.y_true[~np.isin(rows.y_true, known)]):
        yield Caution.UNSEEN_LABELS(
            f"{len(unseen):,} of these rows have a label that {name!r} does not know "
            f"({examples(rows.shown(np.unique(unseen)))}), so it gets them wrong. If that marks "
            "rows with no label, give it to --missing.",
        )


def _chosen_rows(is_chosen: np.ndarray) -> list[Notice]:
    why = "a model chose them, or --train-only marks them"
    if is_chosen.all():
        raise InputError(
            f"None of these {len(is_chosen):,} rows is a random one: {why}. No score on them "
            f"would hold for other rows. {MORE_RANDOM_ROWS} To check the sheet's own answers, use "
            "`compare --predictions`."
        )
    message = f"{is_chosen.sum():,} of these {len(is_chosen):,} rows are left out: {why}."
    return [Caution.CHOSEN_ROWS(message)] if is_chosen.any() else []


def _new_rows(seen: dict[str, np.ndarray], is_chosen: np.ndarray) -> np.ndarray:
    """A row that one model has seen would flatter it, so it counts for none."""
    is_seen, count = np.any([is_chosen, *seen.values()], axis=0), np.sum(~is_chosen)
    if is_seen.all():
        raise InputError(
            f"None of these {count:,} rows is new to {examples(n for n in seen if seen[n].any())}, "
            "so no score on them would be honest. Give rows that its study did not have. If these "
            "are new cases under the old ids, give the id column to --drop."
        )
    return np.flatnonzero(~is_seen)


def _filled(options: DataOptions, **values: Any) -> DataOptions:
    unset = {key: value for key, value in values.items() if getattr(options, key) in (None, False)}
    return dataclasses.replace(options, **{key: value for key, value in unset.items() if value})


def _with_its_columns(
    options: DataOptions, record: Record, written: pd.DataFrame, has_y: bool
) -> DataOptions:
    """The columns that steered the study steer its check too, where the data has them."""
    roles = {key: name for key, name in record.data.roles.items() if key != "baseline_by"}
    dropped = set(map(fold_name, options.drop))
    kept = [name for name in distinct_names(written.columns) if fold_name(name) not in dropped]
    present = pair_columns(list(roles.values()), kept)
    taken: dict[str, Any] = {key: present[name] for key, name in roles.items() if name in present}
    taken = {key: name for key, name in taken.items() if getattr(options, key) is None}
    for role, column in taken.items():
        note(f"Taking {column!r} as --{role}, as the study of {record.name!r} did.")
    target: dict[str, Any] = (
        {} if has_y or options.target else {"target": record.splits.rows.target}
    )
    return dataclasses.replace(options, **taken, **target)


def _carried(record: Record, rows: Rows, options: ScoreOptions) -> Scoring:
    """Its study's metric, positive class, costs and order, for the classes of these rows."""
    then, labels = record.scoring, record.splits.rows.labels
    places = [match_label(label, labels) for label in rows.labels]
    costs = None
    if then.costs is not None and None not in places:
        costs = then.costs[np.ix_(np.array(places), np.array(places))]
    elif then.costs is not None and options.costs is None:
        new = [label for label, place in zip(rows.labels, places, strict=True) if place is None]
        raise InputError(f"The costs of {record.name!r} lack {examples(new)}. Give --costs.")
    positive = places.index(then.positive) if then.positive in set(places) - {None} else None
    if positive is None:
        positive = choose_scoring(rows, ScoringOptions()).positive
    return dataclasses.replace(then, positive=positive, costs=costs)


def _notices(
    model: NamedModel, seen: np.ndarray | None, now: Record, options: ScoreOptions
) -> Iterator[Notice]:
    rows, then = now.splits.rows, model.record
    if then is None:
        return
    if seen is not None and seen.any():
        yield Caution.SEEN_ROWS(
            f"{seen.sum():,} of these {len(seen):,} rows trained {model.name!r}"
            f"{' or are sealed' * then.sealed}, and are left out. Every model is scored on the "
            f"{len(rows):,} that remain.",
        )
    if (then.splits.rows.weights is None) != (rows.weights is None):
        note(f"{model.name!r} is not held to its earlier score, whose rows had other weights.")
        return
    positive = now.scoring.positive
    asked = dataclasses.replace(
        options,
        metric=now.scoring.metric,
        lower_is_better=False,
        higher_is_better=False,
        positive=None if positive is None else rows.labels[positive],
        order=now.scoring.order,
    )
    try:
        earlier = Assessment(then, choose_scoring(then.splits.rows, asked, then.scoring))
    except InputError as error:
        note(f"{model.name!r} is not held to its earlier score. {error}")
        return
    if notice := broken_promise(earlier, Assessment(now), model.form):
        yield notice
