"""A record judged by one scoring: every number that is shown or tested comes from here."""

from functools import cached_property
from typing import Literal

from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.sample import Refits, Sample
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import Metric
from evaltrack._record.record import Record

Part = Literal["cv", "held_out", "held_out_ensemble", "bootstrap"]
PARTS: tuple[Part, ...] = ("cv", "held_out", "held_out_ensemble", "bootstrap")


class Assessment:
    """Each part is None where the record lacks it. Nothing is computed until it is asked for."""

    def __init__(self, record: Record, scoring: Scoring | None = None) -> None:
        self.record = record
        self.scoring = scoring or record.scoring
        self._estimates: dict[tuple[Part, str], Estimate] = {}

    @cached_property
    def cv(self) -> CrossValidation | None:
        if self.record.cv is None:
            return None
        return CrossValidation(self.record.splits, self._decided(self.record.cv), self.scoring)

    @cached_property
    def held_out(self) -> Sample | None:
        said = self.record.held_out
        return None if said is None else self._on_held_out(said)

    @cached_property
    def held_out_ensemble(self) -> Sample | None:
        said = self.record.held_out_ensemble
        return None if said is None else self._on_held_out(said)

    @cached_property
    def bootstrap(self) -> Refits | None:
        samples = [self._on_held_out(replicate) for replicate in self.record.bootstrap]
        return Refits(samples) if samples else None

    @property
    def scored_rows(self) -> Sample | None:
        """The rows behind confusion matrices and the like: out of fold, else held out."""
        return self.held_out if self.cv is None else self.cv.pooled

    def estimate(self, part: Part, metric: Metric) -> Estimate | None:
        scored = getattr(self, part)
        if scored is None:
            return None
        if (part, metric.name) not in self._estimates:
            self._estimates[part, metric.name] = scored.estimate(metric)
        return self._estimates[part, metric.name]

    def train_value(self, metric: Metric) -> float | None:
        """The resubstitution score, unless the scoring has changed what it would be."""
        train, then, now = self.record.train, self.record.scoring, self.scoring
        same_costs = now.costs is then.costs or (
            now.costs is not None and then.costs is not None and (now.costs == then.costs).all()
        )
        changed = (
            now.positive != then.positive
            or (now.min_cost and not then.min_cost)
            or (not same_costs and (now.min_cost or metric.name == "cost"))
        )
        if train is None or changed or metric.name not in train or train[metric.name].isna().all():
            return None
        return float(train[metric.name].mean())

    def _on_held_out(self, predicted: Predictions) -> Sample:
        splits = self.record.splits
        groups = None if splits.groups is None else splits.groups[splits.held_out]
        actual = splits.target.values[splits.held_out]
        return Sample(actual, self._decided(predicted), self.scoring, groups)

    def _decided(self, predicted: Predictions) -> Predictions:
        return predicted if self.record.baseline else self.scoring.decided(predicted)
