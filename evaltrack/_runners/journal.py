"""Finished fits on disk, so that a study survives its process and its tracker."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evaltrack._cache import cache_folder, write_whole
from evaltrack._digest import digest

_MANIFEST = "study.json"
_KEPT_SECONDS = 30 * 24 * 3600


class Journal:
    """One attempt at a study. It is locked for as long as a process is working on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / "lock", timeout=0)

    @property
    def attempt(self) -> str:
        return self.folder.name

    @classmethod
    def start(cls, place: object, identity: dict[str, Any]) -> "Journal":
        """`place` says where the study is logged, and `identity` what it is."""
        journal = cls(cache_folder() / digest(place) / uuid.uuid4().hex)
        journal.folder.mkdir(parents=True, mode=0o700)
        journal._lock.acquire()
        manifest = {"identity": identity, "started": int(time.time() * 1000)}
        journal.put(_MANIFEST, json.dumps(manifest).encode())
        return journal

    @classmethod
    def abandoned(cls, place: object) -> Iterator["Journal"]:
        """The attempts that nobody is working on, newest first, each locked for the caller."""
        manifests = (cache_folder() / digest(place)).glob(f"*/{_MANIFEST}")
        journals = []
        for journal in (cls(manifest.parent) for manifest in manifests):
            try:
                journal._lock.acquire()
                journals.append((journal.manifest["started"], journal.attempt, journal))
            except (Timeout, FileNotFoundError):
                continue
        for _, _, journal in sorted(journals, reverse=True):
            if time.time() - journal.folder.stat().st_mtime > _KEPT_SECONDS:
                journal.discard()
            else:
                yield journal

    @property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads(self.get(_MANIFEST)))

    def put(self, key: str, data: bytes) -> None:
        write_whole(self.folder / key, data)

    def get(self, key: str) -> bytes:
        return (self.folder / key).read_bytes()

    def size(self, key: str) -> int:
        """0 where there is none."""
        file = self.folder / key
        return file.stat().st_size if file.exists() else 0

    def kept(self) -> set[str]:
        return {file.name for file in self.folder.iterdir()}

    def release(self) -> None:
        self._lock.release()

    def discard(self) -> None:
        (self.folder / _MANIFEST).unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)
