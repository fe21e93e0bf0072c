"""Compare a study with scikit-learn on the same rows."""

import copy

import numpy as np
from support import artifact, by_name

import evaltrack


def cuts(name):
    """(training rows, test rows) of each fold, and last of the held-out set."""
    return [
        tuple(lines["row"][lines["role"] == role].to_numpy() for role in ("train", "test"))
        for _, lines in evaltrack.splits(name).groupby(["part", "repeat", "fold"])
    ]


def finished(result):
    models = by_name(result.to_dict())
    errors = {name: model["error"] for name, model in models.items() if model["error"]}
    assert not errors, errors
    return models


def fold_scores(client, model, metric="accuracy"):
    return artifact(client, model["run_id"], "folds.csv")[metric].tolist()


def refitted(name, estimator, X, y):
    """The held-out rows, and a copy of `estimator` that has learnt from the others."""
    train, test = cuts(name)[-1]
    return X.iloc[test], copy.deepcopy(estimator).fit(X.iloc[train], np.asarray(y)[train])
