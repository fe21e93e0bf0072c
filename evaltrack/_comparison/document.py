"""Models and pairs as the JSON has them. Its keys are a promise."""

from typing import Any

from evaltrack._comparison.assessment import PARTS, Part
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.significance.evidence import Evidence
from evaltrack._comparison.verdict import Pair
from evaltrack._metrics.bootstrap import OutOfBag
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric


def model_document(entry: Entry, ranking: Metric, every_metric: bool) -> dict[str, Any]:
    assessment = entry.assessment
    metrics = [ranking]
    if assessment and every_metric:
        assessment.estimate_all()
        metrics = list(assessment.scoring.metrics.values())

    def part(name: Part) -> dict[str, Any] | None:
        estimates = {metric.name: entry.estimate(name, metric) for metric in metrics}
        return {
            key: estimate_document(e, name) for key, e in estimates.items() if e is not None
        } or None

    tuning = assessment.record.tuning if assessment else None
    return {
        "name": entry.name,
        "run_id": entry.run_id,
        "baseline": entry.baseline,
        "status": "failed" if entry.failure else "finished",
        "error": entry.failure,
        **{name: part(name) for name in PARTS},
        "out_of_bag": assessment and _out_of_bag(assessment.out_of_bag),
        "tuning": tuning and tuning.candidates.to_dict("records"),
    }


def _out_of_bag(found: OutOfBag | None) -> dict[str, Any] | None:
    """Like the other parts, by the metric's name."""
    parts = _keys(found, "value", "apparent", "left_out", "no_information", "resamples")
    return {found.metric.name: parts} if found else None


def estimate_document(estimate: Estimate, part: Part) -> dict[str, Any]:
    entry = estimate.document()
    if part == "cv":
        entry["folds"] = estimate.folds
    if part == "bootstrap":
        entry["replicates"] = estimate.replicates
    if estimate.reason:
        entry["reason"] = estimate.reason
    return entry


def _keys(value: Any, *names: str) -> dict[str, Any] | None:
    return value and {name: getattr(value, name) for name in names}


def _evidence(evidence: Evidence | None) -> dict[str, Any]:
    numbers = {key: getattr(evidence, key, None) for key in ("difference", "low", "high", "p")}
    return numbers | {"test": evidence and evidence.test.name}


def pair_document(pair: Pair) -> dict[str, Any]:
    findings = pair.findings
    return {
        "a": pair.a,
        "b": pair.b,
        **_evidence(findings.decisive),
        "tested_on": findings.decisive and findings.decisive.on.value,
        "statistics": findings.decisive and (findings.decisive.statistics or None),
        "paired_t": _keys(findings.paired_t, "t", "df", "p"),
        "corrected_t": _keys(findings.corrected_t, "t", "df", "p"),
        "p_holm": pair.p_holm,
        "negligible": pair.negligible,
        "region": pair.region,
        "rope": pair.rope,
        "verdict": pair.verdict,
        "detectable": pair.detectable,
        "rows_needed": pair.rows_needed,
        "held_out": findings.held_out and _evidence(findings.held_out),
        "bootstrap": _keys(findings.refits, "difference", "low", "high", "a_wins"),
    }
