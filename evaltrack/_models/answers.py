"""What a fitted estimator says, in the study's own labels, and the vote of several.

Saved models carry this module with them.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._metrics.predictions import Predictions

_UNSEEN_MARGIN = -1e6  # for a class that the model never saw
# Their `predict` is the largest of `predict_proba`, and as slow.
_PREDICT_BY_PROBABILITY = {
    "RandomForestClassifier",
    "ExtraTreesClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
}


def _codes(said: Any, labels: np.ndarray) -> np.ndarray:
    said = np.asarray(said).reshape(len(said), -1).squeeze(axis=1)
    distinct, codes = pd.factorize(said, use_na_sentinel=False)[::-1]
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


def _scores(estimator: Any, X: Any) -> tuple[np.ndarray | None, bool]:
    """Scores by the estimator's own classes, and whether they are probabilities."""
    if not hasattr(estimator, "classes_"):
        return None, False
    count = len(estimator.classes_)
    if hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(X), float)
        return scores[:, :count] if count == 1 else scores, True
    if not hasattr(estimator, "decision_function") or (count > 2 and _scores_pairs(estimator)):
        return None, False
    margins = np.asarray(estimator.decision_function(X), float)
    if margins.ndim == 1 and count == 2:
        margins = np.column_stack([-margins, margins])
    return margins.reshape(len(margins), -1), False


def answer(estimator: Any, X: Any, count: int, labels: np.ndarray) -> Predictions:
    """Predictions for `count` rows. `labels` is as the estimator was given them, or empty."""
    if not len(labels):
        values = np.asarray(estimator.predict(X), float).ravel()
        if len(values) != count or not np.isfinite(values).all():
            raise ValueError(f"The model did not give one finite number for each of {count} rows.")
        return Predictions(values)
    own, probabilities = _scores(estimator, X)
    if own is not None and (own.shape != (count, len(estimator.classes_)) or np.isnan(own).any()):
        raise ValueError("The model's scores are not one number for each row and class.")
    kind = type(estimator)
    is_library = kind.__module__.startswith("sklearn.")
    if own is not None and is_library and kind.__name__ in _PREDICT_BY_PROBABILITY:
        values = _codes(estimator.classes_, labels)[own.argmax(axis=1)]
    else:
        values = _codes(estimator.predict(X), labels)
    if len(values) != count:
        raise ValueError(f"The model gave {len(values)} predictions for {count} rows.")
    if own is None:
        return Predictions(values)
    scores = np.full((count, len(labels)), 0.0 if probabilities else _UNSEEN_MARGIN)
    scores[:, _codes(estimator.classes_, labels)] = own
    return Predictions(values, scores, probabilities)


def certain(code: int, count: int, classes: int, probabilities: bool) -> Predictions:
    """One class for every row."""
    scores = np.full((count, classes), 0.0 if probabilities else _UNSEEN_MARGIN)
    scores[:, code] = 1.0
    return Predictions(np.full(count, code, np.int32), scores, probabilities)


def vote(members: Iterable[Predictions], classes: int) -> Predictions:
    """One vote each, with ties by mean score and then by label order; for numbers, the mean."""
    votes: Any = 0
    scores: Any = 0
    count, kinds = 0, set()
    for member in members:
        votes = votes + (member.values[:, None] == np.arange(classes) if classes else member.values)
        scores = scores + (0 if member.scores is None else member.scores)
        kinds.add(None if member.scores is None else member.probabilities)
        count += 1
    if not classes:
        return Predictions(votes / count)
    if len(kinds) > 1 or None in kinds:
        return Predictions(votes.argmax(axis=1).astype(np.int32))
    leading = np.where(votes == votes.max(axis=1, keepdims=True), scores, -np.inf)
    return Predictions(leading.argmax(axis=1).astype(np.int32), scores / count, True in kinds)
