"""`score`, on models that evaltrack did not make."""

import shlex
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from support import QUICK, by_name, cli

import evaltrack

HOW = {"pip_requirements": [], "serialization_format": "cloudpickle"}


def week(seed, count=300):
    rng = np.random.default_rng(seed)
    fraud = 1 * (rng.random(count) < 0.2)
    words = np.where(fraud, "wire the money now", "thanks for the lunch")
    note = [f"{each} number {n} please" for n, each in enumerate(words)]
    return pd.DataFrame({"x": 3 * fraud + rng.normal(size=count), "note": note, "fraud": fraud})


def save_function(function, folder):
    class Model(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input: pd.DataFrame, params=None):
            return function(model_input)

    mlflow.pyfunc.save_model(folder, python_model=Model(), pip_requirements=[])


def values(result, name):
    return {key: each["value"] for key, each in by_name(result.to_dict())[name]["held_out"].items()}


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return LogisticRegression().fit(week(0)[["x"]], week(0)["fraud"])


def test_probabilities_are_not_taken_for_labels_and_need_no_store(fitted):
    new = week(1)
    save_function(lambda rows: fitted.predict_proba(rows[["x"]])[:, 1].round(2), "one")
    mlflow.sklearn.save_model(fitted, "both", pyfunc_predict_fn="predict_proba", **HOW)
    chance = fitted.predict_proba(new[["x"]])[:, 1]
    result = evaltrack.score(new, {"a": "one"}, "b=both", target="fraud", no_log=True)
    for name, own in (("a", chance.round(2)), ("b", chance)):
        assert values(result, name)["error_rate"] == pytest.approx(
            np.mean((own > 0.5) != new["fraud"])
        )
        assert values(result, name)["roc_auc"] == pytest.approx(
            metrics.roc_auc_score(new["fraud"], own)
        )
    assert sorted(each.name for each in Path().iterdir()) == ["both", "one"]

    words = new.assign(fraud=new["fraud"].map({0: "ok", 1: "bad"}))
    with pytest.raises(evaltrack.InputError, match="`positive`"):
        evaltrack.score(words, "one", target="fraud", no_log=True)
    named = evaltrack.score(words, "a=one", target="fraud", positive="bad", no_log=True)
    assert values(named, "a")["f1"] == pytest.approx(values(result, "a")["f1"])


def test_answers_that_are_not_the_targets_classes_are_refused(fitted):
    new = week(1)
    mlflow.sklearn.save_model(fitted, "codes", **HOW)
    mlflow.sklearn.save_model(LinearRegression().fit(new[["x"]], 9 * new["fraud"]), "line", **HOW)
    for name, rows in (("codes", new.assign(fraud=new["fraud"] + 1)), ("line", new)):
        with pytest.raises(evaltrack.InputError, match="Check `target`"):
            evaltrack.score(rows, name, target="fraud", no_log=True)


def test_a_text_pipeline_gets_the_texts(fitted):
    old, new = week(0), week(1)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(old["note"], old["fraud"])
    mlflow.sklearn.save_model(model, "texts", **HOW)
    new.to_csv("new.csv", index=False)
    found = values(evaltrack.score("new.csv", "texts", target="fraud", no_log=True), "texts")
    expected = metrics.log_loss(new["fraud"], model.predict_proba(new["note"]))
    assert found["log_loss"] == pytest.approx(expected)
    with pytest.raises(evaltrack.InputError, match="`drop`"):
        evaltrack.score(new.assign(more=new["note"]), "texts", target="fraud", no_log=True)


def test_a_week_with_no_fraud_is_scored_and_one_with_no_labels_is_not(client, fitted):
    study = evaltrack.run(
        {"own": "logistic"}, week(0)[["x"]], week(0)["fraud"], **QUICK | {"save": "best"}
    )
    mlflow.sklearn.save_model(fitted, "theirs", **HOW)
    save_function(lambda rows: np.zeros(len(rows), int), "never")
    quiet = week(1).query("fraud == 0")
    alarms = {
        "own": evaltrack.predict(study, quiet)["predicted"],
        "theirs": fitted.predict(quiet[["x"]]),
    }
    for name, own in (alarms | {"never": [0]}).items():
        result = evaltrack.score(quiet, name, target="fraud", report="r.html")
        assert values(result, name)["error_rate"] == pytest.approx(np.mean(own))
        assert "degraded" not in str(result)
    for mark in (-1, "NA"):
        unlabelled = week(1).assign(
            fraud=lambda own, mark=mark: own["fraud"].mask(own.index > 99, mark)
        )
        found = evaltrack.score(unlabelled, "own", missing=mark, no_log=True).to_dict()
        assert found["rows"]["used"] == 100
    for rows in (quiet.assign(fraud=-1), week(1).replace({"fraud": {0: -1}})):
        with pytest.raises(evaltrack.InputError, match=r"'-1'.*`missing="):
            evaltrack.score(rows, "own", no_log=True)


@pytest.mark.slow
def test_a_later_comparison_of_scores_can_be_reproduced(client, fitted):
    week(0).to_csv("old.csv", index=False)
    week(1).assign(x=lambda own: own["x"].round(3)).to_csv("new.csv", index=False)
    evaltrack.run(
        {"own": "tree"}, data="old.csv", target="fraud", drop="note", **QUICK | {"save": "best"}
    )
    mlflow.sklearn.save_model(fitted, "folder", **HOW)
    scored = cli("score", "new.csv", "own", "theirs=folder", "--report", "r.html", "--json").json
    assert "wire the money" in Path("r.html").read_text()
    ids = [by_name(scored)[name]["run_id"] for name in ("own", "theirs")]
    later = evaltrack.compare(*ids, metric="f1")
    for line in later._comparison.provenance.command.splitlines():
        done = cli(*shlex.split(line)[1:], "--json")
        assert done.status == 0, done.err
    assert done.json["pairs"] == later.to_dict()["pairs"]


def test_probabilities_go_by_the_names_of_their_columns(fitted):
    new = week(1)
    chances = fitted.predict_proba(new[["x"]])
    outputs = {
        "turned": pd.DataFrame({"p_1": chances[:, 1], "p_0": chances[:, 0]}),
        "first": pd.DataFrame({"proba_0": chances[:, 0]}),
        "dicts": [{"label": int(row.argmax()), "score": row.max()} for row in chances],
        "words": pd.DataFrame({"bad": chances[:, 1], "good": chances[:, 0]}),
        "six": np.eye(6)[new["fraud"]] * 0.4 + 0.1,
    }
    for name, output in outputs.items():
        save_function(lambda rows, output=output: output, name)
    result = evaltrack.score(new, "turned", "first", "dicts", target="fraud", no_log=True)
    for name in ("turned", "first", "dicts"):
        assert values(result, name)["accuracy"] == fitted.score(new[["x"]], new["fraud"])
    for name, rows in (("words", new), ("six", new.assign(fraud=new["fraud"] + 1))):
        with pytest.raises(evaltrack.InputError, match="Check `target`"):
            evaltrack.score(rows, name, target="fraud", no_log=True)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_booster_gets_its_own_columns_in_their_order(fitted, library):
    module = pytest.importorskip(library)
    old, new = (week(seed).assign(z=np.arange(300) % 7) for seed in (0, 1))
    if library == "lightgbm":
        data = module.Dataset(old[["z", "x"]], old["fraud"])
        booster = module.train({"objective": "binary", "verbose": -1, "num_threads": 1}, data, 20)
        chances = booster.predict(new[["z", "x"]])
    else:
        data = module.DMatrix(old[["z", "x"]], old["fraud"])
        booster = module.train({"objective": "binary:logistic", "nthread": 1}, data, 20)
        chances = booster.predict(module.DMatrix(new[["z", "x"]]))
    getattr(mlflow, library).save_model(booster, "booster", pip_requirements=[])
    found = values(evaltrack.score(new, "booster", target="fraud", no_log=True), "booster")
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(new["fraud"], chances))


def test_whether_na_is_a_gap_is_asked_where_it_matters(fitted):
    rows = week(0).assign(kind=lambda own: np.where(own["x"] > 1, None, "card"))
    rows.to_csv("rows.csv", index=False, na_rep="NA")
    X = pd.read_csv("rows.csv")[["kind"]]
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearSVC()).fit(X, rows["fraud"])
    mlflow.sklearn.save_model(model, "svm", **HOW)
    with pytest.raises(evaltrack.InputError, match="missing='NA'"):
        evaltrack.score("rows.csv", "svm", target="fraud", no_log=True)
    found = values(
        evaltrack.score("rows.csv", "svm", target="fraud", missing="NA", no_log=True), "svm"
    )
    assert found["accuracy"] == model.score(X, rows["fraud"])
    assert found["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(rows["fraud"], model.decision_function(X))
    )
