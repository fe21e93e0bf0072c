"""Which test decides between recorded models, and what the verdict is."""

import numpy as np
import pytest
from scipy import stats
from stats_cases import (
    assessed,
    compared,
    fold_starts,
    guesses,
    scoring_for,
    splits_of,
    targets_of,
    wrong_on,
)
from support import by_name, codes

from evaltrack._comparison.verdict import default_region, weigh_predictions
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.table import built_in_metrics


def rivals(splits, **skills):
    rng = np.random.default_rng(1)
    return {name: guesses(rng, targets_of(splits), 2, skill) for name, skill in skills.items()}


def two_classes(rows, folds, repeats=1, groups=None):
    return splits_of(np.arange(rows) % 2, 2, folds, repeats, groups)


@pytest.mark.parametrize("k", [2, 5, 10])
def test_a_pair_on_folds_has_the_textbook_tests_too(k):
    splits = two_classes(203, k)
    result = compared(splits, "error_rate", rivals(splits, a=1.5, b=0.5))
    (pair,) = result["pairs"]
    a, b = (model["cv"]["error_rate"]["folds"] for model in result["models"])
    t, p = stats.ttest_rel(a, b)
    assert pair["paired_t"] == pytest.approx({"t": t, "df": k - 1, "p": p})
    assert pair["corrected_t"]["t"] == pytest.approx(t / np.sqrt(1 + k / (k - 1)))
    assert pair["test"] == "rows" and -1 <= pair["low"] < pair["difference"] < pair["high"] <= 1


@pytest.mark.parametrize("metric", ["error_rate", "accuracy"])
def test_mcnemar_decides_on_held_out_rows(metric):
    splits = two_classes(120, 0)
    y = targets_of(splits)
    predicted = {"a": wrong_on(y, slice(5)), "b": wrong_on(y, slice(3, 20))}
    (pair,) = compared(splits, metric, predicted)["pairs"]
    assert (pair["test"], pair["a"], pair["verdict"]) == ("mcnemar", "a", "a_better")
    assert pair["p"] == pytest.approx(stats.binomtest(3, 18).pvalue)
    assert pair["difference"] == pytest.approx(built_in_metrics()[metric].sign * 12 / len(y))


def test_grouped_rows_are_tested_by_groups():
    """All of a's lead comes from one group, which McNemar's test would count 20 times."""
    splits = two_classes(400, 0, groups=np.arange(400) // 20)
    y = targets_of(splits)
    predicted = {"a": Predictions(y), "b": wrong_on(y, slice(20))}
    (pair,) = compared(splits, "error_rate", predicted)["pairs"]
    assert (pair["test"], pair["verdict"]) == ("rows", "undecided")


@pytest.mark.parametrize(("rows", "verdict"), [(290, "undecided"), (310, "equivalent")])
def test_identical_models_are_equivalent_only_on_enough_rows(rows, verdict):
    splits = two_classes(rows, 5)
    predicted = rivals(splits, a=1)["a"]
    (pair,) = compared(splits, "error_rate", {"a": predicted, "b": predicted})["pairs"]
    assert pair["paired_t"] == pair["corrected_t"] == {"t": 0, "df": 4, "p": 1}
    assert (pair["verdict"], pair["p"], pair["high"]) == (
        verdict,
        1,
        pytest.approx(3 / rows, rel=0.02),
    )


def test_a_constant_difference_goes_to_the_rows():
    splits = two_classes(50, 5)
    y = targets_of(splits)
    predicted = {"a": Predictions(y), "b": wrong_on(y, fold_starts(splits))}
    (pair,) = compared(splits, "error_rate", predicted)["pairs"]
    assert pair["paired_t"] == pair["corrected_t"] == {"t": None, "df": 4, "p": None}
    assert (pair["test"], pair["verdict"]) == ("rows", "undecided")


def test_a_metric_missing_in_some_folds_uses_the_others():
    splits = splits_of((np.arange(100) < 3).astype(int), 2, 5)
    result = compared(splits, "roc_auc", rivals(splits, a=1, b=0.2))
    found = by_name(result)["a"]["cv"]["roc_auc"]
    defined = [value for value in found["folds"] if value is not None]
    assert (len(defined), found["value"]) == (3, pytest.approx(np.mean(defined)))
    assert result["pairs"][0]["corrected_t"]["df"] == 2
    assert "undefined-metric" in codes(result)


def test_a_model_without_the_metric_comes_last_and_is_not_judged():
    splits = two_classes(100, 5)
    predicted = {"perfect": Predictions(targets_of(splits)), **rivals(splits, a=1)}
    result = compared(splits, "log_loss", predicted)
    assert list(by_name(result)) == ["a", "perfect"]
    assert (result["pairs"][0]["verdict"], result["pairs"][0]["p"]) == ("undecided", None)


def test_baselines_are_a_holm_family_of_their_own():
    splits = two_classes(300, 10)
    predicted = rivals(splits, a=2, b=0.8, chance=0)
    between, *against = compared(splits, "error_rate", predicted, baselines=["chance"])["pairs"]
    assert between["p_holm"] == between["p"]
    assert against[0]["p_holm"] == pytest.approx(2 * against[0]["p"])


def test_every_open_pair_must_pass_the_same_holm_level():
    splits = two_classes(200, 10)
    for pair in compared(splits, "error_rate", rivals(splits, a=1, b=1, c=1), test="corrected-t")[
        "pairs"
    ]:
        error = (pair["high"] - pair["low"]) / 2 / stats.t.ppf(0.975, 9)
        reach = stats.t.ppf(1 - 0.025 / 3, 9) + stats.t.ppf(0.8, 9)
        assert pair["detectable"] == pytest.approx(reach * error)
        assert pair["rows_needed"] > 200


def test_a_sure_difference_inside_the_region_is_negligible():
    splits = two_classes(300, 10)
    (pair,) = compared(splits, "error_rate", rivals(splits, a=2, b=0.5), rope=0.9)["pairs"]
    assert (pair["verdict"], pair["negligible"]) == ("a_better", True)


@pytest.mark.parametrize(
    ("name", "best", "region"),
    [
        ("error_rate", 0.3, 0.01),
        ("error_rate", 0.0045, 0.00045),
        ("r2", 0.98, 0.002),
        ("rmse", 250, 2.5),
        ("cost", 0.5, 0.005),
    ],
)
def test_the_default_region(name, best, region):
    scoring = scoring_for(2, costs=np.array([[0, 0.2], [1, 0]]))
    assert default_region((built_in_metrics() | scoring.metrics)[name], best) == pytest.approx(
        region
    )


def test_refits_that_always_win_on_these_rows_still_leave_doubt():
    splits, scoring = two_classes(200, 0), scoring_for(2)
    y = targets_of(splits)
    a, b = (
        assessed(name, splits, scoring, predicted, bootstrap=(predicted,) * 20)
        for name, predicted in (("a", wrong_on(y, slice(20))), ("b", wrong_on(y, slice(20, 43))))
    )
    refits = weigh_predictions(a, b, scoring.metric, 0.05).refits
    assert (refits.a_wins, refits.difference) == (1, pytest.approx(-0.03))
    assert refits.low < 0 < refits.high


@pytest.mark.parametrize("metric", ["error_rate", "accuracy"])
def test_folds_that_differ_only_in_size_do_not_decide(metric):
    splits = two_classes(128, 5)
    actual, starts = targets_of(splits), fold_starts(splits)[:, None]
    predicted = {
        name: wrong_on(actual, (starts + np.arange(n)).ravel())
        for name, n in zip("ab", (5, 6), strict=True)
    }
    found = compared(splits, metric, predicted)
    pair = found["pairs"][0]
    assert (pair["test"], pair["verdict"]) == ("rows", "undecided")
    estimate = by_name(found)["a"]["cv"][metric]
    assert estimate["high"] - estimate["low"] > 0.1
