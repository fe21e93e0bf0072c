"""Values that other people have published, from their tables of scores."""

import pandas as pd
import pytest
from support import pair_of

import evaltrack


def test_scikit_learns_comparison_of_kernels(public_data):
    file = public_data / "oracles" / "sklearn_grid_search_auc.csv"
    result = evaltrack.compare(scores=file, test_ratio="1/9", rope=0.01).to_dict()
    pair = pair_of(result, "rbf", "linear")
    assert (pair["a"], pair["test"], pair["verdict"]) == ("rbf", "corrected_t", "undecided")
    found = pair["paired_t"]["t"], pair["corrected_t"]["t"], pair["p"] / 2
    assert found == pytest.approx((2.611, 0.750, 0.227), abs=5e-4)
    assert (pair["low"], pair["high"]) == pytest.approx((-0.016445, 0.036445), abs=5e-7)
    assert pair["rope"]["equivalent"] == pytest.approx(0.432, abs=5e-4)


def test_benavolis_tutorial(public_data):
    file = public_data / "oracles" / "benavoli_tutorial.csv"
    result = evaltrack.compare(scores=file, test_ratio="1/9", rope=1).to_dict()
    by_dataset = result["datasets"]["pairs"]
    pairs = {name: pair_of({"pairs": own}, "nbc", "aode") for name, own in by_dataset.items()}
    p_values = [pair["corrected_t"]["p"] for pair in pairs.values()]
    assert (len(p_values), sum(p < 0.05 for p in p_values)) == (54, 19)
    published = pd.read_csv(public_data / "oracles" / "benavoli_published_p.csv")["p"]
    assert p_values == pytest.approx(published.tolist(), abs=5.1e-4)
    assert pairs["anneal"]["a"] == "aode"
    expected = {"a_better": 0.954, "equivalent": 0.046, "b_better": 0}
    assert pairs["anneal"]["rope"] == pytest.approx(expected, abs=5e-4)


def test_demsars_ranks(public_data, tmp_path):
    table = pd.read_csv(public_data / "oracles" / "demsar2006_auc.csv")
    # The printed table rounds this pair into a tie that the paper's ranks do not have.
    table.loc[table["dataset"] == "voting", "C4.5+cf"] += 0.0001
    table.to_csv(tmp_path / "auc.csv", index=False)
    ranks = evaltrack.compare(scores=tmp_path / "auc.csv").to_dict()["datasets"]
    expected = dict(zip(table.columns[1:], (3.143, 2.000, 2.893, 1.964), strict=True))
    assert ranks["mean_ranks"] == pytest.approx(expected, abs=5e-4)
    assert ranks["critical_difference"] == pytest.approx(1.25, abs=5e-3)
    # The paper's χ² has no correction for ties.
    ties = sum(
        (line.value_counts() ** 3 - line.value_counts()).sum()
        for _, line in table.iloc[:, 1:].iterrows()
    )
    assert ranks["friedman"]["chi2"] * (1 - ties / (14 * 4 * 15)) == pytest.approx(9.28, abs=5e-3)
