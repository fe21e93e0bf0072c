"""Encode only the texts that this machine has not encoded before, and show the progress."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaltrack._cache import cache_folder
from evaltrack._messages import note
from evaltrack._models.embedding.encoder import Encoder
from evaltrack._progress import Progress


def with_cache(model: Any) -> Any:
    """A saved model that, if it has an encoder, uses this machine's cache."""
    if (encoder := getattr(model, "encoder", None)) is None:
        return model
    return replace(model, encoder=CachedEncoder(encoder.key, lambda: encoder))


@dataclass
class CachedEncoder:
    """It has one SQLite file of vectors, under the hashes of their texts."""

    key: str
    load: Callable[[], Encoder]  # called only if some text is new
    _is_usable: bool = True

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        hashes = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        known = self._read(hashes)
        new = {key: text for key, text in zip(hashes, texts, strict=True) if key not in known}
        if new:
            keys, chunks = iter(new), self.load().in_chunks(list(new.values()))
            with Progress(len(new), what="texts") as progress:
                for chunk in chunks:
                    found = {next(keys): vector.astype("<f4").tobytes() for vector in chunk}
                    self._write(found)  # at once, so that an interruption loses little
                    known |= found
                    progress.advance(len(chunk))
        return np.stack([np.frombuffer(known[key], "<f4") for key in hashes])

    def _read(self, hashes: list[bytes]) -> dict[bytes, bytes]:
        known: dict[bytes, bytes] = {}
        with self._guarded(), self._opened() as file:
            for key in hashes:
                known.update(file.execute("SELECT text, vector FROM vectors WHERE text = ?", [key]))
        return known

    def _write(self, found: dict[bytes, bytes]) -> None:
        if self._is_usable:
            with self._guarded(), self._opened() as file:
                file.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found.items())

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        folder = cache_folder() / "vectors"
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.closing(sqlite3.connect(folder / f"{self.key}.sqlite", 60)) as file, file:
            file.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")
            yield file

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._is_usable = False
            note(f"The vectors cannot be cached in {cache_folder() / 'vectors'}: {error}.")
