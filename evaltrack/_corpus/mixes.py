"""The mix of classes whose mean probabilities come closest to some rows'."""

from functools import cached_property

import numpy as np
from scipy import linalg, optimize

_SUM_WEIGHT = 10.0
_FEW_CLASSES = 40
_MOST_PIVOTS = 20


def class_mix(matrix: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Least squares, among shares that are not negative and sum to 1."""
    lines = np.vstack([matrix, np.full(matrix.shape[1], _SUM_WEIGHT)])
    found = optimize.nnls(lines, np.append(mean, _SUM_WEIGHT), maxiter=100 * len(mean))[0]
    return np.asarray(found / found.sum())


class Mixes:
    """`class_mix` under many matrices that are alike."""

    def __init__(self, matrices: np.ndarray) -> None:
        self._matrices = matrices

    def of(self, means: np.ndarray, near: np.ndarray) -> np.ndarray:
        """A mix for each matrix and its line of `means`. `near` is close to them all."""
        if len(near) <= _FEW_CLASSES:
            return np.array(list(map(class_mix, self._matrices, means)))
        targets = (means[:, None] @ self._matrices)[:, 0] + _SUM_WEIGHT**2
        found = (_pivoted(*each, near > 0) for each in zip(self._grams, targets, strict=True))
        return np.array(
            [
                class_mix(matrix, mean) if own is None else own / own.sum()
                for own, matrix, mean in zip(found, self._matrices, means, strict=True)
            ]
        )

    @cached_property
    def _grams(self) -> np.ndarray:
        grams = self._matrices.swapaxes(1, 2) @ self._matrices
        grams += _SUM_WEIGHT**2
        return np.asarray(grams)


def _pivoted(gram: np.ndarray, target: np.ndarray, is_free: np.ndarray) -> np.ndarray | None:
    """Block principal pivoting (Kim and Park 2011), as SciPy's solver takes no start."""
    for _ in range(_MOST_PIVOTS):
        free = np.flatnonzero(is_free)
        lines, mix = gram.take(free, 0), np.zeros(len(target))
        _, mix[free], is_singular = linalg.lapack.dposv(lines.take(free, 1), target[free])
        if is_singular:
            break
        is_wrong = np.where(is_free, mix < 0, mix[free] @ lines - target < -1e-11)
        if not is_wrong.any():
            return mix
        is_free = is_free ^ is_wrong
    return None
