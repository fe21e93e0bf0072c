"""Fit models on one training set, fitting the pipeline steps that they share only once."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from evaltrack._metrics.predictions import Predictions
from evaltrack._models import answers
from evaltrack._models.baselines import Predictor, fit_baseline
from evaltrack._models.model import Model, fresh_copy, steps_of
from evaltrack._runners.study import Study

# For these, `fit_transform` is `fit` and then `transform`. TargetEncoder is the exception.
_PLAIN_MODULES = (
    "evaltrack.",
    "sklearn.compose.",
    "sklearn.feature_extraction.",
    "sklearn.feature_selection.",
    "sklearn.impute._base",
    "sklearn.pipeline",
    "sklearn.preprocessing._data",
    "sklearn.preprocessing._encoders",
    "sklearn.preprocessing._function_transformer",
)


@dataclass
class _Stage:
    """A fitted step, with what it gave on the training rows and on the rows asked of it."""

    step: Any
    fitted_output: Any
    outputs: dict[bytes, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    predict: Predictor
    steps: list[Any]  # or, where only one class was seen, its position alone


class TrainingSet:
    def __init__(self, study: Study, rows: np.ndarray) -> None:
        self.study = study
        self.rows = rows
        self._stages: dict[str, _Stage] = {}

    def fit(self, model: Model, choice: int = 0) -> Fitted:
        study = self.study
        if model.baseline:
            context = study.splits, study.scoring, study.dataset.keys, study.seed
            return Fitted(fit_baseline(model.name, self.rows, *context), [])
        candidate = model.candidates[choice]
        *leading, last = steps_of(fresh_copy(candidate.estimator))
        labels = study.dataset.native_labels if study.scoring.labels else np.empty(0)
        target = study.splits.target.values[self.rows]
        y = labels[target] if len(labels) else target
        stages: list[_Stage] = []
        for step, key in zip(leading, candidate.step_keys, strict=True):
            if key not in self._stages:
                self._stages[key] = self._fit_stage(step, self._input(model, stages), y)
            stages.append(self._stages[key])
        with _seeded(study.seed):
            last.fit(self._input(model, stages), y, **self._search_arguments(last))

        def predict(rows: np.ndarray) -> Predictions:
            with _seeded(study.seed):
                features = self._transformed(model, stages, rows)
                said = answers.answer(last, features, len(rows), labels)
            if study.scoring.min_cost and not said.probabilities:
                raise ValueError(
                    "--decide min-cost needs probabilities, and without `classes_` the columns "
                    "of `predict_proba` have no meaning. Set it in `fit`."
                )
            return study.scoring.decided(said)

        return Fitted(predict, [*(stage.step for stage in stages), last])

    def fit_or_constant(self, model: Model, choice: int = 0) -> Fitted:
        """Many estimators refuse a single class. All that can be learnt from it is that class."""
        try:
            return self.fit(model, choice)
        except ValueError:
            seen = np.unique(self.study.splits.target.values[self.rows])
            if not self.study.scoring.labels or len(seen) > 1:
                raise
        classes, probabilities = len(self.study.scoring.labels), model.offers("predict_proba")
        return Fitted(
            lambda rows: answers.certain(int(seen[0]), len(rows), classes, probabilities),
            [int(seen[0])],
        )

    def _fit_stage(self, step: Any, features: Any, y: np.ndarray) -> _Stage:
        with _seeded(self.study.seed):
            if not hasattr(step, "fit_transform"):
                return _Stage(step, step.fit(features, y).transform(features))
            return _Stage(step, step.fit_transform(features, y))

    def _input(self, model: Model, stages: list[_Stage]) -> Any:
        return _copy(stages[-1].fitted_output) if stages else self._features(model, self.rows)

    def _transformed(self, model: Model, stages: list[_Stage], rows: np.ndarray) -> Any:
        if not stages:
            return self._features(model, rows)
        if rows is self.rows and all(_is_plain(stage.step) for stage in stages):
            return _copy(stages[-1].fitted_output)
        stage, key = stages[-1], rows.tobytes()
        if key not in stage.outputs:
            stage.outputs[key] = stage.step.transform(self._transformed(model, stages[:-1], rows))
        return _copy(stage.outputs[key])

    def _features(self, model: Model, rows: np.ndarray) -> Any:
        features = self.study.encoded if model.encoded else self.study.dataset.features
        if hasattr(features, "iloc"):
            return features.take(rows)
        if isinstance(features, list | tuple):
            return [features[row] for row in rows]
        return (features.tocsr() if sparse.issparse(features) else features)[rows]

    def _search_arguments(self, estimator: Any) -> dict[str, Any]:
        """A user's own search with a group splitter needs the groups."""
        groups = self.study.splits.groups
        by_group = "Group" in type(getattr(estimator, "cv", None)).__name__
        return {"groups": groups[self.rows]} if by_group and groups is not None else {}


def _copy(features: Any) -> Any:
    """A step may change its input in place, and others will read the same one."""
    return features.copy() if hasattr(features, "copy") else features


def _is_plain(step: Any) -> bool:
    parts = [step, *step.get_params().values()] if hasattr(step, "get_params") else [step]
    return all(
        type(part).__module__.startswith(_PLAIN_MODULES) for part in parts if hasattr(part, "fit")
    )


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """A model that draws from the global generators must not depend on what ran before it."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
