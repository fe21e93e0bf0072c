"""One simulated study, through evaltrack's own splits, metrics and verdict."""

import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import calibration_adult as adult
import calibration_worlds as worlds
import numpy as np
import pandas as pd
from scipy import special
from sklearn.model_selection import ShuffleSplit

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.significance.deciding import ScoreDesign
from evaltrack._comparison.significance.table import find_test, intervals_for
from evaltrack._comparison.verdict import Findings, judge_family, weigh_predictions, weigh_scores
from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored, Units
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._options.study import SplitOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.make import make_splits
from evaltrack._splits.structure import Structure, random_stream
from evaltrack._splits.table import Splits

ALPHA = 0.05
POOL = 3000  # further rows, on which a holdout's fitted models show their true values


@dataclass(frozen=True)
class Design:
    options: dict[str, Any] = field(default_factory=dict)
    groups: int = 0
    in_time: bool = False
    weighted: bool = False
    models: int = 2  # that are equally good
    shown_repeats: int = 0  # if there is only a table of scores
    refits: int = 0

    @property
    def about_fitted_models(self) -> bool:
        return self.options.get("folds") == 0 and not self.refits


_HOLDOUT = {"folds": 0, "held_out": 0.3}
DESIGNS = {
    "5 folds": Design({"folds": 5}),
    "10 folds": Design({"folds": 10}),
    "5 folds, weights": Design({"folds": 5}, weighted=True),
    "5 folds, five models": Design({"folds": 5}, models=5),
    "5×3 folds": Design({"folds": 5, "repeats": 3}),
    "10×5 folds": Design({"folds": 10, "repeats": 5}),
    "2×5 folds": Design({"folds": 2, "repeats": 5}),
    "10 random splits": Design({"folds": "shuffled"}),
    "30 groups, 5 folds": Design({"folds": 5}, groups=30),
    "100 groups, 10 folds": Design({"folds": 10}, groups=100),
    "time, 5 folds": Design({"folds": 5}, in_time=True),
    "leave-one-out": Design({"folds": "loo"}),
    "leave-one-group-out": Design({"folds": "loo"}, groups=30),
    "validation": Design({"validation": 0.3}),
    "holdout": Design(_HOLDOUT),
    "holdout, groups": Design(_HOLDOUT, groups=30),
    "holdout, time": Design(_HOLDOUT, in_time=True),
    "scores of 5×3 folds": Design({"folds": 5, "repeats": 3}, shown_repeats=3),
    "scores of 5×3 folds, unnumbered": Design({"folds": 5, "repeats": 3}, shown_repeats=1),
    "refit bootstrap": Design(_HOLDOUT, refits=20),
}


@dataclass(frozen=True)
class Cell:
    design: str
    learner: str
    metric: str
    target: str
    rows: int = 300

    @property
    def is_real(self) -> bool:
        return self.target == "adult"


@dataclass
class Trial:
    """A truth is NaN where it is about learners, and so is the mean over all trials."""

    metric: Metric
    own: Estimate  # of the first model
    own_truth: float = math.nan
    false_winner: bool | None = None
    gap: dict[str, Findings] = field(default_factory=dict)  # to a worse model, by each test
    gap_truth: float = math.nan


def median_error(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.median(np.abs(actual - predicted)))


def verdicts(found: list[Findings], metric: Metric, rope: float | None = None) -> list[str]:
    family = [("a", "b", each) for each in found]
    return [pair.verdict for pair in judge_family(family, metric, ALPHA, rope, None)]


def misses(found: Findings, truth: float) -> bool:
    """Whether the pair's interval leaves out the true difference."""
    return bool(found.decisive and (truth < found.decisive.low or truth > found.decisive.high))


def run_trial(cell: Cell, rng: np.random.Generator, with_gap: bool, adult_path: str) -> Trial:
    """`with_gap` adds a worse model. On real data the second model is that one."""
    study = _Study(cell, rng, with_gap, adult_path)
    models, truths = zip(*map(study.model, range(len(study.world.x))), strict=True)
    first, last, metric, design = models[0], models[-1], study.metric, study.design
    trial = Trial(metric, study.estimate(first), truths[0])
    if cell.learner == "baseline":
        return trial
    if design.refits:
        refits = study.weigh(first, models[1]).refits
        trial.false_winner = bool(refits and (refits.low > 0 or refits.high < 0))
        return trial
    if design.about_fitted_models:
        trial.false_winner = misses(study.weigh(first, models[1]), truths[0] - truths[1])
    elif not cell.is_real:
        found = [study.weigh(*pair) for pair in itertools.combinations(models[: design.models], 2)]
        trial.false_winner = any(each.endswith("better") for each in verdicts(found, metric))
    if with_gap:
        trial.gap_truth = truths[0] - truths[-1]
        trial.gap["rows"] = study.weigh(first, last)
        trial.gap["fold"] = study.weigh(*(Assessment(m.record, test="fold") for m in (first, last)))
        if study.splits.repeats > 1:
            trial.gap["one repeat"] = study.weigh(_one_repeat(first), _one_repeat(last))
    return trial


class _Study:
    def __init__(self, cell: Cell, rng: np.random.Generator, with_gap: bool, path: str) -> None:
        self.cell, self.rng, self.design = cell, rng, DESIGNS[cell.design]
        for attempts_left in reversed(range(20)):
            self._draw(with_gap, path)
            try:
                self._split()
                break
            except InputError:  # evaltrack refuses rows that all but lack a class
                if not attempts_left:
                    raise
        self.scoring = _scoring(cell.metric, self.world.classes)
        self.metric = self.scoring.metric
        self._plan()

    def _draw(self, with_gap: bool, path: str) -> None:
        cell, design, rng = self.cell, self.design, self.rng
        pool, groups = POOL * design.about_fitted_models, None
        if design.groups:
            groups = worlds.draw_groups(rng, cell.rows, design.groups)
        if design.groups and pool:
            more = worlds.draw_groups(rng, pool, pool * design.groups // cell.rows)
            groups = np.append(groups, design.groups + more)
        # A smaller gap on more rows, or every test would find it.
        handicaps = [0.0] * design.models + [min(1, math.sqrt(300 / cell.rows))] * with_gap
        self.world = world = (
            adult.draw_sample(rng, path, cell.rows)
            if cell.is_real
            else worlds.draw_world(
                rng, cell.target, cell.rows + pool, handicaps, groups, design.in_time
            )
        )
        numbers = np.arange(len(world.y))
        self.rows = dataclasses.replace(
            _rows(world.y, world.classes),
            groups=groups,
            times=numbers if design.in_time else None,
            weights=rng.lognormal(size=len(numbers)) if design.weighted else None,
        )
        x = world.x[0, : cell.rows]
        self.dataset = Dataset(
            "simulated", self.rows[: cell.rows], x, x, {}, cell.rows, 0, None, {}, {}, "", (), ()
        )

    def _split(self) -> None:
        self.seed, options = int(self.rng.integers(2**31)), {"held_out": 0, **self.design.options}
        if options.get("folds") == "shuffled":
            options["folds"] = ShuffleSplit(10, test_size=0.2, random_state=self.seed)
        self.splits = make_splits(self.dataset, SplitOptions(**options, seed=self.seed))

    def _plan(self) -> None:
        """Each fit predicts its test rows. Then come its training rows, or the pool."""
        splits = self.splits
        trains, tests = [splits.train(f) for f in splits.folds], [f.test for f in splits.folds]
        if not splits.folds:
            streams = (random_stream(self.seed, "bootstrap", n) for n in range(self.design.refits))
            structure = Structure.of(splits.rows)
            trains = [splits.training, *(structure.resample(splits.training, s) for s in streams)]
            tests = [splits.held_out] * len(trains)
        # No test reads the training scores of leave-one-out, and they would take most of the time.
        others = trains if splits.has_fold_spread else [np.arange(self.cell.rows, len(self.rows))]
        self.tested, self.other_units = sum(map(len, tests)), Units.of_sizes([*map(len, others)])
        self.plan = worlds.Plan(
            np.array([np.bincount(train, minlength=len(self.rows)) for train in trains], float),
            np.append(Units.of_sizes([*map(len, tests)]).of_row, self.other_units.of_row),
            np.concatenate(tests + others),
        )
        self.other_rows = self.rows[self.plan.rows[self.tested :]]

    def model(self, number: int) -> tuple[Assessment, float]:
        """With its true value, if the design is about fitted models."""
        if self.cell.is_real:
            learner = functools.partial(adult.fit, (self.cell.learner, adult.REFERENCE)[number])
        else:
            learner = worlds.LEARNERS[self.cell.learner]
        predicted = self._predictions(
            learner(self.rng, self.world.x[number], self.world, self.plan)
        )
        tested, others = predicted[: self.tested], Scored(self.other_rows, predicted[self.tested :])
        parts: dict[str, Any] = {"cv": tested}
        if self.splits.has_fold_spread:
            scores = self.metric.by_unit(others, self.other_units)
            parts["train"] = pd.DataFrame(scores[:, None], columns=_columns(self.metric.name))
        elif not self.splits.folds:
            final, *refits = (tested[p] for p in np.arange(self.tested).reshape(self._fits, -1))
            parts = {"held_out": final, "bootstrap": tuple(refits)}
        facts = DataFacts.of(self.dataset, None)
        record = Record(
            name="model",
            config="",
            splits=self.splits,
            scoring=self.scoring,
            data=facts,
            options={},
            **parts,
        )
        truth = self.metric.value(others) if self.design.about_fitted_models else math.nan
        return Assessment(record), truth

    @property
    def _fits(self) -> int:
        return len(self.plan.copies)

    def _predictions(self, y_pred: np.ndarray) -> Predictions:
        if self.world.classes != 2:
            return Predictions(y_pred)
        chances = special.expit(np.column_stack([-y_pred, y_pred])) if self.metric.needs else None
        return Predictions((y_pred > 0).astype(np.int32), chances, chances is not None)

    def weigh(self, a: Assessment, b: Assessment) -> Findings:
        if not self.design.shown_repeats:
            return weigh_predictions(a, b, self.metric, ALPHA)
        scores = (side.cv.fold_values(self.metric) for side in (a, b))
        table = ScoreDesign(
            a.cv.splits.test_ratio, min(a.cv.splits.repeats, self.design.shown_repeats)
        )
        return weigh_scores(*scores, self.metric, a.test, table, ALPHA)

    def estimate(self, model: Assessment) -> Estimate:
        if self.design.shown_repeats:
            scores = model.cv.fold_values(self.metric)
            table = ScoreDesign(self.splits.test_ratio, self.design.shown_repeats)
            found = intervals_for(find_test(None)).on_scores(scores, 0 * scores, table, ALPHA)
            return Estimate(found.difference, found.low, found.high)
        part = "cv" if model.cv else "bootstrap" if self.design.refits else "held_out"
        return model.estimate(part, self.metric)


def _rows(y: np.ndarray, classes: int) -> Rows:
    return Rows("y", tuple(map(str, range(classes))), np.arange(classes), y, np.arange(len(y)))


@functools.cache
def _columns(name: str) -> pd.Index:
    return pd.Index([name])


@functools.cache
def _scoring(name: str, classes: int) -> Scoring:
    """With the ranking metric alone, to be quick."""
    metric = find_metric(median_error if name == "median_error" else name)
    if name == "median_error":
        metric = dataclasses.replace(metric, higher_is_better=False)
    scoring = Scoring.of(_rows(np.arange(classes), classes), metric, 1 if classes == 2 else None)
    return dataclasses.replace(scoring, metrics={name: scoring.metric})


def _one_repeat(model: Assessment) -> Assessment:
    record, k = model.record, model.record.splits.folds_per_repeat
    splits: Splits = dataclasses.replace(record.splits, folds=record.splits.folds[:k])
    cv, train = record.cv[: len(splits.tested)], record.train[:k]
    return Assessment(dataclasses.replace(record, splits=splits, cv=cv, train=train))
