import functools
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from support import QUICK, artifact, by_name, cli, codes

import evaltrack
from evaltrack._data.load import load_dataset
from evaltrack._metrics.scorers import Scorer
from evaltrack._metrics.scoring import choose_scoring
from evaltrack._metrics.table import check_metric
from evaltrack._options.groups import ScoringOptions
from evaltrack._options.reading import DataOptions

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
    turned = cli("compare", "--metric", own, "--lower-is-better")
    assert turned.status == 2 and "Higher is better for profit" in turned.err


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


def test_a_scorers_arguments_do_not_pass_for_its_settings():
    def gain(actual, predicted, remark):
        return np.mean(actual == predicted)

    remark = "greater_is_better=False"
    scorer = Scorer(metrics.make_scorer(functools.partial(gain), remark=remark))
    assert (scorer.name, scorer.higher_is_better, scorer.needs) == ("gain", True, None)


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


def direction(metric, target, **options):
    rows = load_dataset(X, target, DataOptions()).rows
    return choose_scoring(rows, ScoringOptions(metric=metric, **options)).metric.higher_is_better


@pytest.mark.parametrize(
    ("target", "losses", "gains"),
    [
        (
            _codes % 2,
            "zero_one_loss hamming_loss log_loss brier_score_loss",
            "accuracy_score precision_score recall_score matthews_corrcoef roc_auc_score",
        ),
        (
            X[:, 0],
            "mean_absolute_error max_error mean_squared_log_error mean_gamma_deviance "
            "mean_absolute_percentage_error median_absolute_error mean_pinball_loss",
            "r2_score explained_variance_score d2_absolute_error_score",
        ),
    ],
)
def test_perfect_predictions_show_which_way_a_function_is_better(target, losses, gains):
    for name in (losses + " " + gains).split():
        function, is_gain = getattr(metrics, name), name in gains.split()
        assert direction(function, target) == is_gain
        assert direction(metrics.make_scorer(function), target) == is_gain


def test_a_direction_that_cannot_be_learnt_is_asked_for():
    def bias(actual, predicted):
        return np.mean(predicted - actual)

    with pytest.raises(evaltrack.InputError, match="--higher-is-better or --lower-is-better"):
        direction(bias, X[:, 0])
    assert direction(bias, X[:, 0], higher_is_better=True)
    assert not direction(bias, X[:, 0], lower_is_better=True)
    with pytest.raises(evaltrack.InputError, match="--higher-is-better or --lower-is-better"):
        direction(lambda _, called: -100 if called.mean() > 0.2 else 0, _codes % 2)
    wrong = metrics.make_scorer(metrics.r2_score, greater_is_better=False)
    with pytest.raises(evaltrack.InputError, match="greater_is_better=False"):
        direction(wrong, X[:, 0])


def test_a_loss_given_as_a_function_tunes_to_its_best_value(client):
    model, data = {"ridge": "ridge(alpha=tune(1e6, 1))"}, load_diabetes(return_X_y=True)
    found = evaltrack.run(model, *data, metric=metrics.mean_absolute_error, **QUICK).to_dict()
    (final,) = (each for each in found["models"][0]["tuning"] if each["final"])
    assert final["values"] == "alpha=1"


@pytest.mark.slow
def test_the_card_has_an_own_metric_and_a_collapse_of_it_is_degraded(client):
    Path("money.py").write_text(PROFIT)
    own = {"metric": "money.py:profit"}
    study = evaltrack.run("logistic", X, y, decide="tuned", **QUICK | own | {"save": "best"})
    promised = by_name(study.to_dict())["logistic"]["held_out"]["profit"]
    evaltrack.register(study, name="w")
    evaltrack.register(study, X, y, name="w", train_on="all", jobs=1, **own)
    new = X + np.random.default_rng(0).normal(size=X.shape) * X.std(axis=0)
    for number in (1, 2):
        version = client.get_model_version("w", number)
        assert float(version.tags["held_out/profit_low"]) == promised["low"]
        cut = float(version.tags["evaltrack.threshold"])
        assert "n/a" not in version.description and f"{cut:.4g}" in version.description
        found = evaltrack.predict(f"models:/w/{number}", new)
        assert ((found["score:dear"] >= cut) == (found["predicted"] == "dear")).all()
    far = X + np.eye(13)[12] * 10**5
    collapsed = evaltrack.score(far, study, y=y, allow_changes=True, **own).to_dict()
    assert by_name(collapsed)["logistic"]["held_out"]["profit"]["value"] == 0
    assert "degraded" in codes(collapsed)
