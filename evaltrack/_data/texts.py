"""Cells as canonical text: what a column of them is, and which ones `--missing` names."""

import contextlib
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.cells import is_text, spell
from evaltrack._data.dataset import Kind
from evaltrack._data.names import fold_name

SAMPLE = 1_000
TRUTH = {"true": "True", "false": "False"}
_MOST_BESIDE_TRUTH = 20


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without the spaces around it; a blank cell is missing."""
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if not is_text(column):
        return map_distinct(column, spell)
    column = pc.utf8_trim_whitespace(column)
    blank = pc.equal(column, "")
    return pc.if_else(blank, None, column) if pc.any(blank).as_py() else column


def canonical_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trimmed, with one kind of line end and of space, and one way to write each accent."""
    column = trimmed(column).cast(pa.large_string())
    if any_match(column, r"[\r\x00\xa0]"):
        column = pc.replace_substring_regex(column, r"\r+\n?", "\n")
        column = trimmed(pc.replace_substring(pc.replace_substring(column, "\0", ""), "\xa0", " "))
    if any_match(column, r"[^\x00-\x{2ff}]"):
        column = map_distinct(column, lambda text: unicodedata.normalize("NFC", text))
    return column


def canonical_category(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo what re-saving does to canonical texts: 1.0 for 1, and TRUE for True."""
    distinct = pc.unique(texts).drop_null()
    # Among many words, "true" is only another word.
    if len(distinct) <= _MOST_BESIDE_TRUTH and any_match(distinct, "(?i)^(true|false)$"):
        texts = map_distinct(texts, lambda text: TRUTH.get(text.lower(), text))
    return without_point_zero(texts)


def without_point_zero(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    whole = r"^(-?(?:0|[1-9]\d*))\.0+$"
    return pc.replace_substring_regex(texts, whole, r"\1") if any_match(texts, whole) else texts


def text_kind(texts: pa.ChunkedArray) -> Kind:
    """Free text is long, or has several words and seldom repeats."""
    filled = texts.drop_null()
    if len(filled) <= len(texts) / 50:
        return "category"
    sample = filled.take(np.arange(0, len(filled), max(1, len(filled) // SAMPLE)))
    words = pc.mean(pc.count_substring_regex(sample, r"\s+")).as_py() + 1
    distinct = len(pc.unique(sample))
    varied = distinct > len(sample) / 2
    if words >= 8 or (words >= 3 and (varied or distinct > 100)):
        return "text"
    return "text" if words >= 1.5 and varied and distinct > 20 else "category"


def factorized(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Codes in order of first appearance (−1 where missing), and the distinct values."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def map_distinct(column: pa.ChunkedArray, convert: Callable[[Any], str | None]) -> pa.ChunkedArray:
    encoded = pc.dictionary_encode(column).combine_chunks()
    converted = [convert(value) for value in encoded.dictionary.to_pylist()]
    return pa.chunked_array([pa.array(converted, pa.large_string()).take(encoded.indices)])


def any_match(texts: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def all_match(texts: pa.ChunkedArray, pattern: str) -> bool:
    """Whether every filled cell matches. The first few usually settle that some do not."""
    return all(
        pc.all(pc.match_substring_regex(part, f"^(?:{pattern})$"), min_count=0).as_py()
        for part in ([texts[:SAMPLE], texts[SAMPLE:]] if len(texts) > SAMPLE else [texts])
    )


def first_cell(texts: pa.ChunkedArray, where: pa.ChunkedArray) -> str:
    """The first cell picked by `where`, and its place, for a message."""
    row = pc.index(where, True).as_py()
    text = str(texts[row].as_py())
    return f"{text if len(text) <= 40 else text[:39] + '…'!r} in data row {row + 1:,}"


class Marks:
    """The values that stand for an empty cell in one column, given as VALUE or COL=VALUE."""

    def __init__(self, name: str, given: Iterable[str]) -> None:
        self.words: list[str] = []
        self.numbers: list[float] = []
        for each in given:
            column, _, value = each.partition("=")
            word = (value if value and fold_name(column) == fold_name(name) else each).strip()
            self.words += [word, word.replace("−", "-"), word.replace("-", "−")]
            with contextlib.suppress(ValueError):
                self.numbers.append(float(word.replace("−", "-")))

    def found_in(self, column: pa.ChunkedArray) -> np.ndarray:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return np.isin(column.to_numpy(), self.numbers)
        whole = [f"{number:.0f}" for number in self.numbers if number.is_integer()]
        cells = without_point_zero(trimmed(column))
        return np.asarray(pc.is_in(cells, pa.array([*self.words, *whole], cells.type)).to_numpy())
