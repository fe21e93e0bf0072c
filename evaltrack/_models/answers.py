"""What a fitted estimator says, in the study's own labels, and the vote of several.

Saved models carry this module with them.
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from evaltrack._metrics.predictions import Predictions, Threshold

UNSEEN_MARGIN = -1e6  # for a class that the model never saw
_ROUNDING = 1e-3  # how far from 1 a row of probabilities may sum
_LARGEST = 1e70  # the variance of squared errors must not overflow
# Their `predict` is the largest of `predict_proba`, and as slow.
_PREDICT_BY_PROBABILITY = {
    "RandomForestClassifier",
    "ExtraTreesClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
}


def own_copy(X: Any) -> Any:
    """Any call of an estimator may change its input in place, and others will read the same one."""
    if isinstance(X, list | tuple):
        return copy.deepcopy(X)
    return X.copy() if hasattr(X, "copy") else X


def configured(config: dict[str, Any]) -> Any:
    """A context with scikit-learn's settings, as far as the version here has them."""
    return sklearn.config_context(**{key: config.get(key) for key in sklearn.get_config()})


@dataclass
class Configured:
    """A saved step, which runs under the settings that it was fitted under."""

    estimator: Any
    config: dict[str, Any]

    def transform(self, X: Any) -> Any:
        with configured(self.config):
            return self.estimator.transform(own_copy(X))

    def answer_as_fitted(self, X: Any, count: int, labels: np.ndarray) -> Predictions:
        with configured(self.config):
            return answer(self.estimator, X, count, labels)


def _codes(y_pred: Any, labels: np.ndarray) -> np.ndarray:
    y_pred = np.asarray(y_pred).reshape(len(y_pred), -1).squeeze(axis=1)
    distinct, codes = pd.factorize(y_pred, use_na_sentinel=False)[::-1]
    position = {label: code for code, label in enumerate(labels.tolist())}
    for label in distinct.tolist():
        if label not in position:
            raise ValueError(f"The model predicted {label!r}, which is not one of the classes.")
    return np.array([position[label] for label in distinct.tolist()], np.int32)[codes]


def _scores_pairs(estimator: Any) -> bool:
    """Three classes make three pairs, so the shape of the margins would not give this away."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in settings.items()
    )


def _scores(estimator: Any, X: Any, prefer_margins: bool) -> tuple[np.ndarray | None, bool]:
    """Scores by the estimator's own classes, and whether they are probabilities."""
    if not hasattr(estimator, "classes_"):
        return None, False
    count = len(estimator.classes_)

    def has_margins() -> bool:
        return hasattr(estimator, "decision_function") and not (
            count > 2 and _scores_pairs(estimator)
        )

    if hasattr(estimator, "predict_proba") and not (prefer_margins and count > 1 and has_margins()):
        scores = np.asarray(estimator.predict_proba(own_copy(X)), float)
        # Boosters give two columns even then.
        return np.ones((len(scores), 1)) if count == 1 else scores, True
    if not has_margins():
        return None, False
    margins = np.asarray(estimator.decision_function(own_copy(X)), float)
    if margins.ndim == 1 and count == 2:
        margins = np.column_stack([-margins, margins])
    return margins.reshape(len(margins), -1), False


def _checked(scores: np.ndarray, shape: tuple[int, int], probabilities: bool) -> np.ndarray:
    if scores.shape != shape or not np.isfinite(scores).all():
        raise ValueError("The model's scores are not one finite number for each row and class.")
    if not probabilities:
        return scores
    within = scores.clip(0, 1)
    if (outside := np.abs(scores - within) > _ROUNDING).any():
        raise ValueError(
            f"`predict_proba` gave {scores[outside][0]:.4g}, which is not between 0 and 1."
        )
    sums = within.sum(axis=1)
    if (off := np.abs(sums - 1) > _ROUNDING).any():
        raise ValueError(f"A row of `predict_proba` sums to {sums[off][0]:.4g}, and not to 1.")
    return np.asarray(within)


def answer(
    estimator: Any, X: Any, count: int, labels: np.ndarray, prefer_margins: bool = False
) -> Predictions:
    """Predictions for `count` rows. `labels` is as the estimator was given them, or empty.

    scikit-learn's calibration starts from margins even where there are probabilities too.
    """
    # Not isinstance: a saved model brings its own copy of the class.
    if hasattr(estimator, "answer_as_fitted"):
        predicted: Predictions = estimator.answer_as_fitted(X, count, labels)
        return predicted
    if not len(labels):
        values = np.array(estimator.predict(own_copy(X)), float).ravel()
        if len(values) != count or not np.isfinite(values).all():
            raise ValueError(f"The model did not give one finite number for each of {count} rows.")
        if (size := np.abs(values).max(initial=0)) > _LARGEST:
            raise ValueError(f"The model has diverged: it predicted a number of size {size:.2g}.")
        return Predictions(values)
    own, probabilities = _scores(estimator, X, prefer_margins)
    if own is not None:
        own = _checked(own, (count, len(estimator.classes_)), probabilities)
    kind = type(estimator)
    is_library = kind.__module__.startswith("sklearn.")
    if own is not None and is_library and kind.__name__ in _PREDICT_BY_PROBABILITY:
        values = _codes(estimator.classes_, labels)[own.argmax(axis=1)]
    else:
        values = _codes(estimator.predict(own_copy(X)), labels)
    if len(values) != count:
        raise ValueError(f"The model gave {len(values)} predictions for {count} rows.")
    if own is None:
        return Predictions(values)
    scores = np.full((count, len(labels)), 0.0 if probabilities else UNSEEN_MARGIN)
    scores[:, _codes(estimator.classes_, labels)] = own
    return Predictions(values, scores, probabilities)


def certain(code: int, count: int, classes: int, probabilities: bool) -> Predictions:
    """One class for every row."""
    scores = np.full((count, classes), 0.0 if probabilities else UNSEEN_MARGIN)
    scores[:, code] = 1.0
    return Predictions(np.full(count, code, np.int32), scores, probabilities)


def vote(members: Iterable[Predictions], classes: int) -> Predictions:
    """One vote each, with ties by mean score and then by label order; for numbers, the mean.

    A threshold that all share is applied to the mean scores. Tuned ones decide each member's vote.
    """
    thresholds = []
    votes: Any = 0
    scores: Any = 0
    count, kinds = 0, set()
    for member in members:
        votes = votes + (member.y_pred[:, None] == np.arange(classes) if classes else member.y_pred)
        scores = scores + (0 if member.y_score is None else member.y_score)
        kinds.add(None if member.y_score is None else member.probabilities)
        thresholds += [member.threshold] if member.threshold else []
        count += 1
    if not classes:
        return Predictions(votes / count)
    if len(kinds) > 1 or None in kinds:
        return Predictions(votes.argmax(axis=1).astype(np.int32))
    leads = votes == votes.max(axis=1, keepdims=True)
    values = np.where(leads, scores, -np.inf).argmax(axis=1).astype(np.int32)
    predicted = Predictions(values, scores / count, True in kinds)
    if not thresholds:
        return predicted
    if not thresholds[0].tuned:
        return predicted.at_threshold(thresholds[0])
    # Rare classes have low scores, and would lose every tie if the scores were taken as they are.
    mean = Threshold(thresholds[0].positive, float(np.mean([each.value for each in thresholds])))
    by_mean = predicted.at_threshold(mean).y_pred
    values = np.where(leads[np.arange(len(values)), by_mean], by_mean, values)
    return Predictions(values, predicted.y_score, predicted.probabilities)
