"""Scores by segment, against references, and what makes a segment stand out."""

import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.weakness import _fisher
from evaltrack._metrics.predictions import Predictions

_WORLDS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "segments.py"))
World, judged = _WORLDS["World"], _WORLDS["judged"]


def study(**world):
    return _WORLDS["study"](World(**world), np.random.default_rng(5))


@pytest.mark.parametrize("table", [(5, 45, 20, 1930), (300, 700, 1, 19), (1, 1, 0, 9)])
def test_whole_counts_give_fishers_exact_test(table):
    bad, good, other_bad, other_good = table
    here, there = bad + good, other_bad + other_good
    exact = stats.fisher_exact(np.reshape(table, (2, 2)), "greater").pvalue
    assert _fisher(bad / here, here, other_bad / there, there) == pytest.approx(exact, rel=0.01)


def test_a_segments_score_is_weighted_and_averaged_over_repeats():
    assessments = study(metric="f1", repeats=2, weights=True)
    record, segment = assessments[0].record, judged(assessments)[3]
    rows, repeats = record.splits.tested_rows, record.splits.fold_numbers[0]
    inside = rows.segments[0].codes == 3
    expected = [
        metrics.f1_score(rows.y_true[at], record.cv.y_pred[at], sample_weight=rows.weights[at])
        for at in (inside & (repeats == repeat) for repeat in (0, 1))
    ]
    estimate = segment.estimates["a"]
    assert estimate.low < estimate.value == pytest.approx(np.mean(expected))
    assert segment.rows == inside.sum() / 2


@pytest.mark.parametrize("world", [{}, {"metric": "roc_auc"}, {"metric": "rmse", "classes": 0}])
def test_only_the_noisy_segment_is_weak(world):
    found = judged(study(rows=4000, noise=(4, 4), **world))
    assert [each.name for each in found if each.is_weak or each.changes_winner] == ["0"]


@pytest.mark.parametrize("repeats", [0, 1])
def test_the_winner_changes_where_the_runner_up_is_better(repeats):
    found = judged(study(rows=4000, handicap=1.4, noise=(1, 0.1), repeats=repeats))
    assert [(each.name, each.pair.b) for each in found if each.changes_winner] == [("0", "b")]


def test_a_segment_is_not_weak_for_its_size_alone():
    def found(actual, predicted):
        return (actual == predicted).sum()

    segments = judged(study(metric=found, unequal=True, repeats=0)[:1])
    assert segments[0].estimates["a"].high < segments[0].elsewhere / 5
    assert not any(each.is_weak for each in segments)


def test_segments_are_not_weak_because_auc_is_higher_across_them():
    assessment = study(metric="roc_auc", repeats=0, rows=4000)[0]
    record, rng = assessment.record, np.random.default_rng(0)
    rows = record.splits.rows
    codes = (rng.random(len(rows)) < 0.1 + 0.8 * rows.y_true).astype(int)
    column = dataclasses.replace(rows.segments[0], codes=codes)
    predicted = Predictions(
        record.held_out.y_pred, record.held_out.y_score + np.outer(codes, [0, 1])
    )
    splits = _WORLDS["segmented"](record.splits, (column,))
    shifted = Assessment(dataclasses.replace(record, splits=splits, held_out=predicted))
    whole = record.scoring.metric.value(shifted.held_out)
    for each in judged([shifted]):
        assert each.estimates["a"].high < whole and not each.is_weak
