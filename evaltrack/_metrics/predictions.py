"""What a model said about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Threshold:
    """The score from which on one class is predicted."""

    positive: int
    value: float
    tuned: bool = False  # it belongs to one fitted model; otherwise all models share it


@dataclass(frozen=True, eq=False)
class Predictions:
    values: np.ndarray  # positions among the labels, or numbers
    scores: np.ndarray | None = None  # rows by labels
    probabilities: bool = False  # otherwise the scores are margins
    threshold: Threshold | None = None  # that made the values; a record does not keep it here

    def __getitem__(self, rows: np.ndarray | slice) -> "Predictions":
        scores = None if self.scores is None else self.scores[rows]
        return Predictions(self.values[rows], scores, self.probabilities, self.threshold)

    def at_least_cost(self, costs: np.ndarray) -> "Predictions":
        """The classes of least expected cost; unchanged where there are no probabilities."""
        if self.scores is None or not self.probabilities:
            return self
        decisions = np.argmin(self.scores @ costs, axis=1).astype(np.int32)
        return Predictions(decisions, self.scores, True)

    def at_threshold(self, threshold: Threshold) -> "Predictions":
        """The positive class where its score reaches it, and elsewhere the best of the others."""
        if self.scores is None:
            return self
        others = self.scores.astype(float)
        reaches = others[:, threshold.positive] >= threshold.value
        others[:, threshold.positive] = -np.inf
        decisions = np.where(reaches, threshold.positive, others.argmax(axis=1)).astype(np.int32)
        return Predictions(decisions, self.scores, self.probabilities, threshold)


def joined(parts: Sequence[Predictions]) -> Predictions:
    values = np.concatenate([part.values for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts) or len({part.probabilities for part in parts}) > 1:
        return Predictions(values)
    return Predictions(values, np.concatenate(scores), parts[0].probabilities)
