"""Warnings fire where the numbers cannot be trusted, and nowhere else."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from stats_cases import assessed, compared, guesses, scoring_for, splits_of, targets_of, wrong_on
from support import codes

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.warnings import overfitting
from evaltrack._metrics.predictions import Predictions

CLASSES = np.arange(600) % 2
GROUPS = np.arange(600) // 6


def warnings_of(splits, metric="error_rate", skills=(3, 0), **settings):
    rng = np.random.default_rng(0)
    predicted = {f"model {n}": guesses(rng, targets_of(splits), 2, s) for n, s in enumerate(skills)}
    return compared(splits, metric, predicted, **settings)


@pytest.mark.parametrize(
    ("design", "metric", "expected"),
    [
        ({"folds": 10}, "error_rate", set()),
        ({"folds": 5, "repeats": 3}, "f1", set()),
        ({"folds": 5, "groups": GROUPS}, "error_rate", set()),
        ({"folds": "loo"}, "roc_auc", {"pooled-scores"}),
        ({"folds": "validation"}, "f1", set()),
        ({"folds": 0}, "f1", {"chosen-on-held-out"}),
    ],
)
def test_a_winner_carries_the_limits_of_its_design(design, metric, expected):
    assert codes(warnings_of(splits_of(CLASSES, 2, **design), metric)) == expected


def test_only_a_winner_of_a_classic_test_on_groups_is_warned_of():
    splits = splits_of(CLASSES, 2, 5, groups=GROUPS)
    assert codes(warnings_of(splits, test="corrected-t")) == {"grouped-folds"}
    assert not codes(warnings_of(splits, skills=(1, 1), test="corrected-t"))


def classifier(train, test, confidence=None):
    """With error rates `train` and `test`, and this probability for every predicted class."""
    splits = splits_of(CLASSES, 2, 5)
    predicted = wrong_on(targets_of(splits), np.random.default_rng(0).permutation(600) < 600 * test)
    on_training = {"error_rate": [train]}
    if confidence:
        predicted = Predictions(
            predicted.y_pred, abs(np.eye(2)[predicted.y_pred] - (1 - confidence)), True
        )
        on_training["brier"] = [train * confidence**2 + (1 - train) * (1 - confidence) ** 2]
    return assessed("model", splits, scoring_for(2), predicted, train=pd.DataFrame(on_training))


def regressor(train, test):
    """With these mean squared errors, on a target of variance 1."""
    splits = splits_of(CLASSES * 2.0, 0, 5)
    predicted = targets_of(splits) + np.random.default_rng(0).normal(size=600) * np.sqrt(test)
    on_training = pd.DataFrame({"mse": [train]})
    return assessed("model", splits, scoring_for(0), Predictions(predicted), train=on_training)


@pytest.mark.parametrize(
    ("make", "models", "flagged"),
    [
        (classifier, [(0, 0.48)], True),
        (classifier, [(0, 0.3, 1.0)], True),
        (classifier, [(0, 0.3), (0.18, 0.2)], True),
        (classifier, [(0, 0.2, 0.8)], False),
        (classifier, [(0, 0.3), (0, 0.2)], False),
        (classifier, [(0, 0.22), (0.19, 0.2)], False),
        (classifier, [(0.47, 0.5)], False),
        (regressor, [(0, 1.1)], True),
        (regressor, [(0, 0.6), (0.23, 0.25)], True),
        (regressor, [(0.06, 0.73), (0.48, 0.52)], False),
    ],
)
def test_a_wide_gap_is_overfitting_only_where_less_would_help(make, models, flagged):
    notices = overfitting({f"model {n}": make(*model) for n, model in enumerate(models)})
    assert [notice.message[:9] for notice in notices] == ["'model 0'"] * flagged


@pytest.mark.parametrize(
    ("spec", "estimator", "advice"),
    [
        ("logistic(C=100)", "LogisticRegression", "as in logistic(C=tune(0.01, 0.1, 1))."),
        ("tree", "DecisionTreeClassifier", "as in tree(max_depth=tune(2, 4, 8))."),
        (None, "KNeighborsClassifier", "as in n_neighbors=tune(10, 20, 40)."),
        ("own.py:build", "Network", "or give it more rows."),
    ],
)
def test_the_advice_against_overfitting_fits_the_model(spec, estimator, advice):
    record = classifier(0, 0.48).record
    record = dataclasses.replace(record, spec=spec, params={"model.estimator": estimator})
    (notice,) = overfitting({"model": Assessment(record)})
    assert notice.message.endswith(advice)
