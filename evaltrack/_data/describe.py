"""The lines with which a run begins: what was read."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from evaltrack._data.dataset import Dataset, Kind
from evaltrack._data.names import OBJECTS
from evaltrack._words import listed

_MOST_NAMES = 20
_MOST_CLASSES = 30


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
