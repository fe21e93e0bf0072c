"""Checks for what flatters a result: copies across a split, a leak, an identifier."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.duplicates import duplicate_rows
from evaltrack._data.leaks import target_leaks
from evaltrack._data.names import OBJECTS
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

_FEWEST_ROWS = 20
_ID_NAME = r"(?i:(?:^|[\W_])(?:id|key|index|uuid|no|nr)$|^unnamed: 0$|^id[\W_])|[a-z]I[dD]$"


def check_dataset(
    dataset: Dataset, held_out: np.ndarray, test_sets: Iterable[tuple[np.ndarray, np.ndarray]]
) -> list[Notice]:
    """`held_out` marks rows; `test_sets` gives the training and test positions of each split."""
    identifiers = _identifiers(dataset)
    notices = duplicate_rows(dataset, test_sets, identifiers)
    notices += target_leaks(dataset, np.flatnonzero(~held_out))
    if identifiers:
        verb = "has" if len(identifiers) == 1 else "each have"
        message = (
            f"{examples(identifiers)} {verb} a different value in each of the "
            f"{len(dataset) - dataset.test_rows:,} rows, like an identifier. A model can only "
            "memorise it, or learn the order of the rows. Give it to --id or --drop."
        )
        notices.append(Caution.ID_COLUMN(message))
    return notices


def _identifiers(dataset: Dataset) -> list[str]:
    rows = len(dataset) - dataset.test_rows  # test data may number its rows afresh
    if rows < _FEWEST_ROWS:
        return []
    table = dataset.table.iloc[:rows] if dataset.test_rows and dataset.kinds else dataset.table
    return [
        name
        for name, kind in dataset.kinds.items()
        if kind in ("number", "category")
        and name not in (OBJECTS, *dataset.roles.values())
        and _is_identifier(name, table[name], kind)
    ]


def _is_identifier(name: str, column: pd.Series, kind: str) -> bool:
    if kind == "number" and column.dtype.kind != "i":
        return False
    if (len(column) > 1000 and not column.iloc[:1000].is_unique) or not column.is_unique:
        return False
    if kind == "category":
        return True
    # Amounts can be all different too: an identifier counts the rows, or is named like one.
    span = int(column.max()) - int(column.min())
    return span < 1.1 * len(column) or re.search(_ID_NAME, name) is not None
