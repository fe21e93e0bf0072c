"""Metrics that set the errors of a regression against the spread of its target."""

import numpy as np

from evaltrack._metrics.scored import Scored
from evaltrack._metrics.sums import SumMetric, divided
from evaltrack._metrics.units import Units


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
