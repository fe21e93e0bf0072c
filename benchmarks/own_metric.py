"""A user's metric that costs next to nothing itself, so that what is timed is evaltrack."""

import numpy as np


def mistakes(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(actual != predicted))
