"""What a model predicts for some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

ROUNDED_SUM = 0.02  # how far rounded probabilities may be from summing to 1


@dataclass(frozen=True)
class Threshold:
    """The score from which on one class is predicted."""

    positive: int
    value: float
    tuned: bool = False  # it belongs to one fitted model; otherwise all models share it


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for some rows, with its scores for each class if it gives any."""

    y_pred: np.ndarray  # positions among the labels, or numbers
    y_score: np.ndarray | None = None  # rows by labels
    probabilities: bool = False  # otherwise the scores are margins
    threshold: Threshold | None = None  # that made the values; a record does not keep it here
    # Those of each training, if the model had several; the fields above are then the first's.
    # Just one says that another training would give the same.
    seeds: tuple["Predictions", ...] = ()

    @classmethod
    def over(cls, seeds: Sequence["Predictions"]) -> "Predictions":
        return replace(seeds[0], seeds=tuple(seeds))

    @property
    def y_proba(self) -> np.ndarray | None:
        return self.y_score if self.probabilities else None

    def __getitem__(self, rows: np.ndarray | slice) -> "Predictions":
        if self.seeds:
            return self.over([each[rows] for each in self.seeds])
        scores = None if self.y_score is None else self.y_score[rows]
        return Predictions(self.y_pred[rows], scores, self.probabilities, self.threshold)

    def at_least_cost(self, costs: np.ndarray) -> "Predictions":
        """The classes of least expected cost; unchanged where there are no probabilities."""
        if self.y_proba is None:
            return self
        decisions = np.argmin(self.y_proba @ costs, axis=1).astype(np.int32)
        return Predictions(decisions, self.y_score, True)

    def at_threshold(self, threshold: Threshold) -> "Predictions":
        """The positive class where its score reaches it, and elsewhere the best of the others."""
        if self.y_score is None:
            return self
        others = self.y_score.astype(float)
        reaches = others[:, threshold.positive] >= threshold.value
        others[:, threshold.positive] = -np.inf
        decisions = np.where(reaches, threshold.positive, others.argmax(axis=1)).astype(np.int32)
        return Predictions(decisions, self.y_score, self.probabilities, threshold)


def joined(parts: Sequence[Predictions]) -> Predictions:
    values = np.concatenate([part.y_pred for part in parts])
    scores = [part.y_score for part in parts if part.y_score is not None]
    if len(scores) < len(parts) or len({part.probabilities for part in parts}) > 1:
        return Predictions(values)
    return Predictions(values, np.concatenate(scores), parts[0].probabilities)


def relabelled(predicted: Predictions, codes: np.ndarray, count: int) -> Predictions:
    """The predictions among `count` classes, at the places in `codes`. The others score lowest."""
    scores = None
    if predicted.y_score is not None:
        lowest = 0.0 if predicted.probabilities else predicted.y_score.min() - 1
        scores = np.full((len(predicted.y_pred), count), lowest, predicted.y_score.dtype)
        scores[:, codes] = predicted.y_score
    return Predictions(codes[predicted.y_pred].astype(np.int32), scores, predicted.probabilities)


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


def as_class_scores(table: np.ndarray) -> tuple[np.ndarray, bool]:
    """A caller's column for each class, and whether it now holds probabilities.

    A logit means nothing apart from the others of its row, so logits go through the softmax.
    """
    totals = table.sum(axis=1, keepdims=True)
    for whole in (1, 100):
        if table.min() >= 0 and np.abs(totals / whole - 1).max() <= ROUNDED_SUM:
            return table / whole, True
    if table.min() >= 0 and table.max() <= 1:  # a sigmoid for each class
        return table, False
    odds = np.exp(table - table.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True), True
