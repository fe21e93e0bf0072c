"""Choose the feature columns, and cut them out of what a Python caller gave."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.columns import Column, without_infinities
from evaltrack._data.names import distinct_names, find_column, pair_columns
from evaltrack._data.sources import is_sparse
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice


def choose_features(
    names: Sequence[str],
    target: str,
    roles: dict[str, str],
    not_features: Sequence[str],
    options: DataOptions,
) -> list[str]:
    """In the data's order."""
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
