"""Parquet files."""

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
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"{source} cannot be read as Parquet: {reason}") from None
    return cells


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
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=coded).read()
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
