import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, artifact, by_name

import evaltrack

X, y = (each[:300] for each in load_breast_cancer(return_X_y=True))
X = X[:, :4]
WEIGHTS = np.random.default_rng(0).uniform(0.2, 1, 300) * np.where(y, 1, 6)


def test_weights_reach_the_fits_and_the_scores_at_any_scale(client):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=0.05))
    models = {"linear": pipeline, "near": KNeighborsClassifier()}
    found = evaltrack.run(models, X, y, weight=1000 * WEIGHTS, **QUICK).to_dict()
    (warning,) = (each for each in found["warnings"] if each["code"] == "unweighted-fit")
    assert "near" in warning["message"] and "linear" not in warning["message"]
    run_id = by_name(found)["linear"]["run_id"]
    lines = artifact(client, run_id, "predictions.parquet").query("part == 'held_out'")
    test = lines["row"].to_numpy()
    train = np.setdiff1d(np.arange(300), test)
    fitted = {"logisticregression__sample_weight": WEIGHTS[train] / WEIGHTS[train].mean()}
    scores = pipeline.fit(X[train], y[train], **fitted).predict_proba(X[test])
    assert lines["score:1"].to_numpy() == pytest.approx(scores[:, 1], abs=1e-5)
    assert by_name(found)["linear"]["held_out"]["log_loss"]["value"] == pytest.approx(
        metrics.log_loss(y[test], scores, sample_weight=WEIGHTS[test]), abs=1e-5
    )
    again = evaltrack.compare(no_log=True).to_dict()
    assert by_name(again)["linear"]["cv"] == by_name(found)["linear"]["cv"]

    evaltrack.run({"plain": pipeline}, X, y, **QUICK)
    with pytest.raises(evaltrack.InputError, match="weights"):
        evaltrack.compare("linear", "plain")


@pytest.mark.parametrize("bad", [-1, None, np.inf, "heavy"])
def test_a_weight_that_is_none_is_refused(client, bad):
    table = pd.DataFrame({"x": X[:, 0], "y": y, "w": pd.Series(WEIGHTS, dtype=object)})
    table.loc[7, "w"] = bad
    table.to_csv("data.csv", index=False)
    with pytest.raises(evaltrack.InputError, match="'w'"):
        evaltrack.run("tree", data="data.csv", target="y", weight="w", **QUICK)
