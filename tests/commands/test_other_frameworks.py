from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from support import by_name, cli, pair_of, runs

import evaltrack


@pytest.fixture
def predictions(study, wine):
    """What an outside loop makes of the exported splits."""
    study({"inside": GaussianNB()})
    assert cli("splits", "inside", "--output", "splits.csv").status == 0
    lines = pd.read_csv("splits.csv")
    assert list(lines) == ["row", "part", "repeat", "fold", "role"]
    X, y, done = wine.iloc[:, 1:-1], wine["target"], []
    for _, own in lines.groupby(["part", "repeat", "fold"]):
        train, test = (own[own["role"] == role] for role in ("train", "test"))
        model = GaussianNB().fit(X.iloc[train["row"]], y[train["row"]])
        scores = zip(model.classes_, model.predict_proba(X.iloc[test["row"]]).T, strict=True)
        predicted = {f"score:{label}": column for label, column in scores}
        done += [train, test.assign(predicted=model.predict(X.iloc[test["row"]]), **predicted)]
    return pd.concat(done).sample(frac=1, random_state=0)


def test_an_outside_loop_scores_like_the_same_model_inside(client, predictions):
    predictions.rename(columns=str.upper).to_csv("said.csv", index=False, sep=";", decimal=",")
    done = cli("import", "said.csv", "--like", "inside", "--name", "R", "--param", "k=3", "--json")
    inside, outside = (by_name(done.json)[name] for name in ("inside", "R"))
    for part in ("cv", "held_out"):
        for metric, estimate in inside[part].items():
            assert outside[part][metric]["value"] == pytest.approx(estimate["value"])
    assert pair_of(done.json, "inside", "R")["p"] == 1
    assert done.json["held_out_looks"] == 2
    assert client.get_run(outside["run_id"]).data.params["k"] == "3"


def test_one_model_on_the_held_out_set_alone(predictions):
    lines = predictions.query("part == 'held_out' and role == 'test'")
    predicted = lines[["row"]].assign(predicted="barolo")
    result = evaltrack.import_predictions(predicted, like="inside", name="tuned").to_dict()
    pair = pair_of(result, "inside", "tuned")
    assert by_name(result)["tuned"]["cv"] is None
    assert list(by_name(result))[:2] == ["inside", "tuned"]
    assert (pair["a"], pair["test"], pair["verdict"]) == ("inside", "mcnemar", "a_better")
    assert evaltrack.gate("inside", against="tuned").passed


def test_faulty_predictions_are_refused_with_examples(client, predictions, wine):
    tests = predictions.query("role == 'test'").reset_index(drop=True)
    first, count = tests["row"][0], len(runs(client))
    for faulty, message in [
        (tests[1:], rf"1 are missing \(.*row {first}\)"),
        (pd.concat([tests, tests[:1]]), rf"more than once \(.*row {first}\)"),
        (tests.assign(row=tests["row"] + 1), "not test rows.*count from 0"),
        (tests.assign(fold=1 - tests["fold"]), "not test rows"),
        (tests.replace({"barolo": "Barolo!"}), "does not have: 'Barolo!'"),
        (tests.drop(columns="score:barolo"), "Missing: 'score:barolo'"),
        (tests.assign(**{"score:barolo": tests["score:barolo"][1:]}), rf"'' \(row {first}\)"),
        (tests.drop(columns="predicted"), "lack the column 'predicted'"),
        (tests.assign(actual=np.roll(wine["target"], 9)[tests["row"]]), "numbered differently"),
        (tests.replace({"cv": "folds"}), "cv or held_out, not 'folds'"),
    ]:
        with pytest.raises(evaltrack.InputError, match=message):
            evaltrack.import_predictions(faulty, like="inside", name="bad")
    assert len(runs(client)) == count


def test_no_output_overwrites_the_data(study):
    study("tree", save="best")
    before = Path("wine.csv").read_bytes()
    for command in (("splits", "tree"), ("predict", "tree", "sklearn:wine")):
        done = cli(*command, "--output", "wine.csv")
        assert done.status == 2 and "overwrite" in done.err
    assert Path("wine.csv").read_bytes() == before
