"""Type new rows as the training rows were typed. Saved models carry this module."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evaltrack._data import texts
from evaltrack._data.cells import Cells, in_pandas, spell, to_column
from evaltrack._data.columns import Column, ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.labels import KnownWords, distinct_words
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.texts import Marks
from evaltrack._errors import InputError, examples

_NUMBERS = ("integer", "floating", "mixed-integer-float")
_RESTORED = (*_NUMBERS, "string", "boolean", "categorical", "datetime64", "empty")


@dataclass(frozen=True)
class Codes:
    """How a column of words wrote those that look like numbers."""

    width: int = 0  # where all are padded to one, so that unseen codes are restored too
    odd: dict[float, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, words: Iterable[str]) -> "Codes":
        by_number = defaultdict(list)
        for word in words:
            if (number := _number(word)) is not None:
                by_number[number].append(word)
        odd = {number: own for number, own in by_number.items() if own != [spell(number)]}
        widths = {len(word) * word.isdigit() for own in by_number.values() for word in own}
        return cls(max(widths)) if odd and len(widths) == 1 and max(widths) else cls(0, odd)

    def restored(self, column: pd.Series) -> pd.Series:
        if not (self.width or self.odd) or pd.api.types.infer_dtype(column) == "string":
            return column
        cells = [self._written(cell, column.name) for cell in column.astype(object)]
        return pd.Series(cells, column.index, object, column.name)

    def _written(self, cell: Any, name: Any) -> str | None:
        word = spell(cell)
        if word is None or isinstance(cell, str) or (number := _number(word)) is None:
            return word
        words = self.odd.get(number, [word.zfill(self.width) if word.isdigit() else word])
        if len(words) > 1:
            raise InputError(
                f"Column {name!r} has the number {word}, which could be any of {examples(words)}. "
                "Give its codes as text; to a served model, as JSON."
            )
        return words[0]


def _number(word: str) -> float | None:
    try:
        if word.isdigit():
            return int(word)
        return float(word) if math.isfinite(float(word)) else None
    except ValueError:
        return None


@dataclass(frozen=True)
class Intake:
    """What training settled, so that a row is read alike whichever rows come with it."""

    kinds: dict[str, Kind]
    spelling: Spelling
    categories: dict[str, list[str]]  # those seen; of very many, only true and false
    blank_means: dict[str, str]
    floats: list[str]  # the number columns that were not all whole
    named_by_number: bool
    codes: dict[str, Codes] = field(default_factory=dict)  # of each category
    known: dict[str, KnownWords] = field(default_factory=dict)  # the same

    def columns(self, X: Any) -> pd.DataFrame:
        """The feature columns, found by name; by position where the rows have no names."""
        X = in_pandas(X)
        table = pd.DataFrame(X, dtype=object if isinstance(X, list | tuple) else None)
        wanted, names = list(self.kinds), distinct_names(table.columns)
        by_name = self.named_by_number and isinstance(X, pd.DataFrame)
        unnamed = not by_name and all(isinstance(name, int) for name in table.columns)
        if (unnamed or isinstance(X, pd.Series)) and len(names) == len(wanted):
            names = wanted
        elif unnamed and "0" in names and "0" not in wanted:
            names = [str(name + 1) for name in table.columns]  # as --no-header does
        paired = pair_columns(wanted, names)
        if missing := [name for name in wanted if name not in paired]:
            raise InputError(f"The rows lack columns that the model needs: {missing[:10]}.")
        positions = pd.Index(names).get_indexer(list(paired.values()))
        return table.iloc[:, positions].set_axis(wanted, axis=1)

    def typed(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` holds some or all of `columns`."""
        return self.read(table)[0]

    def read(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Spelling]:
        """The typed rows, and how they were written."""
        given = {name: self.codes.get(name, Codes()).restored(own) for name, own in table.items()}
        cells = Cells("the rows", {name: to_column(column) for name, column in given.items()})
        reader = ColumnReader(cells, self.spelling, self.spelling)
        floats, read = set(self.floats), {}
        for name in cells.columns:
            if self.kinds[name] == "category":
                column = Column("category", self._category(name, reader.written(name)))
            else:
                column = without_infinities(reader.read_as(name, self.kinds[name]))
            read[name] = Column("number", column.values.astype(float)) if name in floats else column
        return to_frame(read).set_axis(table.index), reader.spelling

    def _category(self, name: str, written: pa.ChunkedArray) -> pa.ChunkedArray:
        """Undo what pandas or a spreadsheet made of a category: True of true, a blank of NA."""
        seen, known = set(self.categories[name]), self.known.get(name, KnownWords())
        truths = texts.TRUTH | {w.lower(): w for w in sorted(seen) if w.lower() in texts.TRUTH}

        def as_seen(word: str) -> str | None:
            return word if word in seen else known.known(truths.get(word.lower(), word))

        words = texts.map_distinct(texts.without_point_zero(texts.canonical_text(written)), as_seen)
        return words.fill_null(self.blank_means[name]) if name in self.blank_means else words


@dataclass(frozen=True)
class OwnType:
    """One column of the caller's X."""

    dtype: Any
    holds: str  # as pandas' `infer_dtype` says
    blank: Any  # what stood for an empty cell among strings
    codes: Codes
    known: KnownWords

    @classmethod
    def of(cls, column: pd.Series, is_category: bool) -> "OwnType":
        holds = pd.api.types.infer_dtype(column)
        is_empty_text = holds == "string" and column.notna().all() and (column == "").any()
        codes = Codes.of(column.dropna().unique() if holds == "string" else ())
        has_words = is_category and holds in ("string", "categorical")
        known = KnownWords.of(distinct_words(column) if has_words else (), column.hasnans)
        return cls(column.dtype, holds, "" if is_empty_text else np.nan, codes, known)

    @property
    def fits_in_file(self) -> bool:
        return self.holds in _RESTORED

    def restored(self, column: pd.Series, intake: Intake) -> pd.Series:
        """A column of this type is left alone. Another may have come through a file or JSON."""
        if intake.spelling.missing:
            column = column.mask(
                Marks(column.name, intake.spelling.missing).found_in(to_column(column))
            )
        column = self.known.respelt(column)
        holds = pd.api.types.infer_dtype(column)
        if not self.fits_in_file or (holds == self.holds and column.dtype == self.dtype):
            return column.fillna("") if self.blank == "" else column
        if self.holds == "string":
            words = self.codes.restored(column).astype(object).map(spell).astype(object)
            return words.where(words.notna(), self.blank).astype(self.dtype)

        def typed(values: Any) -> pd.Series:
            return intake.typed(pd.DataFrame({column.name: values}))[column.name]

        values = typed(column)
        if self.holds == "categorical":
            known = self.dtype.categories
            meant = values.map(dict(zip(typed(known), known, strict=True))).astype(object)
            given = column.astype(object)
            given = given.where(given.isin(known) | meant.isna(), meant)
            new = given[values.notna() & ~given.isin(known)].unique()
            dtype = pd.CategoricalDtype([*known, *new], self.dtype.ordered)
            return given.where(values.notna() | given.isin(known)).astype(dtype)
        if self.holds == "boolean":
            if not values.dropna().isin(["True", "False"]).all():
                raise ValueError(f"Column {column.name!r} should hold True and False.")
            values = values.map({"True": True, "False": False})
        elif zone := getattr(self.dtype, "tz", None):
            return values.dt.tz_localize("UTC").dt.tz_convert(zone)
        # A cast must not cut off fractions, wrap around, or turn a gap into True.
        if self.dtype.kind in "biu":
            try:
                cast = values.astype(self.dtype)
            except (ValueError, TypeError):
                return values
            return cast if (cast == values).all() else values
        return values.astype(self.dtype)
