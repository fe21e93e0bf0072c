"""With several seeds of real learners, how often does a pair's interval miss the true gap?

python benchmarks/seeds.py FOLDER [--trials N]

FOLDER has the tables of calibration_tables.py. It prints the table in the docstring of
evaltrack/_comparison/seeds.py.
"""

import argparse
import contextlib
import io
import itertools
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_findings import ALPHA, assessment_of, scoring_of
from calibration_tables import TABLES, population, rows_of
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier

from evaltrack._comparison.verdict import weigh_predictions
from evaltrack._external.items.scores import ItemScores
from evaltrack._external.untrained import compared
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import find_metric
from evaltrack._options.groups import CompareOptions
from evaltrack._splits.designs import Given
from evaltrack._splits.table import Splits

LEARNERS = {
    "network": lambda seed: MLPClassifier(
        (16,), max_iter=8, learning_rate_init=0.02, random_state=seed
    ),
    "sgd": lambda seed: SGDClassifier(max_iter=5, tol=None, random_state=seed),
    "forest": lambda seed: RandomForestClassifier(5, random_state=seed),
}
DATA = ("adult", "telco", "spam")
TRAINING, TESTED, POOL = 1000, 500, 150  # rows, rows, and seeds of each learner
COUNTS = ((3, 3), (5, 5), (10, 10), (5, 1))
WAYS = ("error_rate", "f1", "items")  # the last: --items, with a --repeat that is not called seed


def pools(name: str, folder: Path, rng: np.random.Generator) -> tuple[np.ndarray, dict]:
    """The other rows' classes, and each learner's predictions of them under each seed."""
    x, y = population(name, folder / TABLES[name].file)
    train, rest = np.split(rng.permutation(len(y)), [TRAINING])
    with warnings.catch_warnings(action="ignore"):
        return y[rest], {
            key: np.array([make(n).fit(x[train], y[train]).predict(x[rest]) for n in range(POOL)])
            for key, make in LEARNERS.items()
        }


def interval(way: str, y: np.ndarray, sides: list[np.ndarray]) -> tuple[float, float]:
    """Of the first side minus the second. Each has a line for each of its seeds."""
    if way == "items":
        lines = pd.concat(
            pd.DataFrame({"item": np.arange(len(y)).astype(str), "score": 1.0 * (own != y)}).assign(
                system=name, repeat=str(seed)
            )
            for name, side in zip("ab", sides, strict=True)
            for seed, own in enumerate(side)
        )
        with contextlib.redirect_stderr(io.StringIO()):
            records = ItemScores("", "score", lines).records(options := CompareOptions())
        found = compared(records, options, "b", "").pairs[0].findings.decisive
        return found.low, found.high
    rows = rows_of(y, 2)
    scoring = scoring_of(rows, find_metric(way)).over_seeds()
    splits = Splits(Given(), rows, np.ones(len(y), bool), ())
    answers = [[Predictions(own) for own in side] for side in sides]
    a, b = (
        assessment_of(splits, scoring, held_out=Predictions.over(own) if own[1:] else own[0])
        for own in answers
    )
    found = weigh_predictions(a, b, scoring.metric, ALPHA).decisive
    return found.low, found.high


def cells(name: str, folder: Path, trials: int, seed: int):
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    y, pool = pools(name, folder, rng)
    errors = {key: np.mean(own != y) for key, own in pool.items()}
    f1 = {key: np.mean([f1_score(y, line) for line in own]) for key, own in pool.items()}
    pairs = itertools.combinations_with_replacement(pool, 2)
    for (a, b), counts, way in itertools.product(pairs, COUNTS, WAYS):
        if a != b and 1 in counts:
            continue  # one fit of another learner need not vary alike
        truth = f1[a] - f1[b] if way == "f1" else errors[a] - errors[b]
        misses = 0
        for _ in range(trials):
            rows = rng.integers(len(y), size=TESTED)
            sides = [
                pool[k][rng.integers(POOL, size=n)][:, rows]
                for k, n in zip((a, b), counts, strict=True)
            ]
            low, high = interval(way, y[rows], sides)
            misses += not low <= truth <= high
        kind = "equal" if a == b else "different"
        yield {
            "seeds": f"{counts[0]} and {counts[1]}",
            "kind": kind,
            "way": way,
            "miss": 100 * misses / trials,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    found = pd.DataFrame(
        c for name in DATA for c in cells(name, options.folder, options.trials, options.seed)
    )
    print(
        found.groupby(["kind", "way", "seeds"], sort=False)["miss"]
        .agg(["mean", "max"])
        .round(1)
        .sort_index()
    )


if __name__ == "__main__":
    main()
