from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from support import QUICK, artifact, by_name, cli, codes

import evaltrack
from evaltrack._metrics.table import check_metric

PROFIT = """
import numpy as np

def profit(actual, predicted):
    return np.mean((predicted == "dear") * np.where(actual == "dear", 5, -1))
"""
X, _codes = load_wine(return_X_y=True)
y = np.where(_codes == 1, "dear", "cheap")


def lines_of(client, model, part):
    return artifact(client, model["run_id"], "predictions.parquet").query(f"part == '{part}'")


def test_a_function_ranks_tunes_and_gates_and_is_never_imported_unasked(client):
    Path("money.py").write_text(PROFIT)
    own, names = "money.py:profit", {}
    exec(PROFIT, names)
    models = {"tuned": "tree(max_depth=tune(1, 3))", "near": "knn"}
    found = evaltrack.run(models, X, y, metric=own, **QUICK).to_dict()
    tuned = by_name(found)["tuned"]
    lines = lines_of(client, tuned, "cv")
    estimate = tuned["cv"]["profit"]
    assert found["metric"] == "profit" and estimate["low"] < estimate["value"] < estimate["high"]
    assert estimate["value"] == pytest.approx(names["profit"](lines["actual"], lines["predicted"]))
    assert client.get_run(tuned["run_id"]).data.metrics["cv/profit"] == estimate["value"]
    assert max(each["score"] for each in tuned["tuning"]) > 1  # no error rate

    without = cli("compare", "--json", "--no-log").json
    assert without["metric"] == "error_rate" and "metric-not-loaded" in codes(without)
    refused = cli("gate", "near", "--against", "tuned")
    assert refused.status == 2 and "money.py:profit" in refused.err
    assert cli("gate", "near", "--against", "frequency", "--metric", own).status == 0
    turned = cli("compare", "--metric", own, "--lower-is-better", "--json", "--no-log").json
    assert "metric-reversed" in codes(turned)


def test_a_scorer_brings_its_direction_and_gets_probabilities(client):
    def sharp(actual, probability):
        return np.mean(np.abs((actual == "dear") - probability))

    scorer = metrics.make_scorer(sharp, greater_is_better=False, response_method="predict_proba")
    found = evaltrack.run(["logistic", "tree(max_depth=1)"], X, y, metric=scorer, **QUICK).to_dict()
    best = found["models"][0]
    lines = lines_of(client, best, "held_out")
    assert best["name"] == "logistic"
    assert best["held_out"]["sharp"]["value"] == pytest.approx(
        sharp(lines["actual"], lines["score:dear"]), abs=1e-6
    )


def test_a_named_loss_has_its_natural_sign(client):
    data = load_diabetes(return_X_y=True)
    found = evaltrack.run("ridge", *data, metric="neg_median_absolute_error", **QUICK).to_dict()
    best = found["models"][0]
    lines = lines_of(client, best, "held_out")
    assert best["name"] == "ridge"
    assert best["held_out"]["median_absolute_error"]["value"] == pytest.approx(
        metrics.median_absolute_error(lines["actual"], lines["predicted"])
    )


@pytest.mark.parametrize("name", metrics.get_scorer_names())
def test_every_scorers_name_passes_the_first_check(name):
    assert check_metric(name) is None


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        (lambda actual, predicted: 1 / 0, "ZeroDivisionError"),
        (lambda actual, predicted: float("nan"), "not one finite number"),
        (lambda actual, predicted: actual == predicted, "not one finite number"),
    ],
)
def test_a_faulty_metric_is_named_and_decides_nothing(client, metric, cause):
    found = evaltrack.run("tree", X, y, metric=metric, **QUICK).to_dict()
    assert cause in str(found["warnings"])
    assert {pair["p"] for pair in found["pairs"]} == {None}
