"""Infer a column's kind from its cells, or read it as a kind that is already known.

- A **number** is written as `1234.5`, `1.234,5`, `1 234,5` or `1e3`. A currency sign or a unit
  shared by the column (`12 kg`) is taken off, and `12%` is 0.12. Infinite features count as
  missing.
- A **date** is written as `2020-03-25`, `25/03/2020`, `3/25/20`, `25.03.2020`, `25-Mar-20` or
  `March 25, 2020`, with or without a time. Times with a zone (`+02:00`, `GMT+5:30`) become UTC. A
  date saved as a spreadsheet's serial number is a number.
- **Text** has cells of eight words or more on average, or of several words that seldom repeat.
- A **category** is everything else, including codes with leading zeros (`007`). Its `1.0` is `1`,
  and its `TRUE` is `True`.

Among numbers and dates, a cell is missing if it is empty, or `NA`, `n/a`, `NaN`, `null`, `None`,
`?`, `-`, `.`, one of Excel's errors or the like. In text and categories only an empty cell is
missing, and those marks are words.

Categories that differ only in case, width or trailing punctuation (`Rome`, `rome`, `Rome.`) stay
apart, with a warning (`similar-categories`) in columns of up to 1,000 categories.

`--date-order` and `--decimal comma` apply only where a column can be read both ways. `1.234` counts
as ambiguous between semicolons, or for a model that was trained on decimal commas.

`--test-data` is read as the data is, in any column order, and must have its units.
"""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data import dates, numbers, texts
from evaltrack._data.cells import Cells, is_text
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.numbers import Ambiguous
from evaltrack._data.texts import Marks
from evaltrack._errors import InputError

if TYPE_CHECKING:  # saved models carry this module, but not the options
    from evaltrack._options.reading import ReadOptions

_EXACT_IN_FLOAT = 2.0**53
_FEW_VALUES = 10
# One or two words that are no number, date or truth value.
_LABEL = re.compile(r"(?!(inf|infinity|true|false)$|.*\d{4})[a-z][\w/-]*( [\w/-]+)?")


@dataclass(frozen=True)
class Column:
    """A column's values, read as one kind."""

    kind: Kind
    values: Any  # numpy for numbers and dates, Arrow for category and text
    note: str | None = None
    ambiguity: str | None = None  # why the cells were left as text, when they may not be meant so
    could_be: Kind | None = None  # what they would be without that ambiguity

    def missing(self) -> np.ndarray:
        if isinstance(self.values, np.ndarray):
            return np.asarray(pd.isna(self.values))
        return np.asarray(self.values.is_null().to_numpy())

    def arrow(self) -> pa.ChunkedArray:
        if isinstance(self.values, np.ndarray):
            return pa.chunked_array([pa.array(self.values, from_pandas=True)])
        return self.values

    def take(self, rows: np.ndarray) -> "Column":
        """The rows at these ascending positions."""
        if len(rows) == len(self.values):
            return self
        values = self.values.take(rows)
        return replace(self, values=narrowed(values) if self.kind == "number" else values)

    def followed_by(self, other: "Column") -> "Column":
        if isinstance(self.values, np.ndarray):
            values = np.concatenate([self.values, other.values])
        else:
            values = pa.chunked_array(self.values.chunks + other.values.chunks)
        return replace(self, values=values, note=self.note or other.note)


def to_frame(columns: dict[str, Column]) -> pd.DataFrame:
    def pandas_values(values: Any) -> Any:
        if isinstance(values, np.ndarray):
            return values if values.flags.writeable else values.copy()
        series = values.to_pandas()
        # Not a Series, whose index pandas would align with every other column's.
        return series.where(series.notna(), np.nan) if series.dtype == object else series.array

    values = {name: pandas_values(column.values) for name, column in columns.items()}
    # Copying joins the columns into blocks, without which pandas is slow on a wide table.
    return pd.DataFrame(values, copy=len(values) > 50)


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers without gaps as int64."""
    is_whole = values.dtype.kind == "f" and np.all(
        (values == np.floor(values)) & (np.abs(values) < _EXACT_IN_FLOAT)
    )
    return values.astype(np.int64) if is_whole else values


def without_infinities(column: Column) -> Column:
    if column.kind != "number" or not np.isinf(column.values).any():
        return column
    return replace(column, values=np.where(np.isinf(column.values), np.nan, column.values))


class ColumnReader:
    """Reads the columns of one table, which share a way of writing numbers and dates.

    `trained` is how an earlier table wrote them. A served model has it as its `options` too.
    """

    def __init__(
        self, cells: Cells, options: "ReadOptions | Spelling", trained: Spelling | None = None
    ) -> None:
        self.cells = cells
        self.options = options
        self.trained = trained or Spelling()
        self.saw_comma = False
        self.units: dict[str, str] = {}
        self.date_orders: dict[str, str] = {}
        self.marked: dict[str, int] = {}  # how many cells --missing has emptied
        self.unmarked: set[str] = set()  # the columns that it leaves alone
        self._commas = options.decimal != "point"
        self._found_marks: set[str] | None = None

    @property
    def spelling(self) -> Spelling:
        """Of the columns that have been read."""
        given = self.options
        found = (self.saw_comma, given.missing, self.units, self.date_orders)
        return Spelling(given.decimal, given.date_order, *found)

    @property
    def shows_commas(self) -> bool:
        """Whether several columns, or the separator, say that commas are decimal marks."""
        with_commas = (
            numbers.marks_in([each]) == {"comma"} for each in self.cells.columns.values()
        )
        return self.cells.delimiter == ";" or sum(with_commas) > 1

    def written(self, name: str, as_numbers: bool = False) -> pa.ChunkedArray:
        """A column's cells without the marks of --missing. A value label has a number behind it."""
        codes = self.cells.codes.get(name)
        column = codes if as_numbers and codes is not None else self.cells.columns[name]
        if not self.options.missing or name in self.unmarked:
            return column
        marks = Marks(name, self.options.missing)
        found = marks.found_in(self.cells.columns[name])
        found = found if codes is None else found | marks.found_in(codes)
        if found.any():
            self.marked[name] = int(found.sum())
        return pc.if_else(pa.array(found), None, column)

    def infer(self, name: str) -> Column:
        if name in self.cells.declared:
            return self.read_as(name, self.cells.declared[name])
        column = self.written(name)
        if not is_text(column):
            return _already_typed(column) or self.read_as(name, "category")
        cells = texts.trimmed(column)
        if _are_plain_labels(cells):
            return Column("category", cells.cast(pa.large_string()))
        could_be: Kind = "number"
        try:
            found = self._numbers(name, cells, known=False)
            could_be = "date"
            found = found or self._dates(name, cells, known=False)
        except Ambiguous as reason:
            ambiguity = self._unsettled(name, reason)
            return replace(self.read_as(name, "category"), ambiguity=ambiguity, could_be=could_be)
        return found or self._words(name, cells)

    def read_as(self, name: str, kind: Kind) -> Column:
        column = self.written(name, kind == "number")
        if kind in ("category", "text"):
            words = texts.canonical_text(column)
            return Column(kind, texts.canonical_category(words) if kind == "category" else words)
        found = None if is_text(column) else _already_typed(column)
        if found and found.kind == kind:
            return found
        cells = texts.trimmed(column)
        try:
            if kind == "number":
                found = self._numbers(name, cells, known=True) or _truths(cells)
            else:
                found = self._dates(name, cells, known=True)
        except Ambiguous as reason:
            raise InputError(self._unsettled(name, reason)) from None
        if found is None:
            stray = _stray(numbers.without_missing(cells), kind, self._commas)
            raise InputError(f"{self._about(name)} should hold {kind}s, but {stray}.")
        return found

    def _numbers(self, name: str, cells: pa.ChunkedArray, known: bool) -> Column | None:
        unit = None
        values, mark = numbers.parse_numbers(cells, self._usual_mark, self._commas)
        if values is None and (split := numbers.split_unit(cells)):
            unit, bare = split
            if unit.isalpha() and not known and len(pc.unique(bare)) <= _FEW_VALUES:
                return None
            values, mark = numbers.parse_numbers(bare, self._usual_mark, self._commas)
        if values is None:
            return None
        self.saw_comma |= mark == "comma"
        values = self._unmarked(name, values)
        note = f"Numbers in {self.cells.source} have a decimal comma." if mark == "comma" else None
        if unit == "%":
            values = np.array([float(f"{value / 100:.15g}") for value in values])
            note = f"The percentages in {name!r} were read as shares."
        elif unit:
            note = f"The unit {unit!r} was taken off the numbers in {name!r}."
        if unit:
            self.units[name] = unit
        finite = values[np.isfinite(values)]
        if np.any(finite != np.floor(finite)):
            return Column("number", values, note)
        if not known and not len(finite) and cells.null_count < len(cells):
            return None
        if not known and has_leading_zeros(cells):
            return None
        if np.any(np.abs(finite) >= _EXACT_IN_FLOAT) and texts.all_match(cells, r"-?\d+"):
            # Long codes would lose their last digits as floats.
            if not cells.null_count and np.abs(finite).max() < 2.0**63:
                return Column("number", cells.cast(pa.int64()).to_numpy())
            return Column("number", values) if known else None
        return Column("number", narrowed(values), note)

    def _unmarked(self, name: str, values: np.ndarray) -> np.ndarray:
        """A mark may be written as the other numbers are: -200,0 or -200 kg."""
        found = np.isin(values, Marks(name, self.options.missing).numbers)
        if name in self.unmarked or not found.any():
            return values
        self.marked[name] = self.marked.get(name, 0) + int(found.sum())
        return np.where(found, np.nan, values)

    def _dates(self, name: str, cells: pa.ChunkedArray, known: bool) -> Column | None:
        order = self.options.date_order or self.trained.date_order_of(name)
        values, shown = dates.parse_dates(cells, order) or (None, None)
        if values is None or (not known and np.isnat(values).all()):
            return None
        if shown:
            self.date_orders[name] = shown
        return Column("date", values)

    def _words(self, name: str, cells: pa.ChunkedArray) -> Column:
        column = self.read_as(name, texts.text_kind(cells))
        filled = numbers.without_missing(cells)
        if not texts.any_match(filled[: texts.SAMPLE], r"^\W?\d|\d{4}$"):
            return column
        kind: Kind
        for kind in ("number", "date"):
            fitting = filled.filter(_fits(filled, kind, self._commas))
            total = len(filled) - filled.null_count
            strays = total - len(fitting)
            if strays >= total / 2 or (kind == "number" and _are_codes(fitting)):
                continue
            distinct = len(pc.unique(fitting))
            about = f"{self._about(name)} holds {kind}s, but {_stray(filled, kind, self._commas)}"
            if (distinct > _FEW_VALUES and strays <= total / 10) or (distinct > 2 and strays <= 1):
                ambiguity = f"{about}. Correct that in the data."
                return replace(column, ambiguity=ambiguity, could_be=kind)
            return replace(column, note=f"{about}, so it is read as {column.kind}.")
        return column

    def _usual_mark(self, seen: str) -> str | None:
        if self.options.decimal:
            return self.options.decimal
        # Semicolons are the separator of countries that group thousands with a point.
        if seen == "." and self.cells.delimiter != ";" and not self.trained.saw_comma:
            return None if self._marks == {"comma"} else "point"
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    @property
    def _marks(self) -> set[str]:
        if self._found_marks is None:  # a cached_property cannot be pickled in Python 3.11
            self._found_marks = numbers.marks_in(self.cells.columns.values())
        return self._found_marks

    def _unsettled(self, name: str, reason: Ambiguous) -> str:
        fix = reason.by_spelling if self.options is self.trained else reason.by_option
        return f"{self._about(name)} {reason.fault} {fix}"

    def _about(self, name: str) -> str:
        return f"Column {name!r} of {self.cells.source}"


def _truths(cells: pa.ChunkedArray) -> Column | None:
    """True and False, in a column that is known to hold numbers."""
    if not texts.all_match(cells, "(?i:true|false)"):
        return None
    return Column(
        "number", narrowed(pc.equal(pc.utf8_lower(cells), "true").cast(pa.float64()).to_numpy())
    )


def _already_typed(column: pa.ChunkedArray) -> Column | None:
    if pa.types.is_timestamp(column.type):
        return Column("date", column.to_numpy())
    if pa.types.is_floating(column.type):
        return Column("number", narrowed(column.to_numpy()))
    if not pa.types.is_integer(column.type):
        return None
    largest = max(abs(bound or 0) for bound in pc.min_max(column).as_py().values())
    if largest >= (_EXACT_IN_FLOAT if column.null_count else 2**63):
        return None
    return Column("number", column.cast(pa.int64()).to_numpy())


def _are_plain_labels(cells: pa.ChunkedArray) -> bool:
    """A few short labels, which can be nothing but a category, and need no respelling.

    Arrow compiles a pattern anew for each column, so the full inference is slow on a wide table.
    """
    if len(cells) > texts.SAMPLE and not _are_plain_labels(cells[: texts.SAMPLE]):
        return False
    distinct = cells.unique()
    if len(distinct) > _FEW_VALUES:
        return False
    words = {word.lower() for word in distinct.to_pylist() if word and word.isascii()}
    if len(words) < len(distinct) - distinct.null_count:
        return False
    words -= numbers.MISSING
    return bool(words) and all(map(_LABEL.fullmatch, words))


def has_leading_zeros(cells: pa.ChunkedArray) -> bool:
    return texts.any_match(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$")


def _are_codes(cells: pa.ChunkedArray) -> bool:
    return has_leading_zeros(cells) or texts.any_match(cells, r"^\d{16,}$")


def _fits(cells: pa.ChunkedArray, kind: Kind, commas: bool) -> pa.ChunkedArray:
    return numbers.number_cells(cells, commas) if kind == "number" else dates.date_cells(cells)


def _stray(cells: pa.ChunkedArray, kind: Kind, commas: bool) -> str:
    strays = pc.invert(_fits(cells, kind, commas))
    if pc.any(strays).as_py():
        by_option = not commas and pc.all(_fits(cells, kind, True)).as_py()
        return f"has {texts.first_cell(cells, strays)}" + " (with --decimal point)" * by_option
    return "mixes decimal points and commas" if kind == "number" else "mixes ways of writing them"
