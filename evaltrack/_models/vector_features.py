"""The features of `embedding`: those of any preset, and each text's vector beside them.

Saved models carry this module with them.
"""

from typing import Any

import numpy as np
from scipy import sparse

from evaltrack._models.encoding import Encoded
from evaltrack._models.features import Features

_WEIGHT = 1.0  # a vector's typical length. A text's TF-IDF weights have length 1.


class VectorFeatures(Features):
    """`encoder` is the key of the vectors. They are centred and scaled on the training rows,
    since some encoders put all texts close together."""

    def __init__(self, style: str = "any", encoder: str = "") -> None:
        self.style = style
        self.encoder = encoder

    def _fit(self, X: Encoded) -> "VectorFeatures":
        super()._fit(X)
        vectors = X.vectors[self.encoder]
        filled = np.maximum(1, vectors.any(axis=2).sum(axis=0))
        self.centres_ = vectors.sum(axis=0, dtype=float) / filled[:, None]
        spreads = np.sqrt(np.sum(self._centred(vectors) ** 2, axis=(0, 2)) / filled)
        self.scales_ = np.divide(_WEIGHT, spreads, np.zeros_like(spreads), where=spreads > 1e-6)
        return self

    def _matrix(self, X: Encoded) -> Any:
        scaled = self._centred(X.vectors[self.encoder]) * self.scales_[:, None]
        beside = sparse.csr_matrix(scaled.reshape(len(scaled), self.centres_.size))
        return sparse.hstack([super()._matrix(X), beside], format="csr")

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        """A blank text stays at zero, as an average one."""
        return np.asarray((vectors - self.centres_) * vectors.any(axis=2, keepdims=True))
