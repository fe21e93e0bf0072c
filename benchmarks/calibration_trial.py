"""One simulated comparison, through evaltrack's own splits and verdict."""

from dataclasses import dataclass, field
from typing import Any

import calibration_worlds as worlds
import numpy as np
from evaltrack._comparison.evidence import weigh_predictions
from evaltrack._record.assessment import Assessment
from evaltrack._splits.design import make_splits

from evaltrack._comparison.significance import TStatistic, t_test
from evaltrack._comparison.verdict import judge_family
from evaltrack._data.dataset import Dataset, Target
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._options.commands import SplitOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.structure import Structure, random_stream
from evaltrack._splits.table import Splits

ALPHA = 0.05


@dataclass(frozen=True)
class Design:
    options: dict[str, Any] = field(default_factory=dict)
    dependence: str | None = None
    refits: int = 0


DESIGNS = {
    "5 folds": Design({"folds": 5}),
    "10 folds": Design({"folds": 10}),
    "10×10 folds": Design({"folds": 10, "repeats": 10}),
    "30 groups, 5 folds": Design({"folds": 5}, "few groups"),
    "100 groups, 10 folds": Design({"folds": 10}, "many groups"),
    "time, 5 folds": Design({"folds": 5}, "time"),
    "leave-one-out": Design({"folds": "loo"}),
    "leave-one-group-out": Design({"folds": "loo"}, "few groups"),
    "validation": Design({"validation": 0.3}),
    "holdout": Design({"folds": 0, "held_out": 0.3}),
    "holdout, groups": Design({"folds": 0, "held_out": 0.3}, "few groups"),
    "holdout, time": Design({"folds": 0, "held_out": 0.3}, "time"),
    "refit bootstrap": Design({"folds": 0, "held_out": 0.3}, refits=20),
}


@dataclass(frozen=True)
class Cell:
    design: str
    learner: str  # "stable" or "unstable"
    metric: str
    target: str


def run_trial(cell: Cell, rng: np.random.Generator, gap: bool) -> dict[str, int]:
    """What each rule that applies says: 1 for the first model, −1 for the second, else 0."""
    design = DESIGNS[cell.design]
    dataset = _dataset(worlds.draw_world(rng, cell.target, design.dependence, gap))
    seed = int(rng.integers(2**31))
    splits = make_splits(dataset, SplitOptions(**{"held_out": 0, **design.options}, seed=seed))
    labels = dataset.rows.labels
    scoring = Scoring(labels, cell.metric, 1 if labels else None)
    metric = scoring.metric
    stable = worlds.nearest_mean if labels else worlds.least_squares
    learner = stable if cell.learner == "stable" else worlds.nearest_neighbour
    plan = _plan(dataset, splits, design.refits, seed)
    a, b = (
        _assessment(learner(half, dataset.rows.actual, *plan), dataset, splits, scoring)
        for half in dataset.features
    )
    findings = weigh_predictions(a, b, metric, ALPHA)
    if design.refits:
        found = findings.refits
        return {"verdict": metric.sign * ((found.low > 0) - (found.high < 0)) if found else 0}

    def winner(test: TStatistic | None) -> int:
        return int(metric.sign * np.sign(test.t)) if test and test.p < ALPHA else 0

    (pair,) = judge_family([("a", "b", findings)], metric, ALPHA, None, len(dataset))
    said = {"verdict": {"a_better": 1, "b_better": -1}.get(pair.verdict, 0)}
    if findings.paired_t:
        first_repeat = (side.cv.fold_values(metric)[: splits.folds_per_repeat] for side in (a, b))
        said["textbook"] = winner(findings.paired_t)
        said["corrected"] = winner(findings.corrected_t)
        said["one repeat"] = winner(t_test(*first_repeat, splits.test_ratio))
    return said


def _dataset(world: worlds.World) -> Dataset:
    labels = ("0", "1") if world.target.dtype.kind == "i" else ()
    return Dataset(
        name="simulated",
        target=Target("y", labels, world.target),
        native_labels=np.arange(len(labels)),
        features=world.halves,
        table=None,
        kinds={},
        rows=np.arange(len(world.target)),
        test_rows=0,
        ids=None,
        groups=world.groups,
        times=world.times,
        keys=None,
        roles={},
        column_hashes={},
        fingerprint="",
        notes=(),
        notices=(),
    )


def _plan(
    dataset: Dataset, splits: Splits, refits: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The learners' `copies`, `fits` and `rows`: the folds, or the final fit and its refits."""
    if splits.folds:
        trains = [splits.train(fold) for fold in splits.folds]
        tests = [fold.test for fold in splits.folds]
    else:
        structure = Structure.of(dataset)
        streams = (random_stream(seed, "bootstrap", number) for number in range(refits))
        trains = [splits.training, *(structure.resample(splits.training, s) for s in streams)]
        tests = [splits.held_out] * len(trains)
    copies = np.array([np.bincount(train, minlength=len(dataset)) for train in trains], float)
    return copies, np.repeat(np.arange(len(tests)), list(map(len, tests))), np.concatenate(tests)


def _assessment(said: np.ndarray, dataset: Dataset, splits: Splits, scoring: Scoring) -> Assessment:
    parts: dict[str, Any] = {"cv": Predictions(said)}
    if not splits.folds:
        final, *refits = map(Predictions, said.reshape(-1, len(splits.held_out)))
        parts = {"held_out": final, "bootstrap": tuple(refits)}
    facts = DataFacts.of(dataset, None)
    return Assessment(Record("model", None, "", False, splits, scoring, facts, {}, **parts))
