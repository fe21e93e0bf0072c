"""The fitted models that `score` is given, and what they say of labelled rows."""

import dataclasses
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._comparison.of_records import model_named
from evaltrack._data.dataset import Dataset
from evaltrack._data.labels import label_stem, match_label
from evaltrack._data.numbers import largest, unit_change
from evaltrack._data.profile import FEWEST_ROWS, Shift
from evaltrack._data.rows import Rows, with_classes
from evaltrack._errors import EvaltrackError, InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.foreign import foreign_answer
from evaltrack._models.spec import check_name
from evaltrack._options.groups import ScoreOptions
from evaltrack._predicting.asking import ask
from evaltrack._record.record import Record
from evaltrack._secrets import redact
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.fitted_keys import identify, is_outside_store, key_of_saved
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.registry import place_of, require_saved
from evaltrack._tracking.saved_models import load_model, load_uri
from evaltrack._tracking.store import Store
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker


@dataclass(frozen=True)
class ModelAnswers:
    """What a fitted model predicts for the labelled rows."""

    predicted: Predictions
    labels: list[Any]  # the model's own classes
    seen: np.ndarray | None = None  # the rows that trained it, or that its study has sealed
    drift: Sequence[Shift] = ()
    is_blind: bool = False  # rows that trained it cannot be told from others


@dataclass(frozen=True)
class NamedModel:
    """A fitted model that `score` was given, with its run if this store has one."""

    reference: str
    name: str
    config: str
    version: str | None = None  # in the registry, as NAME/NUMBER
    run: StoredRun | None = None  # both are None for a model that no run of this store has
    record: Record | None = None

    @property
    def uri(self) -> str:
        """It means this model for good, as a run's name does not."""
        is_lasting = ":/" in self.reference or is_outside_store(self.reference)
        return (
            redact(self.reference) if is_lasting or not self.run else f"runs:/{self.run.id}/model"
        )

    @property
    def form(self) -> str:
        return self.run.tags[tags.SAVED] if self.run else ""

    def answer(
        self,
        tracker: Tracker,
        data: Any,
        dataset: Dataset,
        written: pd.DataFrame,
        how: ScoreOptions,
    ) -> ModelAnswers:
        note(f"Loading the model {self.name!r}, which runs its code.")
        model = load_model(tracker, self.run) if self.run else load_uri(tracker, self.reference)
        labelled = dataset.rows.numbers
        if self.record is None:
            note(f"This store has no study of {self.name!r}, so rows that trained it go unnoticed.")
        if hasattr(model, "members"):
            asked = ask(model, data, how, self.record)
            if self.record and not how.allow_changes:
                _require_same_target(model, self.record, dataset)
            predicted = asked.predicted[labelled]
            if self.record is None:
                return ModelAnswers(predicted, list(model.labels), drift=asked.drift)
            matches = asked.matches(self.record, dataset.rows)
            seen = matches.seen(self.form == "all" or self.record.sealed)[labelled]
            labels = list(self.record.splits.rows.labels)
            return ModelAnswers(
                predicted, labels, seen, asked.drift, is_blind=not matches.finds_single_rows
            )
        try:
            rows = written.iloc[labelled].reset_index(drop=True)
            return ModelAnswers(*foreign_answer(model, self.name, dataset, rows, how))
        except EvaltrackError:
            raise
        except Exception as error:
            raise RunError(
                f"It failed on these rows: {type(error).__name__}: {error}"[-1000:]
            ) from error


def _require_same_target(model: Any, record: Record, dataset: Dataset) -> None:
    then, now, change = record.splits.rows, dataset.rows, None
    if not (then.has_classes or now.has_classes):
        was = getattr(getattr(getattr(model, "intake", None), "spelling", None), "units", None)
        if was is not None:
            units = was.get(then.target), dataset.spelling.units.get(now.target)
            change = unit_change(*units, largest(then.y_true), largest(now.y_true))
    elif len(then.labels) == len(now.labels) == 2:
        ours, theirs = (
            {label_stem(each).lstrip("0"): each for each in rows.labels} for rows in (then, now)
        )
        gone, new = ours.keys() - theirs.keys(), theirs.keys() - ours.keys()
        if len(gone) == 1 and np.sum(now.shown(now.y_true) == theirs[min(new)]) >= FEWEST_ROWS:
            change = f"has {theirs[min(new)]!r}, and had {ours[min(gone)]!r} in training"
    if change:
        raise InputError(
            f"The target {now.target!r} {change}. Put that right. To score anyway, give "
            "--allow-changes."
        )


def named(reference: str) -> tuple[str | None, str]:
    """The two parts of NAME=MODEL. A spec, an address or a folder may hold an = of its own."""
    found = re.fullmatch(r"([^=:/\\(]+)=(.+)", reference)
    if not found or is_outside_store(reference):
        return None, reference
    check_name(found[1])
    return found[1], found[2]


def find_fitted(
    store: Store, references: Sequence[str], against: str | None
) -> tuple[list[NamedModel], str | None]:
    """The models, each once though two aliases may name it; and the name of the one `against`."""
    launched = store.launcher and store.tracker.experiment_name(store.launcher.experiment_id)
    finder, found = store.finder_from(store.experiment or launched or None), {}
    for reference in references:
        name, place = named(reference)
        model = _find(finder, place)
        found[reference] = dataclasses.replace(model, name=name or model.name)
    distinct = {(each.name, each.config): each for each in reversed(found.values())}
    names = [name for name, _ in distinct]
    for number, (key, each) in enumerate(reversed(distinct.items()), 1):
        if names.count(each.name) > 1:
            name = f"{each.name} ({each.run.id[:8] if each.run else number})"
            distinct[key] = dataclasses.replace(each, name=name)
    found = {reference: distinct[each.name, each.config] for reference, each in found.items()}
    models = {each.name: each for each in found.values()}
    meant = {named(key)[1].removeprefix("models:/"): each.name for key, each in found.items()}
    against = meant.get(str(against).removeprefix("models:/")) or against
    return list(models.values()), model_named(against, list(models))


def _find(finder: Finder, reference: str) -> NamedModel:
    """An alias may move, so it is read once, and the model goes by its version from then on."""
    tracker, version = finder.tracker, None
    if uri := finder.uri_of(reference):
        if version := place_of(tracker, uri).version:
            uri = f"models:/{version}"
            if not reference.endswith(version):
                note(f"{reference} is {uri}.")
        reference, name = uri, uri.partition(":/")[2]
        key, run = identify(tracker, reference)
    elif is_outside_store(reference):
        name = Path(reference.partition("?")[0]).name
        reference = str(Path(reference).absolute()) if os.path.isdir(reference) else reference  # noqa: PTH112
        key, run = identify(tracker, reference)
    else:
        run = finder.one(reference)
        key, version = key_of_saved(run), run.tags.get(tags.VERSION)
        name = version or run.name
    if run is None:
        return NamedModel(reference, name, key, version)
    require_saved(tracker, run)
    record = load_record(tracker, run)
    name = record.name if reference.startswith("runs:/") else name
    return NamedModel(reference, name, key, version, run, record)


def with_their_classes(
    rows: Rows, answers: dict[str, ModelAnswers], merge: bool
) -> tuple[Rows, dict[str, np.ndarray]]:
    """The rows with every class that a model knows, and where each model's classes stand."""
    spelled = {name: _spelled(name, each, rows, merge) for name, each in answers.items()}
    rows = with_classes(rows, set().union(*spelled.values()))
    places = pd.Index(rows.labels)
    return rows, {name: places.get_indexer(own) for name, own in spelled.items()}


def _spelled(name: str, answer: ModelAnswers, rows: Rows, merge: bool) -> list[str]:
    """The model's classes, as the data spells those that it has."""
    by_stem = {label_stem(label): label for label in rows.labels}
    spelled, own = [], list(map(str, answer.labels))
    for label in own:
        code, alike = match_label(label, rows.labels), by_stem.get(label_stem(label))
        if code is None and alike and not merge:
            raise InputError(
                f"The class {label!r} of {name!r} is spelt {alike!r} in this data. If they are "
                "the same, give --merge-labels."
            )
        if code is None and label.isdecimal() and str(int(label)) not in own:
            code = match_label(int(label), rows.labels)  # a spreadsheet has made 7 of 007
        spelled.append(rows.labels[code] if code is not None else alike or label)
    # A regression that evaltrack did not make may answer with whole numbers.
    are_amounts = answer.seen is None and len({*spelled} - {*rows.labels}) > max(
        len(rows.labels), 100
    )
    if are_amounts or not np.isin(spelled, rows.labels).any():
        raise InputError(
            f"{name!r} answers {examples(spelled, 5)}, but the target {rows.target!r} holds "
            f"{examples(rows.labels, 5)}. Check --target, and that the model gives classes."
        )
    return spelled
