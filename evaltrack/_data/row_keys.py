"""Recognise a row by its features, through keys that hide them.

A hash of one row could be undone by trying values, so a key covers a text of some length, a run of
rows, or the whole table. Only someone who has or guesses all of that can confirm it.

Keys let the count of held-out looks, and `predict`, recognise a row that has no id. Each is a
48-bit hash:

- `key`: The row's cell in the largest text column, if it has 32 characters or more. Otherwise the
  features of its whole run of 64 rows, and its place in that run.
- `key_in_any_order`: The features of the whole table, and of the row.
"""

import contextlib
import hashlib
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evaltrack._cache import cache_folder, write_whole
from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.names import fold_name
from evaltrack._data.texts import canonical_text, without_point_zero
from evaltrack._digest import digest

_RUN = 64  # rows
SHORTEST_TEXT = 32  # characters
_GUARD = re.compile(r"\A'+\s*(?=[=+\-@])")
_MOST_COLUMNS = 8
_TEXTS_AT_ONCE = 50_000


def unguarded(cells: np.ndarray) -> np.ndarray:
    """The cells without the ' that a CSV file of evaltrack's puts before a text such as @user."""
    if cells.dtype != object:
        return cells
    guarded = [n for n, cell in enumerate(cells) if type(cell) is str and cell[:1] == "'"]
    if guarded:
        cells = cells.copy()
        cells[guarded] = [_GUARD.sub("", cell) for cell in cells[guarded]]
    return cells


def row_keys(table: Any, kinds: dict[str, Kind]) -> np.ndarray:
    """Two for each row. The first outlasts added rows, and the second a change of order."""
    secret = row_hashes(table, kinds)
    starts = np.arange(0, max(1, len(secret) - _RUN + 1), _RUN)
    runs = np.split(secret, starts[1:])
    in_place = np.concatenate([_key(run.tobytes()) + np.arange(len(run)) for run in runs])
    whole = hashlib.sha256(np.sort(secret).tobytes()).digest()
    anywhere = np.array([_key(whole + row.to_bytes(8, "little")) for row in secret.tolist()])
    if column := _text_column(table, kinds):
        is_long = has_long_text(table, kinds)
        texts = itertools.chain.from_iterable(_parts(table[column][is_long], object))
        in_place[is_long] = [_key(text.encode(errors="replace")) for text in texts]
    return np.column_stack([in_place, anywhere])


def has_long_text(table: Any, kinds: dict[str, Kind]) -> np.ndarray:
    """The rows whose first key is that of their text alone."""
    if column := _text_column(table, kinds):
        parts = (pd.Series(own, dtype=object).str.len() for own in _parts(table[column], object))
        return np.concatenate([(own >= SHORTEST_TEXT).to_numpy(bool) for own in parts])
    return np.zeros(table.shape[0], bool)


def _text_column(table: Any, kinds: dict[str, Kind]) -> str | None:
    """The one with the longest texts."""
    names = [name for name, kind in kinds.items() if kind == "text" and table[name].notna().any()]
    return max(names, key=lambda name: table[name].str.len().sum(), default=None)


def places_among(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row's position among those, or -1. Copies of a row are paired in their order."""

    def numbered(column: np.ndarray) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([column, pd.Series(column).groupby(column).cumcount()])

    in_place, anywhere = (numbered(among[:, n]).get_indexer(numbered(keys[:, n])) for n in (0, 1))
    return np.where(in_place >= 0, in_place, anywhere)


def row_hashes(table: Any, kinds: dict[str, Kind]) -> np.ndarray:
    """A hash of each row's features. These could be undone, so they are never uploaded."""
    if not kinds:
        sums = table @ np.sin(np.arange(1, table.shape[1] + 1))
        return np.asarray(pd.util.hash_array(np.ravel(sums).astype(np.float32)))
    hashes = np.zeros(len(table), np.uint64)
    for name in sorted(kinds, key=fold_name):
        parts = _parts(table[name], float if kinds[name] == "number" else None)
        hashes = hashes * np.uint64(1_000_003) + np.concatenate([*map(pd.util.hash_array, parts)])
    return hashes


def _parts(column: pd.Series, dtype: Any) -> Iterator[np.ndarray]:
    """Its unguarded cells. Texts come some at a time, since as Python's they take more room."""
    step = _TEXTS_AT_ONCE if isinstance(column.dtype, pd.StringDtype) else len(column) + 1
    for start in range(0, len(column) or 1, step):
        yield unguarded(column.iloc[start : start + step].to_numpy(dtype))


def _key(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=6).digest(), "little")


def plain_cells(column: pa.ChunkedArray) -> np.ndarray:
    """The cells as text that no trip through a spreadsheet changes."""
    texts = without_point_zero(canonical_text(column)).fill_null("")
    return unguarded(np.asarray(texts.to_numpy(), object))


def other_hashes(dataset: Dataset) -> dict[str, np.ndarray]:
    """Hashes of the first columns beside the features, which tell copies of a row apart."""
    short = [
        name for name, column in dataset.unused.items() if column.kind in ("number", "category")
    ]
    return {
        fold_name(name): pd.util.hash_array(
            plain_cells(dataset.unused[name].take(dataset.rows.numbers).arrow())
        )
        for name in short[:_MOST_COLUMNS]
    }


def remember(key: str, hashes: Callable[[], np.ndarray]) -> None:
    with contextlib.suppress(OSError):  # each reader has another way to know the rows
        if not (file := _file(key)).exists():
            file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            np.save(content := io.BytesIO(), hashes())
            write_whole(file, content.getvalue())


def recall(key: str) -> np.ndarray | None:
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(_file(key)))
    return None


def _file(key: str) -> Path:
    return cache_folder() / "rows" / f"{key}.npy"


def remember_rows(dataset: Dataset) -> None:
    key = _cache_key(dataset.fingerprint, dataset.kinds, dataset.rows.numbers)
    remember(key, lambda: row_hashes(dataset.table, dataset.kinds))
    for name, hashes in other_hashes(dataset).items():
        remember(digest(dataset.fingerprint, name, dataset.rows.numbers), hashes.copy)


def remembered_others(
    fingerprint: str, numbers: np.ndarray, names: Iterable[str]
) -> dict[str, np.ndarray]:
    """What `other_hashes` gave for those of these columns."""
    found = {name: recall(digest(fingerprint, name, numbers)) for name in names}
    return {name: hashes for name, hashes in found.items() if hashes is not None}


def remembered_rows(
    fingerprint: str, kinds: Mapping[str, Kind], numbers: np.ndarray
) -> np.ndarray | None:
    return recall(_cache_key(fingerprint, kinds, numbers))


def _cache_key(fingerprint: str, kinds: Mapping[str, Kind], numbers: np.ndarray) -> str:
    return digest(fingerprint, sorted(kinds.items()), numbers)
