"""Learn a model's calibration and threshold from inner folds of its training rows."""

from collections.abc import Callable

import numpy as np

from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.thresholds import best_threshold
from evaltrack._models.calibration import Calibration, NoCalibration
from evaltrack._models.deciding import Deciding
from evaltrack._runners.study import INNER_FOLDS, Study
from evaltrack._splits.structure import random_stream

# From an inner fold's number, its training rows and its test rows.
InnerFit = Callable[[int, np.ndarray, np.ndarray], Predictions]


def learn_deciding(study: Study, rows: np.ndarray, inner_fit: InnerFit) -> Deciding:
    scoring = study.scoring
    if not scoring.needs_inner_folds:
        return Deciding(threshold=scoring.decision.threshold)
    scored = _out_of_fold(study, rows, inner_fit)
    calibration: Calibration | NoCalibration | None = None
    if scoring.calibrated and scored is None:
        calibration = NoCalibration()
    elif scoring.calibrated and scored is not None:
        assert scored.predicted.y_score is not None
        weights = scored.rows.rounded_weights
        calibration = Calibration(scored.predicted.y_score, scored.y_true, weights)
        scored = Scored(scored.rows, calibration.applied(scored.predicted))
    if scored is None or not scoring.decision.is_learnt:
        return Deciding(calibration, scoring.decision.threshold, fell_short=scored is None)
    assert scoring.positive is not None
    threshold = best_threshold(scored, scoring.metric, scoring.positive)
    return Deciding(calibration, threshold, fell_short=threshold is None)


def inner_cuts(study: Study, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows. They depend on `rows` and the seed alone, so a refit repeats them."""
    distinct = np.unique(rows)  # a resample's copies of a row must stay together
    count = min(INNER_FOLDS, study.structure.most_folds(distinct))
    if count < 2:
        return []
    # Not a stream of the search's, whose inner folds would then have chosen twice.
    folds = study.structure.folds(distinct, count, random_stream(study.seed, "inner", 0, 1))
    return [
        (rows[np.isin(rows, fold.train(distinct))], rows[np.isin(rows, fold.test)])
        for fold in folds
    ]


def _out_of_fold(study: Study, rows: np.ndarray, inner_fit: InnerFit) -> Scored | None:
    """None unless there are scores for rows of two classes."""
    known = study.splits.rows

    def has_two_classes(some: np.ndarray) -> bool:
        counted = some if known.weights is None else some[known.weights[some] > 0]
        return len(np.unique(known.y_true[counted])) > 1

    cuts = [cut for cut in inner_cuts(study, rows) if has_two_classes(cut[0])]
    tested = np.concatenate([rows[:0], *(test for _, test in cuts)])
    if not has_two_classes(tested):
        return None
    predicted = joined([inner_fit(number, *cut) for number, cut in enumerate(cuts)])
    return Scored(known[tested], predicted)
