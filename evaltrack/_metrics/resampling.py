"""The test-row bootstrap's draws. They depend only on the rows, so all models share them."""

import functools
from dataclasses import dataclass

import numpy as np

REPLICATES = 1000
_MOST_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Resampling:
    units: np.ndarray  # each row's unit: what is drawn whole
    draws: np.ndarray  # units by replicates: how often each is drawn

    @property
    def count(self) -> int:
        return len(self.draws)


def resampling_of(rows: int, groups: np.ndarray | None) -> Resampling:
    """Units are rows or groups. Past 2,000 they are dealt at random into 2,000 blocks.

    Blocks of independent units are independent, so the spread is the same at a fixed cost.
    """
    units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    count = int(units.max()) + 1
    if count > _MOST_UNITS:
        units = np.random.default_rng(0).permutation(count)[units] % _MOST_UNITS
    return Resampling(units, _draws(min(count, _MOST_UNITS)))


@functools.lru_cache(maxsize=4)
def _draws(count: int) -> np.ndarray:
    drawn = np.random.default_rng(1).integers(count, size=(count, REPLICATES))
    cells = drawn * REPLICATES + np.arange(REPLICATES)
    return np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
