"""A table before its column kinds are inferred: what every format is read into."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack import _limits
from evaltrack._data.dataset import Kind
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError


@dataclass
class Cells:
    """A table as its format has it, before the kinds of its columns are inferred."""

    source: str  # what messages call it
    columns: dict[str, pa.ChunkedArray]  # text as written, or the format's own numbers and dates
    notes: list[str] = field(default_factory=list)
    declared: dict[str, Kind] = field(default_factory=dict)  # kinds that the format states
    delimiter: str | None = None
    default_target: str | None = None
    not_features: tuple[str, ...] = ()
    codes: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # behind value labels
    values: dict[str, np.ndarray] = field(default_factory=dict)  # a workbook's, where types mix
    empty_rows: tuple[int, ...] = ()  # left out; their places among the file's rows of data

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def renamed(self, names: dict[str, str]) -> "Cells":
        """Only the columns that `names` has as values, under its keys."""
        columns, codes = (
            {new: own[old] for new, old in names.items() if old in own}
            for own in (self.columns, self.codes)
        )
        return replace(self, columns=columns, codes=codes)


def in_pandas(data: Any) -> Any:
    """A table or a column of polars or Arrow as pandas has it, with its names."""
    library = type(data).__module__.partition(".")[0]
    is_foreign = library in ("polars", "pyarrow", "datasets") and hasattr(data, "to_pandas")
    return data.to_pandas() if is_foreign else data


def check_size(source: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (columns, _limits.COLUMNS, "columns"),
        (rows, _limits.ROWS, "rows"),
        (rows * columns, _limits.CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{source} has more than {limit:,} {what}, which is the limit.")


def check_cells(cells: Cells) -> None:
    for name, column in cells.columns.items():
        if is_text(column) and column.nbytes > _limits.CELL_BYTES:
            is_vast = pc.greater(pc.binary_length(column), _limits.CELL_BYTES)
            if (row := pc.index(is_vast, True).as_py()) >= 0:
                raise vast_cell(f"In {cells.source}, data row {row + 1:,} of {name!r}")


def vast_cell(where: str) -> InputError:
    return InputError(
        f"{where} has too much text: the limit for a cell is {_limits.CELL_BYTES / 1e6:g} MB. "
        "Split that text, or mend a quote that was left open."
    )


def check_unpacked(source: str, size: int) -> None:
    if size > _limits.UNPACKED_BYTES:
        limit = f"{_limits.UNPACKED_BYTES / 1024**3:g} GiB"
        raise InputError(f"{source} is larger than {limit} unpacked, which is the limit.")


def from_frame(frame: pd.DataFrame, source: str) -> Cells:
    check_size(source, 0, frame.shape[1])
    cells = Cells(source, {})
    for name, (_, series) in zip(distinct_names(frame.columns), frame.items(), strict=True):
        cells.columns[name] = to_column(series)
        if isinstance(series.dtype, pd.CategoricalDtype):
            cells.declared[name] = "category"
    return cells


def to_column(values: Sequence[Any] | np.ndarray | pd.Series) -> pa.ChunkedArray:
    """Python values as a column. A mixture of types becomes text."""
    is_objects = getattr(values, "dtype", object) == np.dtype(object)
    # Arrow would read True among numbers as 1, and cut times off after a plain date.
    if not is_objects or pd.api.types.infer_dtype(values) not in ("mixed", "mixed-integer", "date"):
        try:
            return plain_column(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            pass
    return _spelled(values)


def plain_column(array: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Any Arrow column as text, whole numbers, float64, truth values or times."""
    column = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return plain_column(column.cast(kind.value_type))
    if types.is_integer(kind) or types.is_boolean(kind):
        return column
    if types.is_floating(kind):
        column = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, column)
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if types.is_duration(kind):
        microseconds = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
    if types.is_string(kind) or types.is_large_string(kind):
        return column
    if types.is_null(kind) or types.is_decimal(kind):
        return column.cast(pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return _spelled(column.to_pandas())
    return _spelled(column.to_pylist())


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def spell(value: Any) -> str | None:
    """One value as a text file would hold it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, skipkeys=True)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0).removesuffix(".0")
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _spelled(values: Any) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array([spell(value) for value in values], pa.large_string())])
