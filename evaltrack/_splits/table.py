"""The table of splits. Every design fills it, and nothing downstream knows how."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evaltrack._data.dataset import Target
from evaltrack._digest import digest

Design = Literal["k-fold", "loo", "validation", "holdout", "time", "custom"]


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows are positions among the labelled rows, in ascending order."""

    repeat: int
    index: int
    test: np.ndarray
    listed_train: np.ndarray | None = None  # None: all the rows that are not tested

    def train(self, among: np.ndarray) -> np.ndarray:
        if self.listed_train is not None:
            return self.listed_train
        return np.delete(among, np.searchsorted(among, self.test))


@dataclass(frozen=True, eq=False)
class Splits:
    design: Design
    target: Target
    rows: np.ndarray  # each position's row number in the data as read
    is_held_out: np.ndarray
    folds: tuple[Fold, ...]  # ordered by repeat, then by index
    groups: np.ndarray | None = None
    ids: np.ndarray | None = None
    stratified: bool = True
    test_file: bool = False  # the held-out set is an independent sample

    @cached_property
    def training(self) -> np.ndarray:
        return np.flatnonzero(~self.is_held_out)

    @cached_property
    def held_out(self) -> np.ndarray:
        return np.flatnonzero(self.is_held_out)

    @cached_property
    def tested(self) -> np.ndarray:
        """The test rows of every fold, one fold after the other: the order of `cv` predictions."""
        return np.concatenate([np.empty(0, np.intp), *(fold.test for fold in self.folds)])

    @cached_property
    def fold_bounds(self) -> np.ndarray:
        """Fold j holds `tested[fold_bounds[j] : fold_bounds[j + 1]]`."""
        return np.cumsum([0, *(len(fold.test) for fold in self.folds)])

    @cached_property
    def first_tests(self) -> np.ndarray:
        """Where in `tested` each row is tested for the first time."""
        return np.unique(self.tested, return_index=True)[1]

    @property
    def repeats(self) -> int:
        return self.folds[-1].repeat + 1 if self.folds else 1

    @property
    def folds_per_repeat(self) -> int:
        return len(self.folds) // self.repeats

    @property
    def has_fold_spread(self) -> bool:
        """Whether there are folds, each large enough to have a score of its own."""
        return self.folds_per_repeat > 1 and self.design != "loo"

    @cached_property
    def test_ratio(self) -> float:
        """Test rows ÷ training rows, from the mean fold sizes."""
        return len(self.tested) / sum(map(self.train_size, self.folds))

    def train(self, fold: Fold) -> np.ndarray:
        return fold.train(self.training)

    def train_size(self, fold: Fold) -> int:
        if fold.listed_train is None:
            return len(self.training) - len(fold.test)
        return len(fold.listed_train)

    def fold_slice(self, number: int) -> slice:
        return slice(self.fold_bounds[number], self.fold_bounds[number + 1])

    @cached_property
    def fingerprint(self) -> str:
        """The targets in row order, and each row's place."""
        places = [
            digest([fold.repeat, fold.index], fold.test, fold.listed_train) for fold in self.folds
        ]
        return digest(self.target.labels, self.target.values, self.rows, self.held_out, places)

    @cached_property
    def held_out_fingerprint(self) -> str | None:
        """The held-out rows and their targets, whatever happens to the other rows."""
        if not len(self.held_out):
            return None
        rows = self.rows[self.held_out]
        values = self.target.values[self.held_out]
        labels: list[str] = []
        if self.target.labels:
            present, values = np.unique(values, return_inverse=True)
            labels = [self.target.labels[code] for code in present]
        return digest(labels, values, rows - rows[0] if self.test_file else rows)

    def describe(self) -> str:
        """The design in a few words, such as `5 stratified folds, 200 rows held out`."""
        kind = "grouped " if self.groups is not None else ""
        if self.stratified and self.target.labels and not kind:
            kind = "stratified "
        count = self.folds_per_repeat
        folds = {
            "k-fold": f"{count} {kind}folds",
            "loo": "leave-one-out" if self.groups is None else "leave-one-group-out",
            "validation": f"{len(self.tested):,} validation rows",
            "holdout": "no folds",
            "time": f"{count} folds in time order",
            "custom": f"{count} custom splits",
        }[self.design]
        if self.repeats > 1:
            folds += f" repeated {self.repeats} times"
        if not len(self.held_out):
            return f"{folds}, no held-out set"
        place = "in a test file" if self.test_file else "held out"
        return f"{folds}, {len(self.held_out):,} rows {place}"
