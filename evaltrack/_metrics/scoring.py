"""How predictions are judged: the ranking metric, the positive class and the costs."""

import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaltrack._data.costs import read_costs
from evaltrack._data.labels import match_label
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError, suggest
from evaltrack._metrics.losses import ERROR_RATE, RMSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.supplied import named_scorer, supplied_metric
from evaltrack._metrics.table import built_in_metrics, metric_key
from evaltrack._options.commands import ScoringOptions
from evaltrack._options.reading import ReadOptions
from evaltrack._user_code import is_function_spec


@dataclass(frozen=True, eq=False)
class Scoring:
    metric: Metric  # the one that ranks
    metrics: dict[str, Metric]  # all that these rows can have
    positive: int | None  # always set for two classes
    costs: np.ndarray | None  # [actual, predicted]
    min_cost: bool

    @classmethod
    def of(
        cls,
        rows: Rows,
        ranking: Metric,
        positive: int | None = None,
        costs: np.ndarray | None = None,
        min_cost: bool = False,
    ) -> "Scoring":
        known = built_in_metrics() | {ranking.name: ranking}
        adapted = {name: metric.adapted(rows, positive, costs) for name, metric in known.items()}
        if reason := adapted[ranking.name].unfit_for(rows):
            raise InputError(f"The metric {ranking.name} {reason}.")
        fitting = {name: metric for name, metric in adapted.items() if not metric.unfit_for(rows)}
        return cls(fitting[ranking.name], fitting, positive, costs, min_cost)

    def values(self, scored: Scored) -> dict[str, float]:
        return {name: metric.value(scored) for name, metric in self.metrics.items()}

    def decided(self, predicted: Predictions) -> Predictions:
        """A model's predictions under the decision rule."""
        if self.min_cost and self.costs is not None:
            return predicted.at_least_cost(self.costs)
        return predicted

    @property
    def rule(self) -> list[list[float]] | None:
        """What the decisions depend on, beyond the model."""
        return self.costs.tolist() if self.min_cost and self.costs is not None else None

    @property
    def measure(self) -> tuple[object, ...]:
        """All that the ranking metric's value depends on."""
        return self.metric.fingerprint, self.rule


def find_metric(given: Any, lower_is_better: bool = False) -> Metric:
    if isinstance(given, str) and not is_function_spec(given):
        key = metric_key(given)
        metric = built_in_metrics().get(key.replace("neg_log_loss", "log_loss")) or named_scorer(
            key
        )
    else:
        metric = given if isinstance(given, Metric) else supplied_metric(given, lower_is_better)
    if lower_is_better and metric.higher_is_better:
        raise InputError(f"Higher is better for {metric.name}, so leave out --lower-is-better.")
    return metric


def metric_flags(metric: Metric) -> str:
    """How to ask for a user's own metric again."""
    if metric.option is None:
        return f"metric={metric.name}{', lower_is_better=True' * (metric.sign < 0)} in Python"
    return f"--metric {shlex.quote(metric.option)}{' --lower-is-better' * (metric.sign < 0)}"


def choose_scoring(rows: Rows, options: ScoringOptions, recorded: Scoring | None = None) -> Scoring:
    """The scoring that the options ask for, and otherwise that of `recorded`, or the default."""
    if not rows.has_classes and (options.costs is not None or options.decide or options.positive):
        raise InputError("--costs, --decide and --positive are about classes, not regression.")
    usual = ERROR_RATE if rows.has_classes else RMSE
    default = recorded or Scoring.of(rows, usual, _rarer(rows))
    costs = default.costs
    if options.costs is not None:
        costs = read_costs(options.costs, rows.labels, ReadOptions())
    if options.decide and costs is None:
        raise InputError("--decide min-cost needs a cost matrix: give --costs.")
    if options.metric is not None:
        metric = find_metric(options.metric, options.lower_is_better)
    elif options.lower_is_better:
        raise InputError(
            "--lower-is-better goes with --metric FILE.py:NAME, --scores or --foreign."
        )
    else:
        metric = default.metric.loaded() or usual
    positive = default.positive if options.positive is None else _positive(options.positive, rows)
    return Scoring.of(rows, metric, positive, costs, options.decide is not None)


def _rarer(rows: Rows) -> int | None:
    """Of two equally common classes the later is taken, so that 1 wins over 0."""
    if len(rows.labels) != 2:
        return None
    first, second = np.bincount(rows.actual, minlength=2)
    return int(second <= first)


def _positive(given: str, rows: Rows) -> int:
    position = match_label(given, rows.labels)
    if position is None:
        raise InputError(f"--positive {given!r} is not a class. {suggest(given, rows.labels)}")
    return position
