"""The model's mean probabilities on each class of the coded rows, and their error."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from evaltrack._corpus.checked import Checked, weights_of
from evaltrack._data.rows import Rows
from evaltrack._metrics.estimate import effective_count
from evaltrack._metrics.units import Units

DRAWS = 500
TAIL = 0.025
_LEARNING = 0.15  # how much sharper a model may get for each e-fold of its training rows


class Resamples:
    """A Bayesian bootstrap of a study's rows, in which a group counts as one."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.units = rows, Units.independent(rows)
        self.weights = weights_of(rows)
        self._draws = np.random.default_rng(0).exponential(size=(self.units.count, DRAWS))

    def totals(self, places: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Draws by columns: the sums of `values`, which has a line for each of `places`."""
        cells = (self.units.of_row[places], np.arange(len(places)))
        of_unit = sparse.csr_array((np.ones(len(places)), cells), (self.units.count, len(places)))
        present = np.unique(cells[0])
        return np.asarray(self._draws[present].T @ (of_unit[present] @ values))

    def widening(self, places: np.ndarray) -> float:
        """A bootstrap of few units is too sure of itself."""
        count = max(
            effective_count(np.bincount(self.units.of_row[places], self.weights[places])), 2
        )
        by_t = stats.t.isf(TAIL, count - 1) / stats.norm.isf(TAIL)
        return float(by_t * np.sqrt((count + 1) / (count - 1)))


@dataclass(frozen=True, eq=False)
class Confusions:
    matrix: np.ndarray  # the mean probabilities, with a column for each actual class
    draws: np.ndarray  # the same in each resample
    counts: np.ndarray  # the rows behind each column

    @classmethod
    def of(
        cls, checked: Checked, y_proba: np.ndarray, weights: np.ndarray, resamples: Resamples
    ) -> "Confusions":
        classes, rng = y_proba.shape[1], np.random.default_rng(1)
        matrix, counts = np.full((classes, classes), 1 / classes), np.zeros(classes)
        # Each class gets one more row, which may go anywhere: ten rows without a mistake do not
        # show that there are none.
        draws = rng.gamma(1 / classes, size=(DRAWS, classes, classes)) + 1e-12
        for label in np.unique(checked.rows.y_true):
            own = checked.rows.y_true == label
            counts[label] = effective_count(weights[own])
            parts = y_proba[own] * (weights[own] / weights[own].sum())[:, None]
            matrix[:, label] = parts.sum(axis=0)
            draws[:, :, label] += counts[label] * resamples.totals(checked.places[own], parts)
        # The saved model learnt from more rows than those whose answers these are.
        draws **= np.exp(_LEARNING * np.log(checked.growth) * rng.normal(size=(DRAWS, 1, 1)))
        return cls(matrix, draws / draws.sum(axis=1, keepdims=True), counts)
