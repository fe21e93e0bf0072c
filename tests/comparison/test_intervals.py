"""One model's interval."""

import dataclasses

import numpy as np
import pytest
from scipy import stats
from stats_cases import assessed, estimate_on_rows, scored_of, scoring_for, splits_of, targets_of

from evaltrack._metrics.predictions import Predictions

METRICS = scoring_for(0).metrics


def with_errors(errors, **parts):
    splits = splits_of(np.zeros(len(errors)), 0, 5)
    return assessed("m", splits, scoring_for(0), Predictions(targets_of(splits) + errors), **parts)


def test_a_loss_without_skew_gets_v_plus_f_on_the_log_scale():
    losses = np.random.default_rng(0).permutation(np.linspace(1, 2, 200))
    v, f = stats.sem(losses) ** 2, stats.sem(losses.reshape(5, -1).mean(axis=1)) ** 2
    reach = stats.t.ppf(0.975, min(199, 4 * ((v + f) / f) ** 2)) * np.sqrt(v + f) / 1.5
    found = with_errors(losses).estimate("cv", METRICS["mae"])
    assert (found.low, found.high) == pytest.approx(1.5 * np.exp([-reach, reach]))


def test_a_heavy_tail_is_allowed_for():
    rng, truth = np.random.default_rng(0), np.exp(0.9**2)
    found = [
        with_errors(rng.lognormal(0, 0.9, 400)).estimate("cv", METRICS["rmse"]) for _ in range(150)
    ]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.9


def test_held_out_rows_borrow_the_tail_that_the_folds_saw():
    rng = np.random.default_rng(0)
    errors, calm = rng.normal(size=500), Predictions(rng.normal(size=100))
    errors[:2] = 15
    splits = splits_of(np.zeros(600), 0, 5)
    folds = tuple(dataclasses.replace(f, test=f.test[f.test >= 100]) for f in splits.folds)
    splits = dataclasses.replace(splits, folds=folds, is_held_out=np.arange(600) < 100)
    model = assessed("m", splits, scoring_for(0), Predictions(errors), held_out=calm)
    alone = estimate_on_rows(METRICS["rmse"], model.held_out)
    assert (
        alone.high < np.sqrt(np.mean(errors**2)) < model.estimate("held_out", METRICS["rmse"]).high
    )


def test_a_few_positives_that_rank_well_do_not_make_auc_sure():
    y = (np.arange(120) >= 108).astype(int)
    scores = np.arange(120.0)
    scores[108] = 106.5  # one pair is out of order
    scored = scored_of(y, Predictions(y, np.column_stack([-scores, scores])), 2)
    assert estimate_on_rows(scoring_for(2).metrics["roc_auc"], scored).low < 0.93
