from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from support import OF_ONE_RUN, QUICK, artifact, by_name, cli, codes, runs

import evaltrack


@pytest.mark.slow
def test_a_sealed_study_finalizes_to_what_an_open_one_gives(client, study, wine):
    models, options = {"tree": "tree(max_depth=tune(1, 3))", "knn": "knn"}, {"bootstrap": 3}
    sealed = study(models, sealed=True, **options)
    tree = by_name(sealed)["tree"]["run_id"]
    assert sealed["held_out_looks"] == 0
    assert all(m["held_out"] is None for m in sealed["models"])
    lines = artifact(client, tree, "predictions.parquet")
    assert set(lines["part"]) == {"cv", "out_of_bag"}
    assert set(lines["row"]) == set(lines["row"][lines["part"] == "cv"])
    left_out = lines[lines["part"] == "out_of_bag"]
    errors = (left_out["actual"] != left_out["predicted"]).groupby(left_out["fold"]).mean()
    assert by_name(sealed)["tree"]["bootstrap"]["error_rate"]["replicates"] == errors.tolist()

    wine.assign(proline=0).to_csv("wine.csv", index=False)
    changed = cli("finalize", "tree")
    assert changed.status == 2 and "'proline' changed" in changed.err
    wine[wine.columns[::-1]].to_csv("resaved.csv", index=False, sep=";")
    count = len(runs(client))
    final = evaltrack.finalize("tree", data="resaved.csv", jobs=1).to_dict()
    assert final["held_out_looks"] == 1 and by_name(final)["knn"]["held_out"] is None
    assert cli("finalize", tree, "--json").json == final
    assert len(runs(client)) == count
    assert len(client.get_metric_history(tree, "cv/error_rate")) == 1

    wine.to_csv("wine.csv", index=False)
    unsealed = study(models, **options)
    for name in ("tree", "frequency"):
        assert by_name(final)[name] | OF_ONE_RUN == by_name(unsealed)[name] | OF_ONE_RUN
    logged = client.get_run(tree).data.metrics["held_out/error_rate"]
    assert logged == by_name(final)["tree"]["held_out"]["error_rate"]["value"]


def test_finalize_refuses_a_changed_model(client):
    X, y = load_wine(return_X_y=True)
    sealed = evaltrack.run(GaussianNB(), X, y, sealed=True, **QUICK | {"folds": 0})
    assert "is sealed" in str(sealed) and "evaltrack finalize" in str(sealed)
    with pytest.raises(evaltrack.InputError, match="from Python"):
        evaltrack.finalize(sealed)
    with pytest.raises(evaltrack.InputError, match="not the one that was sealed"):
        evaltrack.finalize(sealed, X, y, model=GaussianNB(var_smoothing=1))
    final = evaltrack.finalize(sealed, X, y, model=GaussianNB(), jobs=1).to_dict()
    assert by_name(final)["GaussianNB"]["held_out"]["accuracy"]["value"] > 0.9


def test_finalize_says_what_code_it_imports(study):
    Path("m.py").write_text(
        "from sklearn.naive_bayes import *\ndef build():\n    return GaussianNB()\n"
    )
    study("m.py:build", sealed=True)
    done = cli("finalize", "build", "--jobs", 1)
    assert done.status == 0 and "Importing the code that the record names" in done.err


def test_looks_are_counted_across_experiments_and_deletions(client, study):
    first = study(["tree", "knn"])
    assert first["held_out_looks"] == 2 and "held-out-reused" not in codes(first)
    client.delete_run(by_name(first)["knn"]["run_id"])
    client.delete_experiment(client.get_run(first["run_id"]).info.experiment_id)
    second = study({"renamed": "tree", "new": "logistic"}, experiment="other", folds=3)
    assert second["held_out_looks"] == 3 and "held-out-reused" in codes(second)
    assert "held-out-changed" not in codes(second)


def test_scoring_a_model_again_on_its_held_out_rows_is_no_further_look(study):
    assert study("tree", id="key", drop=None, save="best")["held_out_looks"] == 1
    evaltrack.score("wine.csv", "tree")
    assert study("knn", id="key", drop=None)["held_out_looks"] == 2


def test_looks_at_a_test_file_count_whatever_rows_trained_the_models(study, wine):
    shuffled, options = wine.sample(frac=1, random_state=0), {"id": "key", "drop": None}
    shuffled[:100].to_csv("one.csv", index=False)
    shuffled[100:].to_csv("other.csv", index=False)
    lines = evaltrack.splits(study("tree", "one.csv", **options)["run_id"])
    held_out = lines.query("part == 'held_out' and role == 'test'")["row"]
    shuffled.iloc[held_out].to_csv("test.csv", index=False)
    assert study("knn", "other.csv", test_data="test.csv", **options)["held_out_looks"] == 2


@pytest.mark.slow
def test_looks_follow_the_rows_as_data_grows(study, wine):
    shuffled = wine.sample(frac=1, random_state=0)
    shuffled.head(150).to_csv("early.csv", index=False)
    early = study("tree", "early.csv", id="key", drop=None)
    grown = study("knn", splits_from=early["run_id"], folds=None, drop=None)
    assert grown["held_out_looks"] == 2
    assert {"held-out-reused", "held-out-changed"} & codes(grown) == {"held-out-reused"}
    assert "held-out-changed" not in codes(study("knn", id="key", drop=None))
    assert "held-out-changed" in codes(study("knn", id="key", drop=None, seed=1))
    unrelated = pd.DataFrame(shuffled).assign(
        target=np.roll(shuffled["target"], 1), proline=np.arange(len(wine))
    )
    assert not {"held-out-reused", "held-out-changed"} & codes(
        study("knn", unrelated, id="key", drop=None)
    )
