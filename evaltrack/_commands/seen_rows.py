"""Which of the rows that a model is given are rows of its study."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._commands.refit import same_dataset
from evaltrack._data.cells import to_column
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.row_keys import places_among, row_hashes, row_keys
from evaltrack._data.rows import Rows
from evaltrack._data.texts import canonical_text, without_point_zero
from evaltrack._errors import InputError
from evaltrack._options.commands import FinalizeOptions
from evaltrack._record.record import Record

_BEYOND_CHANCE = 3  # times the matches that new rows would have by coincidence
_SAME_TARGETS = 0.9  # the share of its rows whose target a corrected file keeps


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
        if features is None:
            return
        if known.keys is not None:
            self._keys = list(map(Marks, row_keys(features, kinds).T, known.keys.T))
        # The keys hide single rows, so only the data itself shows those that are scattered.
        if os.path.isfile(record.data.source or ""):  # noqa: PTH113 - may be too long for Path
            with contextlib.suppress(InputError):
                table = same_dataset(record, FinalizeOptions(), {}).table
                self._hashes = Marks(row_hashes(features, kinds), row_hashes(table, kinds))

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
        by_content = [hashes] if hashes else self._keys
        return [*filter(None, [self._telling_ids()]), *by_content]

    def _telling_ids(self) -> Marks | None:
        """Two files may each number their rows from 1. Other features or targets show that."""
        if self._ids is None or not (by_id := self._ids.found()).any():
            return None
        if proof := self._hashes or self.texts:
            return self._ids if proof.found()[by_id].mean() >= 0.5 else None
        if (new := self._labelled) is None:
            return self._ids
        known = self._record.splits.rows
        places = pd.Index(self._ids.known).get_indexer(self._ids.new[new.numbers])
        agree = (known.shown(known.actual)[places] == new.shown(new.actual))[places >= 0]
        return self._ids if agree.sum() >= _SAME_TARGETS * len(agree) else None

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


def _ids(record: Record, written: pd.DataFrame) -> Marks | None:
    known, names = record.splits.rows.ids, distinct_names(written.columns)
    column = pair_columns([record.data.roles.get("id", "")], names)
    if known is None or not column:
        return None
    cells = written.iloc[:, names.index(next(iter(column.values())))]
    texts = without_point_zero(canonical_text(to_column(cells))).to_pylist()
    return Marks(np.array([text or "" for text in texts], object), known)
