"""Put any model's answers on one scale, as probabilities of the classes.

The estimates stay right if the probabilities are poor. Good ones only make them tighter.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from evaltrack._corpus.checked import Checked
from evaltrack._metrics.predictions import Predictions

_LEAST_PROBABILITY = 1e-6
_WIDEST_GAP = 50.0  # a class that a fit never saw has a margin of minus a million
_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class Softmax:
    """A softmax with one temperature, and an offset for each class."""

    sharpness: float
    offsets: np.ndarray
    by_scores: bool  # otherwise by the predicted class alone

    @classmethod
    def fit(cls, checked: Checked, predicted: Predictions, balanced: bool) -> "Softmax":
        """`predicted` is the saved model's answer. `balanced` takes all classes as equally common."""
        own, y_true, classes = checked.predicted, checked.rows.y_true, len(checked.rows.labels)
        by_scores = checked.same_scale and own.y_score is not None and predicted.y_score is not None
        by_scores = by_scores and own.probabilities == predicted.probabilities
        gaps, weights = _gaps(own, classes, by_scores), checked.weights
        truth = np.eye(classes)[y_true]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(point[0] * gaps + point[1:], axis=1)
            off = (np.exp(logs) - truth) * weights[:, None]
            penalty = _SHRINKAGE * np.append(0.01 * point[0], 0.1 * point[1:])
            value = -weights @ logs[np.arange(len(y_true)), y_true] + penalty @ point / 2
            slope = np.append((off * gaps).sum(), off.sum(axis=0)) + penalty
            return value / len(y_true), slope / len(y_true)

        bounds = [(0.01, None)] + [(None, None)] * classes
        start = np.append(1.0, np.zeros(classes))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        offsets = found[1:] - balanced * np.log(np.bincount(y_true, weights, classes) + 1)
        return cls(found[0], offsets, by_scores)

    def of(self, predicted: Predictions) -> np.ndarray:
        gaps = _gaps(predicted, len(self.offsets), self.by_scores)
        return np.asarray(special.softmax(self.sharpness * gaps + self.offsets, axis=1))


def _gaps(predicted: Predictions, classes: int, by_scores: bool) -> np.ndarray:
    """How far each class lies behind the row's best."""
    if not by_scores or predicted.y_score is None:
        return np.eye(classes)[predicted.y_pred] - 1
    scores = predicted.y_score.astype(float)
    if predicted.probabilities:
        scores = np.log(scores + _LEAST_PROBABILITY)
    return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -_WIDEST_GAP))
