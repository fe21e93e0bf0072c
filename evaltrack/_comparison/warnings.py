"""Warnings about a comparison: what its numbers and verdicts cannot be trusted for."""

from collections.abc import Iterator, Sequence

import numpy as np

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.overfitting import overfitting
from evaltrack._comparison.verdict import Pair
from evaltrack._errors import examples
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scoring import Scoring
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


def comparison_warnings(
    entries: Sequence[Entry], pairs: Sequence[Pair], scoring: Scoring, splits: Splits
) -> Iterator[Notice]:
    models = {c.name: c.assessment for c in entries if c.assessment and not c.baseline}
    if scoring.metric.caution:
        yield Caution.ONE_SIDED_METRIC(scoring.metric.caution)
    if splits.rows.weights is not None and not scoring.metric.takes_weights:
        yield Caution.UNWEIGHTED_METRIC(
            f"{scoring.metric.name} has no argument sample_weight, so it counts every row the "
            "same. Give it one: (actual, predicted, sample_weight=None).",
        )
    yield from _missing_values(models, scoring.metric)
    yield from _choice(models, splits)
    timed = any("time" in assessment.record.data.roles for assessment in models.values())
    for pair in pairs:  # only a winner can be a false one
        if pair.winner and {pair.a, pair.b} <= models.keys() and (found := pair.findings.decisive):
            yield from filter(None, [models[pair.a].test.warning_for(found, splits, timed)])
    if not splits.design.scores_each_fold and scoring.metric.needs == "scores":
        yield Caution.POOLED_SCORES(
            f"Under leave-one-out {scoring.metric.name} pools the scores of different models, "
            "which biases it downwards. Prefer --folds 5 --repeats 10.",
        )
    yield from overfitting(models)
    if scoring.decision.needs_probabilities and (
        blind := [name for name, a in models.items() if not _has_probabilities(a)]
    ):
        yield Caution.NO_PROBABILITIES(
            f"--decide {scoring.decision.option} needs probabilities, so {examples(blind)} kept "
            "the recorded decisions, which ignore it. `run --calibrate` gives probabilities.",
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
        elif estimate.folds is not None and not metric.pooled:
            gaps = int(np.isnan(estimate.folds).sum())
            if gaps and assessment.record.splits.has_fold_spread:
                reason = (
                    f"{gaps} of {len(estimate.folds)} folds lack a class that it needs, so the "
                    "others alone count. Use fewer folds"
                )
                by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        yield Caution.UNDEFINED_METRIC(f"{metric.name} is missing for {examples(names)}: {reason}.")


def _choice(models: dict[str, Assessment], splits: Splits) -> Iterator[Notice]:
    unfolded = [name for name, a in models.items() if a.cv is None and a.held_out is not None]
    if len(models) > 1 and unfolded and len(splits.training):
        yield Caution.CHOSEN_ON_HELD_OUT(
            f"With no folds for {examples(unfolded)}, the held-out rows chose among {len(models)} "
            "models, so the winner's score is optimistic. Use --folds or --validation.",
        )
    tuned = [name for name, a in models.items() if a.record.tuning is not None]
    if splits.design.tunes_on_test_rows and tuned:
        yield Caution.TUNED_ON_VALIDATION(
            f"The validation rows chose the values of {examples(tuned)}, so the validation score "
            "is optimistic. Report the held-out score.",
        )
