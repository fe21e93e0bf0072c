"""Warnings about a comparison: what its numbers and verdicts cannot be trusted for."""

from collections.abc import Iterator, Sequence

import numpy as np

from evaltrack._comparison.comparison import Contestant
from evaltrack._comparison.verdict import Pair
from evaltrack._errors import Notice, examples
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import Metric
from evaltrack._record.assessment import Assessment
from evaltrack._splits.table import Splits

_DECIDED = ("a_better", "b_better")


def cautions(
    contestants: Sequence[Contestant], pairs: Sequence[Pair], scoring: Scoring, splits: Splits
) -> Iterator[Notice]:
    models = {c.name: c.assessment for c in contestants if c.assessment and not c.baseline}
    yield from scoring.notices()
    yield from _missing_values(models, scoring.metric)
    yield from _choice(models, splits)
    yield from _design_limits(
        [p for p in pairs if p.a in models and p.b in models], scoring, splits
    )
    yield from _overfitting(models, scoring.metric)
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


def _design_limits(pairs: Sequence[Pair], scoring: Scoring, splits: Splits) -> Iterator[Notice]:
    """The designs that miss their error rate in benchmarks/calibration.py."""
    on_rows = [p for p in pairs if p.verdict in _DECIDED and p.findings.on != "folds"]
    if on_rows:
        yield Notice(
            "row-test",
            f"{len(on_rows)} of {len(pairs)} verdicts between models rest on a row test, which "
            "compares these fitted models and ignores training variation: unstable learners win "
            "by luck more often than it claims. Confirm with --folds 10.",
        )
    if splits.design == "loo" and scoring.metric.form == "ranking":
        yield Notice(
            "pooled-scores",
            f"Under leave-one-out {scoring.metric.name} pools the scores of different models, "
            "which biases it downwards. Prefer --folds 5 --repeats 10.",
        )


def _overfitting(models: dict[str, Assessment], metric: Metric) -> Iterator[Notice]:
    """A wide gap is worth a warning only if a model with less of one is clearly better."""
    scores = {}
    for name, assessment in models.items():
        test, train = assessment.estimate("cv", metric), assessment.train_value(metric)
        if test is not None and test.defined and train is not None:
            scores[name] = (test, train, metric.sign * (train - test.value))
    for name, (test, train, gap) in list(scores.items())[1:]:
        wide = 0.2 if metric.on_unit_scale else abs(test.value) / 2
        better = [
            other
            for other, (their_test, _, their_gap) in scores.items()
            if their_gap < gap / 2
            and metric.sign * (their_test.value - test.value) > wide / 4
            and not test.low <= their_test.value <= test.high
        ]
        if gap > wide and better and metric.on_unit_scale:
            yield Notice(
                "overfitting",
                f"{name!r} has {metric.name} {train:.3g} on its training rows and "
                f"{test.value:.3g} on new ones, while {better[0]!r} does better with half the gap. "
                "Constrain it, as in tree(max_depth=tune(2, 4, 8)).",
            )
