"""The columns that steer a study without being learnt from: ids, groups, weights and the like."""

import numpy as np
import pyarrow.compute as pc

from evaltrack._data.columns import Column, ColumnReader
from evaltrack._data.numbers import number_cells, without_missing
from evaltrack._data.rows import Selection
from evaltrack._data.texts import factorized, trimmed, without_point_zero
from evaltrack._errors import InputError, examples

ROLES = ("id", "group", "time", "weight", "baseline_by", "train_only")
_YES, _NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")
_LARGEST_WEIGHT = 1e290  # their sum must still fit in a float


def read_times(reader: ColumnReader, name: str) -> Column:
    column = reader.infer(name)
    if column.kind in ("number", "date"):
        return column
    if column.ambiguity:
        raise InputError(column.ambiguity)
    words = without_missing(column.values)
    are_numbers = pc.all(number_cells(words)).as_py()
    return reader.read_as(name, "number" if are_numbers else "date")


def read_codes(reader: ColumnReader, name: str) -> Column:
    """Ids and groups. The codes 1.1 and 1.10 are two, though one number."""
    column = reader.infer(name)
    if column.kind != "number" or column.values.dtype.kind == "i":
        return column
    spellings = without_missing(reader.read_as(name, "category").values)
    are_more = pc.count_distinct(spellings).as_py() > pc.count_distinct(column.arrow()).as_py()
    return Column("category", spellings) if are_more else column


def encode_roles(
    roles: dict[str, str], columns: dict[str, Column], rows: np.ndarray
) -> dict[str, np.ndarray]:
    """For each role that has a column, its entries for `rows`."""
    encoded = {}
    for role, name in roles.items():
        column = columns[name].take(rows)
        if role not in ("baseline_by", "train_only"):
            _require_filled(role, name, column, rows)
        if role == "id":
            encoded[role] = _unique_ids(name, column)
        elif role == "train_only":
            if (marks := _yes_or_no(name, column)).any():
                encoded[role] = np.where(marks, Selection.MARKED, Selection.GIVEN).astype(np.int8)
        elif role == "weight":
            _require_weights(name, column.values, rows)
            if np.ptp(column.values):
                encoded[role] = column.values.astype(float)
        else:
            encoded[role] = _time_ranks(column) if role == "time" else _appearance_codes(column)
    return encoded


def _require_filled(role: str, name: str, column: Column, rows: np.ndarray) -> None:
    empty = rows[column.missing()]
    if len(empty):
        raise InputError(
            f"The --{role} column {name!r} is empty in {len(empty):,} of the rows, first in data "
            f"row {empty[0] + 1:,}. Every row with a target needs its {role}."
        )


def _yes_or_no(name: str, column: Column) -> np.ndarray:
    codes, words = factorized(pc.utf8_lower(without_point_zero(trimmed(column.arrow()))))
    if odd := [word for word in words.to_pylist() if word not in _YES + _NO]:
        raise InputError(
            f"The --train-only column {name!r} holds {examples(odd)}. Put yes, true, 1 or x in "
            "the rows that only train, and no, false, 0 or nothing in the others."
        )
    return np.array([*(word in _YES for word in words.to_pylist()), False])[codes]


def _require_weights(name: str, weights: np.ndarray, rows: np.ndarray) -> None:
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < _LARGEST_WEIGHT)))):
        raise InputError(
            f"The --weight column {name!r} is {weights[bad[0]]:g} in data row "
            f"{rows[bad[0]] + 1:,}. A weight is a finite number, 0 or more."
        )
    if not weights.any():
        raise InputError(f"The --weight column {name!r} is 0 in every row, from row {rows[0] + 1}.")


def _unique_ids(name: str, column: Column) -> np.ndarray:
    texts = trimmed(column.arrow())
    codes, distinct = factorized(texts)
    if len(distinct) < len(codes):
        repeated = distinct.filter(np.bincount(codes) > 1).to_pylist()
        raise InputError(
            f"The --id column {name!r} repeats {examples(repeated)}. Each row needs an id of its "
            "own; for rows that belong together, use --group."
        )
    return np.asarray(texts.to_numpy(), dtype=object)


def _appearance_codes(column: Column) -> np.ndarray:
    """Codes 0, 1, 2… in order of first appearance. Empty cells share one."""
    codes, _ = factorized(column.arrow())
    if column.missing().any():
        codes, _ = factorized(Column("number", codes).arrow())
    return codes.astype(np.int64)


def _time_ranks(column: Column) -> np.ndarray:
    return np.unique(column.values, return_inverse=True)[1].astype(np.int64)
