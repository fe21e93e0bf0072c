"""Predictions about one list of classes, restated for a longer one."""

import numpy as np

from evaltrack._metrics.predictions import Predictions


def relabelled(said: Predictions, codes: np.ndarray, count: int) -> Predictions:
    """`codes` holds each class's new position. The classes that it lacks score lowest."""
    scores = None
    if said.scores is not None:
        lowest = 0.0 if said.probabilities else said.scores.min() - 1
        scores = np.full((len(said.values), count), lowest, said.scores.dtype)
        scores[:, codes] = said.scores
    return Predictions(codes[said.values].astype(np.int32), scores, said.probabilities)
