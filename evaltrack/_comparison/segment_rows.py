"""One model on the rows of one segment: its score, and how that varies."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from evaltrack._comparison.findings import Findings
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._comparison.significance.rows import RowsTest, unit_variance
from evaltrack._comparison.weakness import informative_units
from evaltrack._data.rows import Rows, Segments
from evaltrack._metrics.estimate import Estimate, mean_of_defined, within_range
from evaltrack._metrics.influence import influences_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored

_REPEATS_FOR_SPREAD = 3  # more would narrow it a little, at the cost of as many passes
_TRAINING = 2  # row i helps to predict j while j helps to predict i: that can double a variance


def segment_places(
    column: Segments, rows: Rows, repeats: np.ndarray | None
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """For each segment that has rows, their positions in each repeat, in the same order."""
    order = np.argsort(column.codes.astype(np.min_scalar_type(len(column.names))), kind="stable")
    ends = np.cumsum(np.bincount(column.codes, minlength=len(column.names)))
    for name, own in zip(column.names, np.split(order, ends[:-1]), strict=True):
        if not len(own):
            continue
        if repeats is None or not repeats[-1]:
            yield name, [own]
        else:
            parts = np.split(own, np.flatnonzero(np.diff(repeats[own])) + 1)
            yield name, [part[np.argsort(rows.numbers[part])] for part in parts]


class InSegment:
    """The folds are pooled, since few of a segment's rows fall in each. Repeats are averaged."""

    def __init__(self, metric: Metric, repeats: list[Scored]) -> None:
        self.metric, self.first, self._few = metric, repeats[0], repeats[:_REPEATS_FOR_SPREAD]
        self._values = np.array([metric.value(each) for each in repeats])
        self.value = mean_of_defined(self._values)

    def estimate(self) -> Estimate:
        """The interval takes the fits as fixed."""
        if math.isnan(self.value):
            return Estimate(self.value, reason=self.metric.why_undefined(self.first))
        reaches = [
            np.subtract(RowsTest().interval_on_rows(scored, self.metric, value), value)
            for scored, value in zip(self._few, self._values, strict=False)
            if math.isfinite(value)
        ]
        limits = self.value + np.mean(reaches or [(math.nan, math.nan)], axis=0)
        return Estimate(self.value, *within_range(self.metric, self.value, *limits))

    @cached_property
    def _influences(self) -> np.ndarray:
        if math.isnan(self.value):
            return np.empty(0)
        return np.asarray(np.mean([influences_on_rows(self.metric, s) for s in self._few], axis=0))

    @cached_property
    def _units(self) -> float:
        return informative_units(self.metric, self.first)

    def standing(self) -> tuple[float, ...]:
        """A line of a `Standing`."""
        rows = self.first.rows
        variance, df = unit_variance(self._influences, rows.times is not None)
        weight = len(rows) if rows.weights is None else rows.weights.sum()
        return self.value, variance, min(df, max(self._units - 1, 1)), self._units, weight

    def against(self, other: "InSegment", on_folds: bool, alpha: float) -> Findings:
        metric, gap = self.metric, self.value - other.value
        if math.isnan(gap):
            return Findings()
        if on_folds:
            evidence = self._on_folds(other, gap, alpha)
        else:
            evidence = RowsTest().on_held_out(self.first, other.first, gap, metric, alpha)
        if not self._units:  # such as F1 with no positive row
            evidence = Evidence(evidence.test, evidence.on, gap)
        return Findings(evidence.possible_for(metric), metric.best_of(self.value, other.value))

    def _on_folds(self, other: "InSegment", gap: float, alpha: float) -> Evidence:
        """The rows test with all of its allowance for training: a segment cannot show less due."""
        metric, test, rows, on = self.metric, RowsTest(), self.first.rows, Basis.OUT_OF_FOLD
        variance, df = unit_variance(self._influences - other._influences, rows.times is not None)
        if not variance >= 0 or self._units < 1.5:
            return Evidence(test, on, gap)
        # A few rows that differ cannot make a winner.
        least = 1.5 * metric.reach(self.value) / self._units
        error = math.sqrt(_TRAINING * variance + least**2)
        if not error:
            return Evidence(test, on, gap, p=math.nan if gap else 1.0)
        return test.student(on, gap, error, max(1, min(df, self._units - 1)), alpha)
