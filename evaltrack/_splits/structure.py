"""What a split must respect, and the two cuts that every design is made of."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._splits.cuts import (
    blocks_in_time,
    choose_by_class,
    choose_by_group,
    deal_by_class,
    deal_by_group,
    latest_periods,
    periods_of,
)
from evaltrack._words import counted

_STREAMS = ("held_out", "folds", "inner", "curve", "bootstrap", "chance", "growth")
_UNPLACED = -2


def random_stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """A generator of its own for each purpose, so that one choice never moves another."""
    return np.random.default_rng([seed, _STREAMS.index(purpose), *numbers])


@dataclass(frozen=True, eq=False)
class Fold:
    """One split into test and training rows.

    Rows are positions among the labelled rows, in ascending order.
    """

    repeat: int
    index: int
    test: np.ndarray
    listed_train: np.ndarray | None = None  # None: all the rows that are not tested

    def train(self, among: np.ndarray) -> np.ndarray:
        if self.listed_train is not None:
            return self.listed_train
        return np.delete(among, np.searchsorted(among, self.test))


@dataclass(frozen=True)
class Structure:
    """What a split must respect: classes, groups, time, and rows that only train."""

    classes: np.ndarray  # all 0 where classes do not matter
    groups: np.ndarray | None = None
    periods: np.ndarray | None = None  # spans of time that no equal times and no group straddle
    times: np.ndarray | None = None  # these two are those of `Rows`
    ready: np.ndarray | None = None
    train_only: np.ndarray | None = None  # None where every row may be tested

    @classmethod
    def of(cls, rows: Rows, stratified: bool = True) -> "Structure":
        classes = rows.y_true if stratified and rows.has_classes else np.zeros(len(rows), np.int32)
        periods = None if rows.times is None else periods_of(rows.times, rows.groups)
        train_only = rows.train_only if rows.train_only.any() else None
        return cls(classes, rows.groups, periods, rows.times, rows.ready, train_only)

    def testable(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.train_only is None else rows[~self.train_only[rows]]

    def train_only_for(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The train-only ones among `rows`, but for those of a group or a time that is tested."""
        own = rows[:0] if self.train_only is None else rows[self.train_only[rows]]
        if self.groups is not None:
            own = own[~np.isin(self.groups[own], self.groups[test])]
        if self.times is not None and len(test):
            own = own[self.times[own] < self.times[test].min()]
        return self.before(own, test)

    def with_train_only(self, folds: list[Fold], rows: np.ndarray) -> list[Fold]:
        """Folds that were cut from the testable ones of `rows`, now training on the others too."""
        testable = self.testable(rows)

        def joined(fold: Fold) -> Fold:
            more = self.train_only_for(rows, fold.test)
            if fold.listed_train is None and len(testable) + len(more) == len(rows):
                return fold
            return replace(fold, listed_train=np.sort(np.append(fold.train(testable), more)))

        return folds if len(testable) == len(rows) else list(map(joined, folds))

    def before(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """`train` without the rows whose labels are not yet known when `test` begins."""
        if self.ready is None or self.times is None or not len(test):
            return train
        return train[self.ready[train] <= self.times[test].min()]

    def _blocks(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Block 0 is never tested, so it also takes the rows that no known label precedes."""
        assert self.periods is not None
        blocks, is_late = np.zeros(len(rows), np.intp), self._past_first_gap(rows)
        blocks[is_late] = blocks_in_time(self.periods[rows[is_late]], count)
        return blocks

    def _past_first_gap(self, rows: np.ndarray) -> np.ndarray:
        if self.ready is None or self.times is None or self.periods is None:
            return np.ones(len(rows), bool)
        early = self.periods[rows][self.times[rows] < self.ready[rows].min()]
        return np.asarray(self.periods[rows] >= early.max())

    def time_folds(self, rows: np.ndarray, blocks: np.ndarray) -> list[Fold]:
        """Fold j trains on blocks 0…j and tests on the next."""
        cuts = [(rows[blocks < block], rows[blocks == block]) for block in np.unique(blocks)[1:]]
        return [Fold(0, n, test, self.before(past, test)) for n, (past, test) in enumerate(cuts)]

    def one_fold(self, rows: np.ndarray, test: np.ndarray) -> Fold:
        fold = Fold(0, 0, test)
        return fold if self.ready is None else Fold(0, 0, test, self.before(fold.train(rows), test))

    def units(self, rows: np.ndarray) -> np.ndarray:
        """What must stay whole: each row's group, or the row itself."""
        return rows if self.groups is None else self.groups[rows]

    def most_folds(self, rows: np.ndarray) -> int:
        if not len(rows := self.testable(rows)):
            return 0
        if self.periods is not None:
            return len(np.unique(self.periods[rows][self._past_first_gap(rows)])) - 1
        return len(rows) if self.groups is None else len(np.unique(self.groups[rows]))

    def require_folds(self, rows: np.ndarray, needed: int, asked: object) -> None:
        if (most := self.most_folds(rows)) < needed:
            advice = f" Use --folds {most} or fewer." if most > 1 else ""
            raise InputError(
                f"--folds {asked} is too many: outside the held-out set "
                f"{self._obstacle(rows)}.{advice}"
            )

    def set_aside_for(
        self, flag: str, amount: float, whole: int, rows: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """`amount` is a count, or a share of `whole`."""
        size = max(1, round(amount * whole)) if amount < 1 else int(amount)
        if size > len(rows) - 2:
            raise InputError(
                f"{flag} {amount:g} takes {size:,} of {len(rows):,} rows, and leaves too few to "
                f"train on. {'Add more rows' if size == 1 else 'Give a share such as 0.2'}."
            )
        aside = self.set_aside(rows, size, rng)
        if len(aside) == len(rows):
            raise InputError(f"{flag} cannot set any rows aside: {self._obstacle(rows)}.")
        return aside

    def _obstacle(self, rows: np.ndarray) -> str:
        most = self.most_folds(rows)
        if self.periods is None:
            unit = "row" if self.groups is None else "group"
            return f"there {'is' if most == 1 else 'are'} only {counted(most, unit)}"
        if self.ready is not None and len(np.unique(self.periods[rows])) > most + 1:
            return f"the gap leaves only {counted(most, 'place')} to cut"
        if self.groups is None:
            return f"the rows have only {counted(most + 1, 'distinct time')}"
        return (
            f"the groups overlap in time, which leaves {most:,} places to cut without parting one "
            "(use --group or --time alone)"
        )

    def set_aside(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """About `size` of the rows: exactly that many, unless groups or equal times forbid it."""
        if self.periods is not None:
            return rows[latest_periods(self.periods[rows], size)]
        if self.groups is not None:
            return rows[choose_by_group(self.groups[rows], self.classes[rows], size, rng)]
        return rows[choose_by_class(self.classes[rows], size, rng)]

    def folds(
        self, rows: np.ndarray, count: int, rng: np.random.Generator, repeat: int = 0
    ) -> list[Fold]:
        own = self.testable(rows)
        if self.periods is not None:
            return self.with_train_only(self.time_folds(own, self._blocks(own, count + 1)), rows)
        if self.groups is not None:
            places = deal_by_group(self.groups[own], self.classes[own], count, rng, repeat > 0)
        else:
            places = deal_by_class(self.classes[own], count, rng)
        return self.with_train_only(dealt_folds(own, places, repeat), rows)

    def resample(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A draw with replacement, of whole groups where there are any, in the data's order."""
        distinct, unit_of_row = np.unique(self.units(rows), return_inverse=True)
        draws = np.bincount(
            rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct)
        )
        return np.repeat(rows, draws[unit_of_row])


def dealt_folds(rows: np.ndarray, places: np.ndarray, repeat: int = 0) -> list[Fold]:
    """A fold for each distinct place, which tests the rows in that place."""
    order = np.argsort(places, kind="stable")
    tests = np.split(rows[order], np.flatnonzero(np.diff(places[order])) + 1)
    return [Fold(repeat, index, test) for index, test in enumerate(tests)]


@dataclass(frozen=True)
class Growth:
    """Where rows go that an earlier run did not have. Known rows keep their place."""

    before: np.ndarray  # each row's position in the earlier run, or -1
    structure: Structure
    rng: np.random.Generator

    def carried(self, earlier_places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The places of `rows`. A new one joins the known rows of its time, or of its group."""
        periods, groups, before = self.structure.periods, self.structure.groups, self.before[rows]
        known = pd.Series(earlier_places[before]).where(before >= 0)
        if periods is not None:
            by_period = known.groupby(periods[rows]).max().ffill().bfill()
            known = known.fillna(pd.Series(by_period.loc[periods[rows]].to_numpy()))
        elif groups is not None:
            known = known.fillna(known.groupby(groups[rows]).transform("first"))
        return np.array(known.fillna(_UNPLACED), dtype=int)

    def set_aside(self, was_aside: np.ndarray, share: float, rows: np.ndarray) -> np.ndarray:
        places = self.carried(was_aside.astype(int), rows)
        new = rows[places == _UNPLACED]
        size = round(share * len(new))
        added = self.structure.set_aside(new, size, self.rng) if size else new[:0]
        return np.union1d(rows[places == 1], added)

    def dealt(self, earlier_folds: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
        places = self.carried(earlier_folds, rows)
        new, classes = places == _UNPLACED, self.structure.classes[rows]
        if new.any():
            taken = np.zeros((count, classes.max() + 1))
            np.add.at(taken, (places[~new], classes[~new]), 1)
            units = self.structure.units(rows)[new]
            places[new] = deal_by_group(units, classes[new], count, self.rng, taken=taken)
        return places
