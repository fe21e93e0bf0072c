"""Numbers as people write them: either decimal mark, grouped thousands, a unit, gaps."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.cells import is_text
from evaltrack._data.texts import SAMPLE, all_match, any_match, first_cell, trimmed

MISSING = frozenset(
    {"na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "missing"}
    | {"?", "-", "--", "–", "—", ".", "..", "\\n", "#n/a", "#na", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_MISSING_SET = pa.array(sorted(MISSING))
_SPACES = " \u00a0\u202f\u2009'’"
CURRENCIES = "$€£¥₹"


def _pattern(mark: str, grouping: str) -> str:
    wholes = [r"\d+", *(rf"[1-9]\d{{0,2}}(?:[{sign}]\d{{3}})+" for sign in (grouping, _SPACES))]
    if grouping == ",":
        wholes.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # lakhs: 12,34,567
    digits = rf"(?:{'|'.join(wholes)})(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"[+\-−]?(?:(?:{digits})(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_NUMBER = "|".join(_PATTERNS.values())
_ONE_NUMBER = re.compile(_NUMBER, re.ASCII)
_EITHER_MARK = r"[+\-−]?(?:\d+|[1-9]\d{0,2}[.,]\d{3})"
_UNIT = re.compile(
    rf"[+\-−]?([{CURRENCIES}])\s?[-−]?\d[\d.,]*"
    rf"|[+\-−]?\d[\d.,{_SPACES}]*?(?:\s?([%{CURRENCIES}])|\s([^\d\s]{{1,8}}))"
)


class Ambiguous(Exception):
    """Cells that can be read in two ways. `fault` ends a sentence about their column."""

    def __init__(self, fault: str, by_option: str, by_spelling: str) -> None:
        self.fault, self.by_option, self.by_spelling = fault, by_option, by_spelling


def is_number(text: str) -> bool:
    return _ONE_NUMBER.fullmatch(text) is not None


def without_missing(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), _MISSING_SET), None, texts)


def number_cells(texts: pa.ChunkedArray, commas: bool = True) -> pa.ChunkedArray:
    return pc.match_substring_regex(texts, f"^(?:{_NUMBER if commas else _PATTERNS['point']})$")


def parse_numbers(
    texts: pa.ChunkedArray, usual_mark: Callable[[str], str | None], commas: bool = True
) -> tuple[np.ndarray | None, str]:
    """Trimmed texts as float64 (None if they are not all numbers), and their decimal mark.

    `usual_mark` is asked only about a column such as 1,234, and is given the sign seen in it.
    Without `commas`, a comma is never the decimal mark.
    """
    values = _plain(texts)
    if values is not None and not _could_be_grouped(texts, values):
        return values, "point"
    texts = without_missing(texts)
    marks = [mark for mark, pattern in _PATTERNS.items() if all_match(texts, pattern)]
    if not marks or (marks == ["comma"] and not commas):
        return None, "point"
    mark = marks[0]
    if len(marks) == 2 and any_match(texts, "[.,]"):
        settled = usual_mark("," if any_match(texts, ",") else ".")
        if settled is None:
            cell = first_cell(texts, pc.match_substring_regex(texts, "[.,]"))
            raise Ambiguous(
                f"has {cell}, which could be a decimal or thousands.",
                "Name the decimal mark with --decimal point or --decimal comma.",
                "Give it as a number, and not as text.",
            )
        mark = settled
    grouping = "," if mark == "point" else "."
    if any_match(texts, f"[{grouping}{_SPACES}−]"):
        texts = pc.replace_substring_regex(texts, f"[{grouping}{_SPACES}]", "")
        texts = pc.replace_substring(texts, "−", "-")
    return _plain(pc.replace_substring(texts, ",", ".") if mark == "comma" else texts), mark


def marks_in(columns: Iterable[pa.ChunkedArray]) -> set[str]:
    """The decimal marks that some column uses beyond doubt."""
    found = set()
    for column in filter(is_text, columns):
        texts = without_missing(trimmed(column[:SAMPLE]))
        marks = [mark for mark, pattern in _PATTERNS.items() if all_match(texts, pattern)]
        if len(marks) == 1:
            found.add(marks[0])
    return found


def split_unit(texts: pa.ChunkedArray) -> tuple[str, pa.ChunkedArray] | None:
    """The unit that stands beside the numbers ($12, 12%, 12 kg), and the cells without it."""
    head = without_missing(texts[:SAMPLE]).drop_null()
    found = _UNIT.fullmatch(head[0].as_py()) if len(head) else None
    if not found:
        return None
    unit = next(group for group in found.groups() if group)
    texts = without_missing(texts)
    # Only a currency sign can be left off some cells without changing their meaning.
    if unit not in CURRENCIES and not pc.all(pc.ends_with(texts, unit)).as_py():
        return None
    return unit, trimmed(pc.replace_substring(texts, unit, "", max_replacements=1))


def _plain(texts: pa.ChunkedArray) -> np.ndarray | None:
    try:
        if len(texts) > SAMPLE:  # Arrow is slow to fail on a long column
            texts[:SAMPLE].cast(pa.float64())
        return np.asarray(texts.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def _could_be_grouped(texts: pa.ChunkedArray, values: np.ndarray) -> bool:
    if np.any((values != 0) & (np.abs(values) < 1)):
        return False
    return all_match(texts, _EITHER_MARK) and bool(pc.any(pc.match_substring(texts, ".")).as_py())


def largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def unit_change(then: str | None, now: str | None, most_then: float, most_now: float) -> str | None:
    """The end of a sentence about the later column, if they cannot. None is for plain numbers."""
    if _folded(then) == _folded(now):
        return None
    if now is None:  # as a program would send them; but 12% was read as 0.12
        is_same = then != "%" or most_now <= max(1, 2 * most_then)
    elif then is None:  # a spreadsheet's format adds these signs
        is_same = now in CURRENCIES or (now == "%" and most_then <= 1)
    else:
        is_same = False
    was, has = ("no unit" if unit is None else f"the unit {unit!r}" for unit in (then, now))
    return None if is_same else f"has {has}, and had {was} in training"


def _folded(unit: str | None) -> str | None:
    """The same for `Months` and `month`, but not for mW and MW."""
    if unit is None or len(unit) <= 2:
        return unit
    return unit.casefold().rstrip(".").removesuffix("s")
