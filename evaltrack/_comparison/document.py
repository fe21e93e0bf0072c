"""Models and pairs as the JSON has them. Its keys are a promise.

`run`, `compare`, `finalize`, `import`, `score` and `gate` print this document with `--json`, and
`Result.to_dict()` returns it.

- `experiment` and `run_id` say where the study or the comparison is logged.
- `task` is `classification`, `regression` or `items`, and `metric` is the one that ranks. `rows`
  has `used` and `held_out`.
- `finalized` is the name of the sealed model that was finalized last.
- `held_out_looks` counts the configurations that have been scored on the held-out rows.
- `models` and `pairs` are described below.
- `scorers` has `higher_is_better`, `rows` and `pairs` for each guard, and for each scorer that does
  not rank.
- `datasets` has `mean_ranks`, `friedman`, `critical_difference`, `scores`, and each data set's
  `pairs`.
- `disagreement` is about the two best models: `count`, the first 1,000 `rows`, and `classes`. Of
  items it has `a_ahead` and `b_ahead`, and in `rows` the `id`, both scores, and any `trace_a` and
  `trace_b`.
- `segments` has the scores in each segment, with `--by`, and is otherwise empty.
- `row_history` says how many rows came to be labelled in each way.
- `labels_to_check` says how many labels the models dispute.
- `drift` has the columns that have shifted, from `score`, and is otherwise empty.
- `reused` has the run that each model was taken from, by name, with `--reuse`. It is otherwise
  empty.
- `warnings` each have a `code`, a `message`, and the `link` to their page in the manual.
- `gate` is the outcome of a gate, and comes from `gate` only.

**Each of `models`**, best first, has:

- `name`, `run_id`, `baseline`, `status` (`finished` or `failed`), `error` and `could_be_best`;
- what it costs, as `fit_seconds`, `predict_seconds` and `saved_bytes`;
- `tuning`, `more_data` and `out_of_bag`, and `seeds` if any model has several;
- of items, `answers`, `missing` and `failed`;
- the parts `cv`, `held_out`, `held_out_ensemble` and `bootstrap`. For each metric, a part has
  `value`, `low` and `high`; also `folds` or `replicates`, and a `reason` where it is undefined.

**Each of `pairs`** has:

- the models `a` and `b`, and their `difference` (a minus b) with `low` and `high`;
- `test`, `tested_on`, `p` and `p_holm`, and `statistics` for `5x2cv`;
- `paired_t` and `corrected_t`;
- `region` and `rope`;
- `verdict` (`a_better`, `b_better`, `equivalent` or `undecided`) and `negligible`;
- `detectable` and `rows_needed`;
- `held_out` and `bootstrap`.
"""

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
