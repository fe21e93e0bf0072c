"""The models that could be best."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats as reference

from evaltrack import stats
from evaltrack.stats._best import could_be_best

FOLDS = np.arange(100) % 5


@given(st.integers(0, 2**32), st.floats(0, 0.6))
def test_of_two_models_it_is_the_pairs_verdict(seed, gap):
    a, b = np.random.default_rng(seed).normal([[0], [gap]], size=(2, 100))
    has_winner = stats.rows_test(a, b, FOLDS).p < 0.05
    assert len(stats.best_set({"a": a, "b": b}, FOLDS)) == 2 - has_winner


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_neither_the_order_nor_the_form_of_the_models_matters(seed):
    rng = np.random.default_rng(seed)
    losses = rng.normal(np.linspace(0, 0.7, 8), size=(100, 8))
    kept = stats.best_set(losses, FOLDS)
    assert kept[0] == losses.mean(axis=0).argmin()
    assert stats.best_set(pd.DataFrame(losses)[rng.permutation(8)], FOLDS) == kept


@pytest.mark.parametrize(("rivals", "critical"), [(2, 2.212), (5, 2.511), (9, 2.686)])
def test_independent_models_get_dunnetts_critical_value(rivals, critical):
    """Those of his (1955) table, one-sided at 0.025."""

    def stays(z):
        p, behind = np.ones((rivals + 1,) * 2), np.zeros((rivals + 1,) * 2, bool)
        np.fill_diagonal(p, np.nan)
        p[0, 1] = p[1, 0] = 2 * reference.norm.sf(z)
        behind[0, 1] = True
        return could_be_best(p, behind, np.eye(rivals + 1), 0.05)[0]

    assert stays(critical - 0.025) and not stays(critical + 0.025)


def test_one_of_many_equal_models_is_seldom_ruled_out():
    rng = np.random.default_rng(0)
    kept = [len(stats.best_set(rng.normal(size=(100, 12)))) for _ in range(40)]
    assert 0.95 < np.mean(kept) / 12 < 1


def test_it_leaves_nine_of_59_language_models(public_data):
    items = pd.read_csv(public_data / "items" / "mbpp-plus.csv")
    passed = items.pivot(index="item", columns="model", values="passed")
    assert len(stats.best_set(1 - passed)) == 9
