"""The tests that papers ask for, against other people's implementations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from stats_cases import compared, guesses, scored_of, splits_of, targets_of

import evaltrack
from evaltrack._comparison.significance.classic import five_by_two
from evaltrack._metrics.bootstrap import out_of_bag_estimate
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored


def two_models(folds, repeats=1):
    rng = np.random.default_rng(0)
    splits = splits_of(rng.integers(0, 2, 400), 2, folds, repeats)
    actual = targets_of(splits)
    return splits, {"a": guesses(rng, actual, 2, 1.4), "b": guesses(rng, actual, 2, 1.0)}


@pytest.mark.parametrize("test", ["paired-t", "corrected-t"])
def test_a_named_t_test_decides_and_is_called_eager_where_it_is(test):
    splits, predictions = two_models(5, 3)
    found = compared(splits, "accuracy", predictions, test=test)
    a, b = (np.array(model["cv"]["accuracy"]["folds"]) for model in found["models"])
    t = stats.ttest_rel(a, b).statistic / (np.sqrt(1 + 15 / 4) if test == "corrected-t" else 1)
    assert found["pairs"][0]["p"] == pytest.approx(2 * stats.t.sf(abs(t), 14))
    assert "eager-test" in {warning["code"] for warning in found["warnings"]}


def test_a_test_that_the_design_cannot_have_is_refused_before_any_fit(client):
    with pytest.raises(evaltrack.InputError, match="`folds=2, repeats=5`"):
        evaltrack.run("tree", data="sklearn:iris", test="5x2cv")
    assert not client.search_runs([each.experiment_id for each in client.search_experiments()])


@pytest.mark.slow
def test_five_by_two_equals_mlxtends():
    evaluate = pytest.importorskip("mlxtend.evaluate")
    data, seen = load_breast_cancer(return_X_y=True), []
    models = GaussianNB(), DecisionTreeClassifier(max_depth=1, random_state=0)

    def accuracy(model, X, y):
        seen.append(model.score(X, y))
        return seen[-1]

    t, t_p = evaluate.paired_ttest_5x2cv(*models, *data, scoring=accuracy, random_seed=1)
    ours = five_by_two(np.array(seen[::2]), np.array(seen[1::2]))
    f, p = evaluate.combined_ftest_5x2cv(*models, *data, random_seed=1)
    assert ours.statistics == pytest.approx({"f": f, "t": t, "t_p": t_p})
    assert ours.p == pytest.approx(p)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_signed_rank_chances_equal_baycomps(seed):
    baycomp = pytest.importorskip("baycomp")
    rng = np.random.default_rng(seed)
    b = rng.uniform(0.6, 0.9, 20)
    a = b + rng.normal(0.008, 0.02, 20)
    table = pd.DataFrame({"dataset": [f"d{n}" for n in range(20)], "a": a, "b": b})
    pair = evaltrack.compare(scores=table, rope=0.01).to_dict()["pairs"][0]
    first, second = (table[pair[side]].to_numpy() for side in "ab")
    left, rope, right = baycomp.two_on_multiple(first, second, rope=0.01, random_state=0)
    chances = pair["rope"]
    assert (chances["a_better"], chances["equivalent"], chances["b_better"]) == pytest.approx(
        (left, rope, right), abs=0.01
    )


@pytest.mark.parametrize("depth", [1, None])
def test_the_632_plus_estimate_follows_efron_and_tibshirani(depth):
    X, y = (each[:150] for each in load_breast_cancer(return_X_y=True))
    rng, tree = np.random.default_rng(0), DecisionTreeClassifier(max_depth=depth, random_state=0)
    predicted = tree.fit(X, y).predict(X)
    whole, refits, losses = scored_of(y, Predictions(predicted), 2), [], np.full((30, 150), np.nan)
    for line in losses:
        drawn = rng.integers(0, 150, 150)
        out = np.setdiff1d(np.arange(150), drawn)
        answers = tree.fit(X[drawn], y[drawn]).predict(X[out])
        line[out] = answers != y[out]
        refits.append(Scored(whole.rows[out], Predictions(answers)))
    apparent, left_out = np.mean(predicted != y), np.nanmean(losses, axis=0).mean()
    no_information = np.mean(y[:, None] != predicted)
    weight = 0.632 / (1 - 0.368 * (left_out - apparent) / (no_information - apparent))
    expected = (1 - weight) * apparent + weight * left_out
    assert out_of_bag_estimate(whole, refits).value == pytest.approx(expected)
