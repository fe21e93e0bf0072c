"""Hashes of single rows. They could be undone, so they stay in this machine's cache."""

import contextlib
import io
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from evaltrack._cache import cache_folder, write_whole
from evaltrack._data.copies import other_hashes
from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.row_keys import row_hashes
from evaltrack._digest import digest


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
    key = _key(dataset.fingerprint, dataset.kinds, dataset.rows.numbers)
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
    return recall(_key(fingerprint, kinds, numbers))


def _key(fingerprint: str, kinds: Mapping[str, Kind], numbers: np.ndarray) -> str:
    return digest(fingerprint, sorted(kinds.items()), numbers)
