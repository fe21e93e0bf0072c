"""Tuning, curves, the bootstrap, costs and the other designs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, artifact, by_name, cli, codes, pair_of, runs

import evaltrack
from evaltrack import tune
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._runners.journal import Journal
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.workers import Workers
from evaltrack._studies.prepare import prepare

WINE = load_wine(return_X_y=True)
CANCER = load_breast_cancer(return_X_y=True)


class Witness(ClassifierMixin, BaseEstimator):
    """Wrong on every row that it was fitted on, or that lies in their groups or their past."""

    def __init__(self, setting=0, by=None, log=None):
        self.setting, self.by, self.log = setting, by, log

    def fit(self, X, y):
        self.classes_, self.seen_ = np.array(["no", "yes"]), X
        self.log("fit", X)
        return self

    def predict_proba(self, X):
        leaked = X["n"].isin(self.seen_["n"])
        if self.by == "site":
            leaked |= X["site"].isin(self.seen_["site"])
        if self.by == "day":
            leaked |= X["day"] <= self.seen_["day"].max()
        self.log("predict", X)
        return np.eye(2)[((X["n"] % 2 == 1) != leaked).to_numpy(int)]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


DESIGNS = [
    {"folds": 3},
    {"folds": 2, "repeats": 2, "sealed": True},
    {"folds": "loo", "held_out": 0.5},
    {"folds": 0},
    {"validation": 0.2},
    {"folds": 3, "group": "site"},
    {"folds": 0, "group": "site"},
    {"folds": 3, "time": "day"},
    {"validation": 0.2, "time": "day"},
]


@pytest.mark.parametrize("design", DESIGNS, ids=str)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_no_fit_ever_sees_a_row_that_scores_it(design, seed):
    n = np.arange(48)
    frame = pd.DataFrame(
        {"n": n, "site": n // 3, "day": np.random.default_rng(seed).permutation(n) // 2}
    )
    calls = []

    def log(kind, X):
        calls.append((kind, X))

    model = Witness(tune(0, 1), design.get("group") or design.get("time"), log)
    extras = {"bootstrap": 2, "curve_points": 3, "active_learning": True, "save": "none"}
    options = build(RunOptions, design | extras | {"seed": seed, "feature": list(frame)})
    study = prepare(frame, np.where(n % 2, "yes", "no"), model, options, None).study
    journal = Journal.start("test", {})
    completions = list(Schedule(study, journal, Workers()).start(lambda *_: None))
    assert not any(complete.failure for complete in completions)
    outcomes = next(c.model_fits for c in completions if not c.model_fits.model.baseline)
    record, splits = outcomes.record_fields(), study.splits
    journal.discard()

    held_out = set(splits.held_out)
    untouched = [X for kind, X in calls if kind == "fit" or study.sealed]
    assert untouched and not any(held_out & set(X["n"]) for X in untouched)
    assert all(X["n"].is_monotonic_increasing for _, X in calls)
    if splits.folds:
        assert np.array_equal(record["cv"].y_pred, splits.tested % 2)
    for predicted in [record.get("held_out"), *record.get("bootstrap", ())]:
        assert study.sealed or np.array_equal(predicted.y_pred, splits.held_out % 2)
    assert (record["tuning"].choices["inner_score"] == 0).all()
    for curve in (record["curve"], record["active_curve"]):
        assert (curve["test"] == 0).all() and (curve["seen"] == 1).all()
    if "group" in design:
        draws = [X for kind, X in calls if kind == "fit" and X["n"].duplicated().any()]
        assert draws and all((X.groupby("site")["n"].nunique() == 3).all() for X in draws)


class OneColumn(ClassifierMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.flip_ = np.mean((X[:, self.column] > 0) == y) < 0.5
        return self

    def predict(self, X):
        return ((X[:, self.column] > 0) != self.flip_).astype(int)


@pytest.mark.slow
def test_tuning_on_noise_stays_at_chance(client):
    reported, optimistic = [], []
    for seed in range(3):
        X, y = np.random.default_rng(seed).normal(size=(200, 50)), np.arange(200) % 2
        options = QUICK | {"folds": 5, "held_out": 0}
        result = evaltrack.run({"m": OneColumn(tune(*range(50)))}, X, y, **options).to_dict()
        logged = client.get_run(by_name(result)["m"]["run_id"]).data.metrics
        reported.append(logged["cv/error_rate"])
        optimistic.append(logged["tuning/error_rate"])
    assert np.mean(reported) > 0.46
    assert np.mean(optimistic) < 0.44


def test_the_folds_choose_the_final_values(client):
    X, y = WINE
    result = evaltrack.run({"tree": DecisionTreeClassifier(max_depth=tune(1, 3))}, X, y, **QUICK)
    tree = by_name(result.to_dict())["tree"]
    candidates = artifact(client, tree["run_id"], "tuning.csv")
    assert candidates["values"][candidates["final"]].tolist() == ["max_depth=3"]
    assert candidates["times_chosen"].tolist() == [0, 3]
    fixed = evaltrack.run({"tree": DecisionTreeClassifier(max_depth=3)}, X, y, **QUICK).to_dict()
    assert tree["held_out"] == by_name(fixed)["tree"]["held_out"]
    assert candidates["score"][1] == pytest.approx(
        by_name(fixed)["tree"]["cv"]["error_rate"]["value"]
    )


def test_a_validation_split_chooses_and_says_so(client):
    options = QUICK | {"folds": None, "validation": 0.25}
    result = evaltrack.run({"tree": "tree(max_depth=tune(1, 4, -1))"}, *WINE, **options).to_dict()
    assert {"tuned-on-validation", "failed-candidates"} <= codes(result)
    tree = by_name(result)["tree"]
    assert tree["cv"]["error_rate"]["folds"] == [tree["tuning"][1]["score"]]
    assert tree["held_out_ensemble"] is None
    assert result["pairs"][0]["test"] == "rows"


def test_a_users_own_search(client):
    X, y = WINE
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=GroupKFold(2))
    groups = np.arange(len(y)) // 2
    result = evaltrack.run({"own": search}, X, y, group=groups, bootstrap=2, **QUICK).to_dict()
    assert by_name(result)["own"]["cv"]["accuracy"]["value"] > 0.75
    assert "search-in-bootstrap" in codes(result)


@pytest.mark.slow
def test_leave_one_out_makes_no_run_for_a_row(client):
    options = QUICK | {"folds": "loo", "held_out": 0, "curve_points": 2}
    result = evaltrack.run(GaussianNB(), data="sklearn:iris", **options).to_dict()
    assert len(runs(client)) == 4
    models = by_name(result)
    assert models["GaussianNB"]["cv"]["error_rate"]["value"] == pytest.approx(7 / 150)
    assert models["frequency"]["cv"]["error_rate"]["value"] == pytest.approx(2 / 3)
    assert pair_of(result, "GaussianNB", "frequency")["test"] == "rows"
    assert (
        artifact(client, models["GaussianNB"]["run_id"], "learning_curve.csv")["fold"].nunique()
        == 10
    )


@pytest.mark.draws
@pytest.mark.slow
def test_the_refit_bootstrap_without_folds(client):
    models = {"one": GaussianNB(), "twin": GaussianNB(var_smoothing=1.0000001e-9), "tree": "tree"}
    result = evaltrack.run(models, *CANCER, **QUICK | {"folds": 0, "bootstrap": 20}).to_dict()
    one, twin = (by_name(result)[name]["bootstrap"]["error_rate"] for name in ("one", "twin"))
    assert one["replicates"] == twin["replicates"] and len(set(one["replicates"])) > 1
    assert one["low"] < min(one["replicates"]) and max(one["replicates"]) < one["high"]
    assert "chosen-on-held-out" in codes(result)
    stored = artifact(client, by_name(result)["one"]["run_id"], "predictions.parquet")
    refits = stored[stored["part"] == "bootstrap"]
    wrong = (refits["actual"] != refits["predicted"]).groupby(refits["fold"]).mean()
    assert wrong.tolist() == pytest.approx(one["replicates"])
    options = QUICK | {"folds": None, "bootstrap": 3, "seed": 7, "splits_from": "one"}
    later = evaltrack.run({"later": GaussianNB(var_smoothing=1.0000002e-9)}, *CANCER, **options)
    replicates = by_name(later.to_dict())["later"]["bootstrap"]["error_rate"]["replicates"]
    assert replicates == one["replicates"][:3]
    again = evaltrack.compare(metric="mcc", no_log=True)
    assert len(by_name(again.to_dict())["tree"]["bootstrap"]["mcc"]["replicates"]) == 20
    assert any("utility" in name for name in again.figures)


def test_the_classic_curve_ends_in_the_folds_own_model(client):
    options = QUICK | {"curve_points": None, "curve_step": 10, "folds": 2}
    result = evaltrack.run({"knn": "knn(n_neighbors=15)"}, *WINE, **options).to_dict()
    knn = by_name(result)["knn"]
    curve = artifact(client, knn["run_id"], "learning_curve.csv")
    assert curve[curve["fold"] == 0]["size"].tolist() == [10, 20, 30, 40, 50, 60, 70, 71]
    assert curve[curve["size"] == 10]["test"].isna().all()
    assert curve[curve["size"] == 71]["test"].tolist() == pytest.approx(
        knn["cv"]["error_rate"]["folds"]
    )
    steps = client.get_metric_history(knn["run_id"], "by_size/test/error_rate")
    assert sorted(point.step for point in steps) == [20, 30, 40, 50, 60, 70, 71]


def test_active_learning_beats_the_random_order_on_a_clean_boundary(client):
    X = np.random.default_rng(0).normal(size=(900, 4))
    options = QUICK | {"curve_points": 6, "active_learning": True}
    result = evaltrack.run({"m": LogisticRegression(C=100)}, X, X.sum(axis=1) > 0, **options)
    random, active = (
        artifact(client, by_name(result.to_dict())["m"]["run_id"], name)
        .groupby("size")["test"]
        .mean()
        for name in ("learning_curve.csv", "active_learning_curve.csv")
    )
    assert active.iloc[[0, -1]].tolist() == random.iloc[[0, -1]].tolist()
    assert active.iloc[2:-1].mean() < random.iloc[2:-1].mean()


@pytest.mark.draws
@pytest.mark.slow
def test_costs_decide_now_or_afterwards(client, tmp_path):
    (tmp_path / "costs.csv").write_text(",1,0\n1,0,1\n0,20,0\n")
    costly = {"costs": "costs.csv", "metric": "cost", "decide": "min-cost"}
    plain = evaltrack.run("logistic", *CANCER, **QUICK, experiment="plain").to_dict()
    afterwards = evaltrack.compare(**costly).to_dict()
    now = evaltrack.run("logistic", *CANCER, **QUICK, **costly, experiment="now").to_dict()
    for name in ("logistic", "best-constant", "frequency"):
        for metric, estimate in by_name(now)[name]["cv"].items():
            assert estimate["folds"] == by_name(afterwards)[name]["cv"][metric]["folds"]
    logistic = by_name(now)["logistic"]
    predicted = artifact(client, logistic["run_id"], "predictions.parquet")
    assert (
        (predicted["score:0"] * 20 > predicted["score:1"]) == (predicted["predicted"] == "0")
    ).all()
    assert logistic["cv"]["recall"]["value"] > by_name(plain)["logistic"]["cv"]["recall"]["value"]
    assert "cost_threshold.svg" in {file.path for file in client.list_artifacts(logistic["run_id"])}


def test_the_baselines_on_oil_spills(client, public_data):
    data = public_data / "tabular" / "oil-spill.csv"
    costs = {0: {0: 0, 1: 1}, 1: {0: 50, 1: 0}}
    options = QUICK | {"held_out": 0, "costs": costs, "metric": "cost"}
    result = evaltrack.run("none", data=data, target="50", no_header=True, **options).to_dict()
    cost = {name: model["cv"]["cost"]["value"] for name, model in by_name(result).items()}
    assert (cost["best-constant"], cost["frequency"]) == pytest.approx((0.956, 2.19), abs=0.005)


@pytest.mark.slow
def test_the_most_frequent_tag_of_each_word(client, public_data):
    done = cli(
        *("run", public_data / "pos" / "ewt-dev.csv", "--target", "tag", "--feature", "word"),
        *("--test-data", public_data / "pos" / "ewt-test.csv", "--baseline-by", "word"),
        *("--model", "none", "--folds", 0, "--curve-points", 0, "--json"),
    )
    assert done.json["rows"] == {"used": 25147 + 25094, "held_out": 25094}
    error = by_name(done.json)["per-key"]["held_out"]["error_rate"]["value"]
    assert error == pytest.approx(0.1885, abs=0.005)


def test_the_mean_of_each_key(client):
    key = np.arange(90) % 3
    X = pd.DataFrame({"key": np.array(list("abc"))[key]})
    result = evaltrack.run("none", X, key * 2.5, baseline_by="key", **QUICK, task="regression")
    assert by_name(result.to_dict())["per-key"]["cv"]["rmse"]["value"] == pytest.approx(0)


def test_a_first_block_of_one_class_is_no_failure(client):
    X = pd.DataFrame({"x": np.arange(80) % 2, "day": np.arange(80)})
    y = np.where(X["day"] < 20, 0, X["x"])
    result = evaltrack.run(["logistic", "linear-svm"], X, y, time="day", **QUICK).to_dict()
    assert {model["status"] for model in result["models"]} == {"finished"}
    assert by_name(result)["linear-svm"]["cv"]["roc_auc"]["folds"][-1] == 1


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
@pytest.mark.slow
def test_clean_data_gets_no_warning(client, name):
    options = QUICK | {"folds": 5, "task": "regression" if name == "diabetes" else None}
    assert codes(evaltrack.run(data=f"sklearn:{name}", **options).to_dict()) == set()


def test_under_the_absolute_error_a_model_must_beat_the_median(client):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), rng.lognormal(0, 1.5, 300)
    study = evaltrack.run(["sklearn.svm:SVR"], X, y, metric="mae", **QUICK | {"held_out": 0.2})
    splits = study._comparison.splits
    error = np.abs(y[splits.held_out] - np.quantile(y[splits.training], 0.5, method="lower")).mean()
    assert by_name(study.to_dict())["best-constant"]["held_out"]["mae"]["value"] == pytest.approx(
        error
    )
    assert "clearly beats" not in repr(study)
