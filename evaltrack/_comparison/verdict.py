"""From the findings on each pair to its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evaltrack._comparison import significance
from evaltrack._comparison.evidence import Findings
from evaltrack._metrics.table import Metric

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
    detectable: float = math.nan  # these two only where the verdict is undecided
    rows_needed: int | None = None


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
    adjusted = significance.holm(p_values)
    # Holm's level for whichever of the open pairs is decided next.
    next_alpha = alpha / max(1, int((adjusted >= alpha).sum()))
    return [
        _judge(a, b, found, float(p_holm), alpha, next_alpha, metric, rope, rows)
        for (a, b, found), p_holm in zip(family, adjusted, strict=True)
    ]


def _judge(
    a: str,
    b: str,
    findings: Findings,
    p_holm: float,
    alpha: float,
    next_alpha: float,
    metric: Metric,
    rope: float | None,
    rows: int | None,
) -> Pair:
    evidence = findings.decisive
    if evidence is None:
        return Pair(a, b, findings)
    region = default_region(metric, findings.best_value) if rope is None else rope
    chances, inside = None, 0.0
    if math.isfinite(evidence.error):
        below, inside, above = significance.posterior(evidence, region)
        a_better, b_better = (above, below) if metric.higher_is_better else (below, above)
        chances = {"a_better": a_better, "equivalent": inside, "b_better": b_better}
    if p_holm < alpha:
        winner: Verdict = "a_better" if metric.sign * evidence.difference > 0 else "b_better"
        return Pair(a, b, findings, winner, p_holm, region, chances, negligible=inside >= _SURE)
    if inside >= _SURE:
        return Pair(a, b, findings, "equivalent", p_holm, region, chances)
    detectable = significance.detectable(evidence, next_alpha)
    needed = None
    if rows and abs(evidence.difference) > 1e-9 * detectable:
        # The standard error falls with the square root of the rows.
        needed = int(float(f"{rows * (detectable / evidence.difference) ** 2:.2g}"))
    return Pair(a, b, findings, "undecided", p_holm, region, chances, False, detectable, needed)
