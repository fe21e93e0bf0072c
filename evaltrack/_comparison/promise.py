"""Is a model worse on new rows than its record promised?

`score` warns `degraded` if the ranking metric is worse than the model's held-out score by more than
both 95% intervals allow. Without a held-out score it takes the cross-validated one. That is
optimistic if the model won among many, and the warning then comes too easily.

The test takes the half of each interval that faces the other score, and adds the two in squares
(Newcombe 1998). That is a one-sided test at about 2.5%. A score with no interval, such as a
constant's, borrows the other's, scaled to its rows, and a metric that is a total is scaled too. In
`benchmarks/degraded.py`, an unchanged logistic model got the warning in at most 3.3% of 1,000
trials. That held for each of four metrics, for held-out and cross-validated scores, and for 100 to
2,000 independent rows on either side. With the signal cut to 0.6 and 1,000 rows a side, the warning
came in 46% of trials by error rate, and in 98% by AUC.
"""

import math

import numpy as np

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._warnings import Caution, Notice


def is_degraded(promised: Estimate, now: Estimate, metric: Metric, size_ratio: float = 1) -> bool:
    """The facing halves of two 95% intervals add as Newcombe (1998) has it: one-sided 2.5%.

    A score that nothing moves, as a constant's, may have no interval. It is then taken to vary as
    the other would on its rows. `size_ratio` is the promise's rows over the new ones.
    """
    if metric.sign > 0:
        half_then, half_now = promised.value - promised.low, now.high - now.value
    else:
        half_then, half_now = promised.high - promised.value, now.value - now.low
    if math.isnan(half_now):
        half_now = half_then * math.sqrt(size_ratio)
    if math.isnan(half_then):
        half_then = half_now / math.sqrt(size_ratio)
    return metric.sign * (promised.value - now.value) > math.hypot(half_then, half_now)


def broken_promise(then: Assessment, now: Assessment, form: str) -> Notice | None:
    """The warning for a model that has got worse, on one metric. `form` is how it was saved."""
    parts: list[Part] = ["held_out_ensemble"] if form == "ensemble" else []
    parts += ["held_out", "cv"]
    metric = now.scoring.metric
    found = now.estimate("held_out", metric)
    for part in parts:
        if promised := then.estimate(part, then.scoring.metric):
            splits = then.record.splits
            size = len(splits.first_tests if part == "cv" else splits.held_out)
            size_ratio = size / len(now.record.splits.held_out)
            where = "in cross-validation" if part == "cv" else "on its held-out set"
            if _is_a_total(then) or _is_a_total(now):
                ends = (promised.value, promised.low, promised.high)
                value, low, high = (each / size_ratio for each in ends)
                promised, where = Estimate(value, low, high), f"{where}, for as many rows"
            if found is None or not is_degraded(promised, found, metric, size_ratio):
                return None
            return Caution.DEGRADED(
                f"{now.record.name!r} has got worse: its {metric.title} is {_shown(found)} on "
                f"these rows, and was {_shown(promised)} {where}. Check whether the data or the "
                "labelling has changed, and retrain.",
            )
    return None


def _is_a_total(assessment: Assessment) -> bool:
    """Whether its metric doubles with the rows, as a user's own sum of costs does."""
    metric, scored = assessment.scoring.metric, assessment.scored_rows
    if scored is None or not isinstance(metric, SuppliedMetric):
        return False
    once, twice = metric.value(scored), metric.on_some(scored, np.arange(len(scored)).repeat(2))
    return once != 0 and math.isclose(twice, 2 * once)


def _shown(estimate: Estimate) -> str:
    interval = f" ({estimate.low:.3g} to {estimate.high:.3g})"
    return f"{estimate.value:.3g}" + interval * math.isfinite(estimate.low)
