"""Which row is tested where. Every design fills the same table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._errors import InputError
from evaltrack._options.study import SplitOptions
from evaltrack._splits.structure import Fold, Growth, Structure


def training_rows(rows: Rows, is_held_out: np.ndarray, test_file: bool) -> np.ndarray:
    others, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    if rows.ready is None and not rows.train_only.any():
        return others
    structure = Structure.of(rows)
    if not test_file:  # which may number its groups anew
        others = np.union1d(structure.testable(others), structure.train_only_for(others, held_out))
    return structure.before(others, held_out)


class Design:
    """A way to cut the training rows into folds. By default it makes none."""

    name: str  # as records store it
    scores_each_fold = True  # otherwise folds are too small, and all metrics pool them
    tunes_on_test_rows = False  # otherwise inner folds choose among tuned values
    score_title = "cross-validated"
    rows_title = "out-of-fold rows"
    tuning_method = "by inner cross-validation, nested in each fold's training rows"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        raise NotImplementedError

    def folds(self, dataset: Dataset, training: np.ndarray, options: SplitOptions) -> list[Fold]:
        return []

    def grown_folds(self, earlier: "Splits", growth: Growth, training: np.ndarray) -> list[Fold]:
        """The earlier folds, with the new rows dealt to them."""
        raise InputError("--splits-from cannot deal new rows by a splitter that it does not have.")

    def summary(self, splits: "Splits") -> str:
        """One repeat of it in a few words."""
        raise NotImplementedError

    def method(self, splits: "Splits") -> str:
        """The same for a methods section."""
        return self.summary(splits)


@dataclass(frozen=True, eq=False)
class Splits:
    """Which row is tested where. Every design fills the same table."""

    design: Design
    rows: Rows
    is_held_out: np.ndarray
    folds: tuple[Fold, ...]  # ordered by repeat, then by index
    stratified: bool = True
    test_file: bool = False  # the held-out set is an independent sample
    carried: bool = False  # it is that of an earlier version of the data

    @cached_property
    def training(self) -> np.ndarray:
        return training_rows(self.rows, self.is_held_out, self.test_file)

    @cached_property
    def testable(self) -> np.ndarray:
        """The training rows that folds may test."""
        return self.training[~self.rows.train_only[self.training]]

    @property
    def has_past(self) -> bool:
        """Whether they rest on what the tracker knew of earlier commands."""
        history = self.rows.history
        return self.carried or any(history[key] for key in ("chosen", "screened", "revised"))

    @property
    def in_gap(self) -> int:
        """How many rows neither train nor are held out."""
        return len(self.rows) - len(self.training) - len(self.held_out)

    @cached_property
    def held_out(self) -> np.ndarray:
        return np.flatnonzero(self.is_held_out)

    @cached_property
    def held_out_rows(self) -> Rows:
        return self.rows[self.held_out]

    @cached_property
    def tested(self) -> np.ndarray:
        """The test rows of every fold, one fold after the other: the order of `cv` predictions."""
        return np.concatenate([np.empty(0, np.intp), *(fold.test for fold in self.folds)])

    @cached_property
    def tested_rows(self) -> Rows:
        return self.rows[self.tested]

    @cached_property
    def fold_sizes(self) -> np.ndarray:
        return np.array([len(fold.test) for fold in self.folds], np.intp)

    @property
    def fold_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The repeat and the fold of each of `tested`."""
        number = np.repeat(np.arange(len(self.folds)), self.fold_sizes)
        return np.divmod(number, max(1, self.folds_per_repeat))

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
        return self.folds_per_repeat > 1 and self.design.scores_each_fold

    @cached_property
    def test_ratio(self) -> float:
        """Test rows ÷ training rows, from the mean fold sizes."""
        return len(self.tested) / sum(map(self.train_size, self.folds))

    def of_rows(self, rows: Rows) -> "Splits":
        """For the same rows, read again. What the splits were cut by stays with them."""
        then = self.rows
        groups = then.groups if rows.groups is None else rows.groups
        times = then.times if rows.times is None else rows.times
        return replace(self, rows=replace(rows, groups=groups, times=times, ready=then.ready))

    def train(self, fold: Fold) -> np.ndarray:
        return fold.train(self.training)

    def train_size(self, fold: Fold) -> int:
        if fold.listed_train is None:
            return len(self.training) - len(fold.test)
        return len(fold.listed_train)

    def fold_of_rows(self, repeat: int = 0) -> np.ndarray:
        """The fold that tests each row in one repeat, or -1."""
        places = np.full(len(self.rows), -1)
        for fold in self.folds:
            if fold.repeat == repeat:
                places[fold.test] = fold.index
        return places

    @cached_property
    def fingerprint(self) -> str:
        """Runs can be paired if they share it."""
        more = [each for each in (self.rows.rounded_weights, self.rows.revised) if each is not None]
        return digest(self.places_fingerprint, *more) if more else self.places_fingerprint

    @cached_property
    def places_fingerprint(self) -> str:
        """The targets in row order, and each row's place."""
        places = [
            digest([fold.repeat, fold.index], fold.test, fold.listed_train) for fold in self.folds
        ]
        if self.rows.are_items:  # they have no targets to go by
            places.append(digest(self.rows.target, np.asarray(self.rows.ids).tolist()))
        if self.in_gap:
            places.append(digest(self.training))
        return digest(self.rows.labels, self.rows.y_true, self.rows.numbers, self.held_out, places)

    @cached_property
    def held_out_fingerprint(self) -> str | None:
        """The held-out rows and their targets, whatever happens to the other rows."""
        if not len(self.held_out):
            return None
        rows, labels = self.held_out_rows, []
        values = rows.y_true
        if rows.has_classes:
            present, values = np.unique(values, return_inverse=True)
            labels = rows.shown(present).tolist()
        return digest(labels, values, rows.numbers - rows.numbers[0] * self.test_file)

    @property
    def keeps_class_shares(self) -> bool:
        return self.stratified and self.rows.has_classes and self.rows.groups is None

    def describe(self) -> str:
        """The design in a few words, such as `5 stratified folds, 200 rows held out`."""
        folds = self.design.summary(self) + f" repeated {self.repeats} times" * (self.repeats > 1)
        if not len(self.training):
            return folds
        folds += " with a gap" * (self.rows.ready is not None)
        if not len(self.held_out):
            return f"{folds}, no held-out set"
        place = "in a test file" if self.test_file else "held out"
        return f"{folds}, {len(self.held_out):,} rows {place}"
