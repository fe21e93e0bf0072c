import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import QUICK, by_name, cli, codes, runs

import evaltrack
from evaltrack import InputError
from evaltrack._tracking import tracker


def compare(*references, **options):
    return evaltrack.compare(*references, no_log=True, **options).to_dict()


def names(document):
    return {model["name"] for model in document["models"] if not model["baseline"]}


@pytest.mark.slow
def test_a_team(client, study, monkeypatch, capsys):
    monkeypatch.setattr(tracker.Tracker.search, "__defaults__", (None, False, 2))
    monkeypatch.setenv("LOGNAME", "first")
    study({"tree": "tree(max_depth=1)", "O'Brien 50%": "knn"})
    deep = by_name(study({"tree": "tree(max_depth=1)"}, tag={"team": "it's red"}))["tree"]["run_id"]
    monkeypatch.setenv("LOGNAME", "second")
    other = by_name(study({"tree": "tree(max_depth=4)"}, experiment="elsewhere"))["tree"]["run_id"]
    both = {"experiment": ["wine", "elsewhere"]}

    assert names(compare()) == {"tree"} and compare()["experiment"] == "elsewhere"
    assert names(compare(**both)) == {"tree (first)", "tree (second)", "O'Brien 50%"}
    assert "earlier runs of the same configurations" in capsys.readouterr().err
    assert names(compare(user="first", **both)) == {"tree", "O'Brien 50%"}
    assert by_name(compare(tag="team=it's red", **both))["tree"]["run_id"] == deep
    assert (
        by_name(compare("tag:team=it's red", other[:10], **both))["tree (first)"]["run_id"] == deep
    )
    with monkeypatch.context() as patch:
        patch.setattr("evaltrack._tracking.finder._FEW", 1)  # the other lies beyond the newest
        assert by_name(compare("tree", "O'Brien 50%", **both))["tree"]["run_id"] == other
    assert f"Other configurations share the name: '{deep[:8]}'." in capsys.readouterr().err
    against = compare(against="O'Brien 50%", **both)
    assert {pair["b"] for pair in against["pairs"]} == {"O'Brien 50%"}
    with pytest.raises(InputError, match="Did you mean 'tree'"):
        compare("tre", "knn")

    client.delete_run(deep)
    client.set_terminated(other, "KILLED")
    left = compare(**both)
    assert names(left) == {"tree", "O'Brien 50%"}
    (message,) = (w["message"] for w in left["warnings"] if w["code"] == "left-out")
    assert f"({deep[:8]}) is deleted" in message and f"({other[:8]}) is unfinished" in message
    with pytest.raises(InputError, match="Too few runs"):
        compare(deep, "O'Brien 50%", **both)


def test_runs_on_other_splits_are_refused_with_the_mend(study):
    tree = by_name(study("tree"))["tree"]["run_id"]
    assert "held-out-changed" in codes(study("knn", seed=1))
    done = cli("compare", "tree", "knn")
    assert done.status == 2 and "seeds 0 and 1" in done.err and "--splits-from" in done.err
    study("knn", seed=1, splits_from=tree, folds=None)
    assert names(compare("tree", "knn")) == {"tree", "knn"}


@pytest.mark.slow
def test_pairing_when_the_data_differs(study, wine):
    study("tree")
    wine.assign(more=np.arange(len(wine)) % 5).to_csv("more.csv", index=False)
    study("knn", "more.csv")
    assert "different-data" in codes(compare("tree", "knn"))
    wine.assign(proline=wine["proline"] + 1).to_csv("changed.csv", index=False)
    study("logistic", "changed.csv")
    with pytest.raises(InputError, match=r"'proline' changed.*same_rows=True"):
        compare("tree", "logistic")
    assert names(compare()) == {"logistic"} and "left-out" in codes(compare())
    assert names(compare(same_rows=True)) == {"tree", "knn", "logistic"}
    study("ridge", id="key", drop=None)
    assert names(compare("ridge", "logistic")) == {"ridge", "logistic"}


def test_a_moved_store_still_opens(study, tmp_path):
    before = study("tree")
    (tmp_path / "moved").mkdir()
    for name in ("mlflow.db", "mlruns"):
        shutil.move(name, "moved")
    assert compare(tracking_uri="sqlite:///moved/mlflow.db")["models"] == before["models"]


def test_the_gate(client, study, tmp_path):
    found = by_name(study({"good": "logistic", "stump": "tree(max_depth=1)"}, folds=5))
    passing = cli("gate", "good", "--against", "stump", "--summary", "gate.md", "--json")
    assert passing.status == 0 and passing.json["gate"]["passed"]
    assert "good" in (tmp_path / "gate.md").read_text()
    assert cli("gate", "stump", "--against", "good").status == 1
    assert evaltrack.gate("stump", against="good", margin=0.9).passed
    assert not evaltrack.gate("stump", against="good", metric="accuracy", margin=0.05)
    assert cli("gate", "absent", "--against", "good").status == 2
    assert cli("gate", "good", "--against", found["good"]["run_id"], "--margin", 1).status == 2
    study({"good": "logistic(C=-1)"}, folds=5)
    today = cli("gate", "good", "--against", "stump")
    assert today.status == 2 and "failed" in today.err


@pytest.mark.slow
def test_several_data_sets(client):
    sets, errors = ["iris", "wine", "breast_cancer"], {}
    for name in sets:
        models = {"logistic": "logistic", "stump": "tree(max_depth=1)", "knn": "knn"}
        result = evaltrack.run(
            models, data=f"sklearn:{name}", **QUICK | {"folds": None, "validation": 0.4}
        )
        errors[name] = {
            m: by_name(result.to_dict())[m]["cv"]["error_rate"]["value"] for m in models
        }
    table = pd.DataFrame(errors).T
    ranked = evaltrack.compare(experiment=sets).to_dict()
    assert ranked["datasets"]["mean_ranks"] == pytest.approx(table.rank(axis=1).mean().to_dict())
    assert ranked["datasets"]["friedman"]["p"] == pytest.approx(
        stats.friedmanchisquare(*table.T.values)[1]
    )
    assert "few-datasets" in codes(ranked)
    ids = [run.info.run_id for run in runs(client, "model")]
    assert compare(*ids)["datasets"]["mean_ranks"] == ranked["datasets"]["mean_ranks"]


def test_runs_of_a_hand_written_loop(client):
    losses = {
        "one": [0.30, 0.35, 0.32, 0.38],
        "other": [0.41, 0.40, 0.45, 0.44],
        "shifted": [1] * 4,
    }
    experiment = client.create_experiment("loop")
    for name, values in losses.items():
        parent = client.create_run(experiment, run_name=name).info.run_id
        for fold in np.random.default_rng(len(name)).permutation(4):
            title = f"fold_{fold + (name == 'shifted')}"
            child = client.create_run(experiment, None, {"mlflow.parentRunId": parent}, title)
            client.log_batch(
                child.info.run_id, [mlflow.entities.Metric("val_loss", values[fold], 0, 0)]
            )
            client.set_terminated(child.info.run_id)
        client.set_terminated(parent)
    result = evaltrack.compare("other", "one", foreign=True, metric="val_loss").to_dict()
    (pair,) = result["pairs"]
    assert (pair["a"], pair["test"]) == ("one", "corrected_t")
    assert pair["paired_t"]["t"] == pytest.approx(
        stats.ttest_rel(losses["one"], losses["other"])[0]
    )
    assert pair["corrected_t"]["t"] == pytest.approx(pair["paired_t"]["t"] / np.sqrt(1 + 4 / 3))
    assert "unverified-folds" in codes(result)
    with pytest.raises(InputError, match="not numbered like"):
        compare("one", "shifted", foreign=True, metric="val_loss")
    with pytest.raises(InputError, match="--foreign --metric val_loss"):
        compare(parent, experiment="loop")
