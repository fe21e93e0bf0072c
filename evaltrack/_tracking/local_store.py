"""What a study must know of a SQLite store, without the seconds that importing mlflow takes.

Fits then run during that import, which saves over 5% of a small study's time on two cores.
"""

import contextlib
import os
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evaltrack._tracking import tags
from evaltrack._tracking.address import Address

ARTIFACTS = "mlruns"
_EXPERIMENT = "SELECT artifact_location, lifecycle_stage FROM experiments WHERE name = ?"
_TAGGED = "SELECT 1 FROM tags WHERE key = ? AND value = ?"
_TAGGED_WITH_DATA = (
    "SELECT 1 FROM tags one JOIN tags data ON data.run_uuid = one.run_uuid AND data.key = ? "
    "WHERE one.key = ? AND one.value = ? AND (data.value = ?) = ?"
)


def has_workspaces() -> bool:
    return os.environ.get("MLFLOW_ENABLE_WORKSPACES", "false").lower() not in ("false", "0")


def local_path(uri: str) -> Path | None:
    parts = urlsplit(uri)
    if parts.scheme not in ("", "file"):
        return None
    return Path(url2pathname(parts.path) if parts.scheme else uri)


def is_plainly_writable(address: Address, experiment: str) -> bool:
    """A SQLite file with its artifacts on this machine. In any doubt, the answer is no."""
    file = address.file
    if file is None or "?" in address.uri or has_workspaces():
        return False
    try:
        folder = _artifact_folder(file, experiment)
        if folder is None or (file.exists() and not os.access(file, os.W_OK)):
            return False
        return _takes_files(file.parent) and _takes_files(folder)
    except (sqlite3.Error, OSError, ValueError):
        return False


def may_know_past(address: Address, fingerprint: str, lineage: Mapping[str, str]) -> bool:
    """Whether it may hold a sheet, another version of this data, or a set carried over to it."""
    if (file := address.file) is None:
        return True
    if not (file.exists() and file.stat().st_size):
        return False
    queries: list[tuple[str, list[object]]] = [
        (_TAGGED, [tags.KIND, tags.HANDOUT]),
        (_TAGGED_WITH_DATA, [tags.DATA, tags.CARRIED, "true", fingerprint, True]),
        *((_TAGGED_WITH_DATA, [tags.DATA, *tag, fingerprint, False]) for tag in lineage.items()),
    ]
    try:
        with _reading(file) as database:
            return any(database.execute(*query).fetchone() for query in queries)
    except sqlite3.Error:
        return True


def _reading(file: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True))


def _artifact_folder(file: Path, experiment: str) -> Path | None:
    if file.exists() and file.stat().st_size:
        with _reading(file) as database:
            for location, stage in database.execute(_EXPERIMENT, [experiment]):
                return local_path(location) if location and stage == "active" else None
    return file.parent / ARTIFACTS


def _takes_files(folder: Path) -> bool:
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
