"""Which of the rows that a model is given are rows of its study."""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.cells import to_column
from evaltrack._data.dataset import Dataset
from evaltrack._data.names import distinct_names, fold_name, pair_columns
from evaltrack._data.profile import featureless
from evaltrack._data.row_keys import (
    has_long_text,
    other_hashes,
    places_among,
    plain_cells,
    remembered_others,
    remembered_rows,
    row_hashes,
    row_keys,
    unguarded,
)
from evaltrack._data.rows import Rows
from evaltrack._data.same_rows import (
    Distance,
    Keys,
    alike_by_content,
    alike_by_traces,
    cell_distance,
)
from evaltrack._errors import InputError
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.recorded import IN_MEMORY
from evaltrack._record.record import Record
from evaltrack._record.source import read_again, reading_of
from evaltrack._user_code import is_function_spec

_AGREEING = 0.9


class StudyFile(NamedTuple):
    """The study's data as it is now: it may have grown since, or have corrected labels."""

    dataset: Dataset
    places: np.ndarray  # of each of the study's rows, or -1


def study_file(record: Record) -> StudyFile | None:
    source, known, reading = record.data.source, record.splits.rows, reading_of(record)
    given = [each for each in vars(reading).values() if isinstance(each, str)]
    if IN_MEMORY in given or is_function_spec(str(reading.test_data)):
        return None
    now = None
    if os.path.isfile(source or ""):  # noqa: PTH113 - may be too long for Path
        with contextlib.suppress(InputError):
            now = read_again(record, source, None, reading)
    if now is None or now.kinds != record.data.kinds:
        return None
    if now.fingerprint == record.data.fingerprint:
        return StudyFile(now, np.arange(len(known)))
    if known.keys is None or now.rows.keys is None:
        return None
    places = places_among(known.keys, now.rows.keys)
    # Added rows change the last run of keys, but rows that follow on from known ones are known.
    in_place = np.flatnonzero(places == np.arange(len(places)))
    if len(in_place) and len(now) > len(known):
        rest = np.arange(in_place[-1] + 1, len(known))
        same_target = now.rows.shown(now.rows.y_true[rest]) == known.shown(known.latest[rest])
        places[rest] = np.where(same_target, rest, -1)
    return StudyFile(now, places) if (places >= 0).mean() >= 0.5 else None


class Matches:
    """Which of the rows that a model is given are rows of its study."""

    def __init__(
        self,
        record: Record,
        file: StudyFile | None,
        features: Any,
        written: pd.DataFrame,
        predicted: Predictions,
        labelled: Rows | None = None,
    ) -> None:
        """`features` is typed as in training, or None; `written` may hold the ids.

        `labelled` has the targets of the new rows, where they are known.
        """
        self._record, self._features, self._said, self._labelled = (
            record,
            features,
            predicted,
            labelled,
        )
        self._written = written
        self._file = None if features is None else file
        self._ids, self._count = _ids(record, written), len(written)
        known, kinds = record.splits.rows, record.data.kinds
        self._keys: list[Keys] = []
        self._content: Keys | None = None
        if features is not None and known.keys is not None:
            self._keys = list(map(Keys, row_keys(features, kinds).T, known.keys.T))
        # The keys hide single rows, so only the data itself shows those that are scattered.
        hashes = remembered_rows(record.data.fingerprint, kinds, known.numbers)
        self._is_whole = hashes is not None or bool(file and (file.places >= 0).all())
        if hashes is None and file:
            hashes = row_hashes(file.dataset.table, kinds)[file.places]
            # One that is gone gets a value of its own, which matches nothing.
            hashes[file.places < 0] = np.flatnonzero(file.places < 0)
        if features is not None and hashes is not None:
            self._content = Keys(row_hashes(features, kinds), hashes)

    @property
    def finds_single_rows(self) -> bool:
        """Ids do, unless they turn out to be another numbering."""
        by_id = self._ids and (not self._ids.found().any() or (self.places >= 0).any())
        return bool(by_id or self._is_whole or self.texts)

    @property
    def texts(self) -> Keys | None:
        """What copies of a document share. Rows without text may be alike by coincidence."""
        if "text" not in self._record.data.kinds.values():
            return None
        return self._content or next(iter(self._keys), None)

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's position in the study, or -1. A further copy of it is another row."""
        places, order = self._by_id(), np.random.default_rng(0).permutation(self._count)
        for keys, may_pair in self._by_content(places):
            # Of several rows with the same features, it is one with the same other cells, or place,
            # or label. Failing those, the first would put the study's rows in the earliest years.
            ways = [
                self._with_other_cells(keys),
                self._in_place(keys),
                self._with_labels(keys),
                keys,
            ]
            for own in filter(None, ways):
                new, free = order[((places < 0) & may_pair)[order]], self._free(places)
                twice = (np.column_stack([each, each]) for each in (own.new[new], own.known[free]))
                if len(new) and len(free):
                    places[new] = np.append(free, -1)[places_among(*twice)]
        return places

    def seen(self, on_all: bool) -> np.ndarray:
        """The rows that trained the model, and the copies of them that are no coincidence."""
        splits, kinds = self._record.splits, self._record.data.kinds
        trained = np.arange(len(splits.rows)) if on_all else splits.training
        seen, is_known = np.isin(self.places, trained), self.places >= 0
        if self._features is None or not is_known.any():
            return seen
        content = self._content.new if self._content else row_hashes(self._features, kinds)
        if self._ids:
            copies = pd.MultiIndex.from_arrays([self._ids.new, content])
            return np.asarray(copies.isin(copies[seen]))
        if (keys := self._content or self.texts) is None:
            return seen
        is_long = has_long_text(self._features, kinds)
        seen |= is_known & is_long & keys.found(trained)  # a held-out row may be such a copy
        may_be_copy = keys.found_once() & (is_long | keys.are_distinctive)
        return np.asarray(seen | (may_be_copy & np.isin(content, content[seen])))

    def originals(self) -> np.ndarray:
        """`places`, where a further copy of a document has that of the first."""
        if not (self.texts and (self._content or len(self._record.data.kinds) == 1)):
            return self.places
        distinct, first = np.unique(self.texts.known, return_index=True)
        copied = np.append(first, -1)[pd.Index(distinct).get_indexer(self.texts.new)]
        is_copy = (self.places < 0) & ~featureless(self._features)
        return np.where(is_copy, copied, self.places)

    def _by_id(self) -> np.ndarray:
        if self._ids is None:
            return np.full(self._count, -1)
        places = np.array(pd.Index(self._ids.known).get_indexer(self._ids.new))
        new, count = np.flatnonzero(places >= 0), len(self._ids.known)
        keys = self._content or next(iter(self._keys), None)
        if len(new) and self._file and (self._file.places >= 0).all():
            places[new[~alike_by_content(self._cell_distance, new, places[new], count)]] = -1
        elif len(new):
            exact = _between(*(own.astype(object) for own in keys)) if keys else None
            rest = new[~alike_by_content(exact, new, places[new], count)] if exact else new
            # These may still be the same rows, rounded or edited.
            if len(rest) and not alike_by_traces(list(self._traces()), rest, places[rest], count):
                places[rest] = -1
        # Of rows that repeat an id, it is the one with the same content, or else the first.
        order = np.argsort(keys.new != keys.known[places] if keys else places < 0, kind="stable")
        places[order[pd.Index(places[order]).duplicated()]] = -1
        return places

    def _by_content(self, places: np.ndarray) -> Iterator[tuple[Keys, np.ndarray | bool]]:
        """Each way to recognise rows, and which of the new rows it may be trusted for."""
        if self._features is None:
            return
        is_long = has_long_text(self._features, self._record.data.kinds)
        if self._keys:  # these agree only if a whole run of rows does, or the whole table
            yield self._keys[0], ~is_long
            yield self._keys[1], True
        had_runs = self._ids is None and bool((places >= 0).any())
        for keys in [*filter(None, [self._content]), *self._keys[: not self._is_whole]]:
            if had_runs or keys.overlap(np.flatnonzero(places < 0), self._free(places)):
                yield keys, True
            elif self._ids is None:
                yield keys, is_long & keys.found_once()

    def _free(self, places: np.ndarray) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self._record.splits.rows)), places)

    def _in_place(self, keys: Keys) -> Keys | None:
        return _narrowed(keys, [Keys(np.arange(self._count), self._record.splits.rows.numbers)])

    def _with_other_cells(self, keys: Keys) -> Keys | None:
        return _narrowed(keys, self._other_cells) if not pd.Index(keys.new).is_unique else None

    @cached_property
    def _other_cells(self) -> list[Keys]:
        """Of the columns that are no features, and that both tables have."""
        data, names = self._record.data, distinct_names(self._written.columns)
        own = {fold_name(name): n for n, name in enumerate(names) if name not in data.kinds}
        known = remembered_others(data.fingerprint, self._record.splits.rows.numbers, own)
        if not known and self._file:
            known = {k: v[self._file.places] for k, v in other_hashes(self._file.dataset).items()}
        return [
            Keys(
                pd.util.hash_array(plain_cells(to_column(self._written.iloc[:, own[name]]))), hashes
            )
            for name, hashes in known.items()
            if name in own
        ]

    def _with_labels(self, keys: Keys) -> Keys | None:
        if (given := self._labels) is None:
            return None
        rows = self._record.splits.rows
        new, known = (pd.util.hash_array(own) for own in (given, rows.shown(rows.latest)))
        return Keys(keys.new.astype(np.uint64) ^ new, keys.known.astype(np.uint64) ^ known)

    @cached_property
    def _labels(self) -> np.ndarray | None:
        """The new rows' targets; NaN where they have none."""
        labelled = self._labelled
        if labelled is None or labelled.task != self._record.splits.rows.task:
            return None
        given = np.full(self._count, np.nan, object if labelled.has_classes else float)
        given[labelled.numbers] = labelled.shown(labelled.y_true)
        return given

    def _cell_distance(self, new: np.ndarray, known: np.ndarray) -> np.ndarray:
        assert self._file is not None
        distance = cell_distance(self._features, self._file.dataset.table, self._record.data.kinds)
        return distance(new, self._file.places[known])

    def _traces(self) -> Iterator[Distance]:
        """A row of the study has its label, and gets much the answer that it got."""
        record, rows, predicted = self._record, self._record.splits.rows, self._said
        targets = rows.shown(rows.latest)
        yield _between(rows.shown(predicted.y_pred), targets)
        if self._labels is not None:
            yield _between(self._labels, targets)
        ours = _as_numbers(predicted)
        recorded = np.full((len(rows), ours.shape[1]), np.nan)
        for part, at in (
            (record.cv, record.splits.tested),
            (record.held_out, record.splits.held_out),
        ):
            if part is not None and (own := _as_numbers(part)).shape[1] == ours.shape[1]:
                recorded[at] = own
        yield lambda new, known: np.abs(ours[new] - recorded[known]).sum(axis=1)


def _narrowed(keys: Keys, columns: list[Keys]) -> Keys | None:
    """With those columns on which nearly all the rows that the keys find agree too."""
    found, narrowed = pd.Index(keys.known).isin(keys.new).sum(), None
    for column in columns:
        both = zip(narrowed or keys, column, strict=True)
        joined = Keys(
            *(pd.util.hash_array(a.astype(np.uint64)) ^ b.astype(np.uint64) for a, b in both)
        )
        if pd.Index(joined.known).isin(joined.new).sum() >= _AGREEING * found > 0:
            narrowed = joined
    return narrowed


def _as_numbers(predicted: Predictions) -> np.ndarray:
    return (
        predicted.y_pred[:, None].astype(float) if predicted.y_score is None else predicted.y_score
    )


def _between(ours: np.ndarray, theirs: np.ndarray) -> Distance:
    """For labels or numbers."""
    if theirs.dtype != object:
        return lambda new, known: np.abs(ours[new] - theirs[known])
    return lambda new, known: np.where(pd.isna(ours[new]), np.nan, ours[new] != theirs[known])


def _ids(record: Record, written: pd.DataFrame) -> Keys | None:
    known, new = record.splits.rows.ids, written_ids(record, written)
    return None if known is None or new is None else Keys(new, unguarded(known))


def written_ids(record: Record, written: pd.DataFrame) -> np.ndarray | None:
    """The cells of the study's id column, if these rows have it."""
    names = distinct_names(written.columns)
    column = pair_columns([record.data.roles.get("id", "")], names)
    if not column:
        return None
    return plain_cells(to_column(written.iloc[:, names.index(next(iter(column.values())))]))
