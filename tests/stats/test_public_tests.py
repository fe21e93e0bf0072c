"""`evaltrack.stats`, against SciPy or the formula written out."""

import doctest
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as reference
from support import process

import evaltrack
from evaltrack import InputError, stats

seeds = st.integers(0, 2**32)


def of_mean(values):
    return np.var(values, ddof=1) / len(values)


def assert_students(found, difference, variance, df, alpha=0.05):
    posterior = reference.t(df, difference, np.sqrt(variance))
    assert (found.difference, found.df) == pytest.approx((difference, df))
    assert (found.low, found.high) == pytest.approx(posterior.interval(1 - alpha))
    assert found.p == pytest.approx(2 * min(posterior.cdf(0), posterior.sf(0)))


@given(seeds, st.sampled_from([2, 5, 10, 60]), st.integers(1, 3), st.booleans())
def test_the_rows_test_is_v_plus_f(seed, k, repeats, is_zero_one):
    rng, n = np.random.default_rng(seed), 60
    a, b = rng.integers(2, size=(2, repeats, n)) if is_zero_one else rng.random((2, repeats, n))
    folds = np.array([rng.permutation(n) % k for _ in range(repeats)])
    d = a - b
    v = of_mean(d.mean(axis=0)) + is_zero_one * (1.5 / n) ** 2
    f = of_mean(
        [line[own == j].mean() for line, own in zip(d, folds, strict=True) for j in range(k)]
    )
    total = (2 - 1 / repeats) * v + f
    df = min(n - 1, (k * repeats - 1) * (total / f) ** 2) if f else n - 1
    found = stats.rows_test(a.squeeze(), b.squeeze(), folds.squeeze(), alpha=0.1)
    assert_students(found, d.mean(), total, df, 0.1)


def test_without_folds_it_is_students_test_of_the_rows():
    a, b = np.random.default_rng(0).random((2, 40))
    assert stats.rows_test(a, b).p == pytest.approx(reference.ttest_rel(a, b).pvalue)


def test_copies_of_a_row_count_once_in_a_group():
    a, b = np.random.default_rng(0).random((2, 40))
    folds, names = np.arange(40) % 5, [f"site {n}" for n in range(40)]
    copied = stats.rows_test(*(np.repeat(own, 7) for own in (a, b, folds, names)))
    assert vars(copied) == pytest.approx(vars(stats.rows_test(a, b, folds)))


def test_a_few_rows_make_no_winner():
    wrong = np.arange(1000) < 4
    assert stats.rows_test(wrong, np.zeros(1000)).p > 0.1
    same = stats.rows_test(wrong, wrong, np.arange(1000) % 5)
    assert (same.p, same.high) == (1, pytest.approx(3 / 1000, rel=0.02))


@given(seeds, st.integers(2, 100), st.floats(0.01, 1))
def test_the_t_tests(seed, count, ratio):
    a, b = np.random.default_rng(seed).random((2, count))
    found, expected = stats.paired_t(a, b), reference.ttest_rel(a, b)
    assert (found.t, found.p) == pytest.approx(expected)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())
    variance = (1 / count + ratio) * np.var(a - b, ddof=1)
    assert_students(stats.corrected_t(a, b, ratio), np.mean(a - b), variance, count - 1)


@given(st.integers(0, 60), st.integers(1, 60), st.integers(1, 500))
def test_mcnemar_is_the_exact_binomial_test(only_a, only_b, agreed):
    kinds = np.repeat([0, 1, 2], [only_a, only_b, agreed])
    found = stats.mcnemar(kinds == 0, kinds == 1)
    assert found.p == pytest.approx(reference.binomtest(only_a, only_a + only_b).pvalue)
    assert -1 <= found.low < found.difference < found.high <= 1
    assert found.p < 0.05 or found.low <= 0 <= found.high


LINE = np.arange(6.0)


@pytest.mark.parametrize(
    ("test", "arguments", "message"),
    [
        (stats.rows_test, (LINE, LINE[:5]), "`loss_a` has 6, `loss_b` has 5"),
        (stats.rows_test, (LINE, LINE[:, None]), "has the shape"),
        (stats.rows_test, (LINE, [1, 2, None, 4, 5, 6]), "missing"),
        (stats.rows_test, (LINE, list("abcdef")), "array of numbers"),
        (stats.rows_test, (LINE, LINE, 5), "a label for each row"),
        (stats.rows_test, (LINE, LINE, [0] * 6), "two different labels"),
        (stats.rows_test, (LINE, LINE, None, [0, 0, 1, 1, None, 2]), "missing in 1 row"),
        (stats.rows_test, ([LINE] * 2, [LINE] * 2), "needs `folds`"),
        (stats.rows_test, (pd.Series(LINE), pd.Series(LINE)[::-1]), "different indexes"),
        (stats.mcnemar, (LINE, LINE), "True or False"),
        (stats.paired_t, ([1], [2]), "at least two"),
        (stats.corrected_t, (np.ones(50), np.ones(50)), "Give `test_ratio`"),
        (stats.best_set, (np.ones((3, 50)),), "a column for each model"),
        (stats.best_set, ({},), "at least one model"),
    ],
)
def test_doubtful_arrays_are_refused(test, arguments, message):
    with pytest.raises(InputError, match=message):
        test(*arguments)


@pytest.mark.parametrize("name", [name for name in stats.__all__ if name.islower()])
def test_the_example_in_the_help_is_true(name):
    text = getattr(stats, name).__doc__
    examples = doctest.DocTestParser().get_doctest(text, {"evaltrack": evaltrack}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed


@pytest.mark.slow
def test_it_loads_no_tracker():
    script = "import evaltrack, sys; evaltrack.stats.paired_t; sys.exit('mlflow' in sys.modules)"
    assert process(sys.executable, "-c", script).status == 0
