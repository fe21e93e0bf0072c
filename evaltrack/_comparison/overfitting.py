"""The warning for a model that fits its training rows far better than new ones, to its cost.

A wide gap alone is no fault: forests and text models fit every training row and generalise well.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evaltrack._errors import Notice
from evaltrack._metrics.sample import Sample
from evaltrack._metrics.table import METRICS, Metric
from evaltrack._record.assessment import Assessment

_WIDE_ERROR_GAP = 0.1
_WIDE_SHARE_OF_VARIANCE = 0.25
_HARDLY_BETTER = 0.9  # times a constant's loss
_CLEARLY_WORSE = 4 / 3  # times a rival's error rate or RMSE


@dataclass(frozen=True)
class _Fit:
    """Losses are error rates or squared errors, whichever metric ranks."""

    assessment: Assessment
    rows: Sample
    loss: Metric
    train: float
    test: float

    @property
    def gap(self) -> float:
        return self.test - self.train

    def shown(self, loss: float) -> float:
        """The error rate, or the RMSE."""
        return loss if self.rows.scoring.labels else loss**0.5


def overfitting(models: Mapping[str, Assessment]) -> Iterator[Notice]:
    fits = {name: fit for name, assessment in models.items() if (fit := _fit(assessment))}
    for name, fit in fits.items():
        if not _has_wide_gap(fit):
            continue
        rival = next((other for other in fits if _clearly_beats(fits[other], fit)), None)
        cost = f"{rival!r} does better with under half the gap" if rival else _like_a_constant(fit)
        if cost:
            title = "an error rate" if fit.rows.scoring.labels else "an RMSE"
            yield Notice(
                "overfitting",
                f"{name!r} has {title} of {fit.shown(fit.train):.3g} on its training rows and "
                f"{fit.shown(fit.test):.3g} on new ones, and {cost}. Constrain it, as in "
                "tree(max_depth=tune(2, 4, 8)).",
            )


def _fit(assessment: Assessment) -> _Fit | None:
    loss = METRICS["error_rate" if assessment.scoring.labels else "mse"]
    rows, train = assessment.scored_rows, assessment.train_value(loss)
    if rows is None or train is None:
        return None
    return _Fit(assessment, rows, loss, train, rows.value(loss))


def _has_wide_gap(fit: _Fit) -> bool:
    labels = fit.rows.scoring.labels
    wide = _WIDE_ERROR_GAP if labels else _WIDE_SHARE_OF_VARIANCE * fit.rows.actual.var()
    return bool(fit.gap > wide and fit.train < fit.test / 2)


def _clearly_beats(rival: _Fit, fit: _Fit) -> bool:
    if rival.gap >= fit.gap / 2 or fit.shown(fit.test) < _CLEARLY_WORSE * fit.shown(rival.test):
        return False
    rows = fit.rows if fit.assessment.cv is None else fit.assessment.cv.rows
    return rival.test < rows.interval(fit.loss, fit.test)[0]


def _like_a_constant(fit: _Fit) -> str | None:
    """How the model fails to beat a constant, if it does."""
    rows = fit.rows
    if not rows.scoring.labels:
        fails = fit.test >= _HARDLY_BETTER * rows.actual.var()
        return "always predicting the mean does about as well or better" if fails else None
    shares = np.bincount(rows.actual) / len(rows)
    brier = METRICS["brier"]
    train = fit.assessment.train_value(brier)
    if train is None:
        fails = fit.test >= _HARDLY_BETTER * (1 - shares.max())
        return (
            "always predicting the commonest class does about as well or better" if fails else None
        )
    # Memorised noise shows first as confident mistakes, which the Brier score punishes.
    constant = float(1 - shares @ shares) / (2 if len(rows.scoring.labels) == 2 else 1)
    fails = rows.value(brier) >= max(_HARDLY_BETTER * constant, 2 * train)
    return "the class shares are about as good as its probabilities, or better" if fails else None
