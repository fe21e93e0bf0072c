"""The doubt in labels and the forecast from a curve, as plain functions."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from report_cases import Study, coded_study
from scipy import special
from sklearn.metrics import average_precision_score

from evaltrack._analyses.forecast import MoreData
from evaltrack._analyses.labels import LabelsToCheck
from evaltrack._comparison.doubts import find_doubts
from evaltrack._data.rows import Rows
from evaltrack._display.blocks import Table
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._metrics.curves import forecast
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.table import built_in_metrics
from evaltrack._publishing.report_file import own_features
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits

METRICS = built_in_metrics()
SIZES = np.array([12, 37, 111, 333, 1000])


def splits_of(actual, labels=(), repeats=1):
    """The last 50 rows are held out."""
    rng, count = np.random.default_rng(1), len(actual)
    rows = Rows("y", labels, np.array(labels, object), actual, np.arange(count))
    folds = [
        Fold(repeat, index, np.sort(test))
        for repeat in range(repeats)
        for index, test in enumerate(np.array_split(rng.permutation(count - 50), 3))
    ]
    return Splits(DESIGNS["k-fold"], rows, np.arange(count) >= count - 50, tuple(folds))


def noisy(share, repeats=1, rows=1200):
    """Splits, which of their labels are swapped, and a maker of models that know the true ones."""
    rng = np.random.default_rng(0)
    true, swapped = rng.integers(4, size=rows), rng.random(rows) < share
    splits = splits_of((true + swapped * rng.integers(1, 4, rows)) % 4, tuple("abcd"), repeats)

    def model(skill, form="margins"):
        scores = rng.normal(size=(len(splits.tested), 4)) + skill * np.eye(4)[true[splits.tested]]
        forms = {"margins": scores, "probabilities": special.softmax(scores, axis=1), "votes": None}
        return Predictions(scores.argmax(axis=1), forms[form], form == "probabilities")

    return splits, swapped, model


def precision(splits, swapped, *predicted):
    found = find_doubts(splits, predicted)
    return average_precision_score(swapped[found.positions], found.doubt)


@pytest.mark.parametrize("form", ["margins", "probabilities", "votes"])
def test_a_model_of_any_form_adds_to_the_others_and_a_useless_one_takes_nothing(form):
    splits, swapped, model = noisy(0.1)
    weak, strong = model(1, "probabilities"), model(3, form)
    both = precision(splits, swapped, weak, strong)
    assert both > precision(splits, swapped, weak) + 0.3
    assert precision(splits, swapped, weak, strong, model(0)) == pytest.approx(both, abs=0.02)


def test_the_unit_of_margins_changes_nothing_and_an_infinite_one_is_survived():
    splits, swapped, model = noisy(0.1)
    predicted = model(3)
    scaled = dataclasses.replace(predicted, y_score=predicted.y_score * 1000 + 7)
    one, other = find_doubts(splits, [predicted]), find_doubts(splits, [scaled])
    assert one.doubt == pytest.approx(other.doubt, abs=1e-3)
    predicted.y_score[:5, 3] = -np.inf
    assert precision(splits, swapped, predicted) > 0.8


@pytest.mark.parametrize("share", [0, 0.1])
def test_the_doubtful_labels_number_about_as_many_as_were_swapped(share):
    splits, swapped, model = noisy(share, repeats=2)
    predicted = [model(3), model(3, "probabilities")]
    found, sampled = find_doubts(splits, predicted), find_doubts(splits, predicted, most=600)
    assert sorted(found.positions) == list(splits.training)
    assert (np.diff(found.doubt) <= 0).all()
    assert found.doubtful == pytest.approx(swapped[splits.training].sum(), rel=0.15, abs=3)
    assert (len(sampled.doubt), sampled.rows) == (600, found.rows)
    assert sampled.doubtful == pytest.approx(found.doubtful, rel=0.25, abs=4)


def test_the_users_copy_shows_the_doubtful_labels_beside_their_texts(tmp_path):
    comparison, data = coded_study(tmp_path)
    own = own_features(comparison.records[0])
    (table,) = (b for b in LabelsToCheck(Leaderboard(comparison)).section(own) if type(b) is Table)
    assert table.header == ["row", "id", "its label", "the models suggest", "doubt", "text"]
    assert len(table.lines) == 10
    for row, key, label, suggested, _, text in table.lines:
        assert data.loc[int(row)].tolist() == [key, text, label] and suggested != label


@pytest.mark.draws
def test_the_forecast_is_answered_and_stands_at_the_same_rows_in_figure_and_table():
    study = Study()
    curve = study.curve(1).replace({"size": {321: 320}})
    analysis = MoreData(Leaderboard(study.compare({"svm": 1}, curve=curve)))
    _, answer, *blocks = analysis.section(None)
    assert re.match(r"(Yes|Perhaps|Probably not)\. For svm, .*\(1,200 more\)", answer.text)
    (table,) = (block for block in blocks if type(block) is Table)
    sizes = [int(re.search(r"\(([\d,]+)", cell)[1].replace(",", "")) for cell in table.header[1:]]
    lines = analysis.figures()["learning-curve-1-svm"].axes[0].lines
    (drawn,) = (line.get_xdata() for line in lines if line.get_linestyle() == "-.")
    assert sizes == np.round(drawn).tolist()


def test_regression_ranks_by_the_residual_of_the_better_model():
    rng = np.random.default_rng(0)
    true = rng.normal(100, 20, 400)
    splits = splits_of(true * np.where(np.arange(400) == 17, 1000, 1))
    predicted = [Predictions(true[splits.tested] + rng.normal(0, sd, 350)) for sd in (30, 1)]
    found = find_doubts(splits, predicted)
    assert found.positions[0] == 17
    assert found.doubt == pytest.approx(abs(splits.rows.y_true[found.positions] - found.suggested))
    assert np.std(found.suggested - true[found.positions]) < 1.1


def ahead(test, metric="error_rate", seen=0.0, sizes=SIZES, rows=1100, half=0.02):
    curve = pd.DataFrame({"repeat": 0, "fold": 0, "size": sizes, "seen": seen, "test": test})
    now, metric = curve["test"].iloc[-1], METRICS.get(metric, metric)
    return forecast(curve, metric, Estimate(now, now - half, now + half), rows)


def test_the_range_holds_a_power_law_and_accuracy_mirrors_the_error():
    errors = SIZES**-0.25
    steps, mirrored = ahead(errors).steps, ahead(1 - errors, "accuracy", seen=1.0).steps
    assert [step.rows for step in steps] == [2200, 4400]
    for step, other in zip(steps, mirrored, strict=True):
        assert step.low < (1000 * step.times) ** -0.25 < step.high
        assert step.value < errors[-1]
        assert (step.low, step.high) == pytest.approx((1 - other.high, 1 - other.low))


def test_no_gain_is_promised_by_a_flat_or_rising_curve_or_beyond_the_training_score():
    for errors in (np.full(5, 0.3), np.linspace(0.2, 0.3, 5)):
        assert ahead(errors).steps[-1].value == pytest.approx(0.3)
    assert 0.29 <= ahead(np.linspace(0.7, 0.3, 5), seen=0.29).steps[-1].value < 0.3


def test_any_curve_of_any_metric_stays_in_bounds():
    rng = np.random.default_rng(0)
    for metric in [*METRICS.values(), Metric("own", "own", True)]:
        low, high = max(metric.low, -3), min(metric.high, 3)
        test, seen = rng.uniform(low - 0.3, high + 0.3, (2, 5)).clip(low, high)
        test[0] = np.nan
        twice, four_times = ahead(test, metric, seen, half=0.5).steps
        for step in (twice, four_times):
            assert metric.low <= step.low <= step.value <= step.high <= metric.high
        assert metric.sign * four_times.value >= metric.sign * twice.value


@pytest.mark.parametrize(
    "given",
    [
        {"test": [np.nan, np.nan, np.nan, 0.3, 0.2]},
        {"test": [0.3, 0.25, 0.2], "sizes": [800, 900, 1000]},
        {"test": [0.3, 0.25, 0.2], "sizes": [10, 20, 36], "rows": 40},
    ],
)
def test_a_curve_that_says_too_little_gives_the_reason(given):
    found = ahead(**given)
    assert not found.steps
    assert "too little" in found.reason
