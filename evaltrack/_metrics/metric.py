"""What a metric is. A new one needs only `value`; the rest can be replaced to be quicker."""

import dataclasses
import math
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
import scipy  # loads `linalg` only when it is used

from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._metrics.scored import MOST_UNITS, REPLICATES, Scored, Units, bootstrap_draws


@dataclass(frozen=True, eq=False)
class Metric:
    """A measure of predictions, with its direction and range.

    A subclass computes it. This class alone describes scores that were computed elsewhere.
    """

    name: str
    title: str
    higher_is_better: bool
    low: float = -math.inf
    high: float = math.inf
    _: dataclasses.KW_ONLY
    task: Literal["classification", "regression"] | None = None  # None: either
    needs: Literal["scores", "probabilities"] | None = None  # beyond the predicted values
    pooled: bool = False  # over the folds; otherwise it is the mean of their values
    about_positive: bool = False  # of two classes, it looks at one
    caution: str | None = None  # against ranking by it
    favours_a_constant: bool = False  # one other than the commonest answer may score well
    takes_weights: bool = True
    positive: int | None = None  # these two are set by `adapted`
    costs: np.ndarray | None = None
    checked: int = 0  # of a judge's corrected scores: the fewest items or groups that people scored
    unseen: float = 0  # and a standard error for the mistakes that those may not show

    is_row_mean: ClassVar[bool] = False
    root: ClassVar[int] = 1  # 2 for the square root of a mean loss
    # Each of these costs a call of `value`, unless a subclass knows better.
    resamples: ClassVar[int] = 200
    most_units: ClassVar[int] = 63

    def value(self, scored: Scored) -> float:
        """NaN where it is undefined."""
        return math.nan

    def on_some(self, scored: Scored, positions: np.ndarray | slice) -> float:
        """The value of some of the rows, which may repeat."""
        return self.value(scored[positions])

    def by_seed(self, scored: Scored) -> np.ndarray:
        """Its value under each training, if it is their mean."""
        return np.empty(0)

    def by_unit(self, scored: Scored, units: Units) -> np.ndarray:
        return np.array([self.on_some(scored, part) for part in units.members()])

    def without_each(self, scored: Scored, units: Units) -> np.ndarray:
        """The jackknife: the value with each unit left out in turn."""
        others = (np.flatnonzero(units.of_row != n) for n in range(units.count))
        return np.array([self.on_some(scored, rows) for rows in others])

    def replicates(self, scored: Scored, which: slice = slice(None)) -> np.ndarray:
        """The value on bootstrap resamples of the rows: the same resamples for every model."""
        draws = bootstrap_draws(scored.units.count)[:, : self.resamples][:, which]
        if which != slice(None):
            return self._resampled(scored, scored.units, draws)
        return scored.once(
            (self, "replicates"), lambda: self._resampled(scored, scored.units, draws)
        )

    def _resampled(self, scored: Scored, units: Units, draws: np.ndarray) -> np.ndarray:
        copies = (_copies(draw, units) for draw in draws.T)
        return np.array([self.on_some(scored, rows) if len(rows) else np.nan for rows in copies])

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> np.ndarray:
        """How far each unit moves the value; with `folds`, the mean of their values.

        From balanced half-samples (McCarthy 1969), which unlike the jackknife suit a median too.
        """
        signs = scipy.linalg.hadamard(2 ** units.count.bit_length())[:, 1 : units.count + 1]
        values = self._resampled(scored, units, 1 + signs.T)
        return signs.T @ np.nan_to_num(values - self.value(scored)) / len(signs)

    def proportion(self, scored: Scored) -> tuple[float, float] | None:
        """The successes and the trials, if the value is their ratio."""
        return None

    def counted_rows(self, scored: Scored) -> np.ndarray | None:
        """Whether each row counts, if the value is the share of all rows that do."""
        return None

    def counts(self, rows: Rows) -> bool:
        """Whether it is made of counts of rows, and so moves in steps."""
        return not self.needs and self.on_unit_scale and rows.has_classes

    def by_chance(self, rows: Rows) -> float | None:
        """What guessing scores in the long run, if that is a plain number."""
        return None

    def unfit_for(self, rows: Rows) -> str | None:
        """Why these rows cannot have this metric, if they cannot."""
        if self.task in (None, rows.task):
            return None
        if rows.has_classes:
            ordered = " or --ordinal" * (self.name == "mae")
            return f"is for regression, and this target holds classes (see --task{ordered})"
        return "is for classes, and this target holds numbers (see --task)"

    def why_undefined(self, scored: Scored) -> str:
        if lacking := self.lacking(scored):
            return f"the model gives no {lacking}"
        if scored.rows.weights is not None and not scored.rows.weights.any():
            return "the scored rows all have the weight 0"
        if scored.rows.has_classes:
            return "the scored rows lack a class that it needs"
        return "the scored targets or predictions are constant"

    def lacking(self, scored: Scored) -> str | None:
        predicted = scored.predicted
        has = (
            predicted.probabilities
            if self.needs == "probabilities"
            else predicted.y_score is not None
        )
        return None if has else self.needs

    def adapted(self, rows: Rows, positive: int | None, costs: np.ndarray | None) -> Self:
        """The metric as one study has it. It takes only the settings that it depends on."""
        return dataclasses.replace(self, positive=positive) if self.about_positive else self

    def loaded(self) -> "Metric | None":
        """The metric of a record, ready to compute; None if that would take the user's code."""
        return self

    @property
    def option(self) -> str | None:
        """What --metric takes for it, if anything does."""
        return self.name

    @property
    def key(self) -> str:
        """What it is, whatever its settings."""
        return self.name

    @property
    def fingerprint(self) -> str:
        """Equal for metrics that give equal values. Stored runs depend on it."""
        return digest(self.key, self.positive, self.costs)

    @property
    def sign(self) -> int:
        """Utility is `sign` times the metric, so that more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def best(self) -> float:
        return self.high if self.higher_is_better else self.low

    def best_of(self, *values: float) -> float:
        return max(values) if self.higher_is_better else min(values)

    @property
    def on_unit_scale(self) -> bool:
        """Whether it is a share, or a score whose best value is 1."""
        return self.high == 1

    def reach(self, value: float) -> float:
        """How far one kind of row that was never seen could move it."""
        return 1 if self.on_unit_scale else abs(value)


def _copies(draw: np.ndarray, units: Units) -> np.ndarray:
    """The rows in their order, each as often as its unit is drawn."""
    rows = np.flatnonzero((draw > 0)[units.of_row])
    times = np.unique(draw[draw > 0]).astype(np.intp)
    # A half-sample takes each of its rows twice, and one number for all is much quicker.
    return np.repeat(
        rows, times[0] if len(times) == 1 else draw.astype(np.intp)[units.of_row[rows]]
    )


def divided(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    is_positive = np.asarray(below > 0)
    if is_positive.all():  # a division with `where` is several times slower
        return np.asarray(above / below, float)
    return np.divide(
        above, below, out=np.full(np.shape(above), otherwise, float), where=is_positive
    )


def evenly_by_fold(scored: Scored, folds: Units) -> np.ndarray:
    """The rows' weights, scaled so that each fold counts the same, whatever its size."""
    if (weights := scored.weighted()) is None:
        return np.asarray(1 / np.maximum(folds.total(None), 1))[folds.of_row]
    return divided(weights, folds.total(weights)[folds.of_row], 0)


def _with_even_folds(scored: Scored, folds: Units) -> Scored:
    def compute() -> Scored:
        rows = dataclasses.replace(scored.rows, weights=evenly_by_fold(scored, folds))
        return Scored(rows, scored.predicted)

    return scored.once((_with_even_folds, folds), compute)


class SumMetric(Metric):
    """A metric from sums over rows.

    Sums add up, so one table of them, with a line for each unit, gives the folds' values, the
    jackknife and the bootstrap. Each formula works on many lines at once.
    """

    resamples, most_units = REPLICATES, MOST_UNITS

    def sums(self, scored: Scored, units: Units) -> np.ndarray:
        raise NotImplementedError

    def of_sums(self, sums: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The value of each line. `whole` is what the jackknife left it out of, or else `sums`."""
        raise NotImplementedError

    def value(self, scored: Scored) -> float:
        return float(self.by_unit(scored, scored.whole)[0])

    def by_unit(self, scored: Scored, units: Units) -> np.ndarray:
        sums = self.sums(scored, units)
        return self.of_sums(sums, sums)

    def without_each(self, scored: Scored, units: Units) -> np.ndarray:
        # Added up from both ends: subtracting a vast unit from the whole would lose the rest.
        sums = self.sums(scored, units)
        others = np.zeros(sums.shape)
        others[1:] += np.cumsum(sums[:-1], axis=0)
        others[:-1] += np.cumsum(sums[:0:-1], axis=0)[::-1]
        return self.of_sums(others, sums.sum(axis=0, keepdims=True))

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> np.ndarray:
        """The jackknife's. A unit that the metric hangs on may move it by all of its reach."""
        if folds is not None:
            scored = _with_even_folds(scored, folds)
        value = self.value(scored)
        others = np.nan_to_num(
            self.without_each(scored, units), nan=value - self.sign * self.reach(value)
        )
        return (others.mean() - others) * (units.count - 1) / units.count

    def _resampled(self, scored: Scored, units: Units, draws: np.ndarray) -> np.ndarray:
        sums = draws.T @ self.sums(scored, units)
        return self.of_sums(sums, sums)
