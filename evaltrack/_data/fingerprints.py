"""Hashes of canonical values, which no format, dtype or library version changes.

Each column, used or not, has a hash of its canonical values: trimmed text, numbers as float64,
dates as instants, and one marker for missing. The data's fingerprint covers these hashes by folded
column name, test data included.

So the format, separator, encoding, line ends, column order and the spelling of names, numbers and
dates do not change it, and a colleague's re-saved copy still pairs. The order of the rows does, and
so does any changed value, including digits that a spreadsheet rounded off. A DataFrame has the
fingerprint of its file wherever it holds the same values; note that `pandas.read_csv` turns the
word `NA` into a missing value. Rows of X that are not dicts, lists, sets or arrays are hashed by
their pickle, which a new version of their library may change.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.columns import Column
from evaltrack._data.texts import all_match, canonical_category, factorized
from evaltrack._digest import digest

_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?"


def column_hash(column: Column) -> str:
    """The same whether the column is read as numbers, as a category or as text."""
    values = column.values
    if column.missing().all():
        return digest("empty", len(values))
    if column.kind == "number":
        return _numbers_hash(values)
    if column.kind == "date":
        return digest("date", values.astype("datetime64[us]").view(np.int64))
    codes, distinct = factorized(canonical_category(values))
    if all_match(distinct, _PLAIN_NUMBER):
        numbers = distinct.cast(pa.float64()).to_numpy()
        if len(np.unique(numbers)) == len(numbers):
            return _numbers_hash(np.append(numbers, np.nan)[codes])
    whole = pa.LargeListArray.from_arrays([0, len(distinct)], distinct.cast(pa.large_binary()))
    joined = pc.binary_join(whole, pa.scalar(b"", pa.large_binary()))[0].as_py()
    return digest("text", codes, pc.binary_length(distinct).to_numpy(), joined)


def sparse_hash(matrix: Any) -> str:
    rows = matrix.tocsr(copy=True).astype(np.float64)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return digest("sparse", list(rows.shape), rows.indptr, rows.indices, _numbers_hash(rows.data))


def _numbers_hash(values: np.ndarray) -> str:
    if values.dtype.kind == "i" and np.abs(values).max() > 2**53:
        return digest("long", values)
    numbers = values + 0.0  # float64, and −0 becomes 0
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
    return digest("number", numbers)
