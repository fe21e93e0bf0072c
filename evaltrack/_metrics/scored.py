"""Rows with a model's predictions for them: a held-out set, one fold, or pooled folds."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.units import Units

Value = TypeVar("Value")


class Scored:
    def __init__(self, rows: Rows, predicted: Predictions) -> None:
        self.rows, self.actual, self.predicted = rows, rows.actual, predicted
        # Not cached_property, whose lock in Python 3.11 would let one thread work at a time.
        self._known: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray | slice) -> "Scored":
        return Scored(self.rows[positions], self.predicted[positions])

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For work that several metrics, or several pairs, have in common."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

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
        classes = len(self.rows.labels)
        cells = self.actual.astype(np.intp) * classes + self.predicted.values
        return np.bincount(cells, self.rows.weights, classes**2).reshape(classes, classes)
