"""How often `score` warns that a model has got worse, when it has not and when it has.

python benchmarks/degraded.py [TRIALS]
"""

import itertools
import sys

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.promise import broken_promise
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring, find_metric
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Structure
from evaltrack._splits.table import Splits

Sample = tuple[np.ndarray, np.ndarray]
METRICS = ("error_rate", "f1", "roc_auc", "log_loss")
SIZES = ((100, 100), (100, 2000), (2000, 100), (1000, 1000))


def sample(rng: np.random.Generator, count: int, signal: float = 1.0) -> Sample:
    X = rng.normal(size=(count, 5))
    return X, (rng.random(count) < special.expit(signal * X[:, :3].sum(axis=1) - 1.5)).astype(int)


def predictions(model: LogisticRegression, X: np.ndarray) -> Predictions:
    scores = model.predict_proba(X)
    return Predictions(scores.argmax(axis=1), scores, True)


def rows_of(y: np.ndarray) -> Rows:
    return Rows("y", ("0", "1"), np.arange(2), y, np.arange(len(y)))


def record(splits: Splits, metric: str, **parts: Predictions) -> Assessment:
    scoring = Scoring.of(splits.rows, find_metric(metric), 1)
    facts = DataFacts("data", None, "", {}, {}, {})
    return Assessment(
        Record(name="m", config="", splits=splits, scoring=scoring, data=facts, options={}, **parts)
    )


def all_scored(y: np.ndarray) -> Splits:
    return Splits(DESIGNS["holdout"], rows_of(y), np.ones(len(y), bool), ())


def trial(rng: np.random.Generator, part: str, then: int, now: int, signal: float) -> list[bool]:
    X, y = sample(rng, then)
    if part == "cv":
        rows = np.arange(then)
        folds = tuple(Structure(y, None).folds(rows, 5, rng, 0))
        splits = Splits(DESIGNS["k-fold"], rows_of(y), np.zeros(then, bool), folds)
        fits = (LogisticRegression().fit(X[f.train(rows)], y[f.train(rows)]) for f in folds)
        promise = joined(
            [predictions(fit, X[fold.test]) for fit, fold in zip(fits, folds, strict=True)]
        )
        model = LogisticRegression().fit(X, y)
    else:
        model = LogisticRegression().fit(*sample(rng, 4 * then))
        splits, promise = all_scored(y), predictions(model, X)
    X, y = sample(rng, now, signal)
    pairs = (
        (
            record(splits, m, **{part: promise}),
            record(all_scored(y), m, held_out=predictions(model, X)),
        )
        for m in METRICS
    )
    return [broken_promise(before, after, "refit") is not None for before, after in pairs]


def main(trials: int) -> None:
    print("promise,rows then,rows now,signal," + ",".join(METRICS))
    cells = [(*cell, 1.0) for cell in itertools.product(("held_out", "cv"), SIZES)]
    for number, (part, sizes, signal) in enumerate([*cells, ("held_out", SIZES[-1], 0.6)]):
        rng = np.random.default_rng([2026, number])
        rates = np.mean([trial(rng, part, *sizes, signal) for _ in range(trials)], axis=0)
        print(part, *sizes, signal, *(f"{rate:.3f}" for rate in rates), sep=",", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
