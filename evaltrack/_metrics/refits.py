"""The refit bootstrap: the same held-out rows, as each refitted model predicts them."""

import math
from collections.abc import Sequence

import numpy as np

from evaltrack._metrics.estimate import Estimate, bootstrap_interval, mean_of_defined, within_range
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import REPLICATES


def refit_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    return np.array([metric.value(scored) for scored in refits])


def resampled_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    """The metric with the held-out rows resampled too, as an interval needs."""
    step = min(len(refits), REPLICATES)
    parts = (metric.replicates(each, slice(n % step, None, step)) for n, each in enumerate(refits))
    return refits[0].once((metric, "refits", len(refits)), lambda: np.concatenate(list(parts)))


def estimate_on_refits(metric: Metric, refits: Sequence[Scored]) -> Estimate:
    values = refit_values(metric, refits)
    mean = mean_of_defined(values)
    if math.isnan(mean):
        return Estimate(mean, reason=metric.why_undefined(refits[0]))
    limits = bootstrap_interval(metric, refits[0], resampled_values(metric, refits), mean, mean)
    return Estimate(mean, *within_range(metric, mean, *limits), replicates=values)
