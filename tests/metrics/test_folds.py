"""How folds combine, and the intervals, against a plain recomputation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from stats_cases import (
    assessed,
    estimate_on_rows,
    guesses,
    reference,
    scored_of,
    scoring_for,
    splits_of,
    targets_of,
    wrong_on,
)

from evaltrack._metrics.bootstrap import estimate_on_refits
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.table import built_in_metrics


def cross_validation(seed, classes, folds, repeats=1, rows=61, skill=1.0):
    rng = np.random.default_rng(seed)
    actual = rng.permutation(rows) % classes if classes else 1e6 + rng.normal(size=rows)
    if classes > 2:
        actual[actual == 2] = 0
        actual[0] = 2  # leaving out its fold removes a class
    splits = splits_of(actual, classes, folds, repeats)
    y = targets_of(splits)
    predicted = (
        guesses(rng, y, classes, skill) if classes else Predictions(y + rng.normal(size=len(y)))
    )
    return assessed("model", splits, scoring_for(classes), predicted)


@pytest.mark.parametrize(("classes", "k", "repeats"), [(2, 4, 2), (4, 3, 1), (0, 5, 2)])
def test_values_equal_a_plain_recomputation(classes, k, repeats):
    model = cross_validation(0, classes, k, repeats)
    cv = model.cv
    fold = np.repeat(np.arange(k * repeats), cv.splits.fold_sizes)
    for name, metric in model.scoring.metrics.items():

        def on(rows, labels=None, name=name):
            return reference(
                name,
                cv.pooled.y_true[rows],
                cv.pooled.predicted[rows],
                model.scoring,
                labels=labels,
            )

        folds = evidence = [on(fold == j) for j in range(k * repeats)]
        value = np.mean(folds)
        if metric.pooled:
            pooled = [on(fold // k == repeat) for repeat in range(repeats)]
            value = np.mean(pooled)
            evidence = [
                k * pooled[j // k]
                - (k - 1) * on((fold // k == j // k) & (fold != j), range(classes))
                for j in range(k * repeats)
            ]
        estimate = model.estimate("cv", metric)
        assert estimate.folds == pytest.approx(folds), name
        assert cv.fold_pseudo_values(metric) == pytest.approx(evidence), name
        assert estimate.value == pytest.approx(value), name


def test_leave_one_out_pools_every_metric():
    model = cross_validation(0, 2, "loo")
    cv = model.cv
    for name, metric in model.scoring.metrics.items():
        assert cv.value(metric) == pytest.approx(
            reference(name, cv.pooled.y_true, cv.pooled.predicted, model.scoring)
        )


def test_one_vast_error_does_not_wipe_out_the_other_folds():
    splits = splits_of(np.arange(30.0), 0, 3)
    predicted = targets_of(splits) + 1
    predicted[0] = 1e10
    cv = CrossValidation(splits, Predictions(predicted))
    without_it = (
        3 * cv.value(built_in_metrics()["rmse"])
        - cv.fold_pseudo_values(built_in_metrics()["rmse"])[0]
    ) / 2
    assert without_it == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("wrong", "rows"), [(0, 10), (3, 20), (57, 200), (8, 8)])
def test_proportions_get_wilsons_interval(wrong, rows):
    actual = np.arange(rows) % 2
    scored = scored_of(actual, wrong_on(actual, slice(wrong)), 2)
    missed = wrong // 2
    for name, counts in {
        "error_rate": (wrong, rows),
        "recall": (rows // 2 - missed, rows // 2),
    }.items():
        estimate = estimate_on_rows(scoring_for(2).metrics[name], scored)
        expected = stats.binomtest(*counts).proportion_ci(method="wilson")
        assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_copies_of_rows_in_groups_do_not_narrow_the_interval():
    actual = np.arange(40) % 2
    predicted = wrong_on(actual, slice(12))
    copies = np.repeat(np.arange(40), 25)
    single = estimate_on_rows(built_in_metrics()["error_rate"], scored_of(actual, predicted, 2))
    grouped = scored_of(actual[copies], predicted[copies], 2, groups=copies)
    estimate = estimate_on_rows(built_in_metrics()["error_rate"], grouped)
    assert estimate.high - estimate.low == pytest.approx(single.high - single.low, rel=0.2)


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([0, 2, 4]),
    st.sampled_from([2, 5, "loo", "validation"]),
    st.integers(6, 40),
    st.sampled_from([-30, 0, 2, 30]),
)
def test_no_interval_leaves_its_range_or_is_a_point(seed, classes, folds, rows, skill):
    model = cross_validation(seed, classes, folds, rows=rows, skill=skill)
    cv = model.cv
    for metric in model.scoring.metrics.values():
        on_rows, on_refits = (
            estimate_on_rows(metric, cv.first),
            estimate_on_refits(metric, [cv.first] * 2),
        )
        for found in (model.estimate("cv", metric), on_rows, on_refits):
            if not np.isnan(found.low):
                assert metric.low <= found.low <= found.value <= found.high <= metric.high
                assert found.low < found.high, metric.name


def test_a_perfect_model_is_not_certain():
    splits = splits_of(np.arange(100) % 2, 2, 5)
    scoring = scoring_for(2)
    model = assessed("model", splits, scoring, Predictions(targets_of(splits)))
    assert model.estimate("cv", scoring.metrics["error_rate"]).high == pytest.approx(
        0.037, abs=1e-3
    )
    assert model.estimate("cv", scoring.metrics["f1"]).low == pytest.approx(0.925, abs=1e-3)


def test_the_refit_interval_resamples_the_held_out_rows_too():
    actual = np.arange(100) % 2
    same = [scored_of(actual, wrong_on(actual, slice(30)), 2) for _ in range(10)]
    estimate = estimate_on_refits(built_in_metrics()["error_rate"], same)
    assert estimate.replicates == pytest.approx([0.3] * 10)
    assert (estimate.low, estimate.high) == pytest.approx((0.21, 0.39), abs=0.02)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_an_interval_on_a_few_groups_covers_the_truth(count):
    rng, groups, covered = np.random.default_rng(count), np.repeat(np.arange(count), 5), 0
    for _ in range(300):
        errors = rng.normal(10, 1, count)[groups]
        scored = scored_of(np.zeros(len(groups)), Predictions(errors), 0, groups=groups)
        estimate = estimate_on_rows(built_in_metrics()["mae"], scored)
        covered += estimate.low <= 10 <= estimate.high
    assert covered / 300 > 0.92
