"""Put a model's answers on one scale: for each row, a leaning to each class, which sum to 1.

The estimates stay right if leanings are poor probabilities. Good ones only make them tighter.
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
class Leanings:
    """A softmax with one temperature, and an offset for each class."""

    sharpness: float
    offsets: np.ndarray
    by_scores: bool  # otherwise by the predicted class alone

    @classmethod
    def fit(cls, checked: Checked, said: Predictions, balanced: bool) -> "Leanings":
        """`said` is the saved model's answer. `balanced`, as if all classes were equally common."""
        own, actual, classes = checked.said, checked.rows.actual, len(checked.rows.labels)
        by_scores = checked.same_scale and own.scores is not None and said.scores is not None
        by_scores = by_scores and own.probabilities == said.probabilities
        gaps, weights = _gaps(own, classes, by_scores), checked.weights
        truth = np.eye(classes)[actual]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(point[0] * gaps + point[1:], axis=1)
            off = (np.exp(logs) - truth) * weights[:, None]
            penalty = _SHRINKAGE * np.append(0.01 * point[0], 0.1 * point[1:])
            value = -weights @ logs[np.arange(len(actual)), actual] + penalty @ point / 2
            slope = np.append((off * gaps).sum(), off.sum(axis=0)) + penalty
            return value / len(actual), slope / len(actual)

        bounds = [(0.01, None)] + [(None, None)] * classes
        start = np.append(1.0, np.zeros(classes))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        offsets = found[1:] - balanced * np.log(np.bincount(actual, weights, classes) + 1)
        return cls(found[0], offsets, by_scores)

    def of(self, said: Predictions) -> np.ndarray:
        gaps = _gaps(said, len(self.offsets), self.by_scores)
        return np.asarray(special.softmax(self.sharpness * gaps + self.offsets, axis=1))


def _gaps(said: Predictions, classes: int, by_scores: bool) -> np.ndarray:
    """How far each class lies behind the row's best."""
    if not by_scores or said.scores is None:
        return np.eye(classes)[said.values] - 1
    scores = said.scores.astype(float)
    if said.probabilities:
        scores = np.log(scores + _LEAST_PROBABILITY)
    return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -_WIDEST_GAP))
