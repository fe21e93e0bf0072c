"""Units are sets of rows that count together: a fold, a group, or a row alone."""

import functools
from dataclasses import dataclass

import numpy as np

from evaltrack._data.rows import Rows

REPLICATES = 1000
_MOST_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Units:
    of_row: np.ndarray
    count: int

    @classmethod
    def of_sizes(cls, sizes: np.ndarray | list[int]) -> "Units":
        return cls(np.repeat(np.arange(len(sizes)), sizes), len(sizes))

    @classmethod
    def independent(cls, rows: Rows) -> "Units":
        """Rows or groups. Past 2,000 they are dealt at random into 2,000 blocks.

        Blocks of independent units are independent, so the spread is the same at a fixed cost.
        """
        units = np.arange(len(rows))
        if rows.groups is not None:
            units = np.unique(rows.groups, return_inverse=True)[1]
        count = int(units.max()) + 1
        if count > _MOST_UNITS:
            units = np.random.default_rng(0).permutation(count)[units] % _MOST_UNITS
        return cls(units, min(count, _MOST_UNITS))

    def total(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count)


@functools.lru_cache(maxsize=4)
def bootstrap_draws(count: int) -> np.ndarray:
    """Units by replicates: how often each is drawn. All models share the same draws."""
    drawn = np.random.default_rng(1).integers(count, size=(count, REPLICATES))
    cells = drawn * REPLICATES + np.arange(REPLICATES)
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
