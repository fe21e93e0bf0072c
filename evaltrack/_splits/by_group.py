"""Cuts that keep every group whole: even in size first, and in class shares second."""

import numpy as np
from scipy import sparse

from evaltrack._splits import by_class


def _class_counts(groups: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Each row's group, numbered from 0, and a table of groups by classes."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return numbers, sparse.csr_array((np.ones(len(groups)), (numbers, classes)))


def choose(
    groups: np.ndarray, classes: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """A mask of whole groups with about `size` rows."""
    numbers, counts = _class_counts(groups, classes)
    sizes = np.bincount(numbers)
    # A group stands for the class of which it holds the largest part.
    strata = np.ravel(counts.multiply(1 / np.maximum(np.bincount(classes), 1)).argmax(axis=1))
    preferred = by_class.choose(strata, round(len(sizes) * size / len(groups)), rng)
    order = by_class.balanced_order(strata, rng)
    chosen = np.zeros(len(sizes), bool)
    missing = size
    for group in order[np.argsort(~preferred[order], kind="stable")]:
        if sizes[group] < 2 * missing:
            chosen[group] = True
            missing -= int(sizes[group])
    if not chosen.any():
        chosen[np.argmin(sizes)] = True
    return chosen[numbers]


def deal(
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
