"""Rows with a model's predictions for them, and the units in which rows count together."""

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions

REPLICATES = 1000
MOST_UNITS = 2000
EVERY_UNIT = sys.maxsize  # for a metric whose influences cost no more than its value
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Units:
    """Sets of rows that count together: folds, groups, or single rows."""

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


class Scored:
    """Rows with a model's predictions for them: a held-out set, one fold, or pooled folds."""

    def __init__(self, rows: Rows, predicted: Predictions | Callable[[], Predictions]) -> None:
        """A function is called when the predictions are first read."""
        self.rows, self.y_true, self._predicted = rows, rows.y_true, predicted
        # Not cached_property, whose lock in Python 3.11 would let one thread work at a time.
        self._known: dict[Hashable, Any] = {}

    @property
    def predicted(self) -> Predictions:
        predicted = self._predicted
        self._predicted = predicted = predicted() if callable(predicted) else predicted
        return predicted

    @property
    def y_pred(self) -> np.ndarray:
        return self.predicted.y_pred

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray | slice) -> "Scored":
        return Scored(self.rows[positions], self.predicted[positions])

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For work that several metrics, or several pairs, have in common."""
        known = self._known
        if key not in known:
            known[key] = compute()
        return known[key]

    @contextlib.contextmanager
    def forgetting(self) -> Iterator[None]:
        """What `once` computes inside is not kept."""
        before = dict(self._known)
        try:
            yield
        finally:
            self._known = before

    @property
    def seeds(self) -> "list[Scored]":
        """The same rows under each training of the model; none if it had only one."""
        return self.once("seeds", lambda: [Scored(self.rows, own) for own in self.predicted.seeds])

    @property
    def whole(self) -> Units:
        return self.once("whole", lambda: Units.of_sizes([len(self)]))

    @property
    def units(self) -> Units:
        """What the bootstrap draws."""
        return self.once("units", lambda: Units.independent(self.rows))

    def weighted(self, values: np.ndarray | None = None) -> Any:
        """Each row's value times its weight. None stands for 1 in every row, as in `bincount`."""
        weights = self.once("weights", lambda: self.rows.relative_weights)
        return values if weights is None else weights if values is None else values * weights

    def confusion(self) -> np.ndarray:
        """Counts, or sums of the weights as given, with rows actual and columns predicted."""
        return self._tally()[:, :-1]

    def unanswered(self) -> np.ndarray:
        """For each actual class, what `confusion` leaves out for want of an answer."""
        return self._tally()[:, -1]

    def _tally(self) -> np.ndarray:
        width = len(self.rows.labels) + 1
        cells = self.y_true.astype(np.intp) * width + self.predicted.y_pred % width
        return np.bincount(cells, self.rows.weights, (width - 1) * width).reshape(-1, width)
