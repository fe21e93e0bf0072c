"""Every metric, and its bootstrap, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from stats_cases import assessed, guesses, reference, scored_of, scoring_for, splits_of

from evaltrack._metrics.counts import per_class
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import bootstrap_draws
from evaltrack._metrics.table import built_in_metrics

seeds = st.integers(0, 2**32)
score_kinds = st.sampled_from(["probabilities", "tied", "margins", "none"])


def class_rows(seed, rows, classes, scores, groups=None):
    """Lopsided shares, so that small samples lack classes."""
    rng = np.random.default_rng(seed)
    actual = rng.choice(classes, rows, p=rng.dirichlet(np.ones(classes)))
    predicted = guesses(rng, actual, classes, rng.uniform(0, 3), scores)
    return scored_of(actual, predicted, classes, groups=groups)


def scoring_of(scored):
    classes = len(scored.rows.labels)
    costs = np.random.default_rng(0).uniform(-1, 9, (classes, classes)) if classes else None
    return scoring_for(classes, costs=costs)


def number_rows(seed, rows, offset=0.0, scale=1.0):
    rng = np.random.default_rng(seed)
    actual = (rng.normal(size=rows) + offset) * scale
    return scored_of(actual, Predictions(actual + scale * rng.normal(size=rows)), 0)


def assert_values_match(scored):
    for name, value in scoring_of(scored).values(scored).items():
        expected = reference(name, scored.y_true, scored.predicted, scoring_of(scored))
        assert value == pytest.approx(expected, rel=1e-7, abs=1e-12, nan_ok=True), name


@settings(max_examples=50)
@given(seeds, st.integers(1, 60), st.integers(2, 5), score_kinds)
def test_class_metrics_equal_scikit_learns(seed, rows, classes, scores):
    assert_values_match(class_rows(seed, rows, classes, scores))


@given(seeds, st.integers(2, 60), st.sampled_from([0, 1e6, -1e9]), st.sampled_from([1e-3, 1, 1e90]))
def test_number_metrics_equal_scikit_learns(seed, rows, offset, scale):
    assert_values_match(number_rows(seed, rows, offset, scale))


@given(seeds, st.integers(1, 40), st.integers(2, 6))
def test_per_class_scores_equal_scikit_learns(seed, rows, classes):
    scored = class_rows(seed, rows, classes, "none")
    pair, labels = (scored.y_true, scored.predicted.y_pred), np.arange(classes)
    precision, recall, f1, support = precision_recall_fscore_support(
        *pair, labels=labels, zero_division=0
    )
    appears, found = np.isin(labels, pair), per_class(scored)
    np.testing.assert_allclose(found["precision"], np.where(appears, precision, np.nan))
    np.testing.assert_allclose(found["recall"], np.where(support, recall, np.nan))
    np.testing.assert_allclose(found["f1"], np.where(appears, f1, np.nan))
    np.testing.assert_array_equal(found["rows"], support)
    np.testing.assert_array_equal(scored.confusion(), confusion_matrix(*pair, labels=labels))


def test_a_certain_mistake_has_scikit_learns_finite_log_loss():
    y_pred = np.array([0, 1, 1])
    predicted = Predictions(y_pred, np.eye(2)[y_pred], True)
    assert_values_match(scored_of(np.array([0, 1, 0]), predicted, 2))


@pytest.mark.parametrize(
    ("actual", "predicted", "name", "reason"),
    [
        ([0, 0, 0], [0, 1, 0], "recall", "lack a class"),
        ([0, 1, 0], [0, 1, 0], "roc_auc", "no scores"),
        ([0, 1, 0], [0, 1, 0], "log_loss", "no probabilities"),
        ([0.1, 0.1, 0.1], [1.0, 2.0, 3.0], "r2", "constant"),
        ([1.0, 2.0, 3.0], [1e9 + 0.1] * 3, "correlation", "constant"),
    ],
)
def test_an_undefined_metric_is_missing_with_its_reason(actual, predicted, name, reason):
    classes = 2 if isinstance(actual[0], int) else 0
    scoring = scoring_for(classes)
    splits = splits_of(np.array(actual * 2), classes, 0)
    model = assessed("model", splits, scoring, Predictions(np.array(predicted)), test=None)
    estimate = model.estimate("held_out", scoring.metrics[name])
    assert np.isnan([estimate.value, estimate.low, estimate.high]).all()
    assert reason in estimate.reason
    assert model.estimate("held_out", scoring.metric).defined


def assert_replicates_match(scored, replicate, tolerance=1e-9):
    weights = bootstrap_draws(scored.units.count)[scored.units.of_row, replicate]
    for name, metric in scoring_of(scored).metrics.items():
        expected = reference(name, scored.y_true, scored.predicted, scoring_of(scored), weights)
        found = metric.replicates(scored)[replicate]
        assert found == pytest.approx(expected, abs=tolerance, nan_ok=True), name


@settings(max_examples=25)
@given(seeds, st.integers(4, 80), st.integers(2, 4), score_kinds, st.booleans())
def test_replicates_equal_scikit_learn_with_weights(seed, rows, classes, scores, grouped):
    groups = np.arange(rows) // 3 if grouped else None
    assert_replicates_match(class_rows(seed, rows, classes, scores, groups), seed % 1000)
    assert_replicates_match(number_rows(seed, rows, 1e4), seed % 1000)


def test_replicates_of_many_rows_stay_close_though_scores_are_binned():
    assert_replicates_match(class_rows(3, 5000, 2, "probabilities"), 7, tolerance=1e-3)


def test_blocks_of_rows_give_the_spread_of_single_rows():
    scored = class_rows(0, 20_000, 2, "none")
    error = built_in_metrics()["error_rate"].value(scored)
    spread = built_in_metrics()["error_rate"].replicates(scored).std()
    assert spread == pytest.approx(np.sqrt(error * (1 - error) / 20_000), rel=0.1)


def test_least_cost_decisions_weigh_the_probabilities():
    predicted = Predictions(np.array([0, 0]), np.array([[0.9, 0.1], [0.99, 0.01]]), True)
    assert predicted.at_least_cost(np.array([[0, 1], [50, 0]])).y_pred.tolist() == [1, 0]


@settings(max_examples=40)
@given(seeds, st.integers(1, 60), st.sampled_from([0, 2, 3, 5]), score_kinds)
def test_weighted_metrics_equal_scikit_learns_at_any_scale(seed, rows, classes, scores):
    plain = class_rows(seed, rows, classes, scores) if classes else number_rows(seed, rows)
    weights = np.random.default_rng(seed).lognormal(size=rows)
    for scale in (1e-6, 1e9):
        scored = scored_of(plain.y_true, plain.predicted, classes, weights=scale * weights)
        scoring = scoring_of(scored)
        for name, value in scoring.values(scored).items():
            expected = reference(name, scored.y_true, scored.predicted, scoring, weights)
            assert value == pytest.approx(expected, rel=1e-6, abs=1e-7, nan_ok=True), name
