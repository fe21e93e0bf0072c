"""A hash for each row that outlasts a trip through a spreadsheet.

A hash of a short row could be undone by trying values, so these are never uploaded whole.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.columns import to_frame, without_infinities
from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.names import fold_name, pair_columns
from evaltrack._data.row_keys import SHORTEST_TEXT, row_hashes, unguarded

_MIXER = np.uint64(1_000_003)


class Identities(NamedTuple):
    """A hash for each row that outlasts a trip through a spreadsheet."""

    hashes: np.ndarray
    is_long: np.ndarray  # it is of the row's text alone, which is too long to be guessed

    def at(self, positions: np.ndarray) -> "Identities":
        return Identities(self.hashes[positions], self.is_long[positions])


def identities(table: Any, kinds: Mapping[str, Kind]) -> Identities:
    """The rows' identities. `table` has the columns that `kinds` names, or is a sparse matrix."""
    count = table.shape[0]
    if not kinds:
        return Identities(row_hashes(table, {}), np.zeros(count, bool))
    of_texts, of_all = np.zeros((2, count), np.uint64)
    length = np.zeros(count)
    for name in sorted(kinds, key=fold_name):
        values = _plain(table[name], kinds[name])
        if kinds[name] == "text":
            values = _words(values)
        own = pd.util.hash_array(values)
        of_all = of_all * _MIXER + own
        if kinds[name] == "text":
            of_texts = of_texts * _MIXER + own
            length += np.fromiter(map(len, values), int, count)
    is_long = length >= SHORTEST_TEXT
    return Identities(np.where(is_long, of_texts, of_all), is_long)


def _words(texts: np.ndarray) -> np.ndarray:
    """People tidy case and punctuation. A text with nothing else stays as it is."""
    given = pa.array(texts, pa.large_string())
    words = pc.utf8_trim(
        pc.replace_substring_regex(pc.utf8_lower(given), r"[^\pL\pN\pM]+", " "), " "
    )
    return np.asarray(pc.if_else(pc.equal(words, ""), given, words).to_numpy(zero_copy_only=False))


def _plain(column: pd.Series, kind: Kind) -> np.ndarray:
    if kind == "number":  # a spreadsheet keeps only 15 digits
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        fraction, exponent = np.frexp(np.nan_to_num(numbers, nan=np.pi, posinf=np.pi, neginf=np.pi))
        return np.asarray(np.ldexp(fraction.astype(np.float32).astype(float), exponent) + 0.0)
    if kind == "date" and column.dtype.kind == "M":
        return np.asarray(column.to_numpy().astype("datetime64[s]").view(np.int64))
    return unguarded(column.astype(object).where(column.notna(), "").astype(str).to_numpy(object))


class DataIdentities:
    """Those of a study's rows, by the features of any earlier study: its own may be others."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._known: dict[tuple[tuple[str, Kind], ...], Identities | None] = {}

    def by(self, kinds: Mapping[str, Kind]) -> Identities | None:
        """None where the data lacks those columns."""
        if (key := tuple(sorted(kinds.items()))) not in self._known:
            table = self._table(kinds)
            self._known[key] = None if table is None else identities(table, kinds)
        return self._known[key]

    def _table(self, kinds: Mapping[str, Kind]) -> Any:
        dataset = self._dataset
        if not (kinds and dataset.kinds):
            return None if kinds or dataset.kinds else dataset.table
        names = pair_columns(list(kinds), [*dataset.kinds, *dataset.unused])
        texts, own = (
            [n for n, kind in k.items() if kind == "text"] for k in (kinds, dataset.kinds)
        )
        if len(texts) == len(own) == 1:  # it may have been renamed
            names.setdefault(texts[0], own[0])
        if not names.keys() >= set(texts or kinds):
            return None
        others = {
            name: without_infinities(dataset.unused[now]).take(dataset.rows.numbers)
            for name, now in names.items()
            if now in dataset.unused
        }
        used = {name: dataset.table[now].array for name, now in names.items() if name not in others}
        table = pd.concat([pd.DataFrame(used), to_frame(others)], axis=1)
        return table.reindex(columns=list(kinds))


def occurrences(hashes: np.ndarray) -> pd.MultiIndex:
    """Each hash with the count of its earlier copies, so that copies pair in their order."""
    return pd.MultiIndex.from_arrays([hashes, pd.Series(hashes).groupby(hashes).cumcount()])
