"""Labels that are none: a mark for "not labelled yet", or several labels in one cell."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data import texts
from evaltrack._data.cells import is_text, spell
from evaltrack._data.columns import Column, ColumnReader
from evaltrack._data.labels import label_number, match_label
from evaltrack._data.marks import Marks
from evaltrack._data.numbers import MISSING
from evaltrack._errors import InputError
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

_NOT_YET = MISSING | {"todo", "tbd", "??", "???"}
_NOT_YET |= {no + done for no in ("un", "not ") for done in ("labeled", "labelled", "coded")}
_SEPARATOR = re.compile(r"\s*[,;|]\s*|(?<=\d) (?=\d)")
_IMPLAUSIBLE = 1e-3
_MOST_MARKS = 3  # of one column, such as -97, -98 and -99


def value_counts(column: Column) -> Counter[str]:
    """Of the filled cells, each as it is spelt. Of amounts, only those that could be a mark."""
    found = pc.value_counts(column.arrow().drop_null())
    values, counts = found.field("values"), found.field("counts")
    if column.kind == "number" and len(values) > texts.SAMPLE:
        order = pc.sort_indices(values)
        ends = pa.concat_arrays([order[: _MOST_MARKS + 1], order[-2:]])
        values, counts = values.take(ends), counts.take(ends)
    return Counter(
        dict(zip(map(str, map(spell, values.to_pylist())), counts.to_pylist(), strict=True))
    )


def refuse_marks(
    name: str,
    source: str,
    counts: Counter[str],
    real: Collection[str],
    classes: Collection[str] = (),
) -> None:
    """`real` is --not-missing, and `classes` are those that the models have learnt."""
    is_constant, far = len(counts) == 1, _far_below(counts)
    for value in counts:
        number = label_number(value.replace("−", "-"))
        if number is None:
            is_mark = value not in classes and _is_word_mark(value, counts)
        elif number >= 0:
            is_mark = False
        elif is_constant or classes:
            is_mark = is_constant or value not in classes
        else:
            is_mark = number in far or _is_lone_negative(value, counts)
        if is_mark:
            ask_about(f"The target {name!r} of {source}", name, value, counts[value], real)


def refuse_placeholder(
    name: str, source: str, counts: Counter[str], trained: Counter[str], real: Collection[str]
) -> None:
    """Competitions fill the target of their test files with one value."""
    if len(counts) == 1:
        ((value, rows),) = counts.items()
        if ((trained[value] + 1) / (trained.total() + 1)) ** rows < _IMPLAUSIBLE:
            ask_about(f"The target {name!r} of {source}", name, value, rows, real)


def ask_about(subject: str, name: str, value: str, rows: int, real: Collection[str]) -> None:
    if not Marks(name, real).found_in(pa.chunked_array([[value]])).any():
        # The same number may be real in another column.
        mark = shlex.quote(value if label_number(value) is None else f"{name}={value}")
        raise InputError(
            f"{subject} is {value!r} in {counted(rows, 'row')}. If that "
            f"means that they have no label, give --missing {mark}. If it is a real value, give "
            f"--not-missing {shlex.quote(value)}."
        )


def is_no_label(value: str, classes: Collection[str]) -> bool:
    """Whether a cell beside a study's classes is a mark for "not labelled yet"."""
    is_negative = (label_number(value.replace("−", "-")) or 0) < 0
    return match_label(value, list(classes)) is None and (is_negative or value.lower() in _NOT_YET)


def _far_below(counts: Counter[str]) -> list[Decimal]:
    """A few whole negative values that are further from the others than those are wide."""
    numbers = sorted(n for each in counts if (n := label_number(each)) is not None)
    for count, (last, first) in enumerate(pairwise(numbers[:-1][: _MOST_MARKS + 1]), 1):
        if last >= 0 or last != int(last):
            break
        if first - last > numbers[-1] - first:
            return numbers[:count]
    return []


def _is_word_mark(value: str, labels: Collection[str]) -> bool:
    if value.strip("-–—") == "" and "+" in labels:
        return False
    if value.lower() != "none":
        return value.lower() in _NOT_YET
    # It is a common class too. Python's None stands out among labels in lower case.
    return value == "None" and all(each == each.lower() for each in labels if each != value)


def _is_lone_negative(value: str, counts: Counter[str]) -> bool:
    """Such as -1 beside 0 to 5. A scale from -1 to 1 has its opposite at the top."""
    others = [label_number(each.replace("−", "-")) for each in counts if each != value]
    numbers = [each for each in others if each is not None]
    if len(others) < 2 or counts[value] < 2 or min(numbers, default=0) < 0:
        return False
    return max(numbers, default=0) != abs(float(value.replace("−", "-")))


def check_one_label_each(reader: ColumnReader, name: str, options: DataOptions) -> list[Notice]:
    """Cells hold several labels if their parts also stand alone, as 3 and 17 do beside 3,17."""
    if not is_text(reader.cells.columns[name]) or options.task == "regression":
        return []
    cells = texts.trimmed(reader.written(name))
    if name in reader.cells.declared or not texts.any_match(cells, r"[,;|]|\d \d"):
        return []
    counts = value_counts(Column("category", cells))
    parts = {cell: _SEPARATOR.split(cell) for cell in counts if _SEPARATOR.search(cell)}
    several = [cell for cell, own in parts.items() if all(each in counts for each in own)]
    alone = counts.total() - sum(counts[cell] for cell in parts)
    are_decimals = all(re.fullmatch(r"-?\d+,\d+", cell) for cell in parts)
    if are_decimals and reader.cells.delimiter == ",":  # which those who write them avoid
        several = list(parts)
    # Among decimals, few numbers are whole.
    if 2 * len(several) < len(parts) or 5 * alone < counts.total():
        return []
    if are_decimals and (
        options.decimal == "comma" or (not options.decimal and reader.shows_commas)
    ):
        return []
    example = max(several, key=counts.__getitem__)
    rows = counted(counts.total() - alone, "row")
    found = f"The target {name!r} has several labels in {rows}, such as {example!r}."
    if options.task:
        return [Caution.SEVERAL_LABELS(f"{found} Each combination counts as a class of its own.")]
    raise InputError(
        f"{found} Several labels in a cell are not supported: keep one for each row, or give "
        "--task classification to make each combination a class."
        + " If these are decimals, give --decimal comma."
        * are_decimals
    )
