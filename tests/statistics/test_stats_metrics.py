"""Every metric, and its bootstrap, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from stats_cases import guesses, reference, scoring_for

from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.sample import Sample
from evaltrack._metrics.table import METRICS

seeds = st.integers(0, 2**32)
score_kinds = st.sampled_from(["probabilities", "tied", "margins", "none"])


def class_sample(seed, rows, classes, scores, groups=None):
    """Lopsided shares, so that small samples lack classes."""
    rng = np.random.default_rng(seed)
    actual = rng.choice(classes, rows, p=rng.dirichlet(np.ones(classes)))
    scoring = scoring_for(classes, costs=rng.uniform(-1, 9, (classes, classes)))
    return Sample(actual, guesses(rng, actual, classes, rng.uniform(0, 3), scores), scoring, groups)


def number_sample(seed, rows, offset=0.0, scale=1.0):
    rng = np.random.default_rng(seed)
    actual = (rng.normal(size=rows) + offset) * scale
    return Sample(actual, Predictions(actual + scale * rng.normal(size=rows)), scoring_for(0))


def assert_values_match(sample):
    for name, value in sample.values().items():
        expected = reference(name, sample.actual, sample.predicted, sample.scoring)
        assert value == pytest.approx(expected, rel=1e-7, abs=1e-12, nan_ok=True), name


@settings(max_examples=50)
@given(seeds, st.integers(1, 60), st.integers(2, 5), score_kinds)
def test_class_metrics_equal_scikit_learns(seed, rows, classes, scores):
    assert_values_match(class_sample(seed, rows, classes, scores))


@given(seeds, st.integers(2, 60), st.sampled_from([0, 1e6, -1e9]), st.sampled_from([1e-3, 1, 1e90]))
def test_number_metrics_equal_scikit_learns(seed, rows, offset, scale):
    assert_values_match(number_sample(seed, rows, offset, scale))


@given(seeds, st.integers(1, 40), st.integers(2, 6))
def test_per_class_scores_equal_scikit_learns(seed, rows, classes):
    sample = class_sample(seed, rows, classes, "none")
    pair, labels = (sample.actual, sample.predicted.values), np.arange(classes)
    precision, recall, f1, support = precision_recall_fscore_support(
        *pair, labels=labels, zero_division=0
    )
    appears, found = np.isin(labels, pair), sample.per_class()
    np.testing.assert_allclose(found["precision"], np.where(appears, precision, np.nan))
    np.testing.assert_allclose(found["recall"], np.where(support, recall, np.nan))
    np.testing.assert_allclose(found["f1"], np.where(appears, f1, np.nan))
    np.testing.assert_array_equal(found["rows"], support)
    np.testing.assert_array_equal(sample.confusion(), confusion_matrix(*pair, labels=labels))


def test_a_certain_mistake_has_scikit_learns_finite_log_loss():
    said = np.array([0, 1, 1])
    predicted = Predictions(said, np.eye(2)[said], True)
    assert_values_match(Sample(np.array([0, 1, 0]), predicted, scoring_for(2)))


@pytest.mark.parametrize(
    ("actual", "said", "name", "reason"),
    [
        ([0, 0, 0], [0, 1, 0], "recall", "lack a class"),
        ([0, 1, 0], [0, 1, 0], "roc_auc", "no scores"),
        ([0, 1, 0], [0, 1, 0], "log_loss", "no probabilities"),
        ([0.1, 0.1, 0.1], [1.0, 2.0, 3.0], "r2", "constant"),
        ([1.0, 2.0, 3.0], [1e9 + 0.1] * 3, "correlation", "constant"),
    ],
)
def test_an_undefined_metric_is_missing_with_its_reason(actual, said, name, reason):
    scoring = scoring_for(2 if isinstance(actual[0], int) else 0)
    sample = Sample(np.array(actual), Predictions(np.array(said)), scoring)
    estimate = sample.estimate(METRICS[name])
    assert np.isnan([estimate.value, estimate.low, estimate.high]).all()
    assert reason in estimate.reason
    assert sample.estimate(scoring.metric).defined


def assert_replicates_match(sample, replicate, tolerance=1e-9):
    weights = sample.resampling.draws[sample.resampling.units, replicate]
    for name, metric in sample.scoring.metrics.items():
        expected = reference(name, sample.actual, sample.predicted, sample.scoring, weights)
        found = sample.replicates(metric)[replicate]
        assert found == pytest.approx(expected, abs=tolerance, nan_ok=True), name


@settings(max_examples=25)
@given(seeds, st.integers(4, 80), st.integers(2, 4), score_kinds, st.booleans())
def test_replicates_equal_scikit_learn_with_weights(seed, rows, classes, scores, grouped):
    groups = np.arange(rows) // 3 if grouped else None
    assert_replicates_match(class_sample(seed, rows, classes, scores, groups), seed % 1000)
    assert_replicates_match(number_sample(seed, rows, 1e4), seed % 1000)


def test_replicates_of_many_rows_stay_close_though_scores_are_binned():
    assert_replicates_match(class_sample(3, 5000, 2, "probabilities"), 7, tolerance=1e-3)


def test_blocks_of_rows_give_the_spread_of_single_rows():
    sample = class_sample(0, 20_000, 2, "none")
    error = sample.value(METRICS["error_rate"])
    spread = sample.replicates(METRICS["error_rate"]).std()
    assert spread == pytest.approx(np.sqrt(error * (1 - error) / 20_000), rel=0.1)


def test_least_cost_decisions_weigh_the_probabilities():
    predicted = Predictions(np.array([0, 0]), np.array([[0.9, 0.1], [0.99, 0.01]]), True)
    assert predicted.at_least_cost(np.array([[0, 1], [50, 0]])).values.tolist() == [1, 0]
