"""The rows test in studies: the same as `evaltrack.stats` gives, and its other designs."""

import dataclasses
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats as reference
from stats_cases import assessed, compared, guesses, scoring_for, splits_of, targets_of, wrong_on
from support import ROOT, by_name, codes, process

from evaltrack import stats
from evaltrack._comparison.of_records import compare_records
from evaltrack._comparison.verdict import weigh_predictions
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.groups import VerdictOptions
from evaltrack._report.report import Report
from evaltrack._report.terminal import summary_text
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Fold

ROWS = 200
Y = np.random.default_rng(0).normal(size=ROWS)
CLASSES = np.arange(ROWS) % 2


def by_repeat(splits, values):
    """From the order of the predictions to a line for each repeat, in the rows' order."""
    table = np.empty((splits.repeats, len(splits.rows)))
    table[splits.fold_numbers[0], splits.tested] = values
    return table


@pytest.mark.parametrize("metric", ["error_rate", "log_loss"])
@pytest.mark.parametrize(
    "design",
    [
        {"folds": 7},
        {"folds": 5, "repeats": 3},
        {"folds": "loo"},
        {"folds": 5, "groups": np.arange(ROWS) ** 2 // 1500},
    ],
)
def test_a_study_says_what_the_public_functions_do(metric, design):
    splits, rng = splits_of(CLASSES, 2, **design), np.random.default_rng(0)
    y = targets_of(splits)
    predicted = {f"m{n}": guesses(rng, y, 2, skill) for n, skill in enumerate((2, 1.8, 1.3, 0.9))}
    losses = {
        name: by_repeat(splits, own.y_pred != y)
        if metric == "error_rate"
        else by_repeat(splits, -np.log(own.y_score[np.arange(len(y)), y]))
        for name, own in predicted.items()
    }
    known = by_repeat(splits, splits.fold_numbers[1]), design.get("groups")
    result = compared(splits, metric, predicted)
    for pair in result["pairs"]:
        found = stats.rows_test(losses[pair["a"]], losses[pair["b"]], *known)
        for key in ("difference", "low", "high", "p"):
            assert pair[key] == pytest.approx(getattr(found, key))
    kept = [model["name"] for model in result["models"] if model["could_be_best"]]
    assert kept == stats.best_set(losses, *known) and 0 < len(kept) < 4


def test_every_row_counts_however_many_there_are():
    splits = splits_of(np.zeros(6000), 0, 5)
    a, b = np.random.default_rng(0).random((2, 6000))
    (pair,) = compared(splits, "mae", {"a": Predictions(a), "b": Predictions(b)})["pairs"]
    assert pair["p"] == pytest.approx(stats.rows_test(a, b, splits.fold_numbers[1]).p)


def test_training_scores_change_nothing():
    splits, scoring = splits_of(CLASSES, 2, 5), scoring_for(2)
    a, b = (guesses(np.random.default_rng(n), targets_of(splits), 2) for n in (1, 2))

    def found(**parts):
        one, other = (assessed("m", splits, scoring, own, **parts) for own in (a, b))
        evidence = weigh_predictions(one, other, scoring.metric, 0.05).decisive
        return evidence.p, one.estimate("cv", scoring.metric).low

    assert found() == found(train=pd.DataFrame({"error_rate": np.linspace(0, 0.2, 5)}))


def in_time(times):
    blocks = np.arange(ROWS).reshape(5, -1)
    folds = tuple(Fold(0, n, blocks[n + 1], blocks[: n + 1].ravel()) for n in range(4))
    splits = splits_of(Y, 0, 5, times=times)
    return dataclasses.replace(splits, design=DESIGNS["time"], folds=folds)


@pytest.mark.slow
def test_the_calibration_benchmark_runs(tmp_path):
    cells = tmp_path / "cells.csv"
    done = process(sys.executable, ROOT / "benchmarks" / "calibration.py", cells, "--trials", 3)
    assert done.status == 0, done.err
    assert "| Folds in time order | 6 |" in done.out
    assert pd.read_csv(cells).query("kind == 'model'").coverage.notna().all()


def in_time_losses(splits):
    a, b = np.random.default_rng(1).random((2, len(splits.tested))) * [[1], [2]]
    predicted = {"a": Predictions(targets_of(splits) + a), "b": Predictions(targets_of(splits) + b)}
    return a - b, compared(splits, "mae", predicted)


def test_folds_in_time_use_the_cosine_variance():
    d, result = in_time_losses(in_time(np.arange(ROWS)))
    waves = [np.cos(np.pi * j * (np.arange(len(d)) + 0.5) / len(d)) for j in range(1, 12)]
    v = np.mean([2 * (d @ wave / len(d)) ** 2 for wave in waves])
    f = d.reshape(4, -1).mean(axis=1).var(ddof=1) / 4
    half = reference.t.ppf(0.975, min(11, 3 * ((v + f) / f) ** 2)) * np.sqrt(v + f)
    assert result["pairs"][0]["high"] == pytest.approx(d.mean() + half)


def test_a_record_without_its_times_gets_the_corrected_t():
    (pair,) = in_time_losses(in_time(None))[1]["pairs"]
    assert (pair["test"], pair["p"]) == ("corrected_t", pair["corrected_t"]["p"])


@pytest.mark.parametrize(
    ("held_out", "verdict", "p"),
    [
        (None, "undecided", None),
        ((2, 30), "a_better", 2 / 2**28),
        ((5, 6), "undecided", 1),
        ((30, 2), "undecided", 1),
    ],
)
def test_one_split_names_a_winner_only_if_the_final_fits_agree(held_out, verdict, p):
    splits, scoring = splits_of(np.arange(600) % 2, 2, "validation"), scoring_for(2)
    splits = dataclasses.replace(splits, is_held_out=np.arange(600) < 100)
    y, sides = targets_of(splits), []
    for n, (name, wrong) in enumerate({"a": 10, "b": 150}.items()):
        final = held_out and wrong_on(splits.held_out_rows.y_true, slice(held_out[n]))
        sides.append(assessed(name, splits, scoring, wrong_on(y, slice(wrong)), held_out=final))
    report = Report(compare_records(sides, VerdictOptions()))
    result = report.document(every_metric=False)
    (pair,) = result["pairs"]
    assert (pair["verdict"], pair["p_holm"]) == (verdict, p and pytest.approx(p))
    assert by_name(result)["b"]["could_be_best"] == (verdict == "undecided")
    assert ("no winner is named" in summary_text(report)) == (held_out is None)


@pytest.mark.parametrize("metric", ["recall", "f1", "balanced_accuracy", "roc_auc"])
def test_four_positives_prove_nothing_however_many_negatives(metric):
    splits = splits_of((np.arange(400) >= 396).astype(int), 2, 0)
    y = targets_of(splits)
    predicted = {"a": Predictions(y, np.eye(2)[y]), "b": Predictions(0 * y, np.eye(2)[0 * y])}
    assert compared(splits, metric, predicted)["pairs"][0]["verdict"] == "undecided"


def test_a_winner_is_warned_of_where_the_order_in_time_is_lost():
    splits, rng = splits_of(CLASSES, 2, 0), np.random.default_rng(0)
    predicted = {f"model {skill}": guesses(rng, targets_of(splits), 2, skill) for skill in (3, 0)}
    assert "row-test" in codes(compared(splits, "f1", predicted, roles={"time": "t"}))
    assert "row-test" not in codes(compared(splits, "f1", predicted))
