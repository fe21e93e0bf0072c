"""Fit models on one training set, fitting the pipeline steps that they share only once."""

import contextlib
import functools
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from evaltrack._metrics.decisions import best_threshold
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scored import Scored
from evaltrack._models import answers
from evaltrack._models.answers import own_copy
from evaltrack._models.baselines import Predictor, fit_baseline
from evaltrack._models.deciding import Calibration, Deciding, DecidingStep, NoCalibration
from evaltrack._models.estimators import (
    WEIGHTS,
    TrainingColumns,
    fit_with_groups,
    fresh_copy,
    is_plain,
    requests,
    steps_of,
    taking_any_labels,
    weights_argument,
)
from evaltrack._models.model import Model
from evaltrack._record.record import TIMED_ROWS
from evaltrack._runners.study import INNER_FOLDS, Study
from evaltrack._splits.structure import random_stream

_FEW_ROWS, _SLOW_SECONDS = 50, 0.5
# From an inner fold's number, its training rows and its test rows.
InnerFit = Callable[[int, np.ndarray, np.ndarray], Predictions]


@dataclass
class _Stage:
    """A fitted step, with what it gave on the training rows and on the rows asked of it."""

    step: Any
    fitted_output: Any
    generators: Any  # as the step left them: the next must not draw the same numbers
    seconds: float  # that fitting it took
    outputs: dict[bytes, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    """A fitted pipeline, with how its scores become decisions."""

    predict: Predictor
    steps: list[Any]  # or, where only one class was seen, its position alone
    deciding: Deciding = field(default_factory=Deciding)
    seconds: float | None = None  # with those of the steps that it shares with other models


class TrainingSet:
    """Rows on which models are fitted, with the fitted steps that they share."""

    def __init__(self, study: Study, rows: np.ndarray, is_final: bool = False) -> None:
        """Only a final fit learns labels from after a review.

        A suggestion came from fits on the other folds, and would carry their labels back to them.
        """
        self.study = study
        self.rows = rows
        self._labels = (study.splits.rows.latest if is_final else study.splits.rows.y_true)[rows]
        self._stages: dict[str, _Stage] = {}
        self._inner: dict[int, TrainingSet] = {}

    def fit(self, model: Model, choice: int = 0) -> Fitted:
        study = self.study
        if model.baseline:
            context = study.splits, study.scoring, study.dataset.keys, study.seed
            return Fitted(fit_baseline(model.name, self.rows, *context), [])
        stages, last, seconds = self._fit_steps(model, choice)
        start = time.perf_counter()
        deciding = learn_deciding(
            study, self.rows, functools.partial(self._inner_answer, model, choice)
        )
        seconds += time.perf_counter() - start
        if deciding.calibration or deciding.threshold:
            last = DecidingStep(last, deciding)

        def predict(rows: np.ndarray) -> Predictions:
            return study.scoring.decided(self._answer(model, stages, last, rows))

        return Fitted(predict, [*(stage.step for stage in stages), last], deciding, seconds)

    def predict_seconds(self, fitted: Fitted) -> float | None:
        """For TIMED_ROWS training rows, which repeat if they are fewer.

        A fold's own time would not do: most of a small call is overhead. A slow model, which may
        be paid for by the row, gets only a few.
        """
        for rows in (self.rows[:_FEW_ROWS].copy(), np.sort(np.resize(self.rows, TIMED_ROWS))):
            for stage in self._stages.values():
                stage.outputs.pop(rows.tobytes(), None)  # another model's
            start = time.perf_counter()
            try:
                fitted.predict(rows)
            except Exception:  # a model that refuses repeated rows still has its scores
                return None
            if (seconds := time.perf_counter() - start) > _SLOW_SECONDS:
                break
        return seconds * TIMED_ROWS / len(rows)

    def _fit_steps(self, model: Model, choice: int) -> tuple[list[_Stage], Any, float]:
        study, candidate = self.study, model.candidates[choice]
        known = study.splits.rows
        y = known.native(self._labels)
        estimator = fresh_copy(candidate.estimator)
        if known.has_classes and "xgboost" in sys.modules:
            estimator = taking_any_labels(estimator)
        *leading, last = steps_of(estimator)
        keys = candidate.step_keys
        if candidate.pairwise:
            leading = [TrainingColumns(known.numbers[self.rows]), *leading]
            keys = tuple(f"pairwise {key}" for key in ("", *keys))
        stages: list[_Stage] = []
        for step, key in zip(leading, keys, strict=True):
            if key not in self._stages:
                self._stages[key] = self._fit_stage(step, model, stages, y.copy())
            stages.append(self._stages[key])
        features = self._input(model, stages)
        with _seeded(study.seed, stages):
            start = time.perf_counter()
            self._fit_step(last, "fit", features, y, final=True)
            seconds = time.perf_counter() - start
        return stages, last, seconds + sum(stage.seconds for stage in stages)

    def _answer(
        self, model: Model, stages: list[_Stage], last: Any, rows: np.ndarray
    ) -> Predictions:
        study, labels = self.study, self.study.splits.rows.native_labels
        with _seeded(study.seed):
            features = self._transformed(model, stages, rows)
            predicted = answers.answer(last, features, len(rows), labels, study.scoring.calibrated)
        if study.scoring.needs_inner_folds or study.scoring.decision.needs_probabilities:
            self._require_scores(predicted)
        return predicted

    def _inner_answer(
        self, model: Model, choice: int, number: int, train: np.ndarray, test: np.ndarray
    ) -> Predictions:
        inner = self._inner.get(number) or TrainingSet(self.study, train)
        if model.tuned:  # its other candidates can reuse the features; otherwise spare the memory
            self._inner[number] = inner
        return inner._answer(model, *inner._fit_steps(model, choice)[:2], test)

    def _require_scores(self, predicted: Predictions) -> None:
        scoring = self.study.scoring
        flag = "--calibrate" if scoring.calibrated else f"--decide {scoring.decision.option}"
        if predicted.y_score is None:
            raise ValueError(
                f"{flag} needs a score for each class. Without `classes_` the columns of "
                "`predict_proba` have no meaning: set it in `fit`."
            )
        if not (predicted.probabilities or scoring.needs_inner_folds):
            raise ValueError(f"{flag} needs probabilities, and it gives margins. Add --calibrate.")

    def fit_or_constant(self, model: Model, choice: int = 0) -> Fitted:
        """Many estimators refuse a single class. All that can be learnt from it is that class."""
        try:
            return self.fit(model, choice)
        except Exception:
            seen = np.unique(self._labels)
            if not self.study.splits.rows.has_classes or len(seen) > 1:
                raise
        classes, probabilities = len(self.study.splits.rows.labels), model.offers("predict_proba")
        return Fitted(
            lambda rows: answers.certain(int(seen[0]), len(rows), classes, probabilities),
            [int(seen[0])],
        )

    def _fit_stage(self, step: Any, model: Model, before: list[_Stage], y: np.ndarray) -> _Stage:
        features = self._input(model, before)
        with _seeded(self.study.seed, before):
            start = time.perf_counter()
            if hasattr(step, "fit_transform"):
                output = self._fit_step(step, "fit_transform", features, y)
            else:
                output = self._fit_step(step, "fit", features, y).transform(features)
            return _Stage(step, output, _generators(), time.perf_counter() - start)

    def _input(self, model: Model, stages: list[_Stage]) -> Any:
        return own_copy(stages[-1].fitted_output) if stages else self._features(model, self.rows)

    def _transformed(self, model: Model, stages: list[_Stage], rows: np.ndarray) -> Any:
        if not stages:
            return self._features(model, rows)
        if rows is self.rows and all(is_plain(stage.step) for stage in stages):
            return own_copy(stages[-1].fitted_output)
        stage, key = stages[-1], rows.tobytes()
        if key not in stage.outputs:
            stage.outputs[key] = stage.step.transform(self._transformed(model, stages[:-1], rows))
        return own_copy(stage.outputs[key])

    def _features(self, model: Model, rows: np.ndarray) -> Any:
        features = self.study.encoded if model.encoded else self.study.dataset.features
        if hasattr(features, "iloc"):
            return features.take(rows)
        if isinstance(features, list | tuple):
            return [own_copy(features[row]) for row in rows]
        return (features.tocsr() if sparse.issparse(features) else features)[rows]

    def _fit_step(self, step: Any, method: str, X: Any, y: Any, final: bool = False) -> Any:
        """A group splitter needs the groups, and the final step takes the weights if it can."""
        known, routed = self.study.splits.rows, self.study.config["enable_metadata_routing"]
        arguments: dict[str, Any] = {}
        if known.groups is not None and routed and requests(step, "groups"):
            arguments["groups"] = known.groups[self.rows]
        may_be_weighted = known.weights is not None and (
            final or (routed and requests(step, WEIGHTS))
        )
        if may_be_weighted and (key := weights_argument(step)):
            arguments[key] = known[self.rows].rounded_weights
        if known.groups is not None and not routed:
            return fit_with_groups(step, method, X, y, known.groups[self.rows], arguments)
        return getattr(step, method)(X, y, **arguments)


def _generators() -> Any:
    return random.getstate(), np.random.get_state()


def _restore(generators: Any) -> None:
    random.setstate(generators[0])
    np.random.set_state(generators[1])


@contextlib.contextmanager
def _seeded(seed: int, after: Sequence[_Stage] = ()) -> Iterator[None]:
    """A model that draws from the global generators must not depend on what ran before it."""
    callers = _generators()
    if after:
        _restore(after[-1].generators)
    else:
        random.seed(seed)
        np.random.seed(seed)
    try:
        yield
    finally:
        _restore(callers)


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
