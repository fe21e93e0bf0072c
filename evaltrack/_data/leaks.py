"""Find a column that all but gives the target away."""

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

_FEWEST_ROWS = 20
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
# The share of a constant's mistakes, or of its squared error, that one column must remove.
# In a small sample a merely good column, like an iris's petal width, can get close by luck.
_GIVES_AWAY = 0.99
_GIVES_AWAY_AT_SCALE = 0.95
_MANY_MISTAKES = 120


def target_leaks(dataset: Dataset, rows: np.ndarray) -> list[Notice]:
    """Predict each of `rows` from its neighbour in the order of one column."""
    if len(rows) < _FEWEST_ROWS or not dataset.kinds:
        return []
    most = min(_MOST_ROWS, max(500, _MOST_CELLS // len(dataset.kinds)))
    # Shuffled, since neighbours in a file that is sorted by class would agree anyway.
    rows = np.random.default_rng(0).permutation(rows)[:most]
    target = dataset.rows.y_true[rows]
    is_classes = dataset.rows.has_classes
    mistakes = len(target) - np.bincount(target).max() if is_classes else 0
    if (is_classes and mistakes < 5) or target.min() == target.max():
        return []
    if not is_classes:  # ranks, so that one far-out value neither hides a leak nor makes one
        target = pd.Series(target).rank().to_numpy()
    found = {}
    for name, column in dataset.table.items():
        ordered = dataset.kinds[name] in ("number", "date")
        codes = pd.factorize(column.values.take(rows), sort=ordered, use_na_sentinel=False)[0]
        if not ordered:  # values seen once say only that they are rare
            codes = np.where(np.bincount(codes)[codes] > 1, codes, -1)
        guesses = target[_neighbours(codes)]
        if is_classes:
            # A row with the wrong label misleads its neighbour too, and so counts twice.
            explained = 1 - _wrong(guesses, target, codes) / 2 / mistakes
        else:
            explained = 1 - np.mean((guesses - target) ** 2) / 2 / target.var()
        if explained >= (_GIVES_AWAY_AT_SCALE if mistakes >= _MANY_MISTAKES else _GIVES_AWAY):
            found[name] = explained
    if not found:
        return []
    share = f"{min(found.values()):.1%}"
    effect = f"avoids {share} of a constant's mistakes" if is_classes else f"explains {share} of it"
    message = (
        f"The target is all but given away by {examples(found)}: on {len(rows):,} training rows, "
        f"one column alone {effect}. If it is known only once the target is, or only reflects "
        "the order of the rows, leave it out with --drop."
    )
    return [Caution.TARGET_LEAK(message)]


def _neighbours(codes: np.ndarray) -> np.ndarray:
    """For each row, another with the same value, or else the one with the next lower value."""
    order = np.argsort(codes, kind="stable")
    same = np.diff(codes[order]) == 0
    step = np.where(np.append(same, False) & ~np.append(False, same), 1, -1)
    step[0] = 1
    neighbours = np.empty_like(order)
    neighbours[order] = order[np.arange(len(order)) + step]
    return neighbours


def _wrong(guesses: np.ndarray, target: np.ndarray, codes: np.ndarray) -> int:
    # Where each class has a range of its own, the first row of a range is always guessed wrong.
    is_continuous = codes.max() >= len(codes) / 2
    borders = min(len(np.unique(target)) - 1, len(target) // 10) if is_continuous else 0
    return max(0, int(np.sum(guesses != target)) - borders)
