"""How often the check before a refit refuses an unchanged model, and passes a changed one.

    python benchmarks/refit_check.py [--trials N] [--first-seed S] FILE:TARGET...

Each learner draws a new seed for every fit, from a stream that evaltrack does not know. The change
is to a setting outside the model, which shuffles the labels of half its training rows, or of all.
"""

import argparse
import dataclasses
import itertools

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import evaltrack
from evaltrack._options.study import RunOptions
from evaltrack._runners.replay import replaying
from evaltrack._runners.workers import Workers
from evaltrack._studies.prepare import prepare
from evaltrack._studies.refit import fitting

LEARNERS = {
    "logistic (deterministic)": LogisticRegression(max_iter=500),
    "forest": RandomForestClassifier(30),
    "random tree": DecisionTreeClassifier(splitter="random"),
    "SGD": SGDClassifier(),
}
ROWS = 1500
SHARES = (0, 0.5, 1)


class Outside:
    """What the models read, and no fingerprint sees."""

    seeds = itertools.count()
    spoilt = 0.0


class Unseeded(BaseEstimator):
    def __init__(self, learner):
        self.learner = learner

    def fit(self, X, y):
        spoilt = np.arange(int(Outside.spoilt * len(y)))
        y = y.copy()
        y[spoilt] = y[np.random.default_rng(0).permutation(spoilt)]
        self.fitted_ = clone(self.learner).set_params(random_state=next(Outside.seeds)).fit(X, y)
        return self

    def predict(self, X):
        return self.fitted_.predict(X)


def trial(table, target, learner, seed):
    """For each share: whether it is refused, and how far the error of all the folds has moved."""
    model = make_pipeline(evaltrack.features(), Unseeded(learner))
    options = RunOptions(target=target, folds=5, curve_points=0, save="none", seed=seed)
    rows = table.sample(min(ROWS, len(table)), random_state=seed)
    prepared, workers = prepare(rows, None, model, options, None), Workers()
    study = dataclasses.replace(prepared.study, models=prepared.study.models[:1])
    Outside.seeds = itertools.count(seed * 1000)

    def recorded(share):
        Outside.spoilt = share
        with fitting(study, workers) as (fits,):
            blank = prepared.blank_record(study.models[0])
            record = dataclasses.replace(blank, **fits.record_fields())
        return record, study.score(record.cv, study.splits.tested)

    record, error = recorded(0)
    for share in SHARES:
        moved = recorded(share)[1] - error
        with replaying(study, workers) as replay:
            yield share, replay.change(0, record) is not None, moved


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="+")
    parser.add_argument("--trials", type=int, default=25)
    parser.add_argument("--first-seed", type=int, default=100)
    given, lines = parser.parse_args(), []
    for each, (name, learner) in itertools.product(given.data, LEARNERS.items()):
        file, _, target = each.rpartition(":")
        table = pd.read_csv(file, sep=None, engine="python", encoding="latin-1")
        for seed in range(given.first_seed, given.first_seed + given.trials):
            lines += [(name, *line) for line in trial(table, target, learner, seed)]
    found = pd.DataFrame(lines, columns=["learner", "share", "refused", "moved"])
    sizes = pd.cut(found["moved"], [-1, 0.05, 0.1, 0.2, 1]).astype(str)
    found["change"] = sizes.where(found["share"] > 0, "none")
    found["deterministic"] = found["learner"].str.contains("deterministic")
    for key in ("learner", "deterministic"):
        print(found.groupby([key, "change"])["refused"].agg(["mean", "size"]).round(3))


if __name__ == "__main__":
    main()
