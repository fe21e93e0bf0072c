"""The hashes of a study's rows. They could be undone, so they stay in this machine's cache."""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from evaltrack._cache import cache_folder, write_whole
from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.row_keys import row_hashes
from evaltrack._digest import digest


def remember_rows(dataset: Dataset) -> None:
    file = _file(dataset.fingerprint, dataset.kinds, dataset.rows.numbers)
    with contextlib.suppress(OSError):  # the study's own file may do as well
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            np.save(content := io.BytesIO(), row_hashes(dataset.table, dataset.kinds))
            write_whole(file, content.getvalue())


def remembered_rows(
    fingerprint: str, kinds: Mapping[str, Kind], numbers: np.ndarray
) -> np.ndarray | None:
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(_file(fingerprint, kinds, numbers)))
    return None


def _file(fingerprint: str, kinds: Mapping[str, Kind], numbers: np.ndarray) -> Path:
    return cache_folder() / "rows" / f"{digest(fingerprint, sorted(kinds.items()), numbers)}.npy"
