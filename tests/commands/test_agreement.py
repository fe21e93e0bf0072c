from itertools import combinations
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from support import QUICK, cli, codes

import evaltrack

LONG = {"id": "id", "coder": "coder", "target": "value"}
TONES = np.array(["low", "mid", "high"], object)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def coded(rows=300, shares=(0.3, 0.4, 0.3), seed=0, **rights):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), rows, p=shares)
    return pd.DataFrame(
        {
            name: np.where(rng.random(rows) < right, truth, rng.choice(len(shares), rows, p=shares))
            for name, right in (rights or {"a": 0.8, "b": 0.8, "c": 0.8}).items()
        }
    )


def found(table, **options):
    return evaltrack.agreement(table, **options).to_dict()


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 5), st.booleans())
def test_alpha_and_kappa_equal_the_reference_packages(seed, coders, ordinal):
    rng = np.random.default_rng(seed)
    table = coded(40, (0.2, 0.3, 0.1, 0.4), seed, **dict.fromkeys("abcde"[:coders], 0.6))
    table = table.mask(rng.random(table.shape) < 0.2)
    ours, level = found(table, ordinal=ordinal), "ordinal" if ordinal else "nominal"
    theirs = krippendorff.alpha(table.to_numpy().T, level_of_measurement=level)
    assert ours["alpha"]["low"] < ours["alpha"]["value"] == pytest.approx(theirs)
    pairs = {(pair["a"], pair["b"]): pair for pair in ours["pairs"]}
    for a, b in combinations(table, 2):
        both, pair = table[[a, b]].dropna().to_numpy().T, pairs[a, b]
        assert (pair["rows"], pair["agreement"]) == (both.shape[1], np.mean(both[0] == both[1]))
        assert pair["kappa"] == pytest.approx(cohen_kappa_score(*both))
        if ordinal:
            weighted = cohen_kappa_score(*both, weights="quadratic", labels=range(4))
            assert pair["weighted_kappa"] == pytest.approx(weighted)
    for own in ours["classes"]:
        alone = (table == int(own["label"])).astype(float).mask(table.isna()).to_numpy().T
        assert own["alpha"]["value"] == pytest.approx(krippendorff.alpha(alone))


@pytest.mark.parametrize(
    ("name", "nominal", "ordinal"),
    [("manual_coding", 0.6563, 0.8137), ("crowdcodings", 0.5335, 0.6753)],
)
def test_real_coders_have_their_known_alpha(public_data, name, nominal, ordinal):
    file = public_data / "coders" / f"{name}.csv"
    values = [found(file, **LONG, ordinal=own)["alpha"]["value"] for own in (False, True)]
    assert values == pytest.approx([nominal, ordinal], abs=5e-5)


def test_long_and_wide_tables_in_any_order_and_spelling_give_the_same():
    wide = coded().assign(id=range(300))
    long = wide.melt("id", var_name="coder").sample(frac=1, random_state=0)
    typed = wide.assign(
        a=wide["a"].astype(float), b="+" + wide["b"].astype(str), text=wide["id"].map("a {}".format)
    )
    expected = found(wide, id="id", ordinal=True)
    for own in (found(long, **LONG, ordinal=True), found(typed, ordinal=True)):
        assert all(own[key] == expected[key] for key in ("alpha", "classes", "pairs", "ties"))
    words = wide[[*"abc"]].apply(lambda own: TONES[own]).assign(c=lambda own: own["c"].str.title())
    merged = found(words, order="low, mid, High", merge_labels=True)
    assert merged["alpha"] == expected["alpha"]


def test_rows_without_a_dispute_do_not_show_that_there_are_none():
    alpha = found(coded(20, a=1, b=1))["alpha"]
    assert alpha["value"] == alpha["high"] == 1 and 0.6 < alpha["low"] < 0.85


def test_the_careless_coder_stands_out_even_where_each_row_has_two():
    table = coded(600, a=0.9, b=0.9, c=0.9, d=0.4)
    in_pairs = table.where(np.random.default_rng(0).random(table.shape).argsort() < 2)
    for own in (table, in_pairs):
        result = found(own)
        assert result["stands_out"] == "d"
        assert result["alpha_without"]["value"] == found(own.drop(columns="d"))["alpha"]["value"]
    assert found(table.drop(columns="d"))["stands_out"] is None


def test_systems_get_their_verdicts_and_stay_out_of_alpha():
    table = coded(800, a=0.8, b=0.8, good=1, same=0.8, poor=0.5, few=0.8)
    table.loc[30:, "few"] = None
    result = found(table, system=["good", "same", "poor", "few"])
    verdicts = [own["verdict"] for own in result["systems"]]
    assert verdicts == ["better", "as_good", "worse", "undecided"]
    assert result["systems"][3]["missing"] == 770
    assert result["alpha"] == found(table[["a", "b"]])["alpha"]


def test_a_constant_or_chatter_is_worse_however_common_one_class_is():
    table = coded(2000, (0.97, 0.03), a=0.9, b=0.9).assign(lazy=0)
    table["chatty"] = table["a"].astype(str).where(table.index % 2 == 0, "Sorry, no.")
    for ordinal in (False, True):
        result = found(table, system=["lazy", "chatty"], ordinal=ordinal)
        assert [own["verdict"] for own in result["systems"]] == ["worse", "worse"]
        assert codes(result) == {"invalid-answers"}


@pytest.mark.draws
@pytest.mark.slow
def test_the_sheet_has_every_row_and_run_learns_no_codes_from_it(client):
    table = coded(90, a=0.7, b=0.7, llm=1).apply(lambda own: np.array(["<b>", "=1", "$x$"])[own])
    table.assign(size=np.random.default_rng(1).normal(size=90)).to_csv("wide.csv", index=False)
    asked = ["--system", "llm", "--target", "tone", "--output", "out.xlsx", "--report", "page.html"]
    done = cli("agreement", "wide.csv", *asked, "--json")
    sheet, is_tie = pd.read_excel("out.xlsx", engine="calamine"), table["a"] != table["b"]
    assert (sheet["tie"] == is_tie).all() and done.json["ties"] == is_tie.sum()
    assert ((sheet["tone"] == table["a"]) | (sheet["tone"] == table["b"])).all()
    assert 0.2 < (sheet["tone"] == table["a"])[is_tie].mean() < 0.8
    page = Path("page.html").read_text()
    assert "<b>" not in page and "Calderon, N." in page and page.count("<img") == 2
    for data in ("out.xlsx", sheet.drop(columns=["tie", "disputed"])):
        study = evaltrack.run("tree", data=data, target="tone", **QUICK)
        assert study.to_dict()["rows"]["used"] == 90 and study.leaderboard["cv"].min() > 0.4


def test_the_majority_is_the_commonest_code():
    lines = pd.DataFrame(
        {"id": [*"xxxyyyz"], "coder": [*"abcabca"], "value": [1, 2, 2, 3, 3, 3, 1]}
    )
    sheet = evaltrack.agreement(lines.assign(text=lines["id"] * 2, took=range(7)), **LONG).table
    assert sheet.drop(columns="codes").to_numpy().tolist() == [
        ["x", "xx", 2, False, True],
        ["y", "yy", 3, False, False],
        ["z", "zz", 1, False, False],
    ]


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda t: t.assign(year=2019 + t.index % 2), "", "--drop"),
        (lambda t: t.assign(c=TONES[t["c"]]), "", "spell the codes alike"),
        (lambda t: t.assign(gold=t["a"]), "", "would count as a coder"),
        (lambda t: t.melt(var_name="coder"), "", "--id, --coder and --target"),
        (lambda t: t.replace({2: "1;0"}).astype(str), "", "Several labels"),
        (lambda t: t.assign(a=t["a"].mask(t.index < 9, -99)), "", "--missing"),
        (lambda t: t.assign(a=t["a"].mask(t.index < 9, 9)), "--ordinal", "far from the others"),
        (lambda t: t.apply(lambda c: TONES[c]), "--ordinal", "--order low,medium,high"),
        (lambda t: t.apply(lambda c: TONES[c]), "--order low,high", "lacks 'mid'"),
        (lambda t: t.replace({0: "x", 1: "X"}), "", "--merge-labels"),
        (lambda t: t.assign(party=t.index % 2), "", "says nothing of their codes"),
        (lambda t: t.assign(a=t["a"].mask(t.index < 9, 9)), "", "--missing 9"),
        (lambda t: t.assign(b=t["b"].replace(0, 3)), "", "lacks one that they have"),
        (lambda t: t * 0, "", "only one class"),
        (lambda t: t[["a", "b"]], "--system b", "`estimate`"),
        (lambda t: t.head(12), "--system c", "A verdict needs 20"),
        (
            lambda t: t.melt(var_name="coder").assign(id=0),
            "--id id --coder coder --target value",
            "several codes for one row",
        ),
    ],
)
def test_what_would_give_a_wrong_alpha_is_refused(change, flags, cause):
    change(coded(60)).to_csv("codes.csv", index=False)
    done = cli("agreement", "codes.csv", *flags.split())
    assert done.status == 2 and cause in done.err
