"""Categories that a person would take for one, such as Rome, rome and `Rome.`."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evaltrack._data.labels import label_stem
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

# A column of more is words or ids, where case is seldom a slip.
MOST_CATEGORIES = 1_000
# What pandas reads as missing, though in a category it may be a word.
GAP_WORDS = ("NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "#N/A", "<NA>")
_ALIKE = "differ only in case, width or trailing punctuation"


def distinct_words(column: pd.Series) -> list[str]:
    """In order of appearance. Dropping the gaps first would cost a wide table seconds."""
    return [word for word in column.unique().tolist() if isinstance(word, str)]


def similar_categories(table: pd.DataFrame, kinds: Mapping[str, str]) -> list[Notice]:
    found = {}
    for name, kind in kinds.items():
        if kind == "category" and len(seen := distinct_words(table[name])) <= MOST_CATEGORIES:
            found[name] = [group for group in _by_stem(seen).values() if len(group) > 1]
    if not any(found.values()):
        return []
    columns = f"see {examples(name for name in found if found[name])}"
    message, private = (
        f"Some categories {_ALIKE}, and count as separate ones: {which}. "
        "If they are the same, spell them alike."
        for which in (columns, _listed(found))
    )
    return [Caution.SIMILAR_CATEGORIES(message, private)]


@dataclass(frozen=True)
class KnownWords:
    """A column's categories, by which a new ROME is read as Rome. Saved models carry this."""

    words: frozenset[str] = frozenset()
    by_stem: dict[str, str] = field(default_factory=dict)  # where only one fits
    has_gaps: bool = False  # then a new NA is one too

    @classmethod
    def of(cls, words: Collection[str], has_gaps: bool = False) -> "KnownWords":
        if len(words) > MOST_CATEGORIES:
            return cls()
        by_stem = {stem: own[0] for stem, own in _by_stem(words).items() if len(own) == 1}
        if by_stem.keys() == {"true", "false"}:
            by_stem |= {"1": by_stem["true"], "0": by_stem["false"]}
        return cls(frozenset(words), by_stem, has_gaps)

    def known(self, word: str) -> str | None:
        if word in self.words:
            return word
        return self.by_stem.get(_stem(word), None if self.has_gaps and word in GAP_WORDS else word)

    def respelt(self, column: pd.Series) -> pd.Series:
        words = distinct_words(column) if self.by_stem else []
        changed = {word: known or np.nan for word in words if (known := self.known(word)) != word}
        if not changed:
            return column
        return column.astype(object).map(lambda cell: changed.get(cell, cell))


def _stem(word: str) -> str:
    return label_stem(unicodedata.normalize("NFKC", word))


def _by_stem(words: Iterable[str]) -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    for word in words:
        by_stem[_stem(word)].append(word)
    return by_stem


def _listed(found: dict[str, list[list[str]]]) -> str:
    parts = [f"{examples(group)} in {name!r}" for name in found for group in found[name]]
    return "; ".join(parts[:5]) + (f"; and {len(parts) - 5:,} more" if len(parts) > 5 else "")
