"""Find a column that all but gives the target away."""

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import Notice, examples

_FEWEST_ROWS = 20
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
# The share of a constant's mistakes, or of its squared error, that one column must remove.
_GIVES_AWAY = 0.98


def target_leaks(dataset: Dataset, rows: np.ndarray) -> list[Notice]:
    """Predict each of `rows` from its neighbour in the order of one column."""
    if len(rows) < _FEWEST_ROWS or not dataset.kinds:
        return []
    most = min(_MOST_ROWS, max(500, _MOST_CELLS // len(dataset.kinds)))
    # Shuffled, since neighbours in a file that is sorted by class would agree anyway.
    rows = np.random.default_rng(0).permutation(rows)[:most]
    target = dataset.target.values[rows]
    is_classes = bool(dataset.target.labels)
    sample = dataset.table.iloc[rows]
    strength = _classes_explained if is_classes else _variance_explained
    found = {}
    for name, kind in dataset.kinds.items():
        codes = pd.factorize(sample[name], sort=True, use_na_sentinel=False)[0]
        explained = strength(codes, target, kind in ("number", "date"))
        if explained >= _GIVES_AWAY:
            found[name] = explained
    if not found:
        return []
    measure = "of the mistakes of guessing" if is_classes else "of its variance"
    verb = "avoids" if is_classes else "explains"
    message = (
        f"{examples(found)} all but gives the target away: alone, on {len(rows):,} training rows, "
        f"it {verb} {min(found.values()):.1%} {measure}. If it is not known until the target is, "
        "or the rows are sorted by the target, leave it out with --drop."
    )
    return [Notice("target-leak", message)]


def _neighbours(codes: np.ndarray, ordered: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each row, another with the same value or else the next one; and whether it has any."""
    order = np.argsort(codes, kind="stable")
    same = codes[order][1:] == codes[order][:-1]
    like_previous, like_next = np.append(False, same), np.append(same, False)
    step = np.where(like_next & ~like_previous, 1, -1)
    step[0] = 1
    neighbour, has_one = np.empty_like(order), np.empty(len(order), bool)
    neighbour[order] = order[np.arange(len(order)) + step]
    has_one[order] = like_previous | like_next | ordered
    return neighbour, has_one


def _classes_explained(codes: np.ndarray, target: np.ndarray, ordered: bool) -> float:
    counts = np.bincount(target)
    guessing_wrong = len(target) - counts.max()
    if guessing_wrong < 5:
        return 0.0
    neighbour, has_one = _neighbours(codes, ordered)
    predicted = np.where(has_one, target[neighbour], counts.argmax())
    wrong = float(np.sum(predicted != target))
    if ordered:  # the first row of each class's range has its neighbour in the range before
        wrong -= min(wrong, np.count_nonzero(counts) - 1) * (codes.max() + 1 > len(codes) / 2)
    # A row with the wrong label misleads its neighbour too.
    return float(1 - wrong / 2 / guessing_wrong)


def _variance_explained(codes: np.ndarray, target: np.ndarray, ordered: bool) -> float:
    # Ranks, so that one far-out value neither hides a leak nor makes one.
    ranks = pd.Series(target).rank().to_numpy()
    if ranks.var() == 0:
        return 0.0
    neighbour, has_one = _neighbours(codes, ordered)
    errors = np.where(has_one, (ranks - ranks[neighbour]) ** 2 / 2, (ranks - ranks.mean()) ** 2)
    return float(1 - errors.mean() / ranks.var())
