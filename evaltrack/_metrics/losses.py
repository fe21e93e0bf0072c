"""Metrics from a loss for each row: its mean, and its share of a target's spread."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._metrics.metric import SumMetric, divided, evenly_by_fold
from evaltrack._metrics.scored import EVERY_UNIT, Scored, Units
from evaltrack.stats._rows import influences_on_mean

_EPSILON = np.finfo(float).eps


class RowMean(SumMetric):
    """A metric that is the mean of a loss for each row."""

    is_row_mean, most_units = True, EVERY_UNIT

    def of_rows(self, scored: Scored) -> np.ndarray:
        raise NotImplementedError

    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        def compute() -> np.ndarray:
            losses = np.full(len(scored), np.nan) if self.lacking(scored) else self.of_rows(scored)
            return np.column_stack([units.total(scored.weighted(each)) for each in (losses, None)])

        return scored.once((self, units), compute)

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return divided(*sums.T)

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> np.ndarray:
        if self.is_row_mean and not self.lacking(scored):
            weights = scored.weighted() if folds is None else evenly_by_fold(scored, folds)
            moved = influences_on_mean(self.of_rows(scored), weights, units.of_row, units.count)
            if np.isfinite(moved).all():  # otherwise one unit has all the weight
                return moved
        return super().influences(scored, units, folds)


class ShareOfRows(RowMean):
    """The share of the right rows if higher is better, and else of the wrong ones."""

    def of_rows(self, scored: Scored) -> np.ndarray:
        return np.asarray((scored.y_pred == scored.y_true) == self.higher_is_better)

    counted_rows = of_rows

    def proportion(self, scored: Scored) -> tuple[float, float]:
        return self.of_rows(scored).sum(), len(scored)

    def by_chance(self, rows: Rows) -> float:
        return 1 / len(rows.labels) if self.higher_is_better else 1 - 1 / len(rows.labels)


class LogLoss(RowMean):
    def of_rows(self, scored: Scored) -> np.ndarray:
        return -np.log(np.clip(_of_actual_class(scored), _EPSILON, 1 - _EPSILON))


class Brier(RowMean):
    """The Brier score. For two classes it is halved, as usual, and so is at most 1."""

    def of_rows(self, scored: Scored) -> np.ndarray:
        scores = np.asarray(scored.predicted.y_score)
        squares = np.einsum("ij,ij->i", scores, scores) - 2 * _of_actual_class(scored) + 1
        return np.maximum(squares, 0) / (2 if scores.shape[1] == 2 else 1)

    def adapted(self, rows: Rows, positive: int | None, costs: np.ndarray | None) -> Self:
        return dataclasses.replace(self, high=1 if len(rows.labels) == 2 else 2)


def _of_actual_class(scored: Scored) -> np.ndarray:
    return np.asarray(scored.predicted.y_score)[np.arange(len(scored)), scored.y_true]


class Cost(RowMean):
    on_unit_scale = False

    def of_rows(self, scored: Scored) -> np.ndarray:
        costs = np.asarray(self.costs)
        # The last column is for no answer, which costs as much as the worst.
        return np.column_stack([costs, costs.max(axis=1)])[scored.y_true, scored.y_pred]

    def adapted(self, rows: Rows, positive: int | None, costs: np.ndarray | None) -> Self:
        if costs is None:
            return self
        return dataclasses.replace(self, costs=costs, low=costs.min(), high=costs.max())

    def unfit_for(self, rows: Rows) -> str | None:
        lacks_costs = "needs a cost matrix: give --costs" if self.costs is None else None
        return super().unfit_for(rows) or lacks_costs

    def reach(self, value: float) -> float:
        return self.high - self.low


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanError(RowMean):
    loss: Callable[[np.ndarray], np.ndarray]

    def of_rows(self, scored: Scored) -> np.ndarray:
        return self.loss(scored.y_pred - scored.y_true)


class RootMeanError(MeanError):
    is_row_mean, root = False, 2

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.sqrt(super().of_sums(sums, whole))


_CLASSES: dict[str, Any] = {"task": "classification"}
ERROR_RATE = ShareOfRows("error_rate", "error rate", False, 0, 1, **_CLASSES)
ACCURACY = ShareOfRows("accuracy", "accuracy", True, 0, 1, **_CLASSES)
LOG_LOSS = LogLoss("log_loss", "log loss", False, 0, needs="probabilities", **_CLASSES)
BRIER = Brier("brier", "Brier score", False, 0, 2, needs="probabilities", **_CLASSES)
COST = Cost("cost", "cost per row", False, **_CLASSES)
MSE = MeanError("mse", "mean squared error", False, 0, task="regression", loss=np.square)
RMSE = RootMeanError("rmse", "RMSE", False, 0, task="regression", loss=np.square, pooled=True)
MAE = MeanError(
    "mae", "mean absolute error", False, 0, task="regression", loss=np.abs, favours_a_constant=True
)


class _OfMoments(SumMetric):
    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        def compute() -> np.ndarray:
            y_true, y_pred = scored.y_true, scored.y_pred
            # Centred, or the variances would be lost to rounding on large values.
            y, p = y_true - scored.rows.mean(y_true), y_pred - scored.rows.mean(y_pred)
            terms = (None, (y_pred - y_true) ** 2, y, y * y, p, p * p, y * p)
            return np.column_stack([units.total(scored.weighted(term)) for term in terms])

        return scored.once((_OfMoments, units), compute)


def _squared_deviations(rows: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Exactly 0 for a constant, whatever the rounding."""
    deviations = squares - divided(total**2, rows)
    return np.where(deviations > 1e-10 * squares, deviations, 0)


class RSquared(_OfMoments):
    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        rows, errors, y, yy = sums.T[:4]
        return 1 - divided(errors, _squared_deviations(rows, y, yy))


class Correlation(_OfMoments):
    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        rows, _, y, yy, p, pp, yp = sums.T
        y_true, predicted = _squared_deviations(rows, y, yy), _squared_deviations(rows, p, pp)
        return np.clip(
            divided(yp - divided(y * p, rows), np.sqrt(y_true) * np.sqrt(predicted)), -1, 1
        )


R2 = RSquared("r2", "R²", True, high=1, task="regression", pooled=True)
CORRELATION = Correlation("correlation", "correlation", True, -1, 1, task="regression", pooled=True)
