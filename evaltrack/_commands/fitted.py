"""The fitted models that `score` is given, and what they say of labelled rows."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._commands.asking import ask, require_saved
from evaltrack._commands.seen_rows import seen_rows
from evaltrack._data.dataset import Dataset
from evaltrack._data.labels import label_stem, match_label, ordered_labels
from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._errors import EvaltrackError, InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.foreign import foreign_answer
from evaltrack._options.reading import ReadOptions
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.registry import is_model_uri, place_of, run_behind
from evaltrack._tracking.saved_models import load_model, load_uri
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:/")


@dataclass(frozen=True)
class Answer:
    said: Predictions
    labels: list[Any]  # the model's own classes
    seen: int = 0  # rows that trained it


@dataclass(frozen=True)
class Fitted:
    reference: str
    name: str
    config: str
    run: StoredRun | None = None  # both are None for a model that no run of this store has
    record: Record | None = None

    @property
    def form(self) -> str:
        return self.run.tags[tags.SAVED] if self.run else ""

    def answer(
        self, tracker: Tracker, data: Any, dataset: Dataset, written: pd.DataFrame, how: ReadOptions
    ) -> Answer:
        note(f"Loading the model {self.name!r}, which runs its code.")
        model = load_model(tracker, self.run) if self.run else load_uri(tracker, self.reference)
        labelled = dataset.rows.numbers
        if hasattr(model, "members"):
            written, typed, said = ask(model, data, how, self.record)
            if self.record is None:
                return Answer(said[labelled], list(model.labels))
            seen = seen_rows(self.record, self.form == "all", typed, written)[labelled]
            return Answer(said[labelled], list(self.record.splits.rows.labels), int(seen.sum()))
        try:
            rows = written.iloc[labelled].reset_index(drop=True)
            return Answer(*foreign_answer(model, self.name, dataset, rows))
        except EvaltrackError:
            raise
        except Exception as error:
            raise RunError(
                f"{self.name!r} failed on these rows: {type(error).__name__}: {error}"[-1000:]
            ) from error


def find_fitted(finder: Finder, references: list[str]) -> list[Fitted]:
    found = [_find(finder, reference) for reference in dict.fromkeys(references)]
    names = [each.name for each in found]
    return [
        dataclasses.replace(each, name=f"{each.name} ({each.run.id[:8] if each.run else number})")
        if names.count(each.name) > 1
        else each
        for number, each in enumerate(found, 1)
    ]


def _find(finder: Finder, reference: str) -> Fitted:
    tracker = finder.tracker
    if is_model_uri(reference):
        run, name = run_behind(tracker, reference), reference.partition(":/")[2]
    elif _ELSEWHERE.match(reference) or Path(reference, "MLmodel").is_file():
        run, name = None, Path(reference.partition("?")[0]).name
    else:
        run, name = finder.one(reference), ""
    if run is None:
        return Fitted(reference, name, digest("model", place_of(tracker, reference).location))
    require_saved(tracker, run)
    record = load_record(tracker, run)
    name = name if reference.startswith("models:/") else record.name
    return Fitted(reference, name, digest("fitted", run.id, run.tags[tags.SAVED]), run, record)


def with_their_classes(
    rows: Rows, answers: dict[str, Answer], merge: bool
) -> tuple[Rows, dict[str, np.ndarray]]:
    """The rows with every class that a model knows, and where each model's classes stand."""
    spelled = {name: _spelled(name, each, rows, merge) for name, each in answers.items()}
    labels = tuple(ordered_labels(set(rows.labels).union(*spelled.values())))
    places = pd.Index(labels)
    if labels != rows.labels:
        actual = places.get_indexer(rows.labels).astype(np.int32)[rows.actual]
        native = np.array(labels, object)
        native[places.get_indexer(rows.labels)] = rows.native_labels
        if rows.native_labels.dtype.kind in "if":
            native = np.asarray(pd.to_numeric(native, errors="coerce"))
        rows = dataclasses.replace(rows, labels=labels, native_labels=native, actual=actual)
    return rows, {name: places.get_indexer(own) for name, own in spelled.items()}


def _spelled(name: str, answer: Answer, rows: Rows, merge: bool) -> list[str]:
    """The model's classes, as the data spells those that it has."""
    by_stem = {label_stem(label): label for label in rows.labels}
    spelled = []
    for label in map(str, answer.labels):
        code, alike = match_label(label, rows.labels), by_stem.get(label_stem(label))
        if code is None and alike and not merge:
            raise InputError(
                f"The class {label!r} of {name!r} is spelt {alike!r} in this data. If they are "
                "the same, give --merge-labels."
            )
        spelled.append(rows.labels[code] if code is not None else alike or label)
    if not np.isin(spelled, rows.labels).any() or len(set(spelled) - set(rows.labels)) > max(
        len(rows.labels), 100
    ):
        raise InputError(
            f"{name!r} answers {examples(spelled, 5)}, but the target {rows.target!r} holds "
            f"{examples(rows.labels, 5)}. Check --target, and that the model gives classes."
        )
    return spelled
