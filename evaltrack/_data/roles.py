"""What each column is for: a feature, or an id, a group, a weight and the like."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evaltrack._data.columns import Column, ColumnReader, without_infinities
from evaltrack._data.names import distinct_names, find_column, pair_columns
from evaltrack._data.numbers import number_cells, without_missing
from evaltrack._data.rows import Selection
from evaltrack._data.sources import is_sparse
from evaltrack._data.texts import factorized, trimmed, without_point_zero
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice

ROLES = ("id", "group", "time", "weight", "baseline_by", "train_only")
_YES, _NO = ("1", "true", "yes", "y", "x"), ("0", "false", "no", "n")
_LARGEST_WEIGHT = 1e290  # their sum must still fit in a float


def choose_features(
    names: Sequence[str],
    target: str,
    roles: dict[str, str],
    not_features: Sequence[str],
    options: DataOptions,
) -> list[str]:
    """The names of the feature columns, in the data's order."""
    named = {find_column(given, names) for given in options.feature}
    dropped = {find_column(given, names) for given in options.drop}
    for what, name in (
        ("target", target),
        ("id", roles.get("id")),
        ("train-only", roles.get("train_only")),
    ):
        if name in named:
            raise InputError(f"{name!r} is the --{what} column, so it cannot be a --feature.")
    if both := sorted(named & dropped):
        raise InputError(f"{examples(both)} is given to both --feature and --drop.")
    steering = {roles.get(role) for role in ("id", "group", "time", "weight", "train_only")}
    chosen = named or set(names) - dropped - steering - {target, *not_features}
    if not chosen:
        raise InputError(
            f"No column is left to learn from: the data has {examples(names)}, "
            f"and the target is {target!r}."
        )
    return [name for name in names if name in chosen]


def vet_features(columns: dict[str, Column], stop: bool) -> tuple[dict[str, Column], list[Notice]]:
    """Warn of what could not be read; for numbers, `stop` makes that an error."""
    notices = []
    for name, column in columns.items():
        if column.ambiguity and column.could_be == "number" and stop:
            raise InputError(f"{column.ambiguity} Or give {name!r} to --drop or --text.")
        if column.ambiguity:
            message = (
                f"The column {name!r} looks like {column.could_be}s, but some cells are ambiguous "
                f"or stray, so it is read as {column.kind}. Correct them, or give --date-order "
                "or --decimal."
            )
            private = f"{column.ambiguity} Until then it is read as {column.kind}."
            notices.append(Caution.UNREAD_COLUMN(message, private))
    finite = {name: without_infinities(column) for name, column in columns.items()}
    if changed := [name for name in columns if finite[name] is not columns[name]]:
        count = sum(int(np.isinf(columns[name].values).sum()) for name in changed)
        message = f"Infinite values ({count:,}, in {examples(changed)}) count as missing."
        notices.append(Caution.INFINITE_VALUES(message))
    return finite, notices


def callers_features(data: Any, test: Any, names: Sequence[str], rows: np.ndarray) -> Any:
    """The caller's X in its own type: only these columns and rows, and then the test rows."""
    if is_sparse(data):
        import scipy.sparse

        whole = data if test is None else scipy.sparse.vstack([data, test], format="csr")
        whole = whole if whole.format in ("csr", "csc") else whole.tocsr()
        return whole if len(rows) == whole.shape[0] else whole[rows]
    if isinstance(data, pd.DataFrame):
        whole = _frame_columns(data, names)
        if test is not None:
            whole = _stack_frames(whole, _frame_columns(test, names))
        return whole if len(rows) == len(whole) else whole.iloc[rows]
    if isinstance(data, pd.Series):
        whole = data if test is None else pd.concat([data, pd.Series(test, name=data.name)])
        return whole if len(rows) == len(whole) else whole.iloc[rows]
    if isinstance(data, Sequence):
        items = [*data, *(() if test is None else test)]
        if names[0].isdigit() and np.iterable(items[0]) and len(names) < len(list(items[0])):
            items = [[cells[int(name) - 1] for name in names] for cells in map(list, items)]
        return [items[row] for row in rows]
    try:
        whole = np.asarray(data) if test is None else np.concatenate([data, test])
    except ValueError:
        raise InputError("The rows of the data and of the test data differ in shape.") from None
    if whole.ndim == 2 and len(names) < whole.shape[1]:
        whole = whole[:, [int(name) - 1 for name in names]]
    return whole if len(rows) == len(whole) else whole[rows]


def _frame_columns(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    own = distinct_names(frame.columns)
    if own == list(names):
        return frame
    return frame.iloc[:, pd.Index(own).get_indexer(list(pair_columns(names, own).values()))]


def _stack_frames(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    whole = pd.concat([first, second.set_axis(first.columns, axis=1)])
    # pandas forgets that a column is categorical when the two have different categories.
    for position, (before, after) in enumerate(zip(first.dtypes, whole.dtypes, strict=True)):
        if isinstance(before, pd.CategoricalDtype) and before != after:
            whole.isetitem(position, whole.iloc[:, position].astype("category"))
    return whole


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
    """The entries for `rows` of each role that has a column."""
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
