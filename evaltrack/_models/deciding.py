"""A fitted estimator with the calibration and the threshold that belong to it.

Saved models carry this module with them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaltrack._metrics.predictions import Predictions, Threshold
from evaltrack._models.answers import answer
from evaltrack._models.calibration import Calibration, NoCalibration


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
