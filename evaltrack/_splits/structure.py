"""What a split must respect, and the two cuts that every design is made of."""

from dataclasses import dataclass

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._splits import by_class, by_group, by_time
from evaltrack._splits.table import Fold

_STREAMS = ("held_out", "folds", "inner", "curve", "bootstrap", "chance", "growth")


def random_stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """A generator of its own for each purpose, so that one choice never moves another."""
    return np.random.default_rng([seed, _STREAMS.index(purpose), *numbers])


@dataclass(frozen=True)
class Structure:
    classes: np.ndarray  # all 0 where classes do not matter
    groups: np.ndarray | None = None
    eras: np.ndarray | None = None  # spans of time that no equal times and no group straddle

    @classmethod
    def of(cls, dataset: Dataset, stratified: bool = True) -> "Structure":
        by_label = stratified and dataset.target.labels
        classes = dataset.target.values if by_label else np.zeros(len(dataset), np.int32)
        eras = None if dataset.times is None else by_time.eras(dataset.times, dataset.groups)
        return cls(classes, dataset.groups, eras)

    def most_folds(self, rows: np.ndarray) -> int:
        if self.eras is not None:
            return len(np.unique(self.eras[rows])) - 1
        return len(rows) if self.groups is None else len(np.unique(self.groups[rows]))

    def set_aside(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """About `size` of the rows: exactly that many, unless groups or equal times forbid it."""
        if self.eras is not None:
            return rows[by_time.latest(self.eras[rows], size)]
        if self.groups is not None:
            return rows[by_group.choose(self.groups[rows], self.classes[rows], size, rng)]
        return rows[by_class.choose(self.classes[rows], size, rng)]

    def folds(
        self, rows: np.ndarray, count: int, rng: np.random.Generator, repeat: int = 0
    ) -> list[Fold]:
        if self.eras is not None:
            return time_folds(rows, by_time.blocks(self.eras[rows], count + 1))
        if self.groups is not None:
            places = by_group.deal(self.groups[rows], self.classes[rows], count, rng, repeat > 0)
        else:
            places = by_class.deal(self.classes[rows], count, rng)
        return dealt_folds(rows, places, repeat)

    def resample(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A draw with replacement, of whole groups where there are any, in the data's order."""
        units = rows if self.groups is None else self.groups[rows]
        distinct, unit_of_row = np.unique(units, return_inverse=True)
        draws = np.bincount(
            rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct)
        )
        return np.repeat(rows, draws[unit_of_row])


def dealt_folds(rows: np.ndarray, places: np.ndarray, repeat: int = 0) -> list[Fold]:
    """A fold for each distinct place, which tests the rows in that place."""
    order = np.argsort(places, kind="stable")
    tests = np.split(rows[order], np.flatnonzero(np.diff(places[order])) + 1)
    return [Fold(repeat, index, test) for index, test in enumerate(tests)]


def time_folds(rows: np.ndarray, blocks: np.ndarray) -> list[Fold]:
    """Fold j trains on blocks 0…j and tests on the next."""
    return [
        Fold(0, index, rows[blocks == block], rows[blocks < block])
        for index, block in enumerate(np.unique(blocks)[1:])
    ]
