from unittest.mock import Mock

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import QUICK, by_name, cli, codes, runs

import evaltrack
from evaltrack._data import sources


def month(seed, count=400, signal=2.0):
    rng = np.random.default_rng(seed)
    use, plan = rng.normal(size=count), rng.choice(["01", "02", "x"], count)
    left = signal * use + (plan == "01") + rng.normal(size=count) > 1
    return pd.DataFrame(
        {
            "customer": [f"{seed}-{n}" for n in range(count)],
            "use": use.round(4),
            "calls": rng.integers(0, 9, count),
            "plan": plan,
            "churn": np.where(left, "yes", "no"),
        }
    )


@pytest.fixture
def trained(client):
    for name, seed in (("january", 0), ("february", 1)):
        month(seed).to_csv(f"{name}.csv", index=False)
    options = QUICK | {"target": "churn", "id": "customer", "save": "all", "metric": "f1"}
    models = {"good": "logistic", "poor": "tree(max_depth=1, max_features=1, random_state=1)"}
    return evaltrack.run(models, data="january.csv", **options).to_dict()


def test_new_rows_are_scored_compared_and_gated(client, trained, monkeypatch):
    new = month(1)
    new.loc[5, "churn"] = None
    new.to_csv("february.csv", index=False)
    monkeypatch.setattr(sources, "read_file", reading := Mock(wraps=sources.read_file))
    done = cli("score", "february.csv", "good", "poor", "--target", "churn", "--json")
    assert done.status == 0 and "runs its code" in done.err
    assert [call.args[0].name for call in reading.call_args_list].count("february.csv") == 1
    scored = by_name(done.json)
    assert done.json["metric"] == "f1" and not {"degraded", "seen-rows"} & codes(done.json)
    predicted, actual = evaltrack.predict("good", "february.csv").drop(5), new["churn"].dropna()
    held_out = scored["good"]["held_out"]
    assert scored["good"]["cv"] is None
    assert held_out["f1"]["value"] == pytest.approx(
        metrics.f1_score(actual, predicted["predicted"], pos_label="yes")
    )
    assert held_out["roc_auc"]["value"] == pytest.approx(
        metrics.roc_auc_score(actual, predicted["score:yes"])
    )
    ids = [scored[name]["run_id"] for name in ("good", "poor")]
    assert cli("compare", *ids, "--json").json["pairs"][0] == done.json["pairs"][0]
    assert cli("gate", "good", "--against", "poor").status == 0
    assert cli("gate", ids[1], "--against", ids[0]).status == 1
    assert (
        by_name(evaltrack.score(new, "good", no_log=True).to_dict())["good"]["held_out"] == held_out
    )


def test_compare_makes_the_best_constant_of_scored_rows_from_those_rows(client, trained):
    scored = by_name(evaltrack.score("february.csv", "good").to_dict())
    again = by_name(cli("compare", scored["good"]["run_id"], "--json").json)
    actual = month(1)["churn"]
    always_yes = metrics.f1_score(actual, ["yes"] * len(actual), pos_label="yes")
    assert again["best-constant"]["held_out"]["f1"]["value"] == pytest.approx(always_yes)


def test_it_warns_of_a_worse_score_and_of_rows_that_trained_the_model(client, trained):
    count = len(runs(client))

    def warnings(table):
        found = evaltrack.score(table, "good", no_log=True).to_dict()
        return {each["code"]: each["message"] for each in found["warnings"]}

    assert "has got worse" in warnings(month(2, signal=-0.5))["degraded"]
    assert warnings(pd.concat([month(3), month(0)]))["seen-rows"].startswith("320 of these 800")
    assert warnings(month(0).drop(columns="customer"))["seen-rows"].startswith("320 of these 400")
    assert len(runs(client)) == count


def test_models_that_evaltrack_did_not_make(client, trained, tmp_path):
    old, new, features = month(0), month(1), ["plan", "calls", "use"]
    old["calls"] = old["calls"].astype(float)
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(old[features], old["churn"])
    how = {"pip_requirements": [], "serialization_format": "cloudpickle"}
    signature = mlflow.models.infer_signature(old[features])
    mlflow.sklearn.save_model(model, "signed", signature=signature, **how)
    mlflow.sklearn.save_model(model, "unsigned", **how)
    uri = (tmp_path / "unsigned").as_uri()
    scored = by_name(cli("score", "february.csv", "signed", uri, "good", "--json").json)
    for name in ("signed", "unsigned"):
        assert scored[name]["held_out"]["log_loss"]["value"] == pytest.approx(
            metrics.log_loss(new["churn"], model.predict_proba(new[features]))
        )
    new.drop(columns="use").to_csv("short.csv", index=False)
    for name in ("signed", "good"):
        lacking = cli("score", "short.csv", name, "--target", "churn")
        assert lacking.status == 2 and "'use'" in lacking.err
    mlflow.sklearn.save_model(LinearRegression().fit(old[["use"]], old["calls"]), "line", **how)
    wrong = cli("score", "february.csv", "line", "--target", "churn")
    assert wrong.status == 2 and "Check --target" in wrong.err
    assert cli("score", "february.csv", "models:/nothing@champion", "--target", "churn").status == 2


def test_new_rows_may_lack_a_class_or_have_another(client):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = rng.normal(size=(300, 2)) + y[:, None]
    study = evaltrack.run(GaussianNB(), X[:200], y[:200], **QUICK | {"save": "best"})
    predicted = evaltrack.predict(study, X[200:])["predicted"]
    actual = np.where(y[200:] == 0, 7, y[200:])
    found = by_name(evaltrack.score(X[200:], study, y=actual).to_dict())["GaussianNB"]["held_out"]
    assert found["accuracy"]["value"] == pytest.approx(metrics.accuracy_score(actual, predicted))
    assert found["f1_macro"]["value"] == pytest.approx(
        metrics.f1_score(actual, predicted, average="macro")
    )


def test_labels_in_another_case_are_refused_or_merged(trained):
    shouted = month(1).assign(churn=lambda table: table["churn"].str.upper())
    with pytest.raises(evaltrack.InputError, match="merge_labels=True"):
        evaltrack.score(shouted, "good", no_log=True)
    merged, plain = (
        by_name(evaltrack.score(table, "good", merge_labels=True, no_log=True).to_dict())["good"]
        for table in (shouted, month(1))
    )
    assert merged["held_out"] == plain["held_out"]
