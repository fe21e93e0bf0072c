"""Data that still has answers in it, from a sheet of `predict`, `review` or `agreement`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evaltrack._data.cells import to_column
from evaltrack._data.dataset import Dataset
from evaltrack._data.row_keys import plain_cells
from evaltrack._errors import InputError, examples

REVIEW_COLUMNS = ("row", "actual", "suggested", "doubt")
MAJORITY_COLUMNS = ("tie", "disputed", "codes")
SYSTEM = "system:"  # and its name: a column beside those
_NEVER_WRONG = 500  # rows
_ADDED = re.compile(r"(?:new_)*(predicted|final|confident|seen|score:(.+))", re.DOTALL)


def answer_columns(dataset: Dataset) -> list[str]:
    """The features that evaltrack added, for this target. A model would learn to copy them."""
    target, names = dataset.rows.target, [*dataset.kinds, *dataset.unused, dataset.rows.target]
    if set(REVIEW_COLUMNS) <= set(names) and {"suggested", "doubt"} & {*dataset.kinds, target}:
        raise InputError(
            f"This is a sheet of `review`: {examples(REVIEW_COLUMNS)} and the columns after them "
            "give the labels away, and it lacks the held-out rows. Copy your corrections into the "
            "study's data, and run that."
        )
    added = added_columns(names, dataset.rows.labels)
    if added and "train_only" not in dataset.roles and (target in added or _is_filled_in(dataset)):
        raise InputError(
            f"{target!r} holds a model's own answers, from `predict`, and a score by those means "
            "nothing. Leave it empty where no person gave the code, or mark those rows with "
            "--train-only."
        )
    added += majority_columns(names, _lists_codes(dataset))
    return [name for name in added if name in dataset.kinds]


def majority_columns(names: Sequence[str], is_sheet: bool = False) -> list[str]:
    """The columns that `agreement` wrote beside the majority, if it did."""
    if not (is_sheet or {"tie", "disputed"} <= set(names)):
        return []
    return [name for name in names if name in MAJORITY_COLUMNS or name.startswith(SYSTEM)]


def _lists_codes(dataset: Dataset) -> bool:
    """Whether `codes` has who gave each row its label. People may have deleted the marks."""
    if "codes" not in dataset.kinds or not dataset.rows.has_classes:
        return False
    cells = zip(dataset.table["codes"], dataset.rows.shown(dataset.rows.y_true), strict=True)
    return bool(np.mean([f": {label}" in str(cell) for cell, label in cells]) > 0.5)


def added_columns(names: Iterable[Any], labels: tuple[str, ...]) -> list[str]:
    """The columns that `predict` wrote, if it has scored these classes."""
    added = {name: found for name in names if (found := _ADDED.fullmatch(str(name)))}
    return list(added) if any(found[2] in labels for found in added.values()) else []


def _is_filled_in(dataset: Dataset) -> bool:
    """Whether the target repeats the model without fail, on many rows that were left to it."""

    def cells(name: str) -> np.ndarray:
        if name in dataset.unused:
            return plain_cells(dataset.unused[name].take(dataset.rows.numbers).arrow())
        return plain_cells(
            to_column(dataset.table[name] if name in dataset.kinds else [None] * len(dataset))
        )

    rows, predicted, among = dataset.rows, cells("predicted"), cells("confident") == "True"
    return bool(among.sum() >= _NEVER_WRONG and (predicted == rows.shown(rows.y_true))[among].all())
