"""Metrics of ordered classes, which count how many steps an answer is off."""

from dataclasses import dataclass, replace

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._metrics.losses import RowMean
from evaltrack._metrics.metric import Metric, SumMetric, divided
from evaltrack._metrics.scored import Scored, Units


@dataclass(frozen=True, eq=False, kw_only=True)
class _OfSteps(SumMetric):
    steps: tuple[float, ...] = ()  # each class's place on the scale, or NaN

    def on_scale(self, scored: Scored) -> tuple[np.ndarray, np.ndarray]:
        """The actual and the predicted steps. An answer that has none is the furthest off."""
        steps = np.array([*self.steps, np.nan])  # the last is for no answer
        actual, predicted = steps[scored.y_true], steps[scored.y_pred]
        low, high = np.nanmin(steps), np.nanmax(steps)
        furthest = np.where(actual - low > high - actual, low, high)
        return actual, np.where(np.isnan(predicted), furthest, predicted)

    def unfit_for(self, rows: Rows) -> str | None:
        unordered = None if self.steps else "is for ordered classes: give --ordinal"
        return super().unfit_for(rows) or unordered

    @property
    def fingerprint(self) -> str:
        return digest(self.key, self.steps)


class StepsOff(_OfSteps, RowMean):
    """The mean absolute error, in steps."""

    on_unit_scale = False

    def of_rows(self, scored: Scored) -> np.ndarray:
        actual, predicted = self.on_scale(scored)
        return np.asarray(np.abs(predicted - actual))

    def counts(self, rows: Rows) -> bool:
        return True

    def reach(self, value: float) -> float:
        return self.high


class WeightedKappa(_OfSteps):
    """Cohen's (1968) kappa with quadratic weights."""

    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        def compute() -> np.ndarray:
            terms = kappa_terms(*self.on_scale(scored))
            return np.column_stack([units.total(scored.weighted(term)) for term in terms])

        return scored.once((self, units), compute)

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return quadratic_kappa(sums)

    def reach(self, value: float) -> float:
        """It is 0 for a constant, whatever rows may come."""
        return 0 if abs(value) < 1e-12 else 1


def kappa_terms(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """What `quadratic_kappa` needs the sums of."""
    return [np.ones(len(a)), a, b, a * a + b * b, (a - b) ** 2]


def quadratic_kappa(sums: np.ndarray) -> np.ndarray:
    rows, a, b, squares, observed = sums.T
    expected = squares - divided(2 * a * b, rows)
    return 1 - divided(observed, np.where(expected > 1e-10 * squares, expected, 0))


WEIGHTED_KAPPA = WeightedKappa(
    "weighted_kappa", "weighted kappa", True, -1, 1, task="classification", pooled=True
)


def ordinal_metrics(steps: np.ndarray) -> dict[str, Metric]:
    own = tuple(steps.astype(float).tolist())
    mae = StepsOff(
        *(
            "mae",
            "mean absolute error in steps",
            False,
            0,
            float(np.nanmax(steps) - np.nanmin(steps)),
        ),
        task="classification",
        favours_a_constant=True,
        steps=own,
    )
    return {"weighted_kappa": replace(WEIGHTED_KAPPA, steps=own), "mae": mae}
