"""How predictions are judged: the ranking metric, the positive class, costs and decisions."""

import math
import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaltrack._data.labels import match_label
from evaltrack._data.order import scale_of_rows, steps_of
from evaltrack._data.rows import NO_ANSWER, Rows
from evaltrack._data.side_tables import read_costs
from evaltrack._errors import InputError, suggest
from evaltrack._metrics.decisions import Decision, LeastCost, decision_for
from evaltrack._metrics.direction import higher_is_better_on, is_ever_defined, perfect
from evaltrack._metrics.losses import ERROR_RATE, RMSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.ordinal import ordinal_metrics
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.seeds import OverSeeds
from evaltrack._metrics.supplied import SuppliedMetric, named_scorer, supplied_metric
from evaltrack._metrics.table import built_in_metrics, check_metric, metric_key
from evaltrack._options.groups import ScoringOptions
from evaltrack._options.reading import ReadOptions
from evaltrack._options.study import RunOptions
from evaltrack._options.values import TUNED
from evaltrack._user_code import is_function_spec


@dataclass(frozen=True, eq=False)
class Scoring:
    """How predictions are judged: the metrics, the positive class, the costs and the decisions."""

    metric: Metric  # the one that ranks
    metrics: dict[str, Metric]  # all that these rows can have
    positive: int | None  # always set for two classes
    costs: np.ndarray | None  # [actual, predicted]
    decision: Decision
    calibrated: bool = False
    order: tuple[str, ...] = ()  # of ordered classes: their scale, from the lowest

    @classmethod
    def of(
        cls,
        rows: Rows,
        ranking: Metric,
        positive: int | None = None,
        costs: np.ndarray | None = None,
        decide: str | float | None = None,
        calibrated: bool = False,
        order: tuple[str, ...] = (),
    ) -> "Scoring":
        of_steps = ordinal_metrics(steps_of(rows.labels, order)) if order else {}
        if not isinstance(ranking, SuppliedMetric):
            ranking = of_steps.get(ranking.name, ranking)
        known = ({} if rows.are_items else built_in_metrics()) | of_steps | {ranking.name: ranking}
        adapted = {name: metric.adapted(rows, positive, costs) for name, metric in known.items()}
        if reason := adapted[ranking.name].unfit_for(rows):
            raise InputError(f"The metric {ranking.name} {reason}.")
        fitting = {name: metric for name, metric in adapted.items() if not metric.unfit_for(rows)}
        metric = fitting[ranking.name]
        decision = decision_for(decide, rows, metric, positive, costs)
        return cls(metric, fitting, positive, costs, decision, calibrated, order)

    def values(self, scored: Scored) -> dict[str, float]:
        return {name: metric.value(scored) for name, metric in self.metrics.items()}

    def decided(self, predicted: Predictions) -> Predictions:
        """A model's predictions under the decision rule."""
        if predicted.seeds:
            return Predictions.over([self.decision.applied(own) for own in predicted.seeds])
        return self.decision.applied(predicted)

    def in_order(self, scored: Scored) -> Scored:
        """The same answers with the classes in their order, as a confusion matrix shows them."""
        if not self.order:
            return scored
        rows, codes = scored.rows, np.argsort(steps_of(scored.rows.labels, self.order))
        places = np.append(np.argsort(codes), NO_ANSWER)
        labels, native = tuple(rows.labels[code] for code in codes), rows.native_labels[codes]
        rows = replace(rows, labels=labels, native_labels=native, y_true=places[rows.y_true])
        return Scored(rows, Predictions(places[scored.y_pred]))

    def over_seeds(self) -> "Scoring":
        if isinstance(self.metric, OverSeeds):
            return self
        metrics = {name: OverSeeds.of(metric) for name, metric in self.metrics.items()}
        return replace(self, metric=metrics[self.metric.name], metrics=metrics)

    @property
    def min_cost(self) -> bool:
        return isinstance(self.decision, LeastCost)

    @property
    def needs_inner_folds(self) -> bool:
        """Whether each fit learns something more from scores for its own training rows."""
        return self.calibrated or self.decision.is_learnt

    @property
    def rule(self) -> object:
        """What the decisions depend on, beyond the model; None if on nothing."""
        return self.decision.key

    @property
    def decision_phrase(self) -> str | None:
        """For a header, such as `calibrated, threshold 0.3`. None where models decide alone."""
        return (
            ", ".join(filter(None, ["calibrated" * self.calibrated, self.decision.phrase])) or None
        )

    @property
    def decision_sentence(self) -> str | None:
        """The same for a methods section."""
        calibration = (
            "Each model's scores were calibrated by a sigmoid (Platt scaling), fitted by inner "
            "cross-validation of its own training rows."
        )
        return (
            " ".join(filter(None, [calibration * self.calibrated, self.decision.sentence])) or None
        )

    @property
    def measure(self) -> tuple[object, ...]:
        """All that the ranking metric's value depends on."""
        return self.metric.fingerprint, self.rule


def find_metric(given: Any) -> Metric:
    if isinstance(given, str) and not is_function_spec(given):
        check_metric(given)
        key = metric_key(given)
        built_in = built_in_metrics().get(key.replace("neg_log_loss", "log_loss"))
        return built_in or named_scorer(key)
    return given if isinstance(given, Metric) else supplied_metric(given)


def refuse_contradiction(name: str, higher_is_better: bool, options: ScoringOptions) -> None:
    if options.direction not in (None, higher_is_better):
        right, wrong = ("Higher", "lower") if higher_is_better else ("Lower", "higher")
        raise InputError(f"{right} is better for {name}, so leave out --{wrong}-is-better.")


def _directed(
    metric: SuppliedMetric, rows: Rows, options: ScoringOptions, recorded: Metric
) -> Metric:
    """Perfect predictions show which way is better. Where they cannot, someone must have said."""
    name, stated = metric.name, options.direction
    if reason := metric.unfit_for(rows):
        raise InputError(f"The metric {name} {reason}.")
    shown = higher_is_better_on(metric, rows)
    if shown is not None:
        refuse_contradiction(f"{name}, as its value on perfect predictions shows", shown, options)
        if shown and not metric.higher_is_better:
            raise InputError(
                f"The scorer {name} has greater_is_better=False, but perfect predictions score "
                "highest on its function. Leave that argument out."
            )
        return replace(metric, higher_is_better=shown)
    if stated is None and metric.is_same_code(recorded):
        stated = recorded.higher_is_better
    if stated is None and not metric.is_scorer:
        if not is_ever_defined(metric, rows):  # the study's other metrics are still worth having
            return replace(metric, is_undirected=True)
        best = perfect(metric, rows)
        why = (
            f"on perfect predictions {metric.why_undefined(best)}"
            if math.isnan(metric.value(best))
            else "perfect predictions score neither highest nor lowest"
        )
        raise InputError(
            f"Is a higher or a lower {name} better? It cannot be learnt, since {why}. "
            "Give --higher-is-better or --lower-is-better."
        )
    return metric if stated is None else replace(metric, higher_is_better=stated)


def metric_flags(metric: Metric) -> str:
    """How to ask for a user's own metric again."""
    if metric.option is None:
        return f"metric={metric.name} in Python"
    return f"--metric {shlex.quote(metric.option)}"


def choose_scoring(rows: Rows, options: ScoringOptions, recorded: Scoring | None = None) -> Scoring:
    """The scoring of existing predictions: as the options ask, else as `recorded` or by default."""
    if options.decide == TUNED:
        raise InputError(
            "--decide tuned needs new fits, so it belongs to `run`: a threshold that is chosen on "
            "recorded predictions would flatter their score. Give a number, such as --decide 0.3."
        )
    return _chosen(rows, options, recorded)


def study_scoring(rows: Rows, options: RunOptions) -> Scoring:
    """The scoring of models that are yet to be fitted."""
    if options.calibrate and not rows.has_classes:
        raise InputError("--calibrate is about the probabilities of classes, not regression.")
    return replace(_chosen(rows, options, None), calibrated=options.calibrate)


def _chosen(rows: Rows, options: ScoringOptions, recorded: Scoring | None) -> Scoring:
    if not rows.has_classes and (options.costs is not None or options.decide or options.positive):
        raise InputError("--costs, --decide and --positive are about classes, not regression.")
    if not rows.has_classes and options.is_ordinal:
        raise InputError("--ordinal is about classes. If these are, give --task classification.")
    usual = ERROR_RATE if rows.has_classes else RMSE
    default = recorded or Scoring.of(rows, usual, _rarer(rows))
    costs = default.costs
    if options.costs is not None:
        costs = read_costs(options.costs, rows.labels, ReadOptions())
    if options.metric is not None:
        metric = find_metric(options.metric)
        is_new = metric is not options.metric
        if is_new and isinstance(metric, SuppliedMetric) and metric.is_own_code:
            metric = _directed(metric, rows, options, default.metric)
        refuse_contradiction(metric.name, metric.higher_is_better, options)
    elif options.direction is not None:
        side = "higher" if options.direction else "lower"
        raise InputError(
            f"--{side}-is-better goes with --metric FILE.py:NAME, --items, --scores or --foreign."
        )
    else:
        metric = default.metric.loaded() or usual
    positive = default.positive if options.positive is None else _positive(options.positive, rows)
    is_ordinal = default.order or options.is_ordinal
    order = scale_of_rows(rows, options.order, default.order) if is_ordinal else ()
    return Scoring.of(rows, metric, positive, costs, options.decide, order=order)


def _rarer(rows: Rows) -> int | None:
    """Of two equally common classes the later is taken, so that 1 wins over 0."""
    if len(rows.labels) != 2:
        return None
    first, second = np.bincount(rows.y_true, minlength=2)
    return int(second <= first)


def _positive(given: str, rows: Rows) -> int:
    position = match_label(given, rows.labels)
    if position is None:
        raise InputError(f"--positive {given!r} is not a class. {suggest(given, rows.labels)}")
    return position
