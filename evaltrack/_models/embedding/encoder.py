"""Frozen sentence encoders, which turn a text into a vector of length 1, and their cache.

A saved model carries its encoder's class and weights. Each text runs alone, since padding it to
the length of others changes the vectors of some encoders.
"""

import contextlib
import hashlib
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from evaltrack._cache import cache_folder
from evaltrack._messages import note
from evaltrack._progress import Progress

_SECONDS = b" seconds"  # after a text's hash: the key of the time that its vector took
_CHUNK = 64  # texts between two chances to show progress, or to stop


@dataclass
class OnnxEncoder:
    """The default encoder: the mean of a BERT's token vectors, from ONNX Runtime."""

    packages = ("onnxruntime", "tokenizers")
    pooling = "mean"
    most_tokens = 256

    key: str  # the same only where the vectors are
    prompt: str
    tokenizer: str = field(repr=False)
    weights: bytes = field(repr=False)
    running: tuple[Any, Any] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"running": None}

    @property
    def saved_bytes(self) -> int:
        return len(self.weights) + len(self.tokenizer)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, session = self.running = self.running or self._start()

        def vector(text: str) -> np.ndarray:
            tokens = np.array([tokenizer.encode(self.prompt + text).ids], np.int64)
            inputs = {
                "input_ids": tokens,
                "attention_mask": np.ones_like(tokens),
                "token_type_ids": np.zeros_like(tokens),
            }
            mean = session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
            return np.asarray(mean / np.linalg.norm(mean))

        limit = os.environ.get("OMP_NUM_THREADS", "")
        threads = max(1, int(limit)) if limit.isdecimal() else joblib.cpu_count()
        with ThreadPoolExecutor(threads) as pool:
            return np.stack(list(pool.map(vector, texts)))

    def _start(self) -> tuple[Any, Any]:
        with _naming_extra("embedding"):
            import onnxruntime
            from tokenizers import Tokenizer

        # Set in its file, which the library reads alike before and after its version 1.
        cut = {"direction": "Right", "strategy": "LongestFirst", "stride": 0}
        own = {"padding": None, "truncation": cut | {"max_length": self.most_tokens}}
        tokenizer: Any = Tokenizer.from_str(json.dumps(json.loads(self.tokenizer) | own))
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])
        return tokenizer, session


@dataclass
class TorchEncoder:
    """Any other encoder. It is pickled as the files that sentence-transformers saves."""

    packages = ("sentence_transformers", "transformers", "tokenizers", "torch")

    key: str
    prompt: str
    model: Any = field(repr=False)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def pooling(self) -> str:
        return str(next(filter(None, (getattr(m, "pooling_mode", "") for m in self.model)), "own"))

    @property
    def most_tokens(self) -> int:
        return self.model.max_seq_length

    @property
    def saved_bytes(self) -> int:
        return sum(weights.nbytes for weights in self.model.parameters())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None, "files": self.files or self._saved()}

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        if self.model is None:
            self.model = self._restored()
        found = self.model.encode(
            list(texts),
            prompt=self.prompt,
            batch_size=1,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        if not np.isfinite(found).all():
            raise ValueError("it gave a vector that is not finite")
        return np.asarray(found, np.float32)

    def _saved(self) -> dict[str, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(folder, create_model_card=False)
            files = filter(Path.is_file, Path(folder).rglob("*"))
            return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}

    def _restored(self) -> Any:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, content in self.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            return sentence_transformer(folder, local_files_only=True)


Encoder = OnnxEncoder | TorchEncoder


def sentence_transformer(name: str, **options: Any) -> Any:
    """The library's model of that name or folder, on the CPU and in full precision."""
    with _naming_extra("sentence-transformers"):
        import sentence_transformers
        import torch

        if int(sentence_transformers.__version__.partition(".")[0]) < 6:
            raise ImportError("before version 6, sentence-transformers runs a folder's own code")

    # Weights that the files lack are drawn at random, and must not differ from load to load.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = sentence_transformers.SentenceTransformer(
            name, device="cpu", trust_remote_code=False, **options
        )
    return model.float()


@contextlib.contextmanager
def _naming_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}. Install the extra: pip install 'evaltrack[{extra}]'") from None


def column_vectors(
    table: pd.DataFrame, kinds: dict[str, Any], vectors_of: Callable[[Sequence[str]], np.ndarray]
) -> np.ndarray:
    """By row, text column and dimension. A blank text has zeros, and a repeated one runs once."""
    columns = [_texts(table[name]) for name in kinds if kinds[name] == "text"]
    places = {"": 0}
    codes = [[places.setdefault(text, len(places)) for text in column] for column in columns]
    # Where all are blank, the blank is run to learn the number of dimensions.
    found = vectors_of(list(places)[1:] or [""])
    return np.concatenate([np.zeros_like(found[:1]), found])[np.array(codes, np.intp).T]


def _texts(column: Iterable[Any]) -> list[str]:
    return ["" if pd.isna(text) else str(text).strip() for text in column]


def with_cache(model: Any) -> Any:
    """A saved model that, if it has an encoder, uses this machine's cache."""
    if (encoder := getattr(model, "encoder", None)) is None:
        return model
    return replace(model, encoder=CachedEncoder(encoder))


class CachedEncoder:
    """An encoder with one SQLite file of its vectors, under the hashes of their texts."""

    def __init__(self, encoder: Encoder, announcement: str = "") -> None:
        self.key, self._encoder, self._announcement = encoder.key, encoder, announcement
        self._is_usable = True
        self.seconds: float | None = None  # that the last call's texts took, whenever that was

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        hashes = {text: hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts}
        known = self._query("SELECT * FROM vectors WHERE text = ?", zip(hashes.values()))
        timed = [key + _SECONDS for key in hashes.values()]
        known |= self._query("SELECT * FROM vectors WHERE text = ?", zip(timed))
        if new := [text for text in hashes if hashes[text] not in known]:
            if self._announcement:
                note(self._announcement)
            with Progress(len(new), what="texts") as progress:
                for start in range(0, len(new), _CHUNK):
                    chunk = new[start : start + _CHUNK]
                    began = time.perf_counter()
                    pairs = zip(chunk, self._encoder.vectors(chunk).astype("<f4"), strict=True)
                    found = {hashes[text]: vector.tobytes() for text, vector in pairs}
                    each = repr((time.perf_counter() - began) / len(chunk)).encode()
                    found |= {key + _SECONDS: each for key in found}
                    self._query("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found.items())
                    known |= found
                    progress.advance(len(chunk))
        seconds = [float(known[key]) for key in timed if key in known]
        self.seconds = sum(seconds) / len(seconds) * len(timed) if seconds else None
        return np.stack([np.frombuffer(known[hashes[text]], "<f4") for text in texts])

    def _query(self, sql: str, rows: Iterable[tuple[bytes, ...]]) -> dict[bytes, bytes]:
        """What the statement finds for all the rows. A cache that fails costs only time."""
        if not self._is_usable:
            return {}
        folder = cache_folder() / "vectors"
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with contextlib.closing(sqlite3.connect(folder / f"{self.key}.sqlite", 60)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")
                return dict(found for row in rows for found in db.execute(sql, row))
        except (OSError, sqlite3.Error) as error:
            self._is_usable = False
            note(f"The vectors cannot be cached in {folder}: {error}.")
            return {}
