"""The labelled rows of a study, as the rest of evaltrack sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from evaltrack._data.names import OBJECTS
from evaltrack._data.rows import Rows
from evaltrack._warnings import Notice
from evaltrack._words import listed

Kind = Literal["number", "category", "date", "text"]
_MOST_NAMES = 20
_MOST_CLASSES = 30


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
    """A study's labelled rows with their features.

    Every array has one entry per labelled row, in the data's order; test data comes last.
    """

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


def describe(dataset: Dataset) -> list[str]:
    width = dataset.table.shape[1]
    rows = f"{len(dataset) - dataset.test_rows:,} rows"
    if dataset.test_rows:
        rows += f" and {dataset.test_rows:,} test rows"
    features = f"{width:,} feature{'' if width == 1 else 's'}"
    sparse = "" if dataset.kinds else " in a sparse matrix"
    lines = [f"Read {_shown(dataset.name)}: {rows}, {features}{sparse}."]
    for kind in get_args(Kind):
        if names := [_shown(name) for name, its in dataset.kinds.items() if its == kind]:
            lines.append(f"  {kind} ({len(names):,}): {_listed(names, _MOST_NAMES)}")
    if OBJECTS in dataset.kinds:
        lines = [f"Read {_shown(dataset.name)}: {rows}, which go to the models as they are."]
    lines += [f"  {role.replace('_', ' ')}: {_shown(name)}" for role, name in dataset.roles.items()]
    return [*lines, _target_line(dataset), *dataset.notes]


def _target_line(dataset: Dataset) -> str:
    rows = dataset.rows
    start = f"Target {_shown(rows.target)}: {rows.task}"
    if not rows.has_classes:
        low, high, mean = (_rounded(of(rows.latest)) for of in (np.min, np.max, np.mean))
        if low == high:  # far from 0, and close together
            low, high, mean = (f"{of(rows.latest):,.12g}" for of in (np.min, np.max, np.mean))
        return f"{start}, from {low} to {high}, mean {mean}."
    counts = np.bincount(rows.latest, minlength=len(rows.labels))
    classes = [f"{_shown(label)} ({n:,})" for label, n in zip(rows.labels, counts, strict=True)]
    return f"{start}, {len(classes):,} classes: {_listed(classes, _MOST_CLASSES)}."


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def _listed(items: Sequence[str], most: int) -> str:
    return ", ".join(items) if len(items) <= most else listed(items, most)


def _shown(text: str) -> str:
    """Short, and with no control characters to upset a terminal."""
    text = text if len(text) <= 40 else text[:39] + "…"
    return text if text.isprintable() else repr(text)
