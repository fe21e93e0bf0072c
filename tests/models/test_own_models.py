"""Estimators and arrays of a caller's own that could give a plausible wrong number."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import EVALTRACK, QUICK, by_name, process

import evaltrack
from evaltrack._models.answers import answer

X, y = load_wine(return_X_y=True, as_frame=True)


class Plain:
    """No scikit-learn: no `get_params`, and no `classes_`."""

    def fit(self, X, y):
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_margins_of_pairs_are_not_taken_for_those_of_classes(shape):
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"svc__decision_function_shape": [shape]}, cv=2).fit(X, y)
    for estimator in (search, search.best_estimator_):
        assert (answer(estimator, X, len(X), np.arange(3)).y_score is None) == (shape == "ovo")


def test_what_stays_fitted_is_warned_of(client):
    models = {
        "frozen": make_pipeline(FrozenEstimator(PCA(2).fit(X)), GaussianNB()),
        "kept": Plain().fit(X, y),
        "reset": GaussianNB().fit(X, y),
        "new": Plain(),
    }
    warnings = evaltrack.run(models, X, y, **QUICK | {"folds": 0}).to_dict()["warnings"]
    (message,) = [each["message"] for each in warnings if each["code"] == "already-fitted"]
    assert "of 'frozen', 'kept' was fitted" in message


def test_least_cost_decisions_are_never_skipped(client):
    costs = {0: {0: 0, 1: 1}, 1: {0: 9, 1: 0}}
    options = QUICK | {"folds": 0, "costs": costs, "decide": "min-cost"}
    model = by_name(evaltrack.run(Plain(), X, y % 2, **options).to_dict())["Plain"]
    assert model["status"] == "failed" and "classes_" in model["error"]


def test_rows_in_another_order_than_their_targets_are_refused(client):
    shuffled = X.sample(frac=1, random_state=0)
    for arguments in (
        {"y": y},
        {"y": y.loc[shuffled.index], "group": y},
        {"y": y.to_numpy(), "test_data": (shuffled, y)},
    ):
        with pytest.raises(evaltrack.InputError, match="in another order"):
            evaltrack.run("tree", shuffled, **arguments)


def test_a_list_of_splits_gives_cross_validates_scores(client):
    splits = list(KFold(3, shuffle=True, random_state=0).split(X))
    options = QUICK | {"folds": splits, "held_out": 0}
    found = by_name(evaltrack.run({"m": GaussianNB()}, X, y, **options).to_dict())["m"]
    expected = cross_val_score(GaussianNB(), X, y, cv=splits)
    assert found["cv"]["accuracy"]["folds"] == pytest.approx(expected)


@pytest.mark.slow
def test_what_compiled_code_prints_stays_out_of_the_json(client):
    Path("loud.py").write_text(
        "import os, sklearn.naive_bayes\n"
        "class Loud(sklearn.naive_bayes.GaussianNB):\n"
        "    def fit(self, X, y):\n"
        "        os.write(1, b'epoch 1')\n"
        "        return super().fit(X, y)\n"
    )
    flags = ["--folds", 0, "--jobs", 1, "--save", "none", "--json"]
    done = process(*EVALTRACK, "run", "sklearn:iris", "--model", "loud.py:Loud", *flags)
    assert "Loud" in by_name(done.json) and "epoch 1" in done.err
