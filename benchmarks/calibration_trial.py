"""One simulated study. A pool of further rows gives each fit's true score."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import calibration_worlds as worlds
import numpy as np
from calibration_findings import Line, Model, assessment_of, findings, scoring_of
from calibration_tables import rows_of, splits_of
from scipy import special
from sklearn.model_selection import ShuffleSplit

from evaltrack._errors import InputError
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored, Units
from evaltrack._metrics.scoring import Scoring, find_metric

POOL = 20  # times the study's rows


@dataclass(frozen=True)
class Design:
    options: dict[str, Any] = field(default_factory=dict)
    groups: int = 0
    in_time: bool = False
    weighted: bool = False
    models: int = 2  # whose learners are equally good
    as_scores: bool = False  # there is only a table of the folds' scores


_HOLDOUT = {"folds": 0, "held_out": 0.3}
DESIGNS = {
    "5 folds": Design({"folds": 5}),
    "10 folds": Design({"folds": 10}),
    "5 folds, weights": Design({"folds": 5}, weighted=True),
    **{f"5 folds, {n} models": Design({"folds": 5}, models=n) for n in (5, 15, 60)},
    "5×3 folds": Design({"folds": 5, "repeats": 3}),
    "10×5 folds": Design({"folds": 10, "repeats": 5}),
    "2×5 folds": Design({"folds": 2, "repeats": 5}),
    "10 random splits": Design({"folds": "shuffled"}),
    "30 groups, 5 folds": Design({"folds": 5}, groups=30),
    "100 groups, 10 folds": Design({"folds": 10}, groups=100),
    "time, 5 folds": Design({"folds": 5}, in_time=True),
    "leave-one-out": Design({"folds": "loo"}),
    "leave-one-group-out": Design({"folds": "loo"}, groups=30),
    "validation": Design({"validation": 0.25, "held_out": 0.25}),
    "holdout": Design(_HOLDOUT),
    "holdout, groups": Design(_HOLDOUT, groups=30),
    "holdout, time": Design(_HOLDOUT, in_time=True),
    "scores of 5×3 folds": Design({"folds": 5, "repeats": 3}, as_scores=True),
    "scores of 10×5 folds": Design({"folds": 10, "repeats": 5}, as_scores=True),
}


@dataclass(frozen=True)
class Cell:
    design: str
    learner: str
    metric: str
    target: str
    rows: int = 300


def median_error(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.median(np.abs(actual - predicted)))


def run_trial(cell: Cell, rng: np.random.Generator) -> Iterator[Line]:
    study = _Study(cell, rng)
    models = [study.model(number) for number in range(len(study.world.x))]
    return findings(models, "cv" if study.splits.folds else "held_out", study.design.as_scores)


class _Study:
    def __init__(self, cell: Cell, rng: np.random.Generator) -> None:
        self.cell, self.rng, self.design = cell, rng, DESIGNS[cell.design]
        for attempts_left in reversed(range(20)):
            self._draw()
            try:
                self._split()
                break
            except InputError:  # evaltrack refuses rows that all but lack a class
                if not attempts_left:
                    raise
        self.scoring = _scoring(cell.metric, self.world.classes)
        self._plan()

    def _draw(self) -> None:
        cell, design, rng, groups = self.cell, self.design, self.rng, None
        if design.groups:
            more = design.groups + worlds.draw_groups(rng, POOL * cell.rows, POOL * design.groups)
            groups = np.append(worlds.draw_groups(rng, cell.rows, design.groups), more)
        count, models = (1 + POOL) * cell.rows, 1 if cell.learner == "baseline" else design.models
        self.world = worlds.draw_world(rng, cell.target, count, models, groups, design.in_time)
        self.rows = dataclasses.replace(
            rows_of(self.world.y, self.world.classes),
            groups=groups,
            times=np.arange(count) if design.in_time else None,
            weights=rng.lognormal(size=count) if design.weighted else None,
        )

    def _split(self) -> None:
        seed, options = int(self.rng.integers(2**31)), dict(self.design.options)
        if options.get("folds") == "shuffled":
            options["folds"] = ShuffleSplit(10, test_size=0.2, random_state=seed)
        self.splits = splits_of(self.rows[: self.cell.rows], seed, **options)

    def _plan(self) -> None:
        """The folds' fits share out the pool, and the final fit, which is the last, has it all."""
        splits, pool = self.splits, np.arange(self.cell.rows, len(self.rows))
        trains = [*map(splits.train, splits.folds), splits.training]
        shares = np.array_split(pool, len(splits.folds)) if splits.folds else []
        asked = [*(fold.test for fold in splits.folds), splits.held_out, *shares, pool]
        self.plan = worlds.Plan(
            np.array([np.bincount(train, minlength=self.cell.rows) for train in trains], float),
            np.repeat([*range(len(trains))] * 2, [*map(len, asked)]),
            np.concatenate(asked),
        )
        self.pool, self.shares = self.rows[pool], Units.of_sizes([*map(len, shares)] or [0])

    def model(self, number: int) -> Model:
        splits, metric, learner = self.splits, self.scoring.metric, self.cell.learner
        said = self._predictions(
            worlds.LEARNERS[learner](self.rng, self.world.x[number], self.world, self.plan)
        )
        tested, scored = len(splits.tested), len(splits.tested) + len(splits.held_out)
        truth = refit = metric.value(Scored(self.pool, said[-len(self.pool) :]))
        if splits.folds:
            shared = Scored(self.pool, said[scored : scored + len(self.pool)])
            is_by_fold = metric.needs == "scores"  # each fit's scores have a scale of their own
            truth = (
                metric.by_unit(shared, self.shares).mean() if is_by_fold else metric.value(shared)
            )
        parts = {"cv": said[:tested], "held_out": said[tested:scored]}
        made = {part: own for part, own in parts.items() if len(own.y_pred)}
        return Model(str(number), assessment_of(splits, self.scoring, **made), truth, refit)

    def _predictions(self, y_pred: np.ndarray) -> Predictions:
        if self.world.classes != 2:
            return Predictions(y_pred)
        needs = self.scoring.metric.needs
        chances = special.expit(np.column_stack([-y_pred, y_pred])) if needs else None
        return Predictions((y_pred > 0).astype(np.int32), chances, chances is not None)


@functools.cache
def _scoring(name: str, classes: int) -> Scoring:
    metric = find_metric(median_error if name == "median_error" else name)
    if name == "median_error":
        metric = dataclasses.replace(metric, higher_is_better=False)
    return scoring_of(rows_of(np.arange(classes), classes), metric)
