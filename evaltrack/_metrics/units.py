"""Units are sets of rows that count together: a fold, a group, or a row alone."""

import functools
import itertools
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
            units = _dealt(count, most) if key is None else _dealt(count, most)[units]
        return cls(units, min(count, most))

    def members(self) -> list[np.ndarray | slice]:
        """Each unit's rows, in their order."""
        if self.count == 1:
            return [slice(None)]
        ends = np.cumsum(self.total(None))
        if (self.of_row[1:] >= self.of_row[:-1]).all():
            return [slice(start, end) for start, end in itertools.pairwise([0, *ends])]
        return [*np.split(np.argsort(self.of_row, kind="stable"), ends[:-1])]

    def total(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count)


@functools.lru_cache(maxsize=4)
def _dealt(count: int, blocks: int) -> np.ndarray:
    dealt = np.random.default_rng(0).permutation(count) % blocks
    dealt.flags.writeable = False  # all models share it
    return dealt


@functools.lru_cache(maxsize=4)
def bootstrap_draws(count: int) -> np.ndarray:
    """Units by replicates: how often each is drawn. All models share the same draws."""
    drawn = np.random.default_rng(1).integers(count, size=(count, REPLICATES))
    cells = drawn * REPLICATES + np.arange(REPLICATES)
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
