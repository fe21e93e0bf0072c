"""Class labels: their order, and which spellings mean the same one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

# Zeros in front make a code, not a number: 007 is not 7.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_ENDINGS = ".,;:!?… "
# Quotes and Markdown, as language models put them around an answer.
_WRAPPERS = dict(zip("\"'`*_“‘„«", "\"'`*_”’“»", strict=True))


def label_number(label: str) -> Decimal | None:
    return Decimal(label) if _NUMBER.fullmatch(label) else None


def ordered_labels(labels: Iterable[str]) -> list[str]:
    """By value when all are numbers, else by text."""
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
