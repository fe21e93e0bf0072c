"""A record is reused, and a model refitted, only if it still does what the record says."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from support import QUICK, artifact, by_name, cli

import evaltrack

MODELS = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

CUT = {cut}

class Listed(ClassifierMixin, BaseEstimator):
    def __init__(self, noise=0.0):
        self.noise = noise

    def fit(self, X, y):
        with open("fits", "a") as log:
            log.write("x")
        self.classes_, self.column_ = np.unique(y), open("column.txt").read()
        return self

    def predict(self, X):
        flips = np.random.default_rng().random(len(X)) < self.noise
        return ((X[self.column_] > 0) ^ flips).astype(int).to_numpy()

def listed(noise=0.0):
    return Listed(noise)

def in_a_string(X):
    return X.eval("a > @CUT").to_frame()

@functools.wraps(np.sign)
def disguised(X):
    return X[["a"]] > {cut}

def built(step):
    return make_pipeline(FunctionTransformer(globals()[step]), LogisticRegression())
"""
OPTIONS = QUICK | {"data": "rows.csv", "target": "y"}


@pytest.fixture
def folder(client):
    table = pd.DataFrame(make_classification(300, 4, random_state=0)[0], columns=list("abcd"))
    table.assign(y=(table["a"] > 0).astype(int)).to_csv("rows.csv", index=False)
    Path("m.py").write_text(MODELS.format(cut=0))
    Path("column.txt").write_text("a")
    return client


def error(result):
    (model,) = (each for each in result.to_dict()["models"] if not each["baseline"])
    return model["cv"]["error_rate"]["value"]


def test_reuse_costs_two_fits_and_ends_when_a_file_changes(folder):
    def run():
        Path("fits").write_text("")
        result = evaltrack.run("m.py:listed", reuse=True, **OPTIONS)
        return error(result), "listed" in result.to_dict()["reused"], len(Path("fits").read_text())

    assert [run(), run()] == [(0, False, 4), (0, True, 2)]
    Path("column.txt").write_text("b")
    changed, reused, _ = run()
    assert changed > 0.3 and not reused
    Path("column.txt").write_text("a")
    assert run() == (0, True, 2)


@pytest.mark.slow
@pytest.mark.parametrize("step", ["in_a_string", "disguised"])
def test_reuse_sees_a_change_that_no_hash_of_code_does(folder, step):
    spec = f"m.py:built(step={step!r})"
    assert error(evaltrack.run(spec, **OPTIONS)) == 0
    Path("m.py").write_text(MODELS.format(cut=9))
    assert error(evaltrack.run(spec, reuse=True, **OPTIONS)) > 0.3


@pytest.mark.slow
def test_reuse_sees_that_only_the_held_out_rows_files_changed(client):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    files, y = [f"{n}.txt" for n in range(100)], np.arange(100) % 2
    for file, label in zip(files, y, strict=True):
        Path(file).write_text(["bad", "good"][label])
    model = {"m": make_pipeline(TfidfVectorizer(input="filename"), MultinomialNB())}
    first = by_name(evaltrack.run(model, files, y, **QUICK).to_dict())["m"]
    for row in (
        artifact(client, first["run_id"], "predictions.parquet").query("part == 'held_out'").row
    ):
        Path(files[row]).write_text("good")
    again = by_name(evaltrack.run(model, files, y, reuse=True, **QUICK).to_dict())["m"]
    assert [each["held_out"]["error_rate"]["value"] for each in (first, again)] == [0, 0.5]


@pytest.mark.parametrize("noise", [0.0, pytest.param(0.03, marks=pytest.mark.slow)])
def test_no_refit_is_given_the_scores_of_another_model(folder, noise):
    evaltrack.run({"m": f"m.py:listed(noise={noise})"}, sealed=True, **OPTIONS)
    Path("column.txt").write_text("b")
    for command in (("finalize", "m"), ("register", "m", "--name", "m")):
        done = cli(*command, "--jobs", 1)
        assert done.status == 2 and "no longer the model that was scored" in done.err
    assert not folder.search_registered_models() and evaltrack.list()["sealed"][0]
    if not noise:
        Path("column.txt").write_text("a")
        assert cli("finalize", "m", "--jobs", 1).status == 0
        Path("column.txt").write_text("b")
        assert cli("register", "m", "--name", "m", "--train-on", "all", "--jobs", 1).status == 2


@pytest.mark.slow
def test_in_time_order_a_change_to_the_late_rows_is_seen(folder):
    from sklearn.dummy import DummyClassifier

    class Dated(DummyClassifier):
        def predict(self, X):
            return ((X["a"] > 0) ^ (X["b"] > float(Path("from").read_text()))).astype(int)

    options = {"time": "b", "feature": ["a", "b"], "sealed": True}
    Path("from").write_text("99")
    evaltrack.run({"m": Dated()}, **OPTIONS | options | {"folds": 10})
    Path("from").write_text(str(pd.read_csv("rows.csv")["b"].quantile(0.7)))
    with pytest.raises(evaltrack.InputError, match="no longer the model"):
        evaltrack.finalize("m", model=Dated(), jobs=1)


def test_a_learner_that_is_not_deterministic_is_refitted(folder):
    from sklearn.dummy import DummyClassifier

    class Erratic(DummyClassifier):
        def predict(self, X):
            seed = len(Path("fits").read_text())
            Path("fits").write_text("x" * (seed + 1))
            flips = np.random.default_rng(seed).random(len(X)) < 0.2
            return ((X["a"] > 0) ^ flips).astype(int).to_numpy()

    Path("fits").touch()
    evaltrack.run({"m": Erratic()}, **OPTIONS)
    uri = evaltrack.register("m", name="m", train_on="all", model=Erratic(), jobs=1)
    assert uri == "models:/m/1"
