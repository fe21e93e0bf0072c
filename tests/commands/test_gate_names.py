"""A name means one model, and a gate goes by that model's results on rows that are new to it."""

import shutil

import mlflow
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from support import QUICK, by_name, cli, codes, runs
from test_score import month

import evaltrack

ALIASES = ("churn@challenger", "churn@champion")
URIS = tuple(f"models:/{each}" for each in ALIASES)


def gate(candidate, against):
    return cli("gate", candidate, "--against", against, "--json")


@pytest.fixture
def trained(client):
    for name, seed in (("january", 0), ("february", 1)):
        month(seed).to_csv(f"{name}.csv", index=False)
    models = {"logistic": "logistic", "tree": "tree", "junk": "tree(min_samples_leaf=999)"}
    options = QUICK | {"target": "churn", "id": "customer", "save": "all"}
    return by_name(evaltrack.run(models, data="january.csv", **options).to_dict())


def test_scores_belong_to_a_version(client, trained):
    evaltrack.register("junk", name="churn", alias="champion")
    evaltrack.register("logistic", name="churn", alias="challenger")
    assert gate(*URIS).json["gate"]["candidate"]["source"] == "study"
    scored = by_name(evaltrack.score("february.csv", *URIS, against=URIS[1]).to_dict())
    assert {"churn/1", "churn/2"} <= {run.info.run_name for run in runs(client, "model")}
    for names in (ALIASES, URIS, ("churn/2", "junk")):
        done = gate(*names)
        side = done.json["gate"]["candidate"]
        assert (done.status, side["run_id"]) == (0, scored["churn/2"]["run_id"])
        assert (side["version"], side["data"]) == ("models:/churn/2", "february")
    assert f"on february of {side['date'][:10]}" in cli("gate", URIS[0], "--against", URIS[1]).out
    assert set(by_name(cli("compare", *ALIASES, "--json").json)) == {"churn/1", "churn/2"}

    evaltrack.register("tree", name="churn", alias="challenger")
    assert cli("score", "march.csv", *URIS).status == 2
    for names in (ALIASES, URIS):
        done = gate(*names)
        assert done.status == 2 and "(now churn/3)" in done.err
    assert evaltrack.register(ALIASES[0], name="churn") == "models:/churn/3"


def test_rows_that_trained_a_model_neither_score_it_nor_pass_a_gate(client, trained):
    assert gate("tree", "logistic").status == 1
    scored = evaltrack.score("january.csv", "tree", "logistic").to_dict()
    assert by_name(scored)["tree"]["held_out"] == trained["tree"]["held_out"]
    done = gate("tree", "logistic")
    assert done.status == 2 and "rows that trained it" in done.err
    assert gate(trained["tree"]["run_id"], trained["logistic"]["run_id"]).status == 1

    with_copies = evaltrack.score(
        pd.concat([month(1), month(0)[:10]]), "logistic", "junk"
    ).to_dict()
    assert "seen-rows" in codes(with_copies) and 400 <= with_copies["rows"]["used"] < 410
    assert gate("logistic", "junk").json["gate"]["against"]["source"] == "score"
    assert gate("tree", "frequency").status == 2
    evaltrack.finalize("tree", train_on="all", jobs=1)
    with pytest.raises(evaltrack.InputError, match="None of these 400 rows is new"):
        evaltrack.score("january.csv", "tree")
    assert gate("tree", "frequency").json["gate"]["against"]["source"] == "study"


@pytest.mark.parametrize("from_file", [True, False])
def test_new_rows_that_are_numbered_like_the_old_are_all_scored(client, from_file):
    old, new = (month(seed).assign(customer=range(400)) for seed in (0, 1))
    old.to_csv("old.csv", index=False)
    options = QUICK | {"target": "churn", "id": "customer", "save": "best"}
    study = evaltrack.run("logistic", data="old.csv" if from_file else old, **options)
    assert evaltrack.score(new, study, no_log=True).to_dict()["rows"]["used"] == 400


@pytest.mark.slow
def test_the_scores_of_a_folder_end_when_it_is_overwritten(client, trained):
    def save(model):
        shutil.rmtree("built", ignore_errors=True)
        fitted = model.fit(month(0)[["use"]], month(0)["churn"])
        how = {"pip_requirements": [], "serialization_format": "cloudpickle"}
        mlflow.sklearn.save_model(fitted, "built/new", **how)

    save(LogisticRegression())
    evaltrack.score("february.csv", "junk", "built/new")
    assert [gate(name, "junk").status for name in ("new", "built/new")] == [0, 0]
    save(DummyClassifier())
    assert [gate(name, "junk").status for name in ("new", "built/new")] == [2, 2]


@pytest.mark.slow
def test_scores_in_another_experiment_and_a_sealed_study(client, trained):
    evaltrack.score("february.csv", "logistic", "junk", experiment="watch")
    assert gate("logistic", "junk").json["gate"]["candidate"]["data"] == "february"
    assert "logistic" in by_name(cli("compare", "--against", "junk", "--json").json)
    options = QUICK | {"target": "churn", "id": "customer", "save": "best", "sealed": True}
    evaltrack.run("knn", data="january.csv", **options)
    with pytest.raises(evaltrack.InputError, match="None of these 400 rows is new"):
        evaltrack.score("january.csv", "knn")
