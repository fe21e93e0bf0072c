"""Which of the rows that a model is given are rows of its study."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._commands.refit import dataset_again
from evaltrack._data.cells import to_column
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.row_keys import places_among, row_hashes, row_keys
from evaltrack._data.rows import Rows
from evaltrack._data.texts import canonical_text, without_point_zero
from evaltrack._errors import InputError
from evaltrack._options.commands import FinalizeOptions
from evaltrack._record.record import Record

_BEYOND_CHANCE = 3  # times the matches that new rows would have by coincidence
_ALIKE = 0.5  # halfway from chance to the same in every cell
_MOST_COLUMNS = 200


class Marks(NamedTuple):
    """One way to tell rows apart: a value for each new row, and for each of the study's."""

    new: np.ndarray
    known: np.ndarray

    def found(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.asarray(pd.Index(self.new).isin(self.known[among]))


class Matches:
    def __init__(
        self, record: Record, features: Any, written: pd.DataFrame, labelled: Rows | None = None
    ) -> None:
        """`features` is typed as in training, or None; `written` may hold the ids.

        `labelled` has the targets of the new rows, where they are known.
        """
        self._record, self._count, self._labelled = record, len(written), labelled
        known, kinds = record.splits.rows, record.data.kinds
        self._ids, self._keys, self._hashes = _ids(record, written), list[Marks](), None
        self._tables: tuple[pd.DataFrame, pd.DataFrame, np.ndarray] | None = None
        if features is None:
            return
        if known.keys is not None:
            self._keys = list(map(Marks, row_keys(features, kinds).T, known.keys.T))
        # The keys hide single rows, so only the data itself shows those that are scattered.
        if (found := _study_rows(record)) is not None:
            table, places = found
            hashes = row_hashes(table, kinds)[places]
            # One that is gone gets a value of its own, which matches nothing.
            hashes[places < 0] = np.flatnonzero(places < 0)
            self._hashes = Marks(row_hashes(features, kinds), hashes)
            self._tables = features, table, places

    @property
    def finds_single_rows(self) -> bool:
        return bool(self._ids or self._hashes or self.texts)

    def seen(self, on_all: bool) -> np.ndarray:
        """The rows that trained the model."""
        splits = self._record.splits
        trained = np.arange(len(splits.rows)) if on_all else splits.training
        ways = [self._telling_ids(), *self._keys, self._telling_hashes(trained)]
        return self._found_by(ways, trained)

    @property
    def texts(self) -> Marks | None:
        """What copies of a document share. Rows without text may be alike by coincidence."""
        if "text" not in self._record.data.kinds.values():
            return None
        return self._hashes or next(iter(self._keys), None)

    def coded(self) -> np.ndarray:
        """The study's rows, held out or not, and copies of them."""
        return self._found_by(self._surest_ways())

    def places(self) -> np.ndarray:
        """Each row's position in the study, or -1. A further copy of it is another row."""
        places = np.full(self._count, -1)
        for marks in self._surest_ways():
            new = np.flatnonzero(places < 0)
            free = np.setdiff1d(np.arange(len(marks.known)), places)
            twice = (np.column_stack([keys, keys]) for keys in (marks.new[new], marks.known[free]))
            if len(new) and len(free):
                places[new] = np.append(free, -1)[places_among(*twice)]
        return places

    def _surest_ways(self) -> list[Marks]:
        hashes = self._hashes if self.texts else self._telling_hashes(slice(None))
        is_whole = hashes and self._tables and (self._tables[2] >= 0).all()
        by_content = [*filter(None, [hashes]), *([] if is_whole else self._keys)]
        return [*filter(None, [self._telling_ids()]), *by_content]

    def _telling_ids(self) -> Marks | None:
        """Two files may each number their rows from 1. Then the rows of one id are not alike."""
        if self._ids is None or not (by_id := self._ids.found()).any():
            return None
        places = pd.Index(self._ids.known).get_indexer(self._ids.new)
        known = self._record.splits.rows
        columns = []
        if self._tables:
            features, table, in_table = self._tables
            rows = np.flatnonzero(by_id & (in_table[places] >= 0))
            kinds = list(self._record.data.kinds.items())
            # Documents are told apart by their texts: two files may list their years alike.
            texts = [each for each in kinds if each[1] == "text"]
            for name, kind in texts or kinds[:_MOST_COLUMNS]:
                new, old = (row_hashes(each, {name: kind}) for each in (features, table))
                columns.append((new[rows], old[in_table[places[rows]]], old))
        elif self.texts:
            return self._ids if self.texts.found()[by_id].mean() >= _ALIKE else None
        elif labelled := self._labelled:
            own, targets = places[labelled.numbers], known.shown(known.actual)
            columns = [(labelled.shown(labelled.actual)[own >= 0], targets[own[own >= 0]], targets)]
        return None if _agreement(columns) < _ALIKE else self._ids

    def _telling_hashes(self, among: np.ndarray | slice) -> Marks | None:
        if self._hashes is None:
            return None
        known = self._hashes.known
        # The copies within the data show how often two rows are alike anyway.
        by_chance = 2 * (len(known) - len(np.unique(known)) + 1) / len(known)
        is_telling = self._hashes.found(among).mean() > _BEYOND_CHANCE * by_chance
        return self._hashes if is_telling else None

    def _found_by(
        self, ways: Sequence[Marks | None], among: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        found = np.zeros(self._count, bool)
        for marks in filter(None, ways):
            found |= marks.found(among)
        return found


def _agreement(columns: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> float:
    """As Cohen's kappa. Each column gives its paired cells, new and old, and all its old ones."""
    equal = chance = 0.0
    for new, old, everyone in columns:
        shares = pd.Series(everyone).value_counts(normalize=True)
        equal += float(np.sum(new == old))
        chance += float(shares.reindex(new).sum())
    room = sum(len(new) for new, _, _ in columns) - chance
    return (equal - chance) / room if room > 0 else 1


def _study_rows(record: Record) -> tuple[pd.DataFrame, np.ndarray] | None:
    """The features in the study's file, and each of its rows' place there, or -1.

    The file may have grown since, or have corrected labels.
    """
    source, known = record.data.source, record.splits.rows
    if not os.path.isfile(source or ""):  # noqa: PTH113 - may be too long for Path
        return None
    try:
        now = dataset_again(record, FinalizeOptions(), {})
    except InputError:
        return None
    if now.kinds != record.data.kinds:
        return None
    if now.fingerprint == record.data.fingerprint:
        return now.table, np.arange(len(known))
    if known.keys is None or now.rows.keys is None:
        return None
    places = places_among(known.keys, now.rows.keys)
    # Added rows change the last run of keys, but rows that follow on from known ones are known.
    in_place = np.flatnonzero(places == np.arange(len(places)))
    if len(in_place) and len(now) > len(known):
        rest = np.arange(in_place[-1] + 1, len(known))
        same_target = now.rows.shown(now.rows.actual[rest]) == known.shown(known.actual[rest])
        places[rest] = np.where(same_target, rest, -1)
    return (now.table, places) if (places >= 0).mean() >= _ALIKE else None


def _ids(record: Record, written: pd.DataFrame) -> Marks | None:
    known, names = record.splits.rows.ids, distinct_names(written.columns)
    column = pair_columns([record.data.roles.get("id", "")], names)
    if known is None or not column:
        return None
    cells = written.iloc[:, names.index(next(iter(column.values())))]
    texts = without_point_zero(canonical_text(to_column(cells))).to_pylist()
    return Marks(np.array([text or "" for text in texts], object), known)
