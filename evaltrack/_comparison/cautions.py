"""Warnings about a comparison: what its numbers and verdicts cannot be trusted for."""

from collections.abc import Iterator, Sequence

import numpy as np

from evaltrack._comparison.comparison import Contestant
from evaltrack._comparison.design_limits import design_limits
from evaltrack._comparison.overfitting import overfitting
from evaltrack._comparison.verdict import Pair
from evaltrack._errors import Notice, examples
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import Metric
from evaltrack._record.assessment import Assessment
from evaltrack._splits.table import Splits


def cautions(
    contestants: Sequence[Contestant], pairs: Sequence[Pair], scoring: Scoring, splits: Splits
) -> Iterator[Notice]:
    models = {c.name: c.assessment for c in contestants if c.assessment and not c.baseline}
    yield from scoring.notices()
    yield from _missing_values(models, scoring.metric)
    yield from _choice(models, splits)
    timed = any("time" in assessment.record.data.roles for assessment in models.values())
    yield from design_limits([p for p in pairs if p.a in models and p.b in models], splits, timed)
    yield from _pooled_scores(scoring, splits)
    yield from overfitting(models)
    if scoring.min_cost and (blind := [n for n, a in models.items() if not _has_probabilities(a)]):
        yield Notice(
            "no-probabilities",
            f"--decide min-cost needs probabilities, so {examples(blind)} kept the recorded "
            "decisions, which ignore the costs.",
        )


def _has_probabilities(assessment: Assessment) -> bool:
    rows = assessment.scored_rows
    return rows is None or rows.predicted.probabilities


def _missing_values(models: dict[str, Assessment], metric: Metric) -> Iterator[Notice]:
    by_reason: dict[str, list[str]] = {}
    for name, assessment in models.items():
        estimate = assessment.estimate("cv", metric) or assessment.estimate("held_out", metric)
        if estimate is None:
            continue
        if not estimate.defined:
            by_reason.setdefault(f"{estimate.reason}. Rank by another metric", []).append(name)
        elif estimate.folds is not None and metric.form != "pooled":
            gaps = int(np.isnan(estimate.folds).sum())
            if gaps and assessment.record.splits.has_fold_spread:
                reason = (
                    f"{gaps} of {len(estimate.folds)} folds lack a class that it needs, so the "
                    "others alone count. Use fewer folds"
                )
                by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        yield Notice(
            "undefined-metric", f"{metric.name} is missing for {examples(names)}: {reason}."
        )


def _choice(models: dict[str, Assessment], splits: Splits) -> Iterator[Notice]:
    unfolded = [name for name, a in models.items() if a.cv is None and a.held_out is not None]
    if len(models) > 1 and unfolded:
        yield Notice(
            "chosen-on-held-out",
            f"With no folds for {examples(unfolded)}, the held-out rows chose among {len(models)} "
            "models, so the winner's score is optimistic. Use --folds or --validation.",
        )
    tuned = [name for name, a in models.items() if a.record.tuning is not None]
    if splits.design == "validation" and tuned:
        yield Notice(
            "tuned-on-validation",
            f"The validation rows chose the values of {examples(tuned)}, so the validation score "
            "is optimistic. Report the held-out score.",
        )


def _pooled_scores(scoring: Scoring, splits: Splits) -> Iterator[Notice]:
    if splits.design == "loo" and scoring.metric.form == "ranking":
        yield Notice(
            "pooled-scores",
            f"Under leave-one-out {scoring.metric.name} pools the scores of different models, "
            "which biases it downwards. Prefer --folds 5 --repeats 10.",
        )
