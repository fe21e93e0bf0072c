"""The rows test against docs/deciding-test.md, recomputed plainly."""

import dataclasses
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stats_cases import assessed, compared, guesses, scoring_for, splits_of, targets_of
from support import ROOT, codes, process

from evaltrack._comparison.verdict import weigh_predictions
from evaltrack._metrics.predictions import Predictions
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Fold

ROWS = 200
Y = np.random.default_rng(0).normal(size=ROWS)


class Model:
    """Its losses are absolute errors. `fit_variance` makes each fit good or bad as a whole."""

    def __init__(self, splits, seed, optimism=0.0, fit_variance=0.0, metric="mae"):
        rng, self.splits = np.random.default_rng(seed), splits
        losses = 1 + rng.random(ROWS) + fit_variance * rng.random((len(splits.folds), 1))
        own = list(zip(losses, splits.folds, strict=True))
        self.losses = np.concatenate([loss[fold.test] for loss, fold in own])
        self.test = np.array([loss[fold.test].mean() for loss, fold in own])
        self.train = None
        parts = {}
        if optimism is not None:
            self.train = (
                np.array([loss[splits.train(fold)].mean() for loss, fold in own]) - optimism
            )
            parts["train"] = pd.DataFrame({metric: self.train})
        predicted = Predictions(targets_of(splits) + self.losses)
        self.assessment = assessed(
            "m", splits, scoring_for(0, metric), predicted, test=None, **parts
        )
        self.metric = self.assessment.scoring.metric

    @property
    def by_row(self):
        return pd.Series(self.losses).groupby(self.splits.tested).mean().to_numpy()

    @property
    def on_all_rows(self):
        k = self.splits.folds_per_repeat
        return (self.test + (k - 1) * self.train) / k

    def against(self, other):
        return weigh_predictions(self.assessment, other.assessment, self.metric, 0.05).decisive


def variance_of_mean(values):
    return values.var(ddof=1) / len(values)


def fit_variance(on_all_rows, k):
    return (k - 1) ** 2 / k * on_all_rows.var(ddof=1)


def doubt(models, on_all_rows, v, k):
    optimism = sum((model.test.mean() - model.train.mean()) ** 2 for model in models)
    return min(1, 0.1 + np.sqrt(fit_variance(on_all_rows, k) / v) + optimism / (4 * v))


def excess(model, k):
    v = variance_of_mean(model.by_row)
    return np.clip(fit_variance(model.on_all_rows, k) - v, 0, 6 * v)


LEARNERS = [(0, 0), (0.02, 0), (0.01, 0.01), (0.5, 0), (0, 0.06), (0, 1), (None, 0)]


@pytest.mark.parametrize(("k", "r"), [(5, 1), (10, 1), (2, 5), (5, 3)])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_pair_on_folds(k, r, learner):
    splits = splits_of(Y, 0, k, r)
    a, b = Model(splits, 1, *learner), Model(splits, 2)
    v, f = variance_of_mean(a.by_row - b.by_row), variance_of_mean(a.test - b.test)
    share, more = 1, 0
    if a.train is not None:
        fits = a.on_all_rows - b.on_all_rows
        share, more = (
            doubt([a, b], fits, v, k),
            min(excess(a, k) + excess(b, k), fit_variance(fits, k)),
        )
    total = (1 - share) * v + share * ((1 + (1 - 1 / r) * (1 + 1 / k)) * v + f)
    df = min(ROWS - 1, (k * r - 1) * (total / (share * f)) ** 2)
    found = a.against(b)
    assert (found.error, found.df) == pytest.approx((np.sqrt(total + more), df))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(found.difference) / found.error, df))
    assert b.against(a).p == pytest.approx(found.p)


@pytest.mark.parametrize(("k", "r"), [(5, 1), (5, 3)])
@pytest.mark.parametrize("learner", LEARNERS)
def test_one_model_on_folds(k, r, learner):
    model = Model(splits_of(Y, 0, k, r), 1, *learner)
    v, value = variance_of_mean(model.by_row), model.test.mean()
    beyond = max(0, variance_of_mean(model.test) - v / r)
    unstable, share, more = (1.9 + 0.2 * (1 - 1 / r)) * v + beyond, 1, 0
    if model.train is not None:
        share, more = (1 + doubt([model], model.on_all_rows, v, k)) / 2, excess(model, k)
    df = min(ROWS - 1, (k * r - 1) * unstable / beyond if beyond else np.inf)
    half = stats.t.ppf(0.975, df) * np.sqrt((1 - share) * v + share * unstable + more)
    found = model.assessment.estimate("cv", model.metric)
    assert [found.low, found.high] == pytest.approx(value * np.exp(np.array([-half, half]) / value))


def test_fits_that_agree_show_no_sway_on_uneven_weighted_folds():
    """However optimistic they are: the folds' sizes must not pass for differences in the fits."""
    weights = np.random.default_rng(3).lognormal(size=ROWS)
    splits = splits_of(Y, 0, 5, groups=np.arange(ROWS) ** 2 // 4000, weights=weights)
    losses, scoring = 1 + np.random.default_rng(4).random(ROWS), scoring_for(0, "mae")
    predicted = Predictions((Y + losses)[splits.tested])
    trains = [splits.train(fold) for fold in splits.folds]
    train = pd.DataFrame({"mae": [np.average(losses[t], weights=weights[t]) - 1 for t in trains]})
    known, unknown = (
        assessed("m", splits, scoring, predicted, test=None, train=table).estimate(
            "cv", scoring.metric
        )
        for table in (train, None)
    )
    assert (known.low, known.high) == pytest.approx((unknown.low, unknown.high))


def test_groups_count_as_the_rows_do():
    groups = np.arange(ROWS) // 10
    splits = splits_of(Y, 0, 5, groups=groups)
    a, b = Model(splits, 1, None), Model(splits, 2, None)
    v = variance_of_mean((a.by_row - b.by_row).reshape(-1, 10).mean(axis=1))
    total = (1 + 0.22 * np.log(10)) * (v + variance_of_mean(a.test - b.test))
    assert a.against(b).error == pytest.approx(np.sqrt(total))
    assert a.against(b).df <= 19


def test_leaving_one_out_doubles_the_variance():
    splits = splits_of(Y, 0, "loo")
    a, b = Model(splits, 1), Model(splits, 2)
    assert a.against(b).error == pytest.approx(np.sqrt(2 * variance_of_mean(a.by_row - b.by_row)))


def in_time(times):
    blocks = np.arange(ROWS).reshape(5, -1)
    folds = tuple(Fold(0, n, blocks[n + 1], blocks[: n + 1].ravel()) for n in range(4))
    splits = splits_of(Y, 0, 5, times=times)
    return dataclasses.replace(splits, design=DESIGNS["time"], folds=folds)


def test_folds_in_time_use_the_cosine_variance():
    splits = in_time(np.arange(ROWS))
    a, b = Model(splits, 1), Model(splits, 2)
    d, n = a.by_row - b.by_row, len(splits.tested)
    waves = [np.cos(np.pi * j * (np.arange(n) + 0.5) / n) for j in range(1, 12)]
    v = np.mean([2 * (d @ wave / n) ** 2 for wave in waves])
    total = 1.1 * (v + variance_of_mean(a.test - b.test))
    assert a.against(b).error == pytest.approx(np.sqrt(total))


def test_a_record_without_its_times_keeps_the_fold_test():
    splits = in_time(None)
    assert Model(splits, 1).against(Model(splits, 2)).test.name == "fold"


@pytest.mark.parametrize(
    ("folds", "roles", "warns"),
    [(5, None, False), ("loo", None, False), ("validation", None, True), (0, {"time": "t"}, True)],
)
def test_a_winner_is_warned_of_where_the_design_misses_the_level(folds, roles, warns):
    splits, rng = splits_of(np.arange(ROWS) % 2, 2, folds), np.random.default_rng(0)
    predicted = {f"model {skill}": guesses(rng, targets_of(splits), 2, skill) for skill in (3, 0)}
    assert ("row-test" in codes(compared(splits, "f1", predicted, roles=roles, test=None))) == warns


@pytest.mark.slow
def test_the_calibration_benchmark_runs(tmp_path):
    cells = tmp_path / "cells.csv"
    done = process(sys.executable, ROOT / "benchmarks" / "calibration.py", cells, "--trials", 4)
    assert done.status == 0, done.err
    assert "| Folds in time order | 6 |" in done.out
    assert pd.read_csv(cells).coverage.notna().all()
