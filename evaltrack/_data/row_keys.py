"""Recognise a row by its features, through keys that hide them.

A hash of one row could be undone by trying values, so a key covers a text of some length, a run of
rows, or the whole table. Only someone who has or guesses all of that can confirm it.
"""

import hashlib
import re
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Kind
from evaltrack._data.names import fold_name

_RUN = 64  # rows
SHORTEST_TEXT = 32  # characters
_GUARD = re.compile(r"\A'+\s*(?=[=+\-@])")


def unguarded(cells: np.ndarray) -> np.ndarray:
    """Without the ' that a CSV file of evaltrack's puts before a text such as @user."""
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
        texts = unguarded(table[column][is_long].to_numpy(object))
        in_place[is_long] = [_key(text.encode(errors="replace")) for text in texts]
    return np.column_stack([in_place, anywhere])


def has_long_text(table: Any, kinds: dict[str, Kind]) -> np.ndarray:
    """The rows whose first key is that of their text alone."""
    if column := _text_column(table, kinds):
        texts = pd.Series(unguarded(table[column].to_numpy(object)), dtype=object)
        return np.asarray((texts.str.len() >= SHORTEST_TEXT).to_numpy(bool))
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
    """These could be undone, so they are never stored."""
    if not kinds:
        sums = table @ np.sin(np.arange(1, table.shape[1] + 1))
        return np.asarray(pd.util.hash_array(np.ravel(sums).astype(np.float32)))
    hashes = np.zeros(len(table), np.uint64)
    for name in sorted(kinds, key=fold_name):
        values = table[name].to_numpy(float if kinds[name] == "number" else None)
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(unguarded(values))
    return hashes


def _key(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=6).digest(), "little")
