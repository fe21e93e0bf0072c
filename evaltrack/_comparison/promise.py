"""Is a model worse on new rows than its record promised?"""

import math

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._errors import Notice
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric


def is_degraded(promised: Estimate, now: Estimate, metric: Metric) -> bool:
    """The facing halves of two 95% intervals add as Newcombe (1998) has it: one-sided 2.5%."""
    better, worse = (promised, now) if metric.sign > 0 else (now, promised)
    reach = math.hypot(better.value - better.low, worse.high - worse.value)
    return better.value - worse.value > reach


def broken_promise(then: Assessment, now: Assessment, form: str) -> Notice | None:
    """Both rank by one metric. `form` is how the model was saved."""
    parts: list[Part] = ["held_out_ensemble"] if form == "ensemble" else []
    parts += ["held_out", "cv"]
    metric = now.scoring.metric
    found = now.estimate("held_out", metric)
    for part in parts:
        if promised := then.estimate(part, then.scoring.metric):
            if found is None or not is_degraded(promised, found, metric):
                return None
            where = "in cross-validation" if part == "cv" else "on its held-out set"
            return Notice(
                "degraded",
                f"{now.record.name!r} has got worse: its {metric.title} is {_shown(found)} on "
                f"these rows, and was {_shown(promised)} {where}. Check whether the data or the "
                "labelling has changed, and retrain.",
            )
    return None


def _shown(estimate: Estimate) -> str:
    return f"{estimate.value:.3g} ({estimate.low:.3g} to {estimate.high:.3g})"
