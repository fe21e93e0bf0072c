"""The presets' first step: raw columns as numbers, category hashes and term counts.

It fits nothing and treats each row alone, so it runs once for all folds and cannot leak.
Saved models carry this module with them, so it imports only what they carry too.
"""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.utils import murmurhash3_32

from evaltrack._data.names import OBJECTS

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Chinese characters
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents and Indic vowels, which \w lacks
_TOKEN = re.compile(
    rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+|[!?$£€%\U0001f300-\U0001faff]"
)
_STEM = 5
_HASHES = 2**30


@dataclass(frozen=True)
class Encoded:
    numbers: np.ndarray  # NaN where missing
    categories: np.ndarray
    texts: tuple[Any, ...] = ()  # a sparse matrix of term counts for each text column
    given: Any = None  # the user's own sparse matrix
    vectors: dict[str, np.ndarray] = field(default_factory=dict)  # of the texts, by encoder

    def __getitem__(self, rows: np.ndarray) -> "Encoded":
        texts = tuple(counts[rows] for counts in self.texts)
        given = None if self.given is None else self.given[rows]
        vectors = {key: own[rows] for key, own in self.vectors.items()}
        return Encoded(self.numbers[rows], self.categories[rows], texts, given, vectors)


def _terms(text: str) -> list[str]:
    """Words, their first letters as a stem that needs no language, and pairs of words."""
    words = _TOKEN.findall(text.casefold())
    pairs = [f"{first} {second}" for first, second in itertools.pairwise(words)]
    return words + [word[:_STEM] + "*" for word in words] + pairs


def _date_parts(column: pd.Series) -> list[np.ndarray]:
    dates = pd.to_datetime(column, utc=True)
    days = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1).as_unit("s")
    cycles = (dates.dt.day_of_year / 366, dates.dt.day_of_week / 7, dates.dt.hour / 24)
    angles = [2 * np.pi * cycle.to_numpy(float) for cycle in cycles]
    return [days.to_numpy(float), *map(np.sin, angles), *map(np.cos, angles)]


def _hashes(column: pd.Series) -> np.ndarray:
    codes, values = column.array.factorize()
    return np.array([*(murmurhash3_32(str(value)) for value in values.tolist()), 0], np.int64)[
        codes
    ]


def encode(
    table: Any, kinds: dict[str, Any], vectors: dict[str, np.ndarray] | None = None
) -> Encoded:
    if OBJECTS in kinds:
        raise ValueError(
            "Presets and specs need a table, and the rows of X are other objects. Give a "
            "DataFrame or a 2-D array, or your own pipeline that starts with a step for such "
            "rows, such as DictVectorizer."
        )
    count = table.shape[0]
    if sparse.issparse(table):
        given = sparse.csr_matrix(table, dtype=float)
        return Encoded(np.empty((count, 0)), np.empty((count, 0)), given=given)

    def columns(kind: str) -> list[pd.Series]:
        return [table[name] for name in kinds if kinds[name] == kind]

    def side_by_side(parts: list[np.ndarray]) -> np.ndarray:
        return np.column_stack(parts) if parts else np.empty((count, 0))

    numbers = [column.to_numpy(float, na_value=np.nan) for column in columns("number")]
    numbers += [part for column in columns("date") for part in _date_parts(column)]
    matrix = side_by_side(numbers)
    matrix[np.isinf(matrix)] = np.nan
    counter = HashingVectorizer(
        analyzer=_terms, n_features=_HASHES, alternate_sign=False, norm=None
    )
    texts = [
        counter.transform(["" if pd.isna(text) else str(text) for text in column])
        for column in columns("text")
    ]
    categories = side_by_side([_hashes(column) for column in columns("category")])
    return Encoded(matrix, categories, tuple(texts), vectors=vectors or {})
