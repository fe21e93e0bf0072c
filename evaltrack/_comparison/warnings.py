"""Warnings about a comparison: what its numbers and verdicts cannot be trusted for.

Forests and text models fit every training row and still generalise, so a gap between training and
test scores is not enough for the warning `overfitting`. Whichever metric ranks, it looks at the
error rate or the squared error, and needs both of these:

1. **The gap is wide.** The training loss is under half the test loss, and lower by more than 0.1
   (for regression, by a quarter of the target's variance).
2. **Less of it would help.** Either the model gains under 10% on a constant prediction, judged by
   the Brier score where it gives probabilities. Or another model has under half the gap, and an
   error rate or RMSE that is a quarter lower, and outside this model's interval on the rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.intervals import interval_on_rows
from evaltrack._comparison.verdict import Pair
from evaltrack._errors import examples
from evaltrack._metrics.losses import BRIER, ERROR_RATE, MSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.spec import PRESETS
from evaltrack._record.record import Record
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice

_WIDE_ERROR_GAP = 0.1
_WIDE_SHARE_OF_VARIANCE = 0.25
_HARDLY_BETTER = 0.9  # times a constant's loss
_CLEARLY_WORSE = 4 / 3  # times a rival's error rate or RMSE
_RESTRAINTS = {  # by the start of an estimator's name
    ("LogisticRegression", "LinearSV", "SVC", "SVR"): "C=tune(0.01, 0.1, 1)",
    ("Ridge",): "alpha=tune(10, 100, 1000)",
    ("MultinomialNB", "ComplementNB", "BernoulliNB"): "alpha=tune(1, 3, 10)",
    ("DecisionTree",): "max_depth=tune(2, 4, 8)",
    ("RandomForest", "ExtraTrees"): "min_samples_leaf=tune(3, 10, 30)",
    ("HistGradientBoosting", "GradientBoosting", "XGB", "LGBM"): "max_depth=tune(1, 2, 4)",
    ("KNeighbors",): "n_neighbors=tune(10, 20, 40)",
}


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
        if pair.winner and {pair.a, pair.b} <= models.keys():
            yield from filter(None, [models[pair.a].test.winner_warning(splits, timed)])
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


@dataclass(frozen=True)
class _Fit:
    """A model's loss on its training rows and on new ones: error rate or squared error."""

    assessment: Assessment
    scored: Scored
    loss: Metric
    train: float
    test: float

    @property
    def gap(self) -> float:
        return self.test - self.train

    def shown(self, loss: float) -> float:
        """The error rate, or the RMSE."""
        return loss if self.scored.rows.has_classes else loss**0.5


def overfitting(models: Mapping[str, Assessment]) -> Iterator[Notice]:
    """The warning for a model that fits its training rows far better than new ones, to its cost.

    A wide gap alone is no fault: forests and text models fit every training row and generalise
    well.
    """
    fits = {name: fit for name, assessment in models.items() if (fit := _fit(assessment))}
    for name, fit in fits.items():
        if not _has_wide_gap(fit):
            continue
        rival = next((other for other in fits if _clearly_beats(fits[other], fit)), None)
        cost = f"{rival!r} does better with under half the gap" if rival else _like_a_constant(fit)
        if cost:
            title = "an error rate" if fit.scored.rows.has_classes else "an RMSE"
            yield Caution.OVERFITTING(
                f"{name!r} has {title} of {fit.shown(fit.train):.3g} on its training rows and "
                f"{fit.shown(fit.test):.3g} on new ones, and {cost}. "
                f"{_remedy(fit.assessment.record)}",
            )


def _remedy(record: Record) -> str:
    """The setting that restrains this estimator, if it is one that is known."""
    estimator = record.params.get("model.estimator", "")
    setting = next((own for start, own in _RESTRAINTS.items() if estimator.startswith(start)), None)
    if setting is None:
        return "Constrain it, or give it more rows."
    head = (record.spec or "").partition("(")[0]
    return f"Constrain it, as in {f'{head}({setting})' if head in PRESETS else setting}."


def _fit(assessment: Assessment) -> _Fit | None:
    loss = ERROR_RATE if assessment.record.splits.rows.has_classes else MSE
    rows, train = assessment.scored_rows, assessment.train_value(loss)
    if rows is None or train is None:
        return None
    return _Fit(assessment, rows, loss, train, loss.value(rows))


def _has_wide_gap(fit: _Fit) -> bool:
    wide = (
        _WIDE_ERROR_GAP
        if fit.scored.rows.has_classes
        else _WIDE_SHARE_OF_VARIANCE * fit.scored.rows.variance(fit.scored.y_true)
    )
    return bool(fit.gap > wide and fit.train < fit.test / 2)


def _clearly_beats(rival: _Fit, fit: _Fit) -> bool:
    if rival.gap >= fit.gap / 2 or fit.shown(fit.test) < _CLEARLY_WORSE * fit.shown(rival.test):
        return False
    rows = fit.scored if fit.assessment.cv is None else fit.assessment.cv.first
    return rival.test < interval_on_rows(rows, fit.loss, fit.test)[0]


def _like_a_constant(fit: _Fit) -> str | None:
    """How the model fails to beat a constant, if it does."""
    rows = fit.scored.rows
    if not rows.has_classes:
        fails = fit.test >= _HARDLY_BETTER * rows.variance(rows.y_true)
        return "always predicting the mean does about as well or better" if fails else None
    shares = rows.class_totals() / len(rows)
    train = fit.assessment.train_value(BRIER)
    if train is None:
        fails = fit.test >= _HARDLY_BETTER * (1 - shares.max())
        return (
            "always predicting the commonest class does about as well or better" if fails else None
        )
    # Memorised noise shows first as confident mistakes, which the Brier score punishes.
    constant = float(1 - shares @ shares) / (2 if len(rows.labels) == 2 else 1)
    fails = BRIER.value(fit.scored) >= max(_HARDLY_BETTER * constant, 2 * train)
    return "the class shares are about as good as its probabilities, or better" if fails else None
