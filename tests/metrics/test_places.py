"""Ranking metrics within units, and a user's metric on resamples, equal their plain references."""

import numpy as np
import pytest
from sklearn import metrics

from evaltrack._data.rows import Rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.ranking import AVERAGE_PRECISION, ROC_AUC
from evaltrack._metrics.scored import Scored, Units, bootstrap_draws
from evaltrack._metrics.supplied import supplied_metric

REFERENCES = [
    (ROC_AUC, metrics.roc_auc_score),
    (AVERAGE_PRECISION, metrics.average_precision_score),
]


def scored_rows(count, digits, weights=None):
    random = np.random.default_rng(count)
    actual = random.integers(2, size=count).astype(np.int32)
    score = (random.normal(size=count) + actual).round(digits)
    rows = Rows("y", ("a", "b"), np.arange(2), actual, np.arange(count), weights=weights)
    return Scored(rows, Predictions((score > 0.5).astype(np.int32), np.c_[-score, score]))


@pytest.mark.parametrize(("metric", "reference"), REFERENCES)
# Past 85 thresholds, a place no longer fits in a byte.
@pytest.mark.parametrize(("count", "digits"), [(60, 0), (480, 9), (540, 9), (900, 1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_values_within_scattered_units(metric, reference, count, digits, weighted):
    weights = np.random.default_rng(1).integers(4, size=count) / 3
    scored = scored_rows(count, digits, weights if weighted else None)
    units, scores = Units(np.arange(count) % 3, 3), scored.predicted.y_score[:, 1]
    expected = [
        reference(scored.y_true[own], scores[own], sample_weight=weights[own] if weighted else None)
        for own in (units.of_row == n for n in range(3))
    ]
    found = metric.adapted(scored.rows, 1, None).by_unit(scored, units)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("metric", "reference"), REFERENCES)
def test_a_rows_influence_is_the_slope_of_the_value_in_its_weight(metric, reference):
    scored, step = scored_rows(24, 0), 1e-6
    scores = scored.predicted.y_score[:, 1]
    nudged = [reference(scored.y_true, scores, sample_weight=w) for w in 1 + step * np.eye(24)]
    slopes = (np.array(nudged) - reference(scored.y_true, scores)) / step
    found = metric.adapted(scored.rows, 1, None).influences(scored, Units(np.arange(24), 24))
    assert found == pytest.approx(slopes, abs=1e-6)


def test_a_users_metric_gets_each_resample_in_row_order_with_its_weights():
    def by_order(actual, predicted, sample_weight=None):
        return np.arange(len(actual)) @ (sample_weight * (actual + 2 * predicted))

    scored = scored_rows(30, 1, np.linspace(1, 2, 30))
    metric = supplied_metric(by_order)
    draws = bootstrap_draws(30)[:, : Metric.resamples].astype(int)
    expected = [metric.value(scored[np.repeat(np.arange(30), draw)]) for draw in draws.T]
    assert metric.replicates(scored).tolist() == expected


def test_work_that_is_forgotten_is_done_again_and_earlier_work_is_kept():
    scored = scored_rows(10, 1)
    scored.once("early", lambda: 1)
    with scored.forgetting():
        assert scored.once("late", lambda: 2) == scored.once("late", lambda: 3)
    assert (scored.once("early", lambda: 4), scored.once("late", lambda: 5)) == (1, 5)
