"""The data and its test data, read as one table."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evaltrack._data.cells import Cells, to_column
from evaltrack._data.columns import Column, ColumnReader
from evaltrack._data.dataset import Spelling
from evaltrack._data.names import OBJECTS, UNNAMED, find_column, fold_name, pair_columns
from evaltrack._data.numbers import largest, unit_change
from evaltrack._data.sources import is_named, is_sparse, read_objects, read_source
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import DataOptions

PREDICT_HINT = "To label such rows, use `evaltrack predict RUN DATA --output FILE`."


class InputTables:
    """The data decides each column's kind, and the test data follows."""

    def __init__(self, data: Any, y: Any, options: DataOptions) -> None:
        self.cells = read_source(data, options)
        self._data = data
        self.options = options
        self.reader = ColumnReader(self.cells, options)
        self.names = list(self.cells.columns)
        self.train_rows = data.shape[0] if is_sparse(data) else len(self.cells)
        self.target = self._find_target(y, options)
        self.test_rows = 0
        self.test_data = options.test_data
        self.test: ColumnReader | None = None
        self.extra: dict[str, ColumnReader] = {}
        self.notes = self.cells.notes
        self.empty_rows = self.cells.empty_rows
        if options.test_data is not None:
            self._add_test_data(data, options)

    def find(self, given: Any) -> str:
        try:
            return find_column(given, self.cells.columns)
        except InputError as error:
            # What the reader decided, such as the sheet, may be why the column is not there.
            hints = list(self.cells.notes)
            if any(note.startswith("Skipped") for note in hints):
                hints.append("If the header is another row, give --header-row.")
            if str(given).isdigit() and self.cells.delimiter and not self.options.no_header:
                hints.append("Columns are named 1, 2, 3… only with --no-header.")
            raise InputError(" ".join([str(error), *hints])) from None

    def add_array(self, role: str, values: Any) -> str:
        """A column that a Python caller gave apart from the data."""
        name = f"({role})"
        column = _array_column(values, role, self.train_rows + self.test_rows, self._data)
        self.extra[name] = ColumnReader(Cells("the data", {name: column}), self.options)
        self.extra[name].unmarked = self.reader.unmarked
        return name

    def with_test_rows(self, name: str, column: Column, needed: bool, same_kind: bool) -> Column:
        """Unless `same_kind`, a column that is words only in the test data becomes a category."""
        if self.test is None:
            return column
        test_cells = self.test.cells
        if name not in test_cells.columns:
            if needed and not name.startswith(UNNAMED):
                raise InputError(
                    f"There is no column {name!r} in {test_cells.source}. "
                    "The test data needs every column that the study uses."
                )
            test_cells.columns[name] = pa.chunked_array([pa.nulls(self.test_rows, pa.string())])
        try:
            tested = self.test.read_as(name, column.kind)
        except InputError:
            if same_kind and not column.missing().all():
                raise
        else:
            if same_kind and column.kind == "number":
                self._require_same_unit(name, column, tested)
            return column.followed_by(tested)
        words = self.reader.read_as(name, "category")
        return words.followed_by(self.test.read_as(name, "category"))

    def _require_same_unit(self, name: str, ours: Column, theirs: Column) -> None:
        assert self.test is not None
        units = self.reader.units.get(name), self.test.units.get(name)
        if change := unit_change(*units, largest(ours.values), largest(theirs.values)):
            raise InputError(
                f"Column {name!r} of {self.test.cells.source} {change}. Convert it to match."
            )

    def _find_target(self, y: Any, options: DataOptions) -> str:
        if y is not None and options.target is not None:
            raise InputError("Give the target as y or by its column's name, not both.")
        if y is None or isinstance(y, str):
            given = y or options.target or self.cells.default_target
            if not self.names:
                raise InputError("A sparse matrix has no named columns: give the target as y.")
            if given is None:
                raise InputError(
                    f"Name the column to predict with --target: one of {examples(self.names, 25)}."
                )
            return self.find(given)
        own = getattr(y, "name", None)
        taken = {fold_name(name) for name in self.names}
        choices = (own.strip() if isinstance(own, str) else "", "target", "(target)")
        name = next(name for name in choices if name and fold_name(name) not in taken)
        self.cells.columns[name] = _array_column(y, "y", self.train_rows, self._data)
        if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            self.cells.declared[name] = "category"
        return name

    def _add_test_data(self, data: Any, options: DataOptions) -> None:
        y = None
        if isinstance(self.test_data, tuple) and len(self.test_data) == 2:
            self.test_data, y = self.test_data
        test = self.test_data
        cells = read_source(test, options, "the test data")
        if OBJECTS in self.names and isinstance(test, list | tuple | np.ndarray):
            cells = read_objects(test, cells.source)  # even token lists of one length
        if is_sparse(data) != is_sparse(test) or (
            is_sparse(data) and data.shape[1] != test.shape[1]
        ):
            raise InputError("The data and the test data must be sparse matrices of equal width.")
        self.test_rows = test.shape[0] if is_sparse(test) else len(cells)
        by_position = all(map(str.isdigit, cells.columns)) and all(map(str.isdigit, self.names))
        if by_position and len(cells.columns) != len(self.names):
            raise InputError(
                f"{self.cells.source} has {len(self.names)} columns and {cells.source} has "
                f"{len(cells.columns)}. Without names they must be the same, in the same order."
            )
        paired = pair_columns(list(self.cells.columns), list(cells.columns))
        self.notes = self.notes + cells.notes
        if unknown := sorted(set(cells.columns) - set(paired.values())):
            self.notes.append(f"Not used, being only in {cells.source}: {examples(unknown)}.")
        cells = cells.renamed(paired)
        above = self.train_rows + len(self.empty_rows)
        self.empty_rows += tuple(above + row for row in cells.empty_rows)
        if y is not None:
            cells.columns[self.target] = _array_column(y, "The test data's y", self.test_rows, test)
        elif self.target not in cells.columns:
            raise InputError(
                f"There is no target {self.target!r} in {cells.source}, and test data needs one"
                + (". " if is_named(test) else ": give it as (X, y). ")
                + PREDICT_HINT
            )
        # The data's orders are filled in as it is read, which is before each test column.
        self.test = ColumnReader(cells, options, Spelling(date_orders=self.reader.date_orders))
        self.test.unmarked = self.reader.unmarked


def _is_reordered(values: Any, data: Any) -> bool:
    if not all(isinstance(each, pd.Series | pd.DataFrame) for each in (values, data)):
        return False
    ours, theirs = values.index, data.index
    return bool(
        len(ours) == len(theirs)
        and ours.nlevels == theirs.nlevels
        and not ours.equals(theirs)
        and ours.isin(theirs).all()
    )


def _array_column(values: Any, called: str, rows: int, data: Any) -> pa.ChunkedArray:
    if _is_reordered(values, data):
        raise InputError(
            f"{called} has the index of X in another order. Match them by index, with "
            ".loc[X.index], or by position, with .to_numpy()."
        )
    if not isinstance(values, pd.Series):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
    if values.shape != (rows,):
        raise InputError(
            f"{called} needs one value for each of the {rows:,} rows, "
            f"but its shape is {values.shape}."
        )
    return to_column(values)
