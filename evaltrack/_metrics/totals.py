"""Metrics from sums over rows.

Sums add up, so one table of them (a line for each fold, or each group) gives the folds' values,
the pooled value, the jackknife and the bootstrap. Each formula works on many lines at once.
"""

from collections.abc import Callable

import numpy as np

from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring

_EPSILON = np.finfo(float).eps


def tabulate(
    actual: np.ndarray, predicted: Predictions, scoring: Scoring, units: np.ndarray, count: int
) -> np.ndarray:
    """The sums of each of `count` units, where `units` gives each row's."""

    def total(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(units, weights, count)

    said = predicted.values
    if not scoring.labels:
        # Centred, or the variances below would be lost to rounding on large values.
        y, p, error = actual - actual.mean(), said - said.mean(), said - actual
        terms = (None, error**2, np.abs(error), y, y * y, p, p * p, y * p)
        return np.column_stack([total(term) for term in terms])

    classes = len(scoring.labels)

    def by_class(codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(units * classes + codes, weights, count * classes).reshape(count, -1)

    cost = log_loss = brier = np.full(count, np.nan)
    if scoring.costs is not None:
        cost = total(scoring.costs[actual, said])
    if predicted.scores is not None and predicted.probabilities:
        scores = predicted.scores
        right = scores[np.arange(len(actual)), actual]
        log_loss = total(-np.log(np.clip(right, _EPSILON, 1 - _EPSILON)))
        squares = np.maximum(np.einsum("ij,ij->i", scores, scores) - 2 * right + 1, 0)
        brier = total(squares / 2 if classes == 2 else squares)
    counts = (by_class(actual, actual == said), by_class(actual), by_class(said))
    return np.column_stack([total(None), cost, log_loss, brier, *counts])


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise, float), where=below > 0)


class ClassTotals:
    """`fixed_by` holds the sums whose classes macro averages run over; by default, each line's."""

    def __init__(self, sums: np.ndarray, positive: int | None, fixed_by: np.ndarray | None = None):
        self.rows, self.cost, self.log_loss, self.brier = sums[:, :4].T
        self.hits, self.actual, self.predicted = np.split(sums[:, 4:], 3, axis=1)
        _, actual, predicted = np.split((sums if fixed_by is None else fixed_by)[:, 4:], 3, axis=1)
        self.occurs = actual > 0
        self.appears = actual + predicted > 0
        self.positive = positive

    def per_row(self, total: np.ndarray) -> np.ndarray:
        return _ratio(total, self.rows)

    def precision(self) -> np.ndarray:
        present = self.actual + self.predicted > 0
        return np.where(present, _ratio(self.hits, self.predicted, 0), np.nan)

    def recall(self) -> np.ndarray:
        return _ratio(self.hits, self.actual)

    def f1(self) -> np.ndarray:
        return _ratio(2 * self.hits, self.actual + self.predicted)

    def average(self, per_class: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weights = np.broadcast_to(weights, per_class.shape)
        return _ratio((np.nan_to_num(per_class) * weights).sum(axis=1), weights.sum(axis=1))

    def _agreement(self) -> tuple[np.ndarray, np.ndarray]:
        by_chance = (self.actual * self.predicted).sum(axis=1)
        return self.rows * self.hits.sum(axis=1) - by_chance, by_chance

    def kappa(self) -> np.ndarray:
        beyond_chance, by_chance = self._agreement()
        return _ratio(beyond_chance, self.rows**2 - by_chance)

    def mcc(self) -> np.ndarray:
        actual, predicted = (
            self.rows**2 - (counts**2).sum(axis=1) for counts in (self.actual, self.predicted)
        )
        correlation = _ratio(self._agreement()[0], np.sqrt(actual * predicted), 0)
        return np.where(actual > 0, correlation, np.nan)


class NumberTotals:
    def __init__(self, sums: np.ndarray):
        self.rows, self.squared, self.absolute, y, yy, p, pp, yp = sums.T
        self.actual_spread = self._spread(y, yy)
        self.predicted_spread = self._spread(p, pp)
        self.covariation = yp - _ratio(y * p, self.rows)

    def _spread(self, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """The sum of squared deviations: exactly 0 for a constant, whatever the rounding."""
        spread = squares - _ratio(total**2, self.rows)
        return np.where(spread > 1e-10 * squares, spread, 0)


_CLASS_FORMULAS: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "error_rate": lambda t: t.per_row(t.rows - t.hits.sum(axis=1)),
    "accuracy": lambda t: t.per_row(t.hits.sum(axis=1)),
    "balanced_accuracy": lambda t: t.average(t.recall(), t.occurs),
    "precision": lambda t: t.precision()[:, t.positive],
    "recall": lambda t: t.recall()[:, t.positive],
    "f1": lambda t: t.f1()[:, t.positive],
    "precision_macro": lambda t: t.average(t.precision(), t.appears),
    "recall_macro": lambda t: t.average(t.recall(), t.appears),
    "f1_macro": lambda t: t.average(t.f1(), t.appears),
    "f1_weighted": lambda t: t.average(t.f1(), t.actual),
    "kappa": ClassTotals.kappa,
    "mcc": ClassTotals.mcc,
    "log_loss": lambda t: t.per_row(t.log_loss),
    "brier": lambda t: t.per_row(t.brier),
    "cost": lambda t: t.per_row(t.cost),
}

_NUMBER_FORMULAS: dict[str, Callable[[NumberTotals], np.ndarray]] = {
    "mse": lambda t: _ratio(t.squared, t.rows),
    "rmse": lambda t: np.sqrt(_ratio(t.squared, t.rows)),
    "mae": lambda t: _ratio(t.absolute, t.rows),
    "r2": lambda t: 1 - _ratio(t.squared, t.actual_spread),
    "correlation": lambda t: np.clip(
        _ratio(t.covariation, np.sqrt(t.actual_spread) * np.sqrt(t.predicted_spread)), -1, 1
    ),
}


def from_sums(
    name: str, sums: np.ndarray, scoring: Scoring, fixed_by: np.ndarray | None = None
) -> np.ndarray:
    """The metric for each line of `sums`; NaN where it is undefined."""
    if scoring.labels:
        return _CLASS_FORMULAS[name](ClassTotals(sums, scoring.positive, fixed_by))
    return _NUMBER_FORMULAS[name](NumberTotals(sums))
