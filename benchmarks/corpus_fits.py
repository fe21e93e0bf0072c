"""The fits behind corpus.py: a coded sample, and what its models say of all the rows."""

import functools
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

import evaltrack
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._models.answers import answer, vote

COLUMNS = {"spam": ("v2", "v1"), "USCongress": ("text", "major")}
MODELS = {
    "linear-svm": lambda: LinearSVC(max_iter=5000, random_state=0),
    "logistic": lambda: LogisticRegression(C=30, tol=5e-4, max_iter=1000),
}
SIZES = (500, 1000, 2000)


@functools.cache
def read(file: Path) -> tuple[pd.DataFrame, np.ndarray]:
    text, label = COLUMNS[file.stem]
    table = pd.read_csv(file, encoding="latin-1")
    return table[[text]], pd.factorize(table[label], sort=True)[0]


def fits(file: Path, seed: int, cache: Path) -> dict[str, Any]:
    kept = cache / f"{file.stem}-{seed}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(_fitted(file, seed)))
    return pickle.loads(kept.read_bytes())


def _fitted(file: Path, seed: int) -> dict[str, Any]:
    """As a study does it: a fifth held out, five folds of the rest, a refit and an ensemble."""
    X, y = read(file)
    size, labels = SIZES[seed % len(SIZES)], np.unique(y)
    order = np.random.default_rng(seed).permutation(len(y))
    training, held_out, rest = np.split(order, [size * 4 // 5, size])

    def ask(train: np.ndarray, *asked: np.ndarray) -> dict[str, list[Predictions]]:
        features = evaltrack.features()
        known = features.fit_transform(X.iloc[train])
        new = [features.transform(X.iloc[rows]) for rows in asked]
        models = {name: make().fit(known, y[train]) for name, make in MODELS.items()}
        return {
            name: [answer(model, each, each.shape[0], labels) for each in new]
            for name, model in models.items()
        }

    cuts = list(StratifiedKFold(5).split(training, y[training]))
    folds = [ask(training[train], training[test], held_out, rest) for train, test in cuts]
    refit = ask(training, held_out, rest)
    predicted = {}
    for name in MODELS:
        out_of_fold = joined([fold[name][0] for fold in folds])
        voted = [vote((fold[name][part] for fold in folds), len(labels)) for part in (1, 2)]
        predicted[name, "refit"] = (out_of_fold, *refit[name])
        predicted[name, "ensemble"] = (out_of_fold, *voted)
    tested = np.concatenate([training[test] for _, test in cuts])
    return {"tested": tested, "held_out": held_out, "rest": rest, "predicted": predicted}
