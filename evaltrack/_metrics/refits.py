"""The refit bootstrap: each refit on the same held-out rows, or on those that it left out."""

import math
from collections.abc import Sequence

import numpy as np

from evaltrack._metrics.estimate import (
    Estimate,
    bootstrap_interval,
    mean_of_defined,
    spread,
    t_quantile,
    unseen_effect,
    within_range,
)
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import REPLICATES


def refit_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    return np.array([metric.value(scored) for scored in refits])


def _resampled_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    """The metric with the held-out rows resampled too, as an interval needs."""
    step = min(len(refits), REPLICATES)
    parts = (metric.replicates(each, slice(n % step, None, step)) for n, each in enumerate(refits))
    return refits[0].once((metric, "refits", len(refits)), lambda: np.concatenate(list(parts)))


def refit_interval(
    metric: Metric, a: Sequence[Scored], b: Sequence[Scored] = (), alpha: float = 0.05
) -> tuple[float, float]:
    """Of a's mean value, or of its lead over b."""
    own = refit_values(metric, a)
    values = own - refit_values(metric, b) if b else own
    mean, magnitude = mean_of_defined(values), mean_of_defined(own)
    if all(np.array_equal(each.rows.numbers, a[0].rows.numbers) for each in a):
        resampled = _resampled_values(metric, a) - (_resampled_values(metric, b) if b else 0)
        return bootstrap_interval(metric, a[0], resampled, mean, magnitude, alpha)
    # Each refit has rows of its own, so their spread holds the luck of the rows already.
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return math.nan, math.nan
    half = t_quantile(len(values) - 1, 1 - alpha / 2) * spread(values, abs(magnitude))
    half = half or unseen_effect(metric, a[0], magnitude) or math.nan
    return mean - half, mean + half


def estimate_on_refits(metric: Metric, refits: Sequence[Scored]) -> Estimate:
    values = refit_values(metric, refits)
    mean = mean_of_defined(values)
    if math.isnan(mean):
        return Estimate(mean, reason=metric.why_undefined(refits[0]))
    limits = within_range(metric, mean, *refit_interval(metric, refits))
    return Estimate(mean, *limits, replicates=values)
