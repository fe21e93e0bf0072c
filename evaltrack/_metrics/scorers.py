"""A scikit-learn scorer, applied to recorded predictions in place of a model."""

import dataclasses
from typing import Any, Literal

import numpy as np

from evaltrack._metrics.scored import Scored

_TINY = 1e-300


def is_scorer(value: Any) -> bool:
    return hasattr(value, "_score_func")


class Scorer:
    """What `make_scorer` gives. Its name, direction and needs are in private attributes.

    With `coded`, two classes are 0 and 1: scikit-learn's named scorers take 1 as the positive one.
    """

    def __init__(self, scorer: Any, coded: bool = False) -> None:
        self._scorer, self._coded = scorer, coded
        function = getattr(scorer._score_func, "func", scorer._score_func)  # of a partial
        self.name = getattr(function, "__name__", type(function).__name__)
        self.higher_is_better = scorer._sign > 0
        methods = np.atleast_1d(scorer._response_method).tolist()
        self.needs: Literal["scores", "probabilities"] | None = None
        if "predict" not in methods:
            self.needs = "scores" if "decision_function" in methods else "probabilities"
        self._takes_either = "predict_proba" in methods

    def __call__(self, scored: Scored, weights: np.ndarray | None, positive: int | None) -> Any:
        rows, predicted = scored.rows, scored.predicted
        if self._coded and positive is not None:
            rows = dataclasses.replace(rows, native_labels=(np.arange(2) == positive).astype(int))
        labels = rows.native_labels
        y_true, answers = rows.native(rows.y_true), {"predict": rows.native(predicted.y_pred)}
        order = np.argsort(labels)
        if predicted.y_score is not None and self.needs:
            scores = predicted.y_score[:, order]
            if predicted.probabilities:
                answers["predict_proba"] = scores
            if not (predicted.probabilities and self._takes_either):
                answers["decision_function"] = _margins(scores, predicted.probabilities)
        return self._score(answers, labels[order], y_true, weights)

    def takes_weights(self) -> bool:
        """Only a call can tell."""
        some = np.arange(2)
        answers = dict.fromkeys(("predict", "decision_function"), some) | {
            "predict_proba": np.eye(2)
        }
        try:
            self._score(answers, some, some, np.ones(2))
        except Exception as error:
            return not (isinstance(error, TypeError) and "sample_weight" in str(error))
        return True

    def _score(
        self, answers: dict[str, np.ndarray], classes: np.ndarray, y_true: np.ndarray, weights: Any
    ) -> Any:
        from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

        kind = ClassifierMixin if len(classes) else RegressorMixin
        model = type("Recorded", (kind, BaseEstimator), {"classes_": classes})()
        for method, answer in answers.items():
            setattr(model, method, _answering(method, answer))
        more = {} if weights is None else {"sample_weight": weights}
        score = self._scorer(model, np.empty((len(y_true), 0)), y_true, **more)
        return score if self.higher_is_better else -score


def _answering(name: str, answer: np.ndarray) -> Any:
    def method(X: Any) -> np.ndarray:
        return answer

    method.__name__ = name  # scikit-learn reads it
    return method


def _margins(scores: np.ndarray, are_probabilities: bool) -> np.ndarray:
    """Probabilities become log odds, which are a logistic regression's margins."""
    if not are_probabilities:
        return scores[:, 1] if scores.shape[1] == 2 else scores
    logs = np.log(np.maximum(scores, _TINY))
    return logs[:, 1] - logs[:, 0] if scores.shape[1] == 2 else logs - logs.mean(1, keepdims=True)
