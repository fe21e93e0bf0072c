"""From the findings on each pair to its verdict."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaltrack._comparison.findings import Findings
from evaltrack._metrics.estimate import holm, t_quantile
from evaltrack._metrics.metric import Metric

Verdict = Literal["a_better", "b_better", "equivalent", "undecided"]
_SURE = 0.95 - 1e-9


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    findings: Findings
    verdict: Verdict = "undecided"
    p_holm: float = math.nan
    region: float = math.nan  # the largest difference that does not matter
    rope: dict[str, float] | None = None  # "a_better", "equivalent" and "b_better"
    negligible: bool = False
    detectable: float = math.nan  # only if undecided; infinite if no possible gap would show
    rows_needed: int | None = None  # only if undecided: to tell these two apart

    @property
    def winner(self) -> str | None:
        return {"a_better": self.a, "b_better": self.b}.get(self.verdict)


def default_region(metric: Metric, best_value: float) -> float:
    if metric.on_unit_scale:
        return min(0.01, abs(metric.best - best_value) / 10)
    return abs(best_value) / 100


def judge_family(
    family: Sequence[tuple[str, str, Findings]],
    metric: Metric,
    alpha: float,
    rope: float | None,
    rows: int | None,
) -> list[Pair]:
    """Verdicts for pairs that share one Holm correction. `rows` is the study's labelled rows."""
    p_values = np.array([found.decisive.p if found.decisive else np.nan for *_, found in family])
    adjusted = holm(p_values)
    # Holm's level for whichever of the open pairs is decided next.
    next_alpha = alpha / max(1, int((adjusted >= alpha).sum()))
    return [
        _judge(Pair(a, b, found, p_holm=float(p_holm)), alpha, next_alpha, metric, rope, rows)
        for (a, b, found), p_holm in zip(family, adjusted, strict=True)
    ]


def _judge(
    pair: Pair,
    alpha: float,
    next_alpha: float,
    metric: Metric,
    rope: float | None,
    rows: int | None,
) -> Pair:
    evidence = pair.findings.decisive
    if evidence is None:
        return pair
    region = default_region(metric, pair.findings.best_value) if rope is None else rope
    pair, inside = dataclasses.replace(pair, region=region), 0.0
    if posterior := evidence.test.posterior(evidence, region):
        b_better, inside, a_better = posterior[:: metric.sign]
        chances = {"a_better": a_better, "equivalent": inside, "b_better": b_better}
        pair = dataclasses.replace(pair, rope=chances)
    if pair.p_holm < alpha:
        winner: Verdict = "a_better" if metric.sign * evidence.difference > 0 else "b_better"
        return dataclasses.replace(pair, verdict=winner, negligible=inside >= _SURE)
    if inside >= _SURE and math.isfinite(evidence.error):  # a few data sets can look sure
        return dataclasses.replace(pair, verdict="equivalent")
    # The smallest difference that this test would detect 80% of the time.
    reach = t_quantile(evidence.df, 1 - next_alpha / 2) + t_quantile(evidence.df, 0.8)
    detectable, needed = reach * evidence.error, None
    if rows and abs(evidence.difference) > 1e-9 * detectable:
        # The standard error falls with the square root of the rows.
        needed = int(float(f"{rows * (detectable / evidence.difference) ** 2:.2g}"))
    if detectable > metric.high - metric.low:
        detectable = math.inf
    return dataclasses.replace(pair, detectable=detectable, rows_needed=needed)
