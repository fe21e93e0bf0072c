"""How predictions are judged: the ranking metric, the positive class and the costs."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaltrack._data.dataset import Target
from evaltrack._errors import InputError, Notice, suggest
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.table import METRICS, Metric, find_metric
from evaltrack._options.commands import ScoringOptions
from evaltrack._options.reading import ReadOptions


@dataclass(frozen=True, eq=False)
class Scoring:
    labels: tuple[str, ...]  # empty for regression
    metric_name: str
    positive: int | None = None  # for two classes only
    costs: np.ndarray | None = None  # [actual, predicted]
    min_cost: bool = False

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that this task has, with the ranges that they have here."""
        metrics = {name: metric for name, metric in METRICS.items() if not self._lacks(metric)}
        if self.costs is not None:
            low, high = float(self.costs.min()), float(self.costs.max())
            metrics["cost"] = dataclasses.replace(metrics["cost"], low=low, high=high)
        if len(self.labels) == 2:
            metrics["brier"] = dataclasses.replace(metrics["brier"], high=1)
        return metrics

    @property
    def metric(self) -> Metric:
        return self.metrics[self.metric_name]

    def _lacks(self, metric: Metric) -> str | None:
        if (metric.needs == "numbers") == bool(self.labels):
            if self.labels:
                return "is for regression, and this target holds classes (see --task)"
            return "is for classes, and this target holds numbers (see --task)"
        if metric.needs == "two classes" and len(self.labels) != 2:
            return f"is for two classes, and there are {len(self.labels)}: use {metric.name}_macro"
        if metric.needs == "costs" and self.costs is None:
            return "needs a cost matrix: give --costs"
        return None

    def decided(self, predicted: Predictions) -> Predictions:
        """A model's predictions under the decision rule."""
        if self.min_cost and self.costs is not None:
            return predicted.at_least_cost(self.costs)
        return predicted

    def notices(self) -> list[Notice]:
        if self.metric_name not in ("precision", "recall"):
            return []
        message = (
            f"{self.metric_name.capitalize()} alone rewards a model that raises the alarm "
            f"{'always' if self.metric_name == 'recall' else 'almost never'}. "
            "Rank by f1, or give --costs."
        )
        return [Notice("one-sided-metric", message)]


def choose_scoring(
    target: Target, options: ScoringOptions, recorded: Scoring | None = None
) -> Scoring:
    """The scoring that the options ask for, and otherwise that of `recorded`, or the default."""
    from evaltrack._data.costs import read_costs

    labels = target.labels
    if not labels and (options.costs is not None or options.decide or options.positive):
        raise InputError("--costs, --decide and --positive are about classes, not regression.")
    default = recorded or Scoring(labels, "error_rate" if labels else "rmse", _rarer(target))
    costs = default.costs
    if options.costs is not None:
        costs = read_costs(options.costs, labels, ReadOptions())
    if options.decide and costs is None:
        raise InputError("--decide min-cost needs a cost matrix: give --costs.")
    metric = find_metric(options.metric or default.metric_name)
    positive = default.positive if options.positive is None else _positive(options.positive, labels)
    scoring = Scoring(labels, metric.name, positive, costs, options.decide is not None)
    if lack := scoring._lacks(metric):
        raise InputError(f"The metric {metric.name} {lack}.")
    return scoring


def _rarer(target: Target) -> int | None:
    """Of two equally common classes the later is taken, so that 1 wins over 0."""
    if len(target.labels) != 2:
        return None
    first, second = np.bincount(target.values, minlength=2)
    return int(second <= first)


def _positive(given: str, labels: tuple[str, ...]) -> int:
    from evaltrack._data.labels import match_label

    if len(labels) != 2:
        raise InputError(f"--positive is for two classes, and there are {len(labels)}.")
    position = match_label(given, labels)
    if position is None:
        raise InputError(f"--positive {given!r} is not a class. {suggest(given, labels)}")
    return position
