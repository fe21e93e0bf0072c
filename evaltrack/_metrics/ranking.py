"""ROC AUC and average precision: of the positive class, or the mean of each against the rest."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from evaltrack._metrics.resampling import Resampling

NAMES = ("roc_auc", "average_precision")
_MOST_THRESHOLDS = 100


def exact(actual: np.ndarray, scores: np.ndarray, classes: Iterable[int]) -> np.ndarray:
    """Both metrics, in the order of NAMES."""
    per_class = []
    for code in classes:
        is_positive = actual == code
        thresholds, positives = np.unique(scores[is_positive, code], return_counts=True)
        negatives = np.sort(scores[~is_positive, code])
        below, not_above = (np.searchsorted(negatives, thresholds, side) for side in _SIDES)
        above = len(negatives) - not_above
        per_class.append(
            _areas(positives[::-1], above[::-1], (not_above - below)[::-1], len(negatives))
        )
    return _mean_of_defined(np.array(per_class))


_SIDES: tuple = ("left", "right")


def replicates(
    actual: np.ndarray, scores: np.ndarray, classes: Iterable[int], resampling: Resampling
) -> np.ndarray:
    """Both metrics for each bootstrap replicate.

    Only a score's place among the positives' scores matters, so rows are counted into bins
    between those. Past 100 the bins are merged, and the replicates shifted by what that changes.
    """
    per_class = []
    # Whole numbers this small are exact in single precision, which is twice as quick.
    counting = np.float32 if len(actual) < 2**22 else np.float64
    draws = resampling.draws.astype(counting)
    for code in classes:
        is_positive, column = actual == code, scores[:, code]
        thresholds = np.unique(-column[is_positive])
        thresholds = thresholds[:: -(-len(thresholds) // _MOST_THRESHOLDS) or 1]
        places = np.searchsorted(thresholds, -column)
        bins = 2 * places + (np.append(thresholds, np.nan)[places] == -column)
        count = 2 * len(thresholds) + 1
        table = sparse.csr_array(
            (np.ones(len(actual), counting), (bins + count * is_positive, resampling.units)),
            shape=(2 * count, resampling.count),
        )
        counts = np.column_stack([table.sum(axis=1), table @ draws]).astype(float)
        negatives, positives = counts[:count], counts[count:]
        above = np.cumsum(negatives, axis=0) - negatives
        binned = _areas(positives, above, negatives, negatives.sum(axis=0))
        shift = exact(actual, scores, [code]) - binned[:, 0]
        per_class.append(binned[:, 1:] + shift[:, None])
    return _mean_of_defined(np.array(per_class))


def _areas(
    positives: np.ndarray, above: np.ndarray, tied: np.ndarray, negatives: np.ndarray | int
) -> np.ndarray:
    """From the positives at each falling threshold, and the negatives above it and at it."""
    found = np.cumsum(positives, axis=0)
    total = positives.sum(axis=0)
    total = np.where((total > 0) & (negatives > 0), total, np.nan)
    outranked = (positives * (negatives - above - tied / 2)).sum(axis=0)
    precision = found / np.maximum(found + above + tied, 1)
    return (
        np.array([outranked / np.maximum(negatives, 1), (positives * precision).sum(axis=0)])
        / total
    )


def _mean_of_defined(per_class: np.ndarray) -> np.ndarray:
    defined = np.isfinite(per_class).sum(axis=0)
    return np.nansum(per_class, axis=0) / np.where(defined, defined, np.nan)
