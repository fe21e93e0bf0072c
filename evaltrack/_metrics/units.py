"""Units are sets of rows that count together: a fold, a group, or a row alone."""

import functools
from dataclasses import dataclass

import numpy as np

from evaltrack._data.rows import Rows

REPLICATES = 1000
MOST_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Units:
    of_row: np.ndarray
    count: int

    @classmethod
    def of_sizes(cls, sizes: np.ndarray | list[int]) -> "Units":
        return cls(np.repeat(np.arange(len(sizes)), sizes), len(sizes))

    @classmethod
    def independent(cls, rows: Rows, most: int = MOST_UNITS, in_time: bool = False) -> "Units":
        """Rows or groups. Past `most` they are dealt at random into that many blocks.

        Blocks of independent units are independent, so the spread is the same at a fixed cost.
        `in_time`, rows that have times are merged with their neighbours, and keep their order.
        """
        in_time = in_time and rows.times is not None
        key, units = rows.times if in_time else rows.groups, np.arange(len(rows))
        if key is not None:
            units = np.unique(key, return_inverse=True)[1]
        count = int(units.max()) + 1
        if count > most and in_time:
            units = units * most // count
        elif count > most:
            units = np.random.default_rng(0).permutation(count)[units] % most
        return cls(units, min(count, most))

    def total(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count)


@functools.lru_cache(maxsize=4)
def bootstrap_draws(count: int) -> np.ndarray:
    """Units by replicates: how often each is drawn. All models share the same draws."""
    drawn = np.random.default_rng(1).integers(count, size=(count, REPLICATES))
    cells = drawn * REPLICATES + np.arange(REPLICATES)
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
