"""The warning for a model that fits its training rows far better than new ones, to its cost.

A wide gap alone is no fault: forests and text models fit every training row and generalise well.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from evaltrack._comparison.assessment import Assessment
from evaltrack._metrics.estimate import row_interval
from evaltrack._metrics.losses import BRIER, ERROR_RATE, MSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._warnings import Caution, Notice

_WIDE_ERROR_GAP = 0.1
_WIDE_SHARE_OF_VARIANCE = 0.25
_HARDLY_BETTER = 0.9  # times a constant's loss
_CLEARLY_WORSE = 4 / 3  # times a rival's error rate or RMSE


@dataclass(frozen=True)
class _Fit:
    """Losses are error rates or squared errors, whichever metric ranks."""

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
                f"{fit.shown(fit.test):.3g} on new ones, and {cost}. Constrain it, as in "
                "tree(max_depth=tune(2, 4, 8)).",
            )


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
    return rival.test < row_interval(fit.loss, rows, fit.test)[0]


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
