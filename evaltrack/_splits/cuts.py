"""Cuts that keep the class shares, whole groups, or the order in time.

Unlike scikit-learn's, they accept rare classes.
"""

import numpy as np
from scipy import sparse


def _shuffled_by_class(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(len(classes))
    return shuffled[np.argsort(classes[shuffled], kind="stable")]


def _ranks_within_class(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = _shuffled_by_class(classes, rng)
    ranks = np.empty(len(classes), np.intp)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def deal_by_class(classes: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold: every class's shuffled rows are dealt in turn."""
    places = np.empty(len(classes), np.intp)
    places[_shuffled_by_class(classes, rng)] = np.arange(len(classes)) % folds
    return places


def choose_by_class(classes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of `size` rows, with every class of two rows or more on both sides if size allows."""
    counts = np.bincount(classes)
    most = np.maximum(counts - 1, 0)
    if most.sum() < size:
        most = counts
    least = np.minimum(most, 1)
    if least.sum() > size:
        least = np.zeros_like(counts)
    ideal = counts * size / len(classes)
    quota = np.clip(ideal.astype(int), least, most)
    ideal += rng.random(len(counts)) * 1e-6  # so that ties do not favour the first labels
    while quota.sum() < size:
        quota[np.argmax(np.where(quota < most, ideal - quota, -np.inf))] += 1
    while quota.sum() > size:
        quota[np.argmax(np.where(quota > least, quota - ideal, -np.inf))] -= 1
    return _ranks_within_class(classes, rng) < quota[classes]


def balanced_order(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order whose every prefix keeps the class shares."""
    progress = (_ranks_within_class(classes, rng) + 0.5) / np.bincount(classes)[classes]
    return np.lexsort((rng.random(len(classes)), progress))


def _class_counts(groups: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Each row's group, numbered from 0, and a table of groups by classes."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return numbers, sparse.csr_array((np.ones(len(groups)), (numbers, classes)))


def choose_by_group(
    groups: np.ndarray, classes: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of whole groups with about `size` rows."""
    numbers, counts = _class_counts(groups, classes)
    sizes = np.bincount(numbers)
    # A group stands for the class of which it holds the largest part.
    strata = np.ravel(counts.multiply(1 / np.maximum(np.bincount(classes), 1)).argmax(axis=1))
    preferred = choose_by_class(strata, round(len(sizes) * size / len(groups)), rng)
    order = balanced_order(strata, rng)
    chosen = np.zeros(len(sizes), bool)
    missing = size
    for group in order[np.argsort(~preferred[order], kind="stable")]:
        if sizes[group] < 2 * missing:
            chosen[group] = True
            missing -= int(sizes[group])
    if not chosen.any():
        chosen[np.argmin(sizes)] = True
    return chosen[numbers]


def deal_by_group(
    groups: np.ndarray,
    classes: np.ndarray,
    folds: int,
    rng: np.random.Generator,
    vary: bool = False,
    taken: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's fold. The largest groups go first, each to one of the emptiest folds.

    `vary` blurs that order, or groups of distinct sizes would be dealt alike in every repeat.
    `taken` counts the rows of each class that each fold already holds.
    """
    numbers, counts = _class_counts(groups, classes)
    sizes = np.bincount(numbers)
    held = np.zeros((folds, counts.shape[1])) if taken is None else taken.astype(float)
    filled = held.sum(axis=1)
    totals = np.bincount(classes, minlength=held.shape[1]) + held.sum(axis=0)
    noise = rng.random(len(sizes))
    places = np.empty(len(sizes), np.intp)
    for group in np.argsort(-sizes * (1 + noise) if vary else -sizes - noise, kind="stable"):
        own = slice(counts.indptr[group], counts.indptr[group + 1])
        labels, amounts = counts.indices[own], counts.data[own]
        slack = sizes[group] if filled.min() else 1
        open_folds = np.flatnonzero(filled < filled.min() + slack)
        crowding = held[open_folds][:, labels] @ (amounts / totals[labels])
        # Rounded, or each build of NumPy would break ties in its own way.
        places[group] = fold = open_folds[np.argmin(crowding.round(9))]
        held[fold, labels] += amounts
        filled[fold] += sizes[group]
    return places[numbers]


def periods_of(times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's period: its time, or with groups the shortest span that no group straddles."""
    if groups is None:
        return times
    group_end = np.zeros(groups.max() + 1, times.dtype)
    np.maximum.at(group_end, groups, times)
    reach = np.arange(times.max() + 1)
    np.maximum.at(reach, times, group_end[groups])
    ends_a_period = np.maximum.accumulate(reach) == np.arange(len(reach))
    return (np.cumsum(ends_a_period) - ends_a_period)[times]


def latest_periods(row_periods: np.ndarray, size: int) -> np.ndarray:
    """A mask of the latest periods, with as near to `size` rows as they allow."""
    distinct, counts = np.unique(row_periods, return_counts=True)
    if len(distinct) < 2:
        return np.ones(len(row_periods), bool)
    later = len(row_periods) - np.cumsum(counts)[:-1]
    return row_periods > distinct[np.argmin(np.abs(later - size))]


def blocks_in_time(row_periods: np.ndarray, count: int) -> np.ndarray:
    """Each row's block, of `count` successive ones that are as even as the periods allow."""
    _, period_of_row, counts = np.unique(row_periods, return_inverse=True, return_counts=True)
    rows_before = np.concatenate([[0], np.cumsum(counts)])
    starts = [0]
    for left in range(count, 1, -1):
        done = rows_before[starts[-1]]
        ideal = done + (len(row_periods) - done) / left
        possible = rows_before[starts[-1] + 1 : len(counts) - left + 2]
        starts.append(starts[-1] + 1 + int(np.argmin(np.abs(possible - ideal))))
    return np.searchsorted(starts, period_of_row, side="right") - 1
