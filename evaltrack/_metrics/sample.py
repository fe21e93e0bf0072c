"""Metrics of rows that are scored together: a held-out set, one fold, or pooled folds."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from evaltrack._metrics import ranking, totals
from evaltrack._metrics.estimate import (
    Estimate,
    expanded_percentiles,
    mean_of_defined,
    spread,
    wilson,
    within_range,
)
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.resampling import REPLICATES, Resampling, resampling_of
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import Metric


class Sample:
    def __init__(
        self,
        actual: np.ndarray,
        predicted: Predictions,
        scoring: Scoring,
        groups: np.ndarray | None = None,
    ) -> None:
        self.actual = actual
        self.predicted = predicted
        self.scoring = scoring
        self.groups = groups
        # Not cached_property, whose lock in Python 3.11 would let one thread work at a time.
        self._ranked: np.ndarray | None = None
        self._replicated: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.actual)

    def value(self, metric: Metric) -> float:
        if metric.form == "ranking":
            return float(self._ranking[ranking.NAMES.index(metric.name)])
        return float(totals.from_sums(metric.name, self._sums, self.scoring)[0])

    def values(self) -> dict[str, float]:
        return {name: self.value(metric) for name, metric in self.scoring.metrics.items()}

    def why_undefined(self, metric: Metric) -> str:
        if metric.needs == "probabilities" and not self.predicted.probabilities:
            return "the model gives no probabilities"
        if metric.needs == "scores" and self.predicted.scores is None:
            return "the model gives no scores"
        if self.scoring.labels:
            return "the scored rows lack a class that it needs"
        return "the scored targets or predictions are constant"

    def estimate(self, metric: Metric) -> Estimate:
        value = self.value(metric)
        if math.isnan(value):
            return Estimate(value, reason=self.why_undefined(metric))
        return Estimate(value, *self.interval(metric, value))

    def interval(self, metric: Metric, centre: float) -> tuple[float, float]:
        """Wilson's for proportions of ungrouped rows, and otherwise the bootstrap's."""
        if self.groups is None and (proportion := self._proportion(metric)):
            return within_range(metric, centre, *wilson(*proportion))
        return self.interval_from(self.replicates(metric), metric, centre)

    def interval_from(
        self, replicates: np.ndarray, metric: Metric, centre: float
    ) -> tuple[float, float]:
        replicates = replicates[np.isfinite(replicates)]
        units = self.resampling.count
        if units < 2 or len(replicates) < 2:
            return math.nan, math.nan
        limits = expanded_percentiles(replicates, units, 0.05)
        if spread(limits):
            return within_range(metric, centre, *limits)
        unseen = self.unseen_effect(metric, centre)
        if not unseen:
            return math.nan, math.nan
        return within_range(metric, centre, centre - unseen, centre + unseen)

    def witnesses(self, metric: Metric) -> int:
        """The rows or groups behind the metric: of the rarest class, where it weighs classes."""
        units = np.arange(len(self)) if self.groups is None else self.groups
        if not self.scoring.labels or metric.form == "mean":
            return len(np.unique(units))
        classes = len(self.scoring.labels)
        sizes = np.bincount(np.unique(units.astype(np.int64) * classes + self.actual) % classes)
        return int(sizes[sizes > 0].min())

    def unseen_effect(self, metric: Metric, value: float) -> float:
        """How far what n rows never showed could move the metric: the rule of three."""
        count = self.witnesses(metric)
        if metric.name == "cost":
            return 3 / count * (metric.high - metric.low)
        return 3 / count * (1 if metric.on_unit_scale else abs(value))

    def replicates(self, metric: Metric, which: slice = slice(None)) -> np.ndarray:
        """The metric on bootstrap resamples of the rows: the same resamples for every model."""
        whole = which == slice(None)
        known = self._replicated if whole else {}
        if metric.name not in known and metric.form == "ranking":
            known |= zip(ranking.NAMES, self._ranking_replicates(which), strict=True)
        elif metric.name not in known:
            sums = self._all_replicate_sums if whole else self._replicate_sums(which)
            known[metric.name] = totals.from_sums(metric.name, sums, self.scoring)
        return known[metric.name]

    def confusion(self) -> np.ndarray:
        """Counts, with rows actual and columns predicted."""
        classes = len(self.scoring.labels)
        cells = self.actual.astype(np.intp) * classes + self.predicted.values
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def per_class(self) -> dict[str, np.ndarray]:
        counts = totals.ClassTotals(self._sums, self.scoring.positive)
        return {
            "rows": counts.actual[0].astype(int),
            "precision": counts.precision()[0],
            "recall": counts.recall()[0],
            "f1": counts.f1()[0],
        }

    @cached_property
    def resampling(self) -> Resampling:
        return resampling_of(len(self), self.groups)

    def _proportion(self, metric: Metric) -> tuple[float, float] | None:
        if metric.name in ("error_rate", "accuracy"):
            return self.value(metric) * len(self), len(self)
        if metric.name not in ("precision", "recall"):
            return None
        counts = totals.ClassTotals(self._sums, self.scoring.positive)
        trials = counts.predicted if metric.name == "precision" else counts.actual
        return float(counts.hits[0][counts.positive]), float(trials[0][counts.positive])

    def _tabulate(self, units: np.ndarray, count: int) -> np.ndarray:
        return totals.tabulate(self.actual, self.predicted, self.scoring, units, count)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self._tabulate(np.zeros(len(self), np.intp), 1)

    def _replicate_sums(self, which: slice) -> np.ndarray:
        resampling = self.resampling
        return resampling.draws[:, which].T @ self._tabulate(resampling.units, resampling.count)

    @cached_property
    def _all_replicate_sums(self) -> np.ndarray:
        return self._replicate_sums(slice(None))

    @property
    def _ranked_classes(self) -> Sequence[int]:
        positive = self.scoring.positive
        return np.unique(self.actual).tolist() if positive is None else [positive]

    @property
    def _ranking(self) -> np.ndarray:
        if self.predicted.scores is None:
            return np.full(2, np.nan)
        if self._ranked is None:
            self._ranked = ranking.exact(self.actual, self.predicted.scores, self._ranked_classes)
        return self._ranked

    def _ranking_replicates(self, which: slice) -> np.ndarray:
        draws = self.resampling.draws[:, which]
        if self.predicted.scores is None:
            return np.full((2, draws.shape[1]), np.nan)
        chosen = Resampling(self.resampling.units, draws)
        return ranking.replicates(self.actual, self.predicted.scores, self._ranked_classes, chosen)


class Refits:
    """The refit bootstrap: one sample of the same held-out rows for each refitted model."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.samples = samples
        self._resampled: dict[str, np.ndarray] = {}

    def replicates(self, metric: Metric) -> np.ndarray:
        return np.array([sample.value(metric) for sample in self.samples])

    def resampled(self, metric: Metric) -> np.ndarray:
        """The metric with the held-out rows resampled too, as an interval needs."""
        if metric.name not in self._resampled:
            step = min(len(self.samples), REPLICATES)
            self._resampled[metric.name] = np.concatenate(
                [
                    sample.replicates(metric, slice(number % step, None, step))
                    for number, sample in enumerate(self.samples)
                ]
            )
        return self._resampled[metric.name]

    def estimate(self, metric: Metric) -> Estimate:
        replicates = self.replicates(metric)
        value, first = mean_of_defined(replicates), self.samples[0]
        if math.isnan(value):
            return Estimate(value, reason=first.why_undefined(metric))
        interval = first.interval_from(self.resampled(metric), metric, value)
        return Estimate(value, *interval, replicates=replicates)
