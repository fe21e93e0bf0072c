"""A fitted estimator with the calibration and the threshold that belong to it.

Saved models carry this module with them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from evaltrack._metrics.predictions import Predictions, Threshold
from evaltrack._models.answers import UNSEEN_MARGIN, answer


class _GivenScores(ClassifierMixin, BaseEstimator):
    """Its rows are scores already. scikit-learn could not make them: folds in time leave gaps."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "_GivenScores":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Any) -> Any:
        return X[:, 1] if X.shape[1] == 2 else X

    def predict(self, X: Any) -> Any:
        return self.classes_[X.argmax(axis=1)]


class Calibration:
    """A sigmoid from scores to probabilities.

    Learnt from scores for rows that their model had not seen, of two classes or more.
    """

    def __init__(self, scores: np.ndarray, y_true: np.ndarray, weights: np.ndarray | None) -> None:
        self.classes = np.unique(y_true)
        scores = scores[:, self.classes]
        # The mark of a class that an inner model never saw would flatten that class's sigmoid.
        is_real = scores != UNSEEN_MARGIN
        least = scores[is_real].min(initial=0)
        every_row = np.arange(len(y_true))
        self.sigmoids = CalibratedClassifierCV(
            _GivenScores(), method="sigmoid", cv=[(every_row, every_row)], ensemble=True
        )
        with config_context(enable_metadata_routing=False):
            self.sigmoids.fit(np.where(is_real, scores, least), y_true, sample_weight=weights)

    def applied(self, predicted: Predictions) -> Predictions:
        assert predicted.y_score is not None
        probabilities = np.zeros(predicted.y_score.shape)
        probabilities[:, self.classes] = self.sigmoids.predict_proba(
            predicted.y_score[:, self.classes]
        )
        return _by_probability(probabilities)


class NoCalibration:
    """Where too few rows allow none, the scores are only brought into the form of probabilities."""

    def applied(self, predicted: Predictions) -> Predictions:
        if predicted.y_score is None or predicted.probabilities:
            return predicted
        # Two classes have the margins -m and m, and m is usually the log of the odds.
        scale = 0.5 if predicted.y_score.shape[1] == 2 else 1
        return _by_probability(special.softmax(predicted.y_score * scale, axis=1))


def _by_probability(probabilities: np.ndarray) -> Predictions:
    return Predictions(probabilities.argmax(axis=1).astype(np.int32), probabilities, True)


@dataclass(frozen=True)
class Deciding:
    """What is done with an estimator's scores."""

    calibration: Calibration | NoCalibration | None = None
    threshold: Threshold | None = None
    fell_short: bool = False  # the inner folds were too small for what was asked


@dataclass(frozen=True)
class DecidingStep:
    """A last step. The study and the saved model both answer through it, so they agree."""

    estimator: Any
    deciding: Deciding

    def answer_as_fitted(self, X: Any, count: int, labels: np.ndarray) -> Predictions:
        calibration, threshold = self.deciding.calibration, self.deciding.threshold
        predicted = answer(self.estimator, X, count, labels, prefer_margins=calibration is not None)
        if calibration is not None:
            predicted = calibration.applied(predicted)
        return predicted if threshold is None else predicted.at_threshold(threshold)
