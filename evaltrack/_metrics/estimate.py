"""A metric's value with its interval, and the formulas for intervals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack.stats._classic import RULE_OF_THREE
from evaltrack.stats._result import spread, t_quantile

_Z = 1.959963984540054
_FEW_UNITS = 10


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric's value with its 95% interval.

    NaN stands for what is undefined, and `reason` says why.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    folds: np.ndarray | None = None
    replicates: np.ndarray | None = None
    reason: str | None = None

    @property
    def defined(self) -> bool:
        return math.isfinite(self.value)

    def document(self) -> dict[str, Any]:
        return {"value": self.value, "low": self.low, "high": self.high}


def mean_of_defined(values: np.ndarray) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else math.nan


def expanded_percentiles(replicates: np.ndarray, units: int, alpha: float) -> np.ndarray:
    """A bootstrap interval. With few units, plain percentiles are too narrow (Hesterberg 2015)."""
    reach = math.sqrt(units / (units - 1)) * t_quantile(units - 1, 1 - alpha / 2)
    tail = float(special.ndtr(-reach))
    low, high = np.quantile(replicates, [tail, 1 - tail])
    if units < _FEW_UNITS:
        # No percentile lies outside the few units that were seen, but Student's interval can.
        centre, half = replicates.mean(), reach * replicates.std()
        low, high = min(low, centre - half), max(high, centre + half)
    return np.array([low, high])


def wilson(successes: Any, trials: Any, z: float = _Z) -> tuple[Any, Any]:
    """Wilson's (1927) interval for a proportion. The counts may be arrays, or fractions."""
    centre = (successes + z**2 / 2) / (trials + z**2)
    variance = successes * (trials - successes) / np.maximum(trials, 1e-300)
    half = z * np.sqrt(variance + z**2 / 4) / (trials + z**2)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def within_range(metric: Metric, value: float, low: float, high: float) -> tuple[float, float]:
    """The interval, cut to what the metric can be and stretched to hold its own value."""
    if math.isnan(low + high):
        return math.nan, math.nan
    return float(min(max(low, metric.low), value)), float(max(min(high, metric.high), value))


def bootstrap_interval(
    metric: Metric,
    scored: Scored,
    replicates: np.ndarray,
    centre: float,
    magnitude: float,
    alpha: float = 0.05,
) -> tuple[float, float]:
    """The interval of a metric, or of a difference in one whose own size is `magnitude`."""
    replicates, units = replicates[np.isfinite(replicates)], scored.units.count
    if units < 2 or len(replicates) < 2:
        return math.nan, math.nan
    low, high = limits = expanded_percentiles(replicates, units, alpha)
    if spread(limits, abs(magnitude)):
        return low, high
    unseen = unseen_effect(metric, scored, magnitude) or math.nan
    return centre - unseen, centre + unseen


def units_behind(metric: Metric, scored: Scored) -> int:
    """The rows or groups behind the metric: of the rarest class, where it weighs classes.

    Unequal weights count for fewer (Kish 1965).
    """
    rows = scored.rows
    classes, positive = 1 if metric.is_row_mean else max(1, len(rows.labels)), metric.positive

    def count() -> int:
        strata = (
            (rows.y_true if positive is None else rows.y_true == positive) if classes > 1 else 0
        )
        if rows.groups is None and rows.weights is None and len(rows):
            sizes = np.bincount(strata) if classes > 1 else np.array([len(rows)])
            return int(sizes[sizes > 0].min())
        units = np.arange(len(rows)) if rows.groups is None else rows.groups.astype(np.int64)
        cells, of_row = np.unique(units * classes + strata, return_inverse=True)
        weights = np.bincount(of_row, scored.weighted()) / np.bincount(of_row)
        totals, squares = (np.bincount(cells % classes, each) for each in (weights, weights**2))
        return round(min(totals[totals > 0] ** 2 / squares[totals > 0], default=1))

    return min(scored.once((units_behind, classes, positive), count), metric.checked or len(rows))


def most_df(metric: Metric, scored: Scored) -> float:
    """F1 on five positives is as unsure as a mean of five, however many negatives there are."""
    if metric.is_row_mean or metric.positive is not None or len(scored.rows.labels) == 2:
        return max(1, units_behind(metric, scored) - 1)
    return math.inf


def unseen_effect(metric: Metric, scored: Scored, value: float) -> float:
    """How far what n rows never showed could move the metric: the rule of three."""
    return RULE_OF_THREE / units_behind(metric, scored) * metric.reach(value)


def effective_count(weights: np.ndarray) -> float:
    """Kish's (1965) number of equal rows that would tell as much."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0
