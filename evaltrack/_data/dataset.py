"""The labelled rows of a study, as the rest of evaltrack sees them."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._warnings import Notice

Kind = Literal["number", "category", "date", "text"]


@dataclass(frozen=True)
class Spelling:
    """How the data writes numbers, dates and gaps."""

    decimal: str | None = None  # as the user gave these two, and `missing`
    date_order: str | None = None
    saw_comma: bool = False  # some column had a decimal comma
    missing: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)  # by column, where it showed one
    date_orders: dict[str, str] = field(default_factory=dict)  # the same

    def date_order_of(self, name: str) -> str | None:
        """The column's own, or else the one that all the others share."""
        shown = set(self.date_orders.values())
        return self.date_orders.get(name) or (min(shown) if len(shown) == 1 else None)


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry per labelled row, in the data's order; test data comes last."""

    name: str
    rows: Rows
    features: Any  # what a user's estimator is given: a DataFrame, array, sparse matrix or list
    table: Any  # the same as a DataFrame of typed columns, or the sparse matrix; for presets
    kinds: dict[str, Kind]  # by column of `table`; empty for a sparse matrix
    given_rows: int  # how many the data has, counting those with no target
    test_rows: int  # how many of the last rows came from `test_data`
    keys: np.ndarray | None  # codes of the `baseline_by` column
    roles: dict[str, str]  # the column behind each of `roles.ROLES` that was given
    column_hashes: dict[str, str]  # by folded name, for every column, used or not
    fingerprint: str
    notes: tuple[str, ...]  # what the reader decided, such as which sheet it read
    notices: tuple[Notice, ...]
    spelling: Spelling = field(default_factory=Spelling)
    all_columns: bool = True  # whether every column of the caller's X is a feature
    clock: np.ndarray | None = None  # the `time` column's own numbers or dates
    unused: dict[str, Any] = field(default_factory=dict)  # each other `Column`, of all the rows

    def __getstate__(self) -> dict[str, Any]:
        """Workers have no use for the other columns."""
        return vars(self) | {"unused": {}}

    def __len__(self) -> int:
        return len(self.rows)
