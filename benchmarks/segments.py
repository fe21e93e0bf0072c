"""How often --by names a segment: when 20 are alike, and when one differs.

    python benchmarks/segments.py [--studies 500] [--seed 1] [--only TEXT] [--data FILE TARGET]

Most worlds draw two equally good models' predictions. The "fitted" ones train two learners that
have the segment as a feature. With --data, two presets are fitted once on that file, and each study
deals its rows into segments at random.
"""

import argparse
import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.of_records import ranked_assessments, segmented
from evaltrack._comparison.segments import SegmentScores, score_segments
from evaltrack._data.rows import Rows, Segments
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.designs import Given, KFold
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits

SEGMENTS, FOLDS = 20, 5
NAMES = tuple(map(str, range(SEGMENTS)))
Random = np.random.Generator


@dataclass(frozen=True)
class World:
    metric: str = "error_rate"
    rows: int = 2000
    classes: int = 2  # 0 for regression
    skill: float = 1.2  # the actual class's lead, in standard deviations of the noise
    rarest: float = 1  # the last class's share, relative to the first one's
    unequal: bool = False  # the largest segment is 30 times the smallest
    group: int = 0  # rows in a group, on average; a group shares its difficulty and its segment
    weights: bool = False
    drift: bool = False  # difficulty wanders over time, and the segments are periods
    repeats: int = 1  # 0 for rows that are only scored
    fitted: bool = False
    noise: tuple[float, float] = (1, 1)  # of each model in segment 0, relative to elsewhere
    handicap: float = 1  # the second model's noise elsewhere


ALIKE = {
    "error rate": World(),
    "400 rows": World(rows=400),
    "scored rows, no folds": World(repeats=0),
    "unequal sizes": World(unequal=True),
    "rare errors (1%), unequal": World(skill=3.3, unequal=True),
    "groups of 10": World(group=10),
    "groups of 10, rare errors, unequal": World(group=10, skill=3.3, unequal=True),
    "groups of 10, scored rows": World(group=10, repeats=0),
    "3 repeats": World(repeats=3),
    "weights, unequal": World(weights=True, unequal=True),
    "periods with --time": World(drift=True),
    "F1, 10% positive, unequal": World("f1", rarest=0.11, skill=2, unequal=True),
    "F1, 10% positive, scored rows": World("f1", rarest=0.11, skill=2, repeats=0),
    "AUC, 10% positive, unequal": World("roc_auc", rarest=0.11, unequal=True),
    "AUC, groups of 10": World("roc_auc", group=10),
    "average precision, unequal": World("average_precision", rarest=0.11, unequal=True),
    "macro F1, 15 classes, unequal": World(
        "f1_macro", classes=15, rarest=0.1, skill=2.5, unequal=True
    ),
    "macro F1, 100 classes, unequal": World("f1_macro", 10_000, 100, 3.5, unequal=True),
    "log loss, unequal": World("log_loss", skill=2, unequal=True),
    "RMSE, heavy tails, unequal": World("rmse", classes=0, unequal=True),
    "R², heavy tails, unequal": World("r2", classes=0, unequal=True),
    "fitted": World(fitted=True),
    "fitted, AUC, 3 repeats": World("roc_auc", fitted=True, repeats=3),
}
ONE_DIFFERS = {
    "error 0.20 to 0.40, 100 rows": World(noise=(3.35, 3.35)),
    "error 0.20 to 0.30, 500 rows": World(rows=10_000, noise=(1.62, 1.62)),
    "error 0.01 to 0.10, 100 rows": World(skill=3.3, noise=(1.82, 1.82)),
    "AUC 0.88 to 0.69, 200 rows": World("roc_auc", rows=4000, noise=(2.4, 2.4)),
    "RMSE doubled, 200 rows": World("rmse", rows=4000, classes=0, noise=(2, 2)),
    "errors 0.20 and 0.25 to 0.20 and 0.05, 200 rows": World(
        rows=4000, handicap=1.26, noise=(1, 0.41)
    ),
    "errors 0.20 and 0.25 to 0.20 and 0.10, 500 rows": World(
        rows=10_000, handicap=1.26, noise=(1, 0.525)
    ),
}


def dealt(count: int, unequal: bool, rng: Random) -> np.ndarray:
    shares = np.geomspace(1, 30 if unequal else 1, SEGMENTS)
    return rng.choice(SEGMENTS, count, p=shares / shares.sum())


def study(world: World, rng: Random) -> list[Assessment]:
    n = world.rows
    units = np.sort(rng.integers(n // world.group, size=n)) if world.group else np.arange(n)
    codes = np.arange(n) * SEGMENTS // n if world.drift else dealt(n, world.unequal, rng)[units]
    shares = np.geomspace(1, world.rarest, world.classes or 1)
    actual = rng.choice(len(shares), n, p=shares / shares.sum()) if world.classes else None
    labels = tuple(map(str, range(world.classes)))
    rows = Rows(
        *("y", labels, np.arange(world.classes)),
        rng.normal(size=n) * 3 if actual is None else actual,
        np.arange(n),
        groups=units if world.group else None,
        times=np.arange(n) if world.drift else None,
        weights=rng.lognormal(size=n) if world.weights else None,
        segments=(Segments("by", NAMES, codes),),
    )
    folds = [
        Fold(repeat, index, np.flatnonzero(places == index))
        for repeat in range(world.repeats)
        for places in [(rng.permutation(units.max() + 1) % FOLDS)[units]]
        for index in range(FOLDS)
    ]
    splits = Splits(KFold() if folds else Given(), rows, np.full(n, not folds), tuple(folds))
    scoring = Scoring.of(rows, find_metric(world.metric), 1 if world.classes == 2 else None)
    facts, part = DataFacts("world", None, "", {}, {}, {}), "cv" if folds else "held_out"
    outputs = (_fitted if world.fitted else _drawn)(world, splits, units, rng)
    return [
        Assessment(
            Record(
                name=name,
                config=name,
                splits=splits,
                scoring=scoring,
                data=facts,
                options={},
                **{part: predicted},
            )
        )
        for name, predicted in zip(
            "ab", (_predictions(each, rows) for each in outputs), strict=True
        )
    ]


def _predictions(output: np.ndarray, rows: Rows) -> Predictions:
    if not rows.has_classes:
        return Predictions(output[:, 0])
    return Predictions(output.argmax(axis=1), special.softmax(output, axis=1), True)


def _drawn(world: World, splits: Splits, units: np.ndarray, rng: Random) -> Iterator[np.ndarray]:
    """Half of the noise is the row's, and most of the rest stays from one repeat to the next."""
    rows, tested = splits.rows, splits.tested if splits.folds else splits.held_out
    n, width = len(rows), world.classes or 1

    def noise(count: int) -> np.ndarray:
        return rng.normal(size=(count, width)) if world.classes else rng.standard_t(3, (count, 1))

    def difficulty() -> np.ndarray:
        if world.drift:
            return np.exp(np.convolve(rng.normal(size=n + 9), np.ones(10), "valid") / 8)
        return rng.lognormal(0, 0.4 * bool(world.group), n)[units]

    truth = rows.y_true[:, None]
    signal = world.skill * np.eye(width)[rows.y_true] if world.classes else truth
    prior = np.log(np.geomspace(1, world.rarest, width)) / world.skill
    shared, hard = noise(n), difficulty()
    for in_first, everywhere in zip(world.noise, (1, world.handicap), strict=True):
        scale = hard * difficulty() * everywhere * np.where(rows.segments[0].codes, 1, in_first)
        error = (0.5**0.5 * shared + 0.4**0.5 * noise(n))[tested] + 0.1**0.5 * noise(len(tested))
        yield signal[tested] + prior + scale[tested, None] * error


def _fitted(world: World, splits: Splits, units: np.ndarray, rng: Random) -> Iterator[np.ndarray]:
    """Least squares on one of two equally useful features, with a line for each segment."""
    actual, within = splits.rows.y_true, np.eye(SEGMENTS)[splits.rows.segments[0].codes]
    for _ in range(2):
        x = world.skill * (actual - 0.5) + rng.normal(size=len(actual))
        features, margins = np.hstack([within, within * x[:, None]]), []
        for fold in splits.folds:
            own, y = (each[splits.train(fold)] for each in (features, actual - 0.5))
            slopes = np.linalg.solve(own.T @ own + np.eye(2 * SEGMENTS), own.T @ y)
            margins.append(features[fold.test] @ slopes)
        yield np.outer(np.concatenate(margins), [-1, 1])


def real_studies(file: str, target: str) -> Iterator[tuple[str, Callable[[Random], Any]]]:
    import tempfile

    import evaltrack

    with tempfile.TemporaryDirectory() as folder:
        quick: dict[str, Any] = {"folds": FOLDS, "curve_points": 0, "save": "none", "jobs": 1}
        store = f"sqlite:///{folder}/mlflow.db"
        result = evaltrack.run(
            ["logistic", "linear-svm"], data=file, target=target, tracking_uri=store, **quick
        )
    records = [each for each in result._comparison.records if not each.baseline]
    splits, positive = records[0].splits, records[0].scoring.positive
    for name in ("error_rate", "f1_macro" if positive is None else "f1"):
        scoring = Scoring.of(splits.rows, find_metric(name), positive)

        def make(rng: Random, scoring: Scoring = scoring) -> list[Assessment]:
            own = segmented(splits, (Segments("by", NAMES, dealt(len(splits.rows), True, rng)),))
            return [Assessment(dataclasses.replace(r, splits=own), scoring) for r in records]

        yield f"{records[0].data.name}, {name}, unequal", make


def judged(assessments: list[Assessment]) -> tuple[SegmentScores, ...]:
    ranked = {each.record.name: each for each in ranked_assessments(assessments)}
    return score_segments(ranked, VerdictOptions())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="")
    parser.add_argument("--data", nargs=2, action="append", default=[], metavar=("FILE", "TARGET"))
    given = parser.parse_args()
    worlds = {
        name: lambda rng, world=world: study(world, rng)
        for name, world in (ALIKE | ONE_DIFFERS).items()
    }
    worlds |= {name: make for data in given.data for name, make in real_studies(*data)}
    print("| World | Weak | Winner changes | Either |\n|---|---|---|---|")
    for number, (name, make) in enumerate(worlds.items()):
        if given.only not in name:
            continue
        rng, named = np.random.default_rng([given.seed, number]), []
        for _ in range(given.studies):
            found = judged(make(rng))[: 1 if name in ONE_DIFFERS else None]
            weak, changes = any(s.is_weak for s in found), any(s.changes_winner for s in found)
            named.append((weak, changes, weak or changes))
        shares = " | ".join(f"{share:.1%}" for share in np.mean(named, axis=0))
        print(f"| {name} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
