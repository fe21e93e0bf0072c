"""Predictions about one list of classes, restated for a longer one."""

import numpy as np

from evaltrack._metrics.predictions import Predictions


def relabelled(predicted: Predictions, codes: np.ndarray, count: int) -> Predictions:
    """`codes` holds each class's new position. The classes that it lacks score lowest."""
    scores = None
    if predicted.y_score is not None:
        lowest = 0.0 if predicted.probabilities else predicted.y_score.min() - 1
        scores = np.full((len(predicted.y_pred), count), lowest, predicted.y_score.dtype)
        scores[:, codes] = predicted.y_score
    return Predictions(codes[predicted.y_pred].astype(np.int32), scores, predicted.probabilities)
