"""A record judged by one scoring: every number that is shown or tested comes from here."""

import contextlib
import math
from functools import cached_property
from typing import Any, Literal

import numpy as np

from evaltrack._comparison.intervals import interval_of_scores, interval_on_folds, interval_on_rows
from evaltrack._comparison.significance.classic import CorrectedTTest
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._comparison.significance.table import find_test
from evaltrack._metrics.bootstrap import OutOfBag, estimate_on_refits, out_of_bag_estimate
from evaltrack._metrics.estimate import Estimate, mean_of_defined, within_range
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.seeds import OverSeeds
from evaltrack._record.legacy import lacks_time_order
from evaltrack._record.record import Record

Part = Literal["cv", "held_out", "held_out_ensemble", "bootstrap"]
PARTS: tuple[Part, ...] = ("cv", "held_out", "held_out_ensemble", "bootstrap")


class Assessment:
    """A record judged by one scoring and one test.

    Each part is None or empty where the record lacks it. Nothing is computed until asked for.
    """

    def __init__(
        self, record: Record, scoring: Scoring | None = None, test: str | None = None
    ) -> None:
        self.record, self.scoring, self.test = record, scoring or record.scoring, find_test(test)
        if record.seeds:
            self.scoring = self.scoring.over_seeds()
        # Rows whose order in time is lost would count as independent, so only the folds can tell.
        splits = record.splits
        self._by_folds_alone = splits.has_fold_spread and lacks_time_order(
            splits, record.data.roles
        )
        if self._by_folds_alone and isinstance(self.test, RowsTest):
            self.test = CorrectedTTest()
        self._estimates: dict[tuple[Part, str], Estimate] = {}

    @cached_property
    def cv(self) -> CrossValidation | None:
        if self.record.cv is None:
            return None
        return CrossValidation(self.record.splits, self._decided(self.record.cv))

    @cached_property
    def held_out(self) -> Scored | None:
        return self._on_held_out(self.record.held_out) if self.record.held_out else None

    @cached_property
    def held_out_ensemble(self) -> Scored | None:
        predicted = self.record.held_out_ensemble
        return self._on_held_out(predicted) if predicted else None

    @cached_property
    def bootstrap(self) -> list[Scored]:
        if self.refits_left_out:
            return self._left_out[: self.record.options["bootstrap"]]
        return [self._on_held_out(replicate) for replicate in self.record.bootstrap]

    @property
    def has_new_rule(self) -> bool:
        """Whether it is judged under a decision rule that the model itself does not apply."""
        return self.scoring.rule not in (None, self.record.scoring.rule)

    @property
    def refits_left_out(self) -> bool:
        """Whether `bootstrap` is on the training rows that each draw left out."""
        return bool(
            self.record.sealed and self.record.left_out and self.record.options.get("bootstrap")
        )

    @cached_property
    def out_of_bag(self) -> OutOfBag | None:
        record, splits = self.record, self.record.splits
        if record.on_training is None or not record.left_out:
            return None
        fitted = Scored(splits.rows[splits.training], self._decided(record.on_training))
        return out_of_bag_estimate(fitted, self._left_out[: record.options.get("out_of_bag")])

    @cached_property
    def _left_out(self) -> list[Scored]:
        known = self.record.splits.rows
        return [
            Scored(known[rows], self._decided(predicted))
            for rows, predicted in self.record.left_out
        ]

    @property
    def scored_rows(self) -> Scored | None:
        """The rows behind confusion matrices and the like: out of fold, else held out."""
        return self.cv.pooled if self.cv else self.held_out

    def estimate(self, part: Part, metric: Metric) -> Estimate | None:
        if not (scored := getattr(self, part)):
            return None
        if (part, metric.name) not in self._estimates:
            estimate: dict[str, Any] = {"cv": self._on_folds, "bootstrap": estimate_on_refits}
            self._estimates[part, metric.name] = estimate.get(part, self._on_rows)(metric, scored)
        return self._estimates[part, metric.name]

    def estimate_all(self) -> None:
        """Every metric at once. They share work, which for many models would fill the memory."""
        used = [self.held_out, self.held_out_ensemble]
        if self.cv:
            used += [self.cv.pooled, *(scored for scored, _ in self.cv.repeats)]
        with contextlib.ExitStack() as stack:
            for scored in filter(None, used):
                stack.enter_context(scored.forgetting())
            for part in PARTS:
                for metric in self.scoring.metrics.values():
                    self.estimate(part, metric)

    def _on_folds(self, metric: Metric, cv: CrossValidation) -> Estimate:
        value, folds = cv.value(metric), cv.fold_values(metric)
        if math.isnan(value):
            return Estimate(value, folds=folds, reason=metric.why_undefined(cv.pooled))
        if self._by_folds_alone:
            limits = interval_of_scores(folds, cv.splits.test_ratio)
        else:
            limits = interval_on_folds(cv, metric, value)
        return Estimate(value, *within_range(metric, value, *limits), folds=folds)

    def _on_rows(self, metric: Metric, scored: Scored) -> Estimate:
        if math.isnan(value := metric.value(scored)):
            return Estimate(value, reason=metric.why_undefined(scored))
        limits = interval_on_rows(scored, metric, value, self.cv)
        return Estimate(value, *within_range(metric, value, *limits))

    @cached_property
    def _train(self) -> dict[str, np.ndarray]:
        """The folds' resubstitution scores, but for those that this scoring would change."""
        train, then = self.record.train, self.record.scoring
        if train is None or self.has_new_rule:
            return {}
        return {
            name: train[name].to_numpy(float)
            for name, metric in self.scoring.metrics.items()
            if name in train
            and name in then.metrics
            and then.metrics[name].fingerprint == metric.fingerprint
        }

    def train_value(self, metric: Metric) -> float | None:
        known = self.scoring.metrics.get(metric.name, metric).key == metric.key
        value = mean_of_defined(self._train.get(metric.name, np.empty(0))) if known else math.nan
        return None if math.isnan(value) else value

    def _on_held_out(self, predicted: Predictions) -> Scored:
        return Scored(self.record.splits.held_out_rows, self._decided(predicted))

    def _decided(self, predicted: Predictions) -> Predictions:
        if not self.record.baseline:
            return self.scoring.decided(predicted)
        is_beside_seeds = isinstance(self.scoring.metric, OverSeeds)
        return Predictions.over([predicted]) if is_beside_seeds else predicted
