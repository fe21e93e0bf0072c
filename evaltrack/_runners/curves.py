"""Points of a learning curve, on rows taken at random or chosen by the model."""

import math

import numpy as np

from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.sureness import closest_calls_first
from evaltrack._models.model import Model
from evaltrack._runners.study import FitResult
from evaltrack._runners.training import TrainingSet

Point = tuple[float, ...]


def curve_point(
    seen: TrainingSet, model: Model, choice: int, number: int
) -> tuple[Point, Predictions | None]:
    """The point, and the predictions for all the fold's training rows."""
    study = seen.study
    fold = study.curve_folds[number]
    train = study.splits.train(fold)
    gap = (len(seen.rows), math.nan, math.nan, math.nan)
    try:
        fitted = seen.fit(model, choice)
        on_train, on_test = fitted.predict(train), fitted.predict(fold.test)
    except Exception:  # a size too small for the model leaves a gap
        return gap, None
    if fitted.deciding.fell_short:
        return gap, on_train
    on_seen = on_train[np.searchsorted(train, seen.rows)]
    scores = map(study.score, (on_train, on_seen, on_test), (train, seen.rows, fold.test))
    return (len(seen.rows), *scores), on_train


def active_curve(whole: TrainingSet, model: Model, choice: int, number: int) -> FitResult:
    """Grow by the training rows with the smallest margin between their two best classes."""
    study, points = whole.study, []
    queue = study.curve_order(number)
    taken = queue[:0]
    for size in study.curve_sizes(number):
        count = size - len(taken)
        taken, queue = np.concatenate([taken, queue[:count]]), queue[count:]
        point, on_train = curve_point(TrainingSet(study, np.sort(taken)), model, choice, number)
        points.append(point)
        if on_train is not None and on_train.y_score is not None:
            queue = queue[closest_calls_first(on_train.y_score[np.searchsorted(whole.rows, queue)])]
    return FitResult(points=tuple(points))
