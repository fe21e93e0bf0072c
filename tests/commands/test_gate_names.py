"""A name means one model, and a gate goes by that model's results on rows that are new to it."""

import shutil

import mlflow
import numpy as np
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_rows_that_trained_a_model_neither_score_it_nor_pass_a_gate(client, trained):
    assert gate("tree", "logistic").status == 1
    scored = evaltrack.score("january.csv", "tree", "logistic").to_dict()
    now, then = by_name(scored)["tree"]["held_out"], trained["tree"]["held_out"]
    # A study's interval of an unbounded loss also draws on its folds.
    assert now.pop("log_loss")["value"] == then["log_loss"]["value"] and now.items() <= then.items()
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
    march = evaltrack.score(month(2), "logistic", "junk", tag={"month": "march"}).to_dict()
    evaltrack.score(month(3), "logistic", "junk")
    tagged = evaltrack.compare("logistic", tag={"month": "march"}, against="junk").to_dict()
    assert {each["run_id"] for each in tagged["models"]} < {m["run_id"] for m in march["models"]}
    options = QUICK | {"target": "churn", "id": "customer", "save": "best", "sealed": True}
    evaltrack.run("knn", data="january.csv", **options)
    with pytest.raises(evaltrack.InputError, match="None of these 400 rows is new"):
        evaltrack.score("january.csv", "knn")


@pytest.mark.slow
def test_scoring_neither_moves_a_name_nor_chooses_the_gates_metric(client, trained):
    evaltrack.register("logistic", name="churn", alias="champion")
    options = QUICK | {"target": "churn", "id": "customer", "save": "best", "metric": "roc_auc"}
    newer = evaltrack.run({"tree": "tree(max_depth=1)"}, data="february.csv", **options).to_dict()
    scored = by_name(evaltrack.score(month(2), "churn@champion", "tree").to_dict())
    assert (
        gate("tree", "churn@champion").json["gate"]["candidate"]["run_id"]
        == scored["tree"]["run_id"]
    )
    made = cli("register", "tree", "--name", "other", "--json").json
    assert made["run_id"] == by_name(newer)["tree"]["run_id"]
    assert evaltrack.score(month(3), "tree", "churn@champion").to_dict()["metric"] == "roc_auc"
    assert gate("tree", "churn@champion").json["metric"] == "error_rate"


@pytest.mark.slow
def test_training_rows_are_found_after_an_edit_in_a_grown_file_and_for_a_folder(client, trained):
    def used(table, model):
        return evaltrack.score(table, model, no_log=True).to_dict()["rows"]["used"]

    assert used(month(0).assign(use=lambda rows: rows["use"].round(1)), "tree") == 80
    source = client.get_run(trained["tree"]["run_id"]).data.tags["evaltrack.model"]
    location = client.get_logged_model(source.removeprefix("models:/")).artifact_location
    shutil.copytree(location.removeprefix("file://"), "downloaded")
    assert used(month(0), "downloaded") == 80

    old, new = (month(seed).drop(columns="customer") for seed in (0, 1))
    old.to_csv("plain.csv", index=False)
    evaltrack.run("knn", data="plain.csv", **QUICK | {"target": "churn", "save": "best"})
    pd.concat([old, month(2).drop(columns="customer")]).to_csv("plain.csv", index=False)
    new = new[~new["use"].isin(old["use"])]
    assert used(pd.concat([old, new]).sample(frac=1, random_state=0), "knn") == 80 + len(new)


@pytest.mark.slow
def test_a_model_that_failed_on_the_newest_rows_passes_no_gate(client):
    class Picky(DummyClassifier):
        def predict(self, X):
            assert "new" not in set(X["plan"])
            return np.where(X["use"] > 0.3, "yes", "no")

    options = QUICK | {"target": "churn", "id": "customer", "save": "all"}
    evaltrack.run({"picky": Picky(), "junk": DummyClassifier()}, data=month(0), **options)
    evaltrack.score(month(1), "picky", "junk")
    assert gate("picky", "junk").status == 0
    with pytest.raises(evaltrack.RunError, match="'picky' cannot be scored"):
        evaltrack.score(month(2).assign(plan="new"), "picky", "junk", allow_changes=True)
    assert (done := gate("picky", "junk")).status == 2 and "failed" in done.err
    assert cli("compare").status == 0
    evaltrack.score(month(3), "picky", "junk")
    assert gate("picky", "junk").status == 0


@pytest.mark.slow
def test_a_metric_that_is_a_total_is_held_to_its_promise_row_for_row(client):
    def cost(actual, predicted):
        return 20 * np.sum(actual != predicted)

    options = QUICK | {"target": "churn", "id": "customer", "save": "best", "metric": cost}
    study = evaltrack.run("logistic", data=month(0), **options)
    for rows, is_worse in ((month(1, 2000), False), (month(2, 40, signal=-2), True)):
        found = evaltrack.score(rows, study, metric=cost, no_log=True).to_dict()
        assert ("degraded" in codes(found)) == is_worse
