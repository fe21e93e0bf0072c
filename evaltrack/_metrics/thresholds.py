"""Find the threshold at which some rows' scores give the best value of a metric."""

import numpy as np

from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Threshold
from evaltrack._metrics.scored import Scored

_AT_A_TIME = 100  # each costs a call of the metric, which may be the user's own


def best_threshold(scored: Scored, metric: Metric, positive: int) -> Threshold | None:
    """Of equally good ones, the nearest to the usual one. None if the rows cannot tell."""
    predicted, is_positive = scored.predicted, scored.y_true == positive
    if predicted.y_score is None or is_positive.all() or not is_positive.any():
        return None
    usual = 0.5 if predicted.probabilities else 0.0
    cuts = _cuts(predicted.y_score[:, positive], is_positive, predicted.probabilities)
    tried: dict[float, float] = {}

    def attempt(cut: float) -> tuple[float, float]:
        if cut not in tried:
            decided = Scored(scored.rows, predicted.at_threshold(Threshold(positive, cut)))
            utility = float(f"{metric.sign * metric.value(decided):.12g}")
            tried[cut] = -np.inf if np.isnan(utility) else utility
        return tried[cut], -abs(cut - usual)

    while len(cuts) > _AT_A_TIME:  # an even sample, and then the cuts around its best
        sample = np.linspace(0, len(cuts) - 1, _AT_A_TIME).round().astype(int)
        at = max(range(_AT_A_TIME), key=lambda n: attempt(float(cuts[sample[n]])))
        cuts = cuts[sample[max(at - 3, 0)] : sample[min(at + 3, _AT_A_TIME - 1)] + 1]
    best = max([usual, *cuts.tolist(), *tried], key=attempt)
    return Threshold(positive, best, tuned=True) if np.isfinite(tried[best]) else None


def _cuts(scores: np.ndarray, is_positive: np.ndarray, probabilities: bool) -> np.ndarray:
    """Both extremes, and halfway from each other row's score up to a positive row's.

    Any other threshold could be moved so as to put one more row right.
    """
    levels, level_of_row = np.unique(scores, return_inverse=True)
    has_positive, has_other = (
        np.bincount(level_of_row, side) > 0 for side in (is_positive, ~is_positive)
    )
    halfway = ((levels[:-1] + levels[1:]) / 2)[has_other[:-1] & has_positive[1:]]
    least, most = (0, np.nextafter(1, 2)) if probabilities else (levels[0] - 1, levels[-1] + 1)
    return np.concatenate([[least], halfway, [most]])
