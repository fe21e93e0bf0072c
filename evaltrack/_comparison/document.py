"""A comparison as the JSON document that every command prints. Its keys are a promise."""

import dataclasses
import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from evaltrack._comparison.assessment import PARTS, Part
from evaltrack._comparison.comparison import Comparison, DatasetRanks, Disagreement, Entry
from evaltrack._comparison.doubts import overview_keys
from evaltrack._comparison.more_data import more_data_keys
from evaltrack._comparison.segments import SegmentScores
from evaltrack._comparison.significance.evidence import Evidence
from evaltrack._comparison.verdict import Pair
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.out_of_bag import OutOfBag

_LISTED_ROWS = 1000


def json_text(comparison: Comparison, every_metric: bool = True) -> str:
    return json.dumps(document(comparison, every_metric), indent=1, allow_nan=False)


def document(comparison: Comparison, every_metric: bool = True) -> dict[str, Any]:
    splits, provenance = comparison.splits, comparison.provenance
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # the bootstraps free the GIL
        models = list(
            pool.map(lambda c: _model(c, comparison.metric, every_metric), comparison.entries)
        )
    content = {
        "experiment": provenance.experiment,
        "run_id": provenance.run_id,
        "task": splits and splits.rows.task,
        "metric": comparison.metric.name,
        "rows": splits and {"used": len(splits.rows), "held_out": len(splits.held_out)},
        "row_history": splits and splits.rows.history,
        "finalized": comparison.finalized,
        "held_out_looks": comparison.held_out_looks,
        "models": models,
        "reused": provenance.reused,
        "pairs": [pair_document(pair) for pair in comparison.pairs],
        "datasets": comparison.datasets and _datasets(comparison.datasets),
        "disagreement": comparison.disagreement and _disagreement(comparison.disagreement),
        "segments": [_segment(each) for each in comparison.segments],
        "labels_to_check": overview_keys(comparison),
        "drift": [{"model": name} | shift.document() for name, shift in comparison.drift],
        "warnings": [notice.document() for notice in comparison.notices],
    }
    if comparison.gate:
        content["gate"] = dataclasses.asdict(comparison.gate)
    return dict(_strict(content))


def _strict(value: Any) -> Any:
    """Plain Python values, with None for an undefined number."""
    if isinstance(value, np.ndarray | np.generic):
        return _strict(value.tolist())
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _model(entry: Entry, ranking: Metric, every_metric: bool) -> dict[str, Any]:
    assessment = entry.assessment
    metrics = (
        list(assessment.scoring.metrics.values()) if assessment and every_metric else [ranking]
    )

    def part(name: Part) -> dict[str, Any] | None:
        estimates = {metric.name: entry.estimate(name, metric) for metric in metrics}
        return {key: _estimate(e, name) for key, e in estimates.items() if e is not None} or None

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
        **more_data_keys(assessment),
    }


def _out_of_bag(found: OutOfBag | None) -> dict[str, Any] | None:
    """Like the other parts, by the metric's name."""
    parts = _keys(found, "value", "apparent", "left_out", "no_information", "resamples")
    return {found.metric.name: parts} if found else None


def _estimate(estimate: Estimate, part: Part) -> dict[str, Any]:
    entry: dict[str, Any] = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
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


def _datasets(ranks: DatasetRanks) -> dict[str, Any]:
    by_dataset = {
        name: [pair_document(p) for p in pairs] for name, pairs in ranks.pairs_by_dataset.items()
    }
    return {
        "mean_ranks": ranks.mean_ranks,
        "friedman": None if math.isnan(ranks.chi2) else {"chi2": ranks.chi2, "p": ranks.p},
        "critical_difference": ranks.critical_difference,
        "scores": ranks.scores.to_dict("index"),
        "pairs": by_dataset or None,
    }


def _segment(segment: SegmentScores) -> dict[str, Any]:
    return {
        "by": segment.by,
        "value": segment.name,
        "rows": segment.rows,
        "models": {name: _estimate(each, "held_out") for name, each in segment.estimates.items()},
        "pairs": [pair_document(segment.pair)] if segment.pair else [],
        "elsewhere": segment.elsewhere,
        "weak": segment.is_weak,
    }


def _disagreement(found: Disagreement) -> dict[str, Any]:
    return {
        "a": found.a,
        "b": found.b,
        "count": len(found.rows),
        "rows": found.rows.head(_LISTED_ROWS).to_dict("records"),
        "classes": None if found.classes is None else found.classes.to_dict("records"),
    }
