"""How sure a model is of a row, from probabilities or margins alike."""

import numpy as np

from evaltrack._metrics.predictions import Predictions


def closest_calls_first(scores: np.ndarray) -> np.ndarray:
    """The rows in the order in which to label them: by the gap between their two best classes."""
    best_two = np.sort(scores, axis=1)[:, -2:]
    return np.argsort(best_two[:, 1] - best_two[:, 0], kind="stable")


def sureness(predicted: Predictions) -> np.ndarray:
    """The predicted class's lead, which is negative where costs or a threshold chose another."""
    assert predicted.y_score is not None
    rows, others = np.arange(len(predicted.y_pred)), predicted.y_score.astype(float)
    own = others[rows, predicted.y_pred]
    others[rows, predicted.y_pred] = -np.inf
    return np.asarray(own - others.max(axis=1))
