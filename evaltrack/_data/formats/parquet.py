"""Parquet files."""

from collections.abc import Iterator
from json import JSONDecodeError

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from evaltrack._data.cells import Cells, check_size, check_unpacked, plain_column
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError


def read_parquet(data: bytes, source: str) -> Cells:
    try:
        table, schema = _read_within_limits(data, source)
        cells = Cells(source, {})
        for name, field, column in zip(
            distinct_names(schema.names), schema, table.columns, strict=True
        ):
            if name.startswith("__index_level_"):  # pandas' row numbers
                continue
            cells.columns[name] = plain_column(column)
            if pa.types.is_dictionary(field.type):
                cells.declared[name] = "category"
        for name, numbers in _counting_indexes(schema, table.num_rows):
            cells.columns.setdefault(name, plain_column(pa.array(numbers, pa.int64())))
    except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"{source} cannot be read as Parquet: {reason}") from None
    return cells


def _counting_indexes(schema: pa.Schema, rows: int) -> Iterator[tuple[str, range]]:
    """pandas stores an index of evenly spaced numbers as a range, and in no column."""
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == rows:  # else another tool has changed the rows since
                yield distinct_names([index["name"]])[0], numbers


def _read_within_limits(data: bytes, source: str) -> tuple[pa.Table, pa.Schema]:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    metadata = file.metadata
    check_size(source, metadata.num_rows, metadata.num_columns)
    columns = [file.schema.column(position) for position in range(metadata.num_columns)]
    groups = [metadata.row_group(position) for position in range(metadata.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    for position, column in enumerate(columns):
        size += metadata.num_rows * max(0, column.length)
        # Only for lists: Arrow aborts the process if a column chunk's metadata is damaged.
        if column.max_repetition_level:
            size += 8 * sum(group.column(position).num_values for group in groups)
    check_unpacked(source, size)
    # Text is read as codes first: one long value can stand in every row of a tiny file.
    coded = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
    # In nanoseconds, the default, Spark's timestamps wrap around after the year 2262.
    table = pyarrow.parquet.ParquetFile(
        pa.BufferReader(data), read_dictionary=coded, coerce_int96_timestamp_unit="us"
    ).read()
    size += sum(_expanded_size(chunk) for column in table.columns for chunk in column.chunks)
    check_unpacked(source, size)
    return table, file.schema_arrow


def _expanded_size(array: pa.Array) -> int:
    if isinstance(array, pa.StructArray):
        return sum(map(_expanded_size, array.flatten()))
    if hasattr(array, "values"):
        return _expanded_size(array.values)
    if isinstance(array, pa.DictionaryArray) and array.type.value_type in (
        pa.string(),
        pa.binary(),
    ):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return 0
