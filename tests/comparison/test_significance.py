"""The tests' formulas, against SciPy or a plain reference."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import evaltrack
from evaltrack._comparison.significance.classic import CorrectedTTest
from evaltrack._comparison.significance.evidence import Basis
from evaltrack._comparison.verdict import Findings, judge_family
from evaltrack._metrics.table import built_in_metrics
from evaltrack.stats._best import holm
from evaltrack.stats._result import student

seeds = st.integers(0, 2**32)


def plain_holm(p_values):
    ordered = sorted(p_values)
    steps = [(len(ordered) - place) * p for place, p in enumerate(ordered)]
    return [min(1, max(steps[: ordered.index(p) + 1])) for p in p_values]


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_equals_its_definition_and_skips_undefined_tests(p_values):
    found = holm(np.array([np.nan, *p_values]))
    assert found == pytest.approx([np.nan, *plain_holm(p_values)], nan_ok=True)


@pytest.mark.parametrize("df", [4, 9, 99])
def test_the_detectable_difference_has_80_percent_power(df):
    findings = Findings(CorrectedTTest().evidence(Basis.FOLDS, student(0, 1, df, 0.05)), 1)
    shift = judge_family([("a", "b", findings)], built_in_metrics()["mae"], 0.05, None, None)[
        0
    ].detectable
    assert stats.nct.sf(stats.t.ppf(0.975, df), df, shift) == pytest.approx(0.8, abs=0.01)


@settings(max_examples=8)
@given(seeds, st.sampled_from([5, 14, 30]), st.integers(3, 4), st.booleans())
def test_friedman_and_wilcoxon_equal_scipys(seed, count, models, lower):
    whole = pd.DataFrame(np.random.default_rng(seed).integers(60, 80, (count, models)))
    whole = whole.add_prefix("model ")
    # In hundredths, rounding would part differences that are tied.
    table = (whole / 100).assign(dataset=[f"set {number}" for number in range(count)])
    result = evaltrack.compare(scores=table, lower_is_better=lower).to_dict()
    chi2, p = stats.friedmanchisquare(*whole.to_numpy().T)
    assert result["datasets"]["friedman"] == pytest.approx({"chi2": chi2, "p": p})
    ranks = whole.rank(axis=1, ascending=lower).mean().to_dict()
    assert result["datasets"]["mean_ranks"] == pytest.approx(ranks)
    expected = [stats.wilcoxon(whole[pair["a"]], whole[pair["b"]])[1] for pair in result["pairs"]]
    assert [pair["p"] for pair in result["pairs"]] == pytest.approx(expected)
    assert [pair["p_holm"] for pair in result["pairs"]] == pytest.approx(plain_holm(expected))
