"""Which rows can be left to the model at a given accuracy.

The coded rows' out-of-fold answers are ranked by how sure the model was: the predicted class's lead
over the next. A cut is a level of sureness. The model's accuracy on the rows above a cut gets a
Clopper–Pearson lower bound, which is wrong with a chance of 7.5%, and is widened for the luck of
the new rows.

The search starts at the cut with the highest bound. That cut is the best of many and may be lucky,
so it must also reach the target with a stricter bound, wrong with a chance of 1.5%. If it does not,
the model gets no rows. Otherwise the cut is lowered step by step, to give the model more rows. It
stops before the first step whose bound is below the target. If the new rows have another mix of
classes, the bound must also hold with the coded rows weighted to that mix.

The JSON has `min_accuracy`, with the `target`; the counts `confident`, `remaining` and `coded`; and
the `accuracy` of the coded rows above the cut.

**How well it works**, in the trials of benchmarks/corpus.py that measure the class shares:

| `--min-accuracy` | Data | It held in | Rows left to the model | With hindsight |
|---|---|---|---|---|
| 0.8 | USCongress.csv | 100% of the trials | 60% | 70% |
| 0.9 | USCongress.csv | 99% | 33% | 49% |
| 0.95 | USCongress.csv | 98% | 11% | 33% |
| 0.98 | spam.csv | 97% | 86% | 98% |
| 0.99 | spam.csv | 99% | 42% | 95% |

A trial that leaves no row to the model counts as held: 21% of those at 0.9, and over half at 0.95
and 0.99. On shifted rows, for which nothing is promised, it held in 94%. The hardest case is a
made-up model that is right with a chance of 0.899, however sure it is. With a target of 0.9, it
rightly got no rows in 88% of 720 trials.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from evaltrack._corpus.checked import Checked, Softmax
from evaltrack._corpus.estimators import class_mix
from evaltrack._metrics.predictions import Predictions, sureness
from evaltrack._metrics.scored import Units

_RISK = 0.075  # that the accuracy at one cut is below its bound
_RISK_OF_ANY = 0.015  # the same for the best of all cuts, which has had many chances
_UNLIKE = 0.1  # of the rows, beyond two standard errors
_SHIFTED = 1e-3  # the p-value below which the new rows have another mix of classes
_MOST_CUTS = 400
_SMALLEST_BATCH = 500  # rows; the luck of fewer is no reason to trust the model less


@dataclass(frozen=True, eq=False)
class Cuts:
    """The checked rows at or above each cut, from the highest cut down."""

    sureness: np.ndarray
    share: np.ndarray
    accuracy: np.ndarray
    effective_rows: np.ndarray  # as so many independent rows

    def bound(self, risk: float, new_rows: float = np.inf) -> np.ndarray:
        """Clopper and Pearson's, allowing for the luck of the new rows too."""
        count = 1 / (1 / self.effective_rows + 1 / (new_rows * self.share))
        right = self.accuracy * count
        return np.asarray(stats.beta.ppf(risk, np.maximum(right, 1e-9), count - right + 1))


@dataclass(frozen=True, eq=False)
class Handover:
    """The cut above which rows can be left to the model, and the rows that pass it."""

    target: float
    cuts: Cuts
    shifted: bool  # the cuts are weighted to the new rows' mix of classes
    bounds: np.ndarray  # for each cut, the accuracy less the margin that decided
    chosen: int | None  # among the cuts
    confident: np.ndarray  # for each new row; a coded one never is
    uncoded: np.ndarray

    @property
    def left_to_model(self) -> int:
        return int(self.confident.sum())

    @property
    def remaining(self) -> int:
        return int((~self.confident & self.uncoded).sum())

    @property
    def is_unlike(self) -> bool:
        """Whether far more or fewer of the new rows pass the cut than of the checked ones."""
        if self.chosen is None or not (count := self.uncoded.sum()):
            return False
        gap = abs(self.left_to_model / count - self.cuts.share[self.chosen])
        return bool(gap > _UNLIKE + np.sqrt(1 / count + 1 / self.cuts.effective_rows[-1]))


def hand_over(
    checked: Checked, predicted: Predictions, uncoded: np.ndarray, target: float
) -> Handover:
    checked = checked[checked.weights > 0]
    new_rows = max(int(uncoded.sum()), _SMALLEST_BATCH)
    # New rows come without weights, so the accuracy must hold both with and without them.
    weightings = [np.ones(len(checked))] + [checked.weights] * (checked.rows.weights is not None)
    if (to_new_mix := _weights_to_new_mix(checked, predicted[uncoded])) is not None:
        weightings.insert(0, to_new_mix)
    every = [_cuts(checked, weights) for weights in weightings]
    bounds = np.min([each.bound(_RISK, new_rows) for each in every], axis=0)
    strict = np.min([each.bound(_RISK_OF_ANY) for each in every], axis=0)
    strict = np.minimum(strict, bounds)
    cuts, chosen = every[0], _last_safe(strict, bounds, target)
    confident, sure = np.zeros(len(uncoded), bool), sureness(predicted)
    if chosen is not None:
        confident = sure >= cuts.sureness[chosen]
        if not checked.same_scale and uncoded.any():
            # Only the order of the saved model's scores is then to be trusted.
            confident &= sure > np.quantile(sure[uncoded], 1 - cuts.share[chosen], method="lower")
            confident |= cuts.share[chosen] == 1
    decisive = strict if chosen is None else bounds
    is_shifted = to_new_mix is not None
    return Handover(target, cuts, is_shifted, decisive, chosen, confident & uncoded, uncoded)


def _weights_to_new_mix(checked: Checked, predicted: Predictions) -> np.ndarray | None:
    """Where hard classes are more common than they were, the same cut passes more mistakes."""
    classes, y_true = len(checked.rows.labels), checked.rows.y_true
    counts = np.array(
        [np.bincount(each.y_pred, minlength=classes) for each in (checked.predicted, predicted)]
    )
    if (
        not len(predicted.y_pred)
        or stats.chi2_contingency(counts[:, counts.any(axis=0)])[1] > _SHIFTED
    ):
        return None
    softmax = Softmax.fit(checked, predicted, balanced=True)
    own = softmax.of(checked.predicted)
    known, codes, sizes = np.unique(y_true, return_inverse=True, return_counts=True)
    matrix = np.column_stack([own[y_true == label].mean(axis=0) for label in known])
    mix = class_mix(matrix, softmax.of(predicted).mean(axis=0))
    return np.asarray(np.maximum(mix * len(y_true) / sizes, 0.01)[codes])


def _last_safe(strict: np.ndarray, bounds: np.ndarray, target: float) -> int | None:
    """From the safest cut down, until one fails. Going on past a failure would collect luck."""
    start = int(strict.argmax())
    if strict[start] < target:
        return None
    return start + int(np.append(bounds[start:] >= target, False).argmin()) - 1


def _cuts(checked: Checked, weights: np.ndarray) -> Cuts:
    sure = sureness(checked.predicted)
    levels = np.linspace(0, 1, min(len(sure), _MOST_CUTS))
    rising = np.unique(np.quantile(sure, levels, method="lower"))
    step = len(rising) - np.searchsorted(rising, sure, side="right")
    units = Units.independent(checked.rows)

    def running(values: np.ndarray) -> np.ndarray:
        """Cuts by units."""
        cells = np.bincount(step * units.count + units.of_row, values, len(rising) * units.count)
        return cells.reshape(len(rising), -1).cumsum(axis=0)

    totals, right = (
        running(weights),
        running(weights * (checked.predicted.y_pred == checked.rows.y_true)),
    )
    total = totals.sum(axis=1)
    accuracy = (right.sum(axis=1) / total).clip(0, 1)
    effective_rows = total**2 / running(weights**2).sum(axis=1)
    if checked.rows.groups is not None or np.ptp(weights):
        effective_rows = effective_rows / _design_effect(totals, right, accuracy, effective_rows)
    # The lowest cut takes every row, also a new one that is less sure than any here.
    return Cuts(np.append(rising[:0:-1], -np.inf), total / total[-1], accuracy, effective_rows)


def _design_effect(
    totals: np.ndarray, right: np.ndarray, accuracy: np.ndarray, effective_rows: np.ndarray
) -> np.ndarray:
    """What groups and weights add to the variance. Cuts with few mistakes borrow it."""
    count = np.maximum((totals > 0).sum(axis=1), 2)
    variance = ((right - accuracy[:, None] * totals) ** 2).sum(axis=1) / totals.sum(axis=1) ** 2
    effect = (
        variance
        * count
        / (count - 1)
        * effective_rows
        / np.maximum(accuracy * (1 - accuracy), 1e-12)
    )
    effect = np.maximum(effect, np.minimum(effect[-1], effective_rows / count)).clip(1)
    return np.asarray(effect * (stats.t.isf(_RISK, count - 1) / stats.norm.isf(_RISK)) ** 2)
