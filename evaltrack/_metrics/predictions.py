"""What a model said about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    values: np.ndarray  # positions among the labels, or numbers
    scores: np.ndarray | None = None  # rows by labels
    probabilities: bool = False  # otherwise the scores are margins

    def __getitem__(self, rows: np.ndarray | slice) -> "Predictions":
        scores = None if self.scores is None else self.scores[rows]
        return Predictions(self.values[rows], scores, self.probabilities)

    def at_least_cost(self, costs: np.ndarray) -> "Predictions":
        """The classes of least expected cost; unchanged where there are no probabilities."""
        if self.scores is None or not self.probabilities:
            return self
        decisions = np.argmin(self.scores @ costs, axis=1).astype(np.int32)
        return Predictions(decisions, self.scores, True)


def joined(parts: Sequence[Predictions]) -> Predictions:
    values = np.concatenate([part.values for part in parts])
    scores = [part.scores for part in parts if part.scores is not None]
    if len(scores) < len(parts) or len({part.probabilities for part in parts}) > 1:
        return Predictions(values)
    return Predictions(values, np.concatenate(scores), parts[0].probabilities)
