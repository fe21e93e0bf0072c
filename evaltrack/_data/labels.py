"""Class labels and categories: their order, and which spellings mean the same one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd

from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

# Zeros in front make a code, not a number: 007 is not 7.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_ENDINGS = ".,;:!?… "
# Quotes and Markdown, as language models put them around an answer.
_WRAPPERS = dict(zip("\"'`*_“‘„«", "\"'`*_”’“»", strict=True))
# A column of more is words or ids, where case is seldom a slip.
MOST_CATEGORIES = 1_000
# What pandas reads as missing, though in a category it may be a word.
GAP_WORDS = ("NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "#N/A", "<NA>")
_ALIKE = "differ only in case, width or trailing punctuation"


def label_number(label: str) -> Decimal | None:
    return Decimal(label) if _NUMBER.fullmatch(label) else None


def ordered_labels(labels: Iterable[str]) -> list[str]:
    """The labels sorted by value when all are numbers, else by text."""
    by_text = sorted(labels)
    if any(label_number(label) is None for label in by_text):
        return by_text
    return sorted(by_text, key=Decimal)


def match_label(given: object, labels: Sequence[str]) -> int | None:
    """The position of a label that a user typed or another file holds."""
    text = unicodedata.normalize("NFC", str(given)).strip()
    if text in labels:
        return list(labels).index(text)
    number = label_number(text)
    if number is not None:
        matches = [i for i, label in enumerate(labels) if label_number(label) == number]
    elif text.lower() in ("true", "false"):
        matches = [i for i, label in enumerate(labels) if label.lower() == text.lower()]
    else:
        matches = []
    return matches[0] if len(matches) == 1 else None


def label_stem(label: str) -> str:
    """What labels that differ only in case or the punctuation around them share. A+ is not A-."""
    stem = " ".join(label.casefold().split()).rstrip(_ENDINGS)
    while len(stem) > 2 and _WRAPPERS.get(stem[0]) == stem[-1] and stem.strip(stem[0]):
        stem = stem[1:-1].lstrip().rstrip(_ENDINGS)
    return re.sub(r"^(-?\d+)\.0+$", r"\1", stem) or label


def plain_labels(labels: tuple[str, ...]) -> np.ndarray:
    """Whole numbers as numbers, and else text."""
    values = [label_number(label) for label in labels]
    whole = [int(n) for n in values if n is not None and abs(n) < 2**63 and n == int(n)]
    # Fractions stay text, because scikit-learn's classifiers refuse them.
    return np.array(whole) if len(set(whole)) == len(labels) else np.array(labels, dtype=object)


def distinct_words(column: pd.Series) -> list[str]:
    """The column's words in order of appearance. Dropping gaps first is slow on a wide table."""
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
        return self.by_stem.get(
            word_stem(word), None if self.has_gaps and word in GAP_WORDS else word
        )

    def respelt(self, column: pd.Series) -> pd.Series:
        words = distinct_words(column) if self.by_stem else []
        changed = {word: known or np.nan for word in words if (known := self.known(word)) != word}
        if not changed:
            return column
        return column.astype(object).map(lambda cell: changed.get(cell, cell))


def word_stem(word: str) -> str:
    return label_stem(unicodedata.normalize("NFKC", word))


def _by_stem(words: Iterable[str]) -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    for word in words:
        by_stem[word_stem(word)].append(word)
    return by_stem


def _listed(found: dict[str, list[list[str]]]) -> str:
    parts = [f"{examples(group)} in {name!r}" for name in found for group in found[name]]
    return "; ".join(parts[:5]) + (f"; and {len(parts) - 5:,} more" if len(parts) > 5 else "")
