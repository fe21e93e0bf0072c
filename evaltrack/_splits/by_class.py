"""Cuts that keep the class shares. Unlike scikit-learn's, they accept rare classes."""

import numpy as np


def _shuffled_by_class(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(len(classes))
    return shuffled[np.argsort(classes[shuffled], kind="stable")]


def _ranks_within_class(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = _shuffled_by_class(classes, rng)
    ranks = np.empty(len(classes), np.intp)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def deal(classes: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold: every class's shuffled rows are dealt in turn."""
    places = np.empty(len(classes), np.intp)
    places[_shuffled_by_class(classes, rng)] = np.arange(len(classes)) % folds
    return places


def choose(classes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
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
