"""BERT's forward pass, for the many encoders that are published or saved without ONNX weights.

Saved models carry this module with them.
"""

import json
from typing import Any

import numpy as np
from scipy.special import erf, softmax

_FLOATS = {"F32": "<f4", "F16": "<f2"}


def shape_of(config: dict[str, Any]) -> dict[str, Any] | None:
    """What `Bert` needs of a model's config.json; None if that describes any other network."""
    is_plain = (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not (config.get("auto_map") or config.get("is_decoder"))
    )
    if not is_plain:
        return None
    return {
        "layers": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }


class Bert:
    def __init__(self, safetensors: bytes, shape: dict[str, Any]) -> None:
        self._weights, self._shape = _tensors(safetensors), shape

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        """A vector for each token of one text."""
        word, position, kind = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        state = self._normed(word[tokens] + position[: len(tokens)] + kind[0], "embeddings")
        for number in range(self._shape["layers"]):
            layer = f"encoder.layer.{number}"
            state = self._added(state, self._attended(state, layer), f"{layer}.attention.output")
            wide = self._linear(state, f"{layer}.intermediate.dense")
            state = self._added(state, wide * (1 + erf(wide / 2**0.5)) / 2, f"{layer}.output")
        return state

    def _attended(self, state: np.ndarray, layer: str) -> np.ndarray:
        query, key, value = (
            self._linear(state, f"{layer}.attention.self.{name}")
            .reshape(len(state), self._shape["heads"], -1)
            .swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        shares = softmax(query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5, axis=2)
        return np.asarray((shares @ value).swapaxes(0, 1).reshape(state.shape))

    def _added(self, state: np.ndarray, change: np.ndarray, part: str) -> np.ndarray:
        return self._normed(state + self._linear(change, f"{part}.dense"), part)

    def _linear(self, state: np.ndarray, part: str) -> np.ndarray:
        # In this order, BLAS is far quicker on the few rows of a short text.
        product = (self._weights[f"{part}.weight"] @ state.T).T
        return np.asarray(product + self._weights[f"{part}.bias"])

    def _normed(self, state: np.ndarray, part: str) -> np.ndarray:
        centred = state - state.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + self._shape["epsilon"])
        scale, shift = (self._weights[f"{part}.LayerNorm.{name}"] for name in ("weight", "bias"))
        return np.asarray(centred / spread * scale + shift)


def _tensors(file: bytes) -> dict[str, np.ndarray]:
    """The file is the length of a JSON index, the index, and the numbers. They are not copied."""
    start = 8 + int.from_bytes(file[:8], "little")
    tensors = {}
    for name, about in json.loads(file[8:start]).items():
        if name == "__metadata__" or about["dtype"].startswith("I"):
            continue
        if about["dtype"] not in _FLOATS:
            raise ValueError(f"its weights are {about['dtype']}, and not F32 or F16")
        first, last = about["data_offsets"]
        numbers = np.frombuffer(
            memoryview(file)[start + first : start + last], _FLOATS[about["dtype"]]
        )
        name = name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
        tensors[name] = np.require(numbers, np.float32, "A").reshape(about["shape"])
    return tensors
