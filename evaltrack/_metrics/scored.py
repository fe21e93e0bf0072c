"""Rows with a model's predictions for them: a held-out set, one fold, or pooled folds."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.units import Units

Value = TypeVar("Value")


class Scored:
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
        return self._tally()[:, :-1]

    def unanswered(self) -> np.ndarray:
        """For each actual class, what `confusion` leaves out for want of an answer."""
        return self._tally()[:, -1]

    def _tally(self) -> np.ndarray:
        width = len(self.rows.labels) + 1
        cells = self.y_true.astype(np.intp) * width + self.predicted.y_pred % width
        return np.bincount(cells, self.rows.weights, (width - 1) * width).reshape(-1, width)
