"""The rules by which a model's scores become a class: what --decide chooses among.

`--decide` with a number needs probabilities, and `min-cost` needs `--costs` too. `--decide tuned`
and `--calibrate` also take margins. Baselines keep their own rule.

For `--decide tuned` and `--calibrate`, every fit cuts its own training rows into five inner folds,
which respect groups and time. It learns from their pooled scores, with the rows' weights. That
includes the fits of a search, a learning curve and the bootstrap.

- **The tuned threshold** lies halfway between two of those scores. Of equally good ones, the
  nearest to 0.5 is taken, or to 0 for margins. `record.json` has each fold's, and the parameter
  `decide.refit_threshold` has the refit's. Metrics such as `roc_auc` are the same at every
  threshold, and cannot choose one.
- **Calibration** is scikit-learn's sigmoid, as in `CalibratedClassifierCV(ensemble=False)`.
- **A saved model** keeps its calibration and its threshold. A refit on all rows learns them anew.
- **The ensemble** applies a fixed threshold, or the costs, to its mean probabilities. With tuned
  thresholds each member votes by its own, and a tie goes by the mean score against the mean
  threshold.

Among many classes a threshold needs `--positive`; below it, the best of the other classes is
predicted. Past 100 possible thresholds, an even sample is tried and then those around its best. A
fit whose inner folds lack the rows of two classes goes by the model's own scores, with the warning
`too-few-inner-rows`; on a learning curve it leaves a gap.
"""

from dataclasses import dataclass

import numpy as np

from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions, Threshold
from evaltrack._metrics.scored import Scored
from evaltrack._options.values import MIN_COST, TUNED

_AT_A_TIME = 100  # each costs a call of the metric, which may be the user's own


class Decision:
    """A rule that turns scores into a class. This one keeps each model's own decisions."""

    needs_probabilities = False
    is_learnt = False  # from each training set, so it cannot be applied afterwards

    @property
    def option(self) -> str | float | None:
        """What --decide takes for it, and what a record keeps."""
        return None

    @property
    def key(self) -> object:
        """All that the decisions depend on, beyond the model."""
        return None

    @property
    def threshold(self) -> Threshold | None:
        """One that is known before any fit."""
        return None

    def applied(self, predicted: Predictions) -> Predictions:
        return predicted

    @property
    def phrase(self) -> str | None:
        return None

    @property
    def sentence(self) -> str | None:
        return None


@dataclass(frozen=True, eq=False)
class LeastCost(Decision):
    costs: np.ndarray

    needs_probabilities = True
    option = MIN_COST
    phrase = "least-cost decisions"
    sentence = "Models that give probabilities predicted the class of least expected cost."

    @property
    def key(self) -> object:
        return self.costs.tolist()

    def applied(self, predicted: Predictions) -> Predictions:
        return predicted.at_least_cost(self.costs)


@dataclass(frozen=True)
class FixedThreshold(Decision):
    positive: int
    label: str
    value: float

    needs_probabilities = True

    @property
    def option(self) -> float:
        return self.value

    @property
    def key(self) -> object:
        return ["threshold", self.positive, self.value]

    @property
    def threshold(self) -> Threshold:
        return Threshold(self.positive, self.value)

    def applied(self, predicted: Predictions) -> Predictions:
        return predicted.at_threshold(self.threshold) if predicted.probabilities else predicted

    @property
    def phrase(self) -> str:
        return f"threshold {self.value}"

    @property
    def sentence(self) -> str:
        return (
            f"Models that give probabilities predicted the class {self.label} wherever its "
            f"probability was at least {self.value}."
        )


@dataclass(frozen=True)
class TunedThreshold(Decision):
    positive: int
    label: str
    metric: Metric

    is_learnt = True
    option = TUNED
    phrase = "tuned thresholds"

    @property
    def key(self) -> object:
        return [TUNED, self.positive, self.metric.fingerprint]

    @property
    def sentence(self) -> str:
        return (
            f"Each model's threshold for the class {self.label} was chosen for the best "
            f"{self.metric.title}, by inner cross-validation of its own training rows."
        )


def decision_for(
    option: str | float | None,
    rows: Rows,
    metric: Metric,
    positive: int | None,
    costs: np.ndarray | None,
) -> Decision:
    if not option:
        return Decision()
    if option == MIN_COST:
        if costs is None:
            raise InputError("--decide min-cost needs a cost matrix: give --costs.")
        return LeastCost(costs)
    if positive is None:
        raise InputError(
            f"--decide {option} sets the threshold of one class, and there are "
            f"{len(rows.labels)}: name it with --positive."
        )
    if option != TUNED:
        return FixedThreshold(positive, rows.labels[positive], float(option))
    if metric.needs:
        raise InputError(
            f"--decide tuned chooses the threshold with the best {metric.name}, which is the same "
            "at every threshold. Rank by a metric of the decisions, such as f1 or cost."
        )
    return TunedThreshold(positive, rows.labels[positive], metric)


def best_threshold(scored: Scored, metric: Metric, positive: int) -> Threshold | None:
    """The threshold with the best value, nearest to the usual one. None if the rows cannot tell."""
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
