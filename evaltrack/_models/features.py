"""The presets' fitted step: scales, categories and vocabulary, learnt from training rows only.

Saved models carry this module with them.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from evaltrack._models.encoding import Encoded

_FEW_DOCUMENTS = 200
_TOPICS = 100
_DENSE_CATEGORIES = 100
_BINS = 10
_MANY_COLUMNS = 50
_WEIGHT = 1.0  # a vector's typical length. A text's TF-IDF weights have length 1.


class Features(TransformerMixin, BaseEstimator):
    """Builds the matrix that an estimator sees.

    `style` is "any" (sparse where there is text), "dense" (text becomes 100 topics, never a dense
    table of terms) or "counts" (nothing negative: numbers are binned).
    """

    def __init__(self, style: str = "any") -> None:
        self.style = style

    def fit(self, X: Encoded, y: Any = None) -> "Features":
        with config_context(transform_output="default"):  # its parts must give arrays
            return self._fit(X)

    def transform(self, X: Encoded) -> Any:
        with config_context(transform_output="default"):
            return self._matrix(X)

    def _fit(self, X: Encoded) -> "Features":
        self.vocabularies_ = [_Vocabulary(counts) for counts in X.texts]
        self.sparse_ = self.style == "counts" or (
            self.style == "any" and (bool(X.texts) or X.given is not None)
        )
        if X.numbers.shape[1]:
            self.numbers_ = (_Bins if self.style == "counts" else _Scales)(X.numbers)
        if X.categories.shape[1]:
            self.categories_ = self._one_hot(X)
        self.topics_ = None
        if not self.sparse_ and (wide := self._wide(X)):
            terms = sparse.hstack(wide, format="csr")
            if terms.shape[1] > _TOPICS:
                count = min(_TOPICS, terms.shape[0])
                self.topics_ = TruncatedSVD(count, random_state=0).fit(terms)
        return self

    def _matrix(self, X: Encoded) -> Any:
        blocks = []
        if X.numbers.shape[1]:
            blocks.append(self.numbers_.transform(X.numbers))
        if X.categories.shape[1]:
            blocks.append(self.categories_.transform(X.categories))
        wide = self._wide(X)
        if self.sparse_:
            return sparse.hstack([sparse.csr_matrix(b) for b in blocks + wide], format="csr")
        if wide:
            terms = sparse.hstack(wide, format="csr")
            blocks.append(
                terms.toarray() if self.topics_ is None else self.topics_.transform(terms)
            )
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def _wide(self, X: Encoded) -> list[Any]:
        weighted = [v.transform(text) for v, text in zip(self.vocabularies_, X.texts, strict=True)]
        return weighted if X.given is None else [X.given]

    def _one_hot(self, X: Encoded) -> Any:
        most = None if self.sparse_ else self._most_categories(X)
        if X.categories.shape[1] > _MANY_COLUMNS:
            at_once = _OneHot(X.categories, self.sparse_)
            if most is None or at_once.most_values < most:
                return at_once
        return OneHotEncoder(
            handle_unknown="ignore", sparse_output=self.sparse_, max_categories=most
        ).fit(X.categories)

    @staticmethod
    def _most_categories(X: Encoded) -> int:
        """As many per column as fit in 20 million cells, and at least 100; the rest share one."""
        return max(_DENSE_CATEGORIES, min(2000, 20_000_000 // X.categories.size))


class _OneHot:
    """OneHotEncoder's matrix where no values are pooled, without its slow loop over the columns."""

    def __init__(self, hashes: np.ndarray, is_sparse: bool) -> None:
        self.is_sparse = is_sparse
        self.known = np.unique(self._keys(hashes))
        self.most_values = int(np.bincount(self.known >> 32).max())

    def transform(self, hashes: np.ndarray) -> Any:
        keys = self._keys(hashes)
        columns = np.searchsorted(self.known, keys).clip(max=len(self.known) - 1)
        seen = self.known[columns] == keys
        cells = (np.ones(seen.sum()), columns[seen], np.append(0, seen.sum(axis=1).cumsum()))
        matrix = sparse.csr_matrix(cells, shape=(len(keys), len(self.known)))
        return matrix if self.is_sparse else matrix.toarray()

    @staticmethod
    def _keys(hashes: np.ndarray) -> np.ndarray:
        """They sort by column, and then by the signed hash of 32 bits."""
        return (np.arange(hashes.shape[1], dtype=np.int64) << 32) + hashes + 2**31


class _Scales:
    """Standardised numbers. A missing one becomes the mean, and is flagged in a column."""

    def __init__(self, numbers: np.ndarray) -> None:
        missing = np.isnan(numbers)
        self.flagged = missing.any(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            self.scaler = StandardScaler().fit(numbers)

    def transform(self, numbers: np.ndarray) -> np.ndarray:
        scaled = self.scaler.transform(numbers)
        scaled[np.isnan(scaled)] = 0
        if not self.flagged.any():
            return np.asarray(scaled)
        return np.hstack([scaled, np.isnan(numbers[:, self.flagged])])


class _Bins:
    """Each number as one of up to ten equally full bins, or as missing."""

    def __init__(self, numbers: np.ndarray) -> None:
        count = int(np.clip(np.sqrt(len(numbers)) / 2, 2, _BINS))
        shares = np.arange(1, count) / count
        self.edges = [
            np.unique(np.quantile(known, shares)) if len(known) else known
            for known in (column[~np.isnan(column)] for column in numbers.T)
        ]
        # An edge at the maximum would put a two-valued column in one bin.
        self.edges = [
            np.where(
                edges == np.max(column, initial=-np.inf, where=~np.isnan(column)),
                np.nextafter(edges, -np.inf),
                edges,
            )
            for edges, column in zip(self.edges, numbers.T, strict=True)
        ]

    def transform(self, numbers: np.ndarray) -> Any:
        rows, width = numbers.shape
        bins = np.column_stack(
            [np.searchsorted(e, column) for e, column in zip(self.edges, numbers.T, strict=True)]
        )
        columns = np.where(np.isnan(numbers), _BINS, bins) + np.arange(width) * (_BINS + 1)
        cells = (np.ones(columns.size), columns.ravel(), np.arange(rows + 1) * width)
        return sparse.csr_matrix(cells, shape=(rows, width * (_BINS + 1)))


class _Vocabulary:
    """Sublinear TF-IDF over the terms of the training rows; with many rows, those seen twice."""

    def __init__(self, counts: Any) -> None:
        terms, documents = np.unique(counts.indices, return_counts=True)
        common = terms[documents >= (2 if counts.shape[0] > _FEW_DOCUMENTS else 1)]
        self.terms = common if len(common) else np.append(terms, counts.shape[1] - 1)
        self.weights = TfidfTransformer(sublinear_tf=True).fit(self._known(counts))

    def transform(self, counts: Any) -> Any:
        return self.weights.transform(self._known(counts), copy=False)

    def _known(self, counts: Any) -> Any:
        columns = np.searchsorted(self.terms, counts.indices).clip(max=len(self.terms) - 1)
        known = self.terms[columns] == counts.indices
        starts = np.concatenate([[0], np.cumsum(known)])[counts.indptr]
        cells = (counts.data[known], columns[known], starts)
        return sparse.csr_matrix(cells, shape=(counts.shape[0], len(self.terms)))


class VectorFeatures(Features):
    """The features of `embedding`: those of any preset, and each text's vector.

    `encoder` is the key of the vectors. They are centred and scaled on the training rows, since
    some encoders put all texts close together.
    """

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
