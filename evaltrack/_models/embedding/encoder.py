"""A frozen sentence encoder: a text in, a vector of length 1 out.

Saved models carry this module with them, and the encoder's weights.
"""

import importlib.util
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from evaltrack._models.embedding.bert import Bert

POOLINGS = ("mean", "cls", "max", "lasttoken")
_CHUNK = 64  # texts between two chances to show progress, or to stop


@dataclass(frozen=True)
class Settings:
    """What a model's own files say about its use."""

    pooling: str
    most_tokens: int
    lower_case: bool
    prompt: str
    bert: dict[str, Any] | None  # its shape, where the weights are safetensors and not ONNX

    @property
    def packages(self) -> tuple[str, ...]:
        return ("tokenizers",) if self.bert else ("tokenizers", "onnxruntime")


@dataclass
class Encoder:
    key: str  # the same wherever it gives the same vectors
    settings: Settings
    tokenizer: str = field(repr=False)
    weights: bytes = field(repr=False)
    _running: tuple[Any, Callable[..., np.ndarray]] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": None}

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate(list(self.in_chunks(texts)))

    def in_chunks(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Each text runs alone on one thread, so that no other text can change its vector."""
        self._running = self._running or self._start()
        with threadpool_limits(1), ThreadPoolExecutor(_threads()) as pool:
            for start in range(0, len(texts), _CHUNK):
                yield np.stack(list(pool.map(self._vector, texts[start : start + _CHUNK])))

    def _start(self) -> tuple[Any, Callable[..., np.ndarray]]:
        needed = self.settings.packages
        if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
            raise ImportError(f"Its encoder needs more: pip install {' '.join(missing)}")
        from tokenizers import Tokenizer

        # Set in its file, which the library reads alike before and after its version 1.
        cut = {"direction": "Right", "strategy": "LongestFirst", "stride": 0}
        own = {"padding": None, "truncation": cut | {"max_length": self.settings.most_tokens}}
        tokenizer: Any = Tokenizer.from_str(json.dumps(json.loads(self.tokenizer) | own))
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        shape = self.settings.bert
        return tokenizer, Bert(self.weights, shape) if shape else _Onnx(self.weights)

    def _vector(self, text: str) -> np.ndarray:
        assert self._running
        (tokenizer, network), settings = self._running, self.settings
        text = settings.prompt + text
        tokens = tokenizer.encode(text.lower() if settings.lower_case else text).ids
        # A tokenizer that adds no marks of its own may leave nothing of a text.
        vector = _pooled(
            network(np.array(tokens if len(tokens) else [0], np.int64)), settings.pooling
        )
        length = np.linalg.norm(vector)
        if not np.isfinite(length):
            raise ValueError("it gave a vector that is not finite")
        return np.asarray(vector / (length or 1), np.float32)


class _Onnx:
    def __init__(self, weights: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = {each.name for each in self._session.get_outputs()}
        self._output = min(outputs & {"last_hidden_state", "token_embeddings"}, default=None)
        if self._output is None:
            raise ValueError("it has no output named last_hidden_state or token_embeddings")

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        given = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(len(tokens), dtype=np.int64),
        }
        inputs = {name: given[name][None] for name in self._inputs if name in given}
        return np.asarray(self._session.run([self._output], inputs)[0][0], np.float32)


def _pooled(by_token: np.ndarray, pooling: str) -> np.ndarray:
    if pooling in ("cls", "lasttoken"):
        return np.asarray(by_token[0 if pooling == "cls" else -1])
    return np.asarray(by_token.mean(axis=0) if pooling == "mean" else by_token.max(axis=0))


def _threads() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdecimal() else int(joblib.cpu_count())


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
