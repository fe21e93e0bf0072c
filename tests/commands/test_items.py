"""`compare --items`: systems that have a score for each item."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import ROOT, artifact, by_name, cli, codes, runs

import evaltrack
from evaltrack._metrics.items import is_higher_better

LONG = {"system": "model", "id": "item", "value": "passed"}
FLAGS = ("--system", "model", "--id", "item", "--value", "passed")


def wide(items=120, seed=0):
    rng = np.random.default_rng(seed)
    ease = rng.normal(size=items)
    skills = {"good": 1.2, "fair": 0.9, "poor": -0.5}
    passed = {name: ease + own + rng.normal(size=items) > 0 for name, own in skills.items()}
    return pd.DataFrame({"item": [f"q{n}" for n in range(items)], **passed})


def long(table, keep=()):
    return table.melt(["item", *keep], var_name="model", value_name="passed")


def compare(items, **options):
    return evaltrack.compare(items=items, no_log=True, **options).to_dict()


def numbers(document):
    scores = {m["name"]: [*m["held_out"].values()] for m in document["models"]}
    return scores, document["pairs"]


def test_every_form_of_a_table_gives_the_same_numbers(tmp_path):
    table = wide()
    expected = numbers(compare(table, id="item"))
    shuffled = long(table).sample(frac=1, random_state=0)
    words = shuffled.assign(passed=shuffled["passed"].map({True: " Pass", False: "FAIL"}))
    words.to_csv(tmp_path / "words.csv", sep=";", index=False)
    each = {name: table[["item", name]].rename(columns={name: "ok"}) for name in table.columns[1:]}
    for name, own in each.items():
        own.astype({"ok": int}).to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True)
    for items, options in [
        (shuffled, LONG),
        (tmp_path / "words.csv", LONG),
        (table.set_index("item"), {"id": "item"}),
        (each, {"id": "item", "value": "ok"}),
        ([tmp_path / f"{name}.jsonl" for name in each], {"id": "item", "value": "ok"}),
    ]:
        assert numbers(compare(items, **options)) == expected


def test_passes_get_mcnemars_test_and_numbers_the_paired_t():
    table = wide()[["item", "good", "poor"]]
    only = [(table["good"] & ~table["poor"]).sum(), (table["poor"] & ~table["good"]).sum()]
    (pair,) = compare(table, id="item")["pairs"]
    assert (pair["test"], pair["p"]) == (
        "mcnemar",
        pytest.approx(stats.binomtest(only[0], sum(only)).pvalue),
    )
    rng = np.random.default_rng(1)
    table = table.assign(good=rng.normal(3.4, 1, 120), poor=rng.normal(3, 1, 120))
    (pair,), expected = (
        compare(table, id="item")["pairs"],
        stats.ttest_rel(table["good"], table["poor"]),
    )
    assert [pair[key] for key in ("p", "low", "high")] == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )


def test_repeats_of_an_item_are_averaged_and_are_no_new_items():
    once, rng = long(wide()), np.random.default_rng(2)
    copies = pd.concat([once.assign(sample=n) for n in range(4)])
    assert numbers(compare(copies, **LONG, repeat="sample")) == numbers(compare(once, **LONG))
    noisy = copies.assign(passed=copies["passed"] + rng.normal(size=len(copies))).iloc[:-70]
    means = noisy.groupby(["model", "item"], as_index=False)["passed"].mean()
    found, expected = compare(noisy, **LONG, repeat="sample"), compare(means, **LONG)
    assert found["pairs"][0]["p"] == pytest.approx(expected["pairs"][0]["p"])
    assert by_name(found)["poor"]["answers"] == 410


@pytest.mark.parametrize(("column", "shift"), [("seed", 0), ("try", 0.5)])
def test_repeats_are_seeds_if_they_are_so_named_or_differ_as_wholes(column, shift):
    rng = np.random.default_rng(3)
    lines = pd.MultiIndex.from_product(
        [["a", "b"], range(4), range(200)], names=["model", column, "item"]
    )
    passed = rng.normal(size=1600) + np.repeat(rng.normal(0, shift, 8), 200)
    table = lines.to_frame(index=False).assign(passed=passed)
    found = compare(table, **LONG, repeat=column)
    by_seed, by_item = (table.pivot_table("passed", key, "model") for key in (column, "item"))
    assert list(by_name(found)["a"]["seeds"].values()) == pytest.approx(by_seed["a"].tolist())
    v, s = (by_item["a"] - by_item["b"]).var() / 200, by_seed.var() / 4
    df = (v + s.sum()) / (v / 199 + s.sum() / (s.sum() ** 2 / (s**2 / 3).sum()))
    (pair,) = found["pairs"]
    assert pair["high"] - pair["difference"] == pytest.approx(
        stats.t.ppf(0.975, df) * np.sqrt(v + s.sum())
    )


def test_a_group_of_copies_tells_no_more_than_one_item():
    table = wide(60).astype({"good": float, "fair": float, "poor": float})
    table[["good", "fair", "poor"]] *= 3
    copies = pd.concat([table.assign(topic=table["item"], item=table["item"] + x) for x in "abc"])
    found, expected = compare(copies, id="item", group="topic"), compare(table, id="item")
    assert [p["p"] for p in found["pairs"]] == pytest.approx([p["p"] for p in expected["pairs"]])


def test_systems_are_compared_on_the_items_that_they_share():
    table = wide().astype(object)
    table.loc[:9, "fair"] = None
    found = compare(long(table).drop(index=range(5, 20)), **LONG)
    assert numbers(found) == numbers(compare(table[20:], id="item"))
    assert {name: own["missing"] for name, own in by_name(found).items()} == {
        "good": 15,
        "fair": 10,
        "poor": 0,
    }
    assert "20 are left out" in found["warnings"][0]["message"]
    assert numbers(compare(table, id="item", blank="wrong")) == numbers(
        compare(table.fillna(False), id="item")
    )


def test_a_loss_is_ranked_lowest_first():
    table = pd.DataFrame(
        {"item": range(30), "quick": np.arange(30) % 7 + 1.5, "slow": np.arange(30) + 9.5}
    )
    assert compare(table, id="item", metric="latency_ms")["models"][0]["name"] == "quick"
    assert compare(table, id="item", lower_is_better=True)["models"][0]["name"] == "quick"
    with pytest.raises(evaltrack.InputError, match="higher or a lower 'toxicity'"):
        compare(table, id="item", metric="toxicity")


@pytest.mark.parametrize(
    ("name", "is_pass_fail", "higher"),
    [
        *[("correctness", True, True), ("pass@1", True, True), ("relevance", False, True)],
        *[("latency", False, False), ("total_tokens", False, False), ("wer", False, False)],
        *[("no_pii", True, True), ("under_latency_budget", True, True), ("harmless", True, True)],
        *[("hallucination", True, None), ("is_toxic", True, None), ("has_error", True, None)],
        *[("tokens_per_second", False, None), ("word_count", False, None)],
    ],
)
def test_a_scorers_name_gives_its_direction_or_leaves_it_open(name, is_pass_fail, higher):
    assert is_higher_better(name, is_pass_fail) is higher


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: pd.concat([t, t[:2]]), LONG, "2 duplicate lines, first for system 'good'"),
        (lambda t: pd.concat([t.assign(filter=x) for x in "ab"]), LONG, "--where filter=a|where"),
        (lambda t: t.assign(item=t["item"].mask(t.index == 3)), LONG, "empty in 1 line"),
        (
            lambda t: t.assign(passed=t["passed"].astype(str).mask(t.index == 3, "oops")),
            LONG,
            "'oops'",
        ),
        (
            lambda t: t.assign(passed=(1 * t["passed"]).mask(t.index < 3, -1)),
            LONG,
            "is '-1' in 3 rows",
        ),
        (lambda t: t.assign(passed=np.inf), LONG, "infinite"),
        (lambda t: t.assign(passed=None), LONG, "No line has"),
        (lambda t: t.assign(item=t["item"] + t["model"]), LONG, "share 0 scored items"),
        (lambda t: t.assign(topic=t["model"]), LONG | {"group": "topic"}, "same on all the lines"),
        (lambda t: t, {"system": "model", "id": "item"}, "Name the score's column"),
        (lambda t: t, {"system": "model", "value": "passed"}, "which item a line is about"),
        (lambda t: t, LONG | {"against": "god"}, "Did you mean 'good'"),
        (lambda t: t, LONG | {"decide": 0.3}, "need predictions"),
        (lambda t: t, {"id": "item"}, "duplicate lines"),
        (lambda t: wide().assign(n=range(120)), {"id": "item"}, "'n' would count as a system"),
        (lambda t: t.pivot_table("passed", "item", "model", margins=True), {"id": "item"}, "'All'"),
        (lambda t: t.assign(question=t["model"]), LONG, "different questions"),
        (lambda t: t.assign(topic="one"), LONG | {"group": "topic"}, "have one 'topic'"),
        (lambda t: wide().assign(text="why?"), {"id": "item"}, "If it is no system"),
    ],
)
def test_bad_tables_are_refused(change, options, message):
    with pytest.raises(evaltrack.InputError, match=message):
        compare(change(long(wide())), **options)


def test_the_harnesss_samples_need_no_flags_but_must_hold_the_same_questions(tmp_path):
    def write(model, task):
        lines = [
            {
                "doc_id": n,
                "doc": {"q": n},
                "filter": kind,
                "metrics": ["acc"],
                "doc_hash": f"{task}{n}",
            }
            | {"acc": float(n % 4 >= (model == "b") + (kind == "strict"))}
            for kind in ("strict", "loose")
            for n in range(40)
        ]
        (file := tmp_path / model / "samples_task.jsonl").parent.mkdir(exist_ok=True)
        file.write_text("\n".join(map(json.dumps, lines)))
        return file

    found = compare([write("a", "x"), write("b", "x")], where={"filter": "strict"})
    assert {m["name"]: m["held_out"]["acc"]["value"] for m in found["models"]} == {
        "a": 0.75,
        "b": 0.5,
    }
    with pytest.raises(evaltrack.InputError, match="different questions"):
        compare([write("a", "x"), write("b", "y")], where="filter=strict")


def test_recorded_items_compare_and_gate_as_the_table_did(client):
    table = long(wide().assign(half=np.arange(120) // 60), ["half"])
    lines = pd.concat(
        [table.assign(seed=1), table.assign(seed=2).query("model == 'good'").assign(passed=True)]
    )
    lines.rename(columns={"passed": "pass@1"}).to_csv("results.csv", index=False)
    flags = (*FLAGS[:-1], "pass@1", "--repeat", "seed", "--by", "half")
    first, again = (
        cli("compare", "--items", "results.csv", *flags, "--json").json,
        cli("compare", "--json").json,
    )
    assert (again["models"], again["pairs"], again["segments"]) == (
        first["models"],
        first["pairs"],
        first["segments"],
    )
    assert len(again["segments"]) == 2 and again["task"] == "items"
    good = client.get_run(by_name(first)["good"]["run_id"])
    assert (
        good.data.metrics["held_out/pass_1"]
        == by_name(first)["good"]["held_out"]["pass@1"]["value"]
    )
    assert (
        len(artifact(client, first["run_id"], "disagreements.csv"))
        == first["disagreement"]["count"]
    )
    assert [
        cli("gate", a, "--against", b).status for a, b in (("fair", "poor"), ("poor", "fair"))
    ] == [0, 1]
    assert "only each item's 'pass@1'" in cli("compare", "--metric", "mae").err
    assert "scores of items" in cli("splits", "good", "--output", "splits.csv").err
    other = (
        wide()
        .assign(item=lambda own: own["item"] + "!")[["item", "fair"]]
        .rename(columns={"fair": "new"})
    )
    evaltrack.compare(items=other, id="item", metric="pass@1", experiment="results")
    assert "items, their groups" in cli("gate", "new", "--against", "poor").err
    assert len(runs(client, "model")) == 4


def test_tables_whose_ids_only_count_are_not_paired_unless_vouched_for(client):
    for name, seed in (("good", 0), ("poor", 1)):
        evaltrack.compare(items=wide(seed=seed)[["item", name]], id="item")
    assert "only count the items" in cli("gate", "good", "--against", "poor").err
    assert cli("gate", "good", "--against", "poor", "--same-rows").status == 0


def test_empty_repeats_are_counted_and_cannot_make_a_winner(client):
    rng, once = np.random.default_rng(5), long(wide()[["item", "good", "fair"]])
    table = pd.concat([once.assign(n=n, passed=1.0 * (rng.random(240) < 0.6)) for n in range(4)])
    is_lost = (table["model"] == "good") & (rng.random(960) < np.where(table["passed"], 0.3, 0.9))
    table = table.assign(passed=table["passed"].mask(is_lost))
    with pytest.raises(evaltrack.InputError, match="only if the rows"):
        compare(table, **LONG, repeat="n")
    found = compare(table, **LONG, repeat="n", blank="skip")
    assert by_name(found)["good"]["failed"] == is_lost.sum()
    means = table.pivot_table("passed", "item", "model").dropna()
    assert found["pairs"][0]["p"] == pytest.approx(
        stats.ttest_rel(means["good"], means["fair"]).pvalue
    )


def test_mbpp_leaves_a_handful_and_scores_points_here(public_data):
    file = public_data / "items" / "mbpp-plus.csv"
    found = compare(file, **LONG)
    assert sum(model["could_be_best"] for model in found["models"]) == 9
    assert found["models"][0]["held_out"]["passed"]["value"] == pytest.approx(0.7407, abs=1e-4)
    assert "--items" in cli("compare", "--scores", file, "--test-ratio", "1/9").err


@pytest.mark.parametrize(
    "table",
    [
        wide(),
        wide().drop(columns="item"),
        wide().rename(columns={"item": "split"}),
        long(wide()),
        pd.DataFrame(np.random.default_rng(0).random((300, 2)), columns=["a", "b"]),
    ],
)
def test_a_table_of_scores_refuses_items(table):
    with pytest.raises(evaltrack.InputError, match=r"single items.*`items`"):
        evaltrack.compare(scores=table, test_ratio=0.1)


def test_seeds_scores_without_rows_name_no_winner():
    table = pd.DataFrame(
        {"seed": range(5), "a": 0.9 + np.arange(5) / 1e3, "b": 0.8 - np.arange(5) / 1e3}
    )
    result = evaltrack.compare(scores=table, test_ratio=0.25)
    (pair,) = result.to_dict()["pairs"]
    assert (pair["verdict"], pair["p"], codes(result.to_dict())) == (
        "undecided",
        None,
        {"seeds-only"},
    )
    assert "name no winner" in repr(result) and "log_predictions" in repr(result)
    indexed = evaltrack.compare(scores=table.set_index("seed").rename_axis("random_state"))
    assert codes(indexed.to_dict()) == {"seeds-only"}
    splits = evaltrack.compare(scores=table.rename(columns={"seed": "split"}), test_ratio=0.25)
    assert splits.pairs["verdict"][0] == "a_better"


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.integers(0, 5), st.integers(0, 2), st.integers(0, 4)),
        min_size=15,
        unique_by=lambda line: line[:3],
    )
)
def test_a_mean_is_that_of_the_shared_items_means(lines):
    table = pd.DataFrame(lines, columns=["model", "item", "try", "passed"])
    expected = table.pivot_table("passed", "item", "model").dropna()
    if len(expected) > 1:
        found = evaltrack.compare(items=table, **LONG, repeat="try", blank="skip", no_log=True)
        means = found.leaderboard.set_index("model")["held_out"]
        assert means.to_dict() == pytest.approx(expected.mean().to_dict())


def test_the_recipe_for_inspect_reads_both_of_its_formats(public_data):
    page, recipe = (ROOT / "docs" / "existing-runs.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"# inspect_items.py\n(.*?)```", page, re.DOTALL)[1], recipe)
    folder = public_data / "items" / "inspect"
    (packed,), (plain,) = folder.glob("*mj7k*.eval"), folder.glob("*.json")
    for file, scorer in ((packed, "match"), (plain, "model_graded_fact")):
        found = compare({"a": recipe["read"](file, scorer)}, id="id", repeat="epoch", value=scorer)
        text = zipfile.Path(file, "header.json") if file is packed else file
        reported = json.loads(text.read_bytes())["results"]["scores"][0]["metrics"]["accuracy"]
        assert found["models"][0]["held_out"][scorer]["value"] == pytest.approx(reported["value"])


def test_a_system_cannot_win_by_leaving_its_failures_empty():
    table = wide(400).assign(new=lambda own: own["fair"].sample(frac=1, random_state=0).to_numpy())
    table = table[["item", "fair", "new"]].astype({"new": object})
    table.loc[table.index[table["fair"] & (table["new"] == 0)][:50], "new"] = None
    with pytest.raises(evaltrack.InputError, match="'new' beats 'fair' only if"):
        compare(table, id="item")
    assert compare(table, id="item", blank="wrong")["pairs"][0]["p"] == 1


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_system_cannot_win_by_having_no_line_for_its_failures(repeats):
    rng = np.random.default_rng(0)
    ease = rng.normal(size=300)
    table = pd.concat(
        pd.DataFrame(
            {"model": name, "item": range(300), "n": n, "passed": ease > rng.normal(size=300)}
        )
        for name in ("new", "old")
        for n in range(repeats)
    )
    kept = table[(table["model"] == "old") | table["passed"] | (rng.random(len(table)) < 0.3)]
    for blank in (None, "wrong"):
        with pytest.raises(evaltrack.InputError, match="'new' beats 'old' only if the items"):
            compare(kept, **LONG, repeat="n", blank=blank)
    assert compare(kept, **LONG, repeat="n", blank="skip")["pairs"][0]["verdict"] == "a_better"


def test_absent_repeats_make_no_winner_though_no_other_system_finds_them_hard():
    rng, n = np.random.default_rng(0), np.arange(600)
    table = pd.DataFrame(
        {"item": n // 5, "n": n % 5, "new": rng.random(600) < 0.7, "old": n % 5 < 4}
    )
    lines = long(table, ["n"]).query("model == 'old' or passed or n == 0")
    with pytest.raises(evaltrack.InputError, match="'new' beats 'old' only if the items' absent"):
        compare(lines, **LONG, repeat="n")


def test_a_system_that_was_asked_only_some_items_can_win_on_those():
    table = wide(600)[["item", "good", "poor"]]
    lines = long(table)
    found = compare(lines[(lines["model"] == "poor") | (lines.index % 4 == 0)], **LONG)
    assert numbers(found) == numbers(compare(table[::4], id="item"))
    assert found["pairs"][0]["verdict"] == "a_better"


@pytest.mark.parametrize("is_absent", [False, True])
def test_the_last_system_cannot_rank_first_by_leaving_out_its_failures(is_absent):
    table = wide(300)[["item", "good", "fair"]].astype({"fair": object})
    table.loc[table.index[~table["fair"].astype(bool)][::2], "fair"] = None
    lines = long(table).dropna() if is_absent else long(table)
    with pytest.raises(evaltrack.InputError, match="'fair' ranks first only if"):
        compare(lines, **LONG)


def test_a_gate_is_not_passed_on_the_few_items_that_a_third_system_has(client):
    n = np.arange(400)
    table = pd.DataFrame(
        {"item": n, "new": (n < 40) | (n % 2 == 1), "old": n >= 30, "stopped": n % 2 == 0}
    )
    evaltrack.compare(items=long(table).query("model != 'stopped' or item < 40"), **LONG)
    done = cli("gate", "new", "--against", "old")
    assert done.status == 1 and "for 90% of the rows" in " ".join(done.out.split())
    assert "To quote: old" in done.out


@pytest.mark.parametrize("role", ["repeat", "weight"])
def test_a_gate_is_not_passed_by_dropping_repeats_or_heavy_items(client, role):
    rng, n = np.random.default_rng(0), np.arange(600)
    table = pd.DataFrame({"item": n, "new": rng.random(600) < 0.7, "old": rng.random(600) < 0.5})
    if role == "repeat":
        table = table.assign(item=n // 5, repeat=n % 5)
        lines = long(table, [role]).query("model == 'old' or passed or repeat == 0")
    else:
        lines = long(table.assign(weight=np.where(n < 5, 200, 1)), [role])[5:]
    found = evaltrack.compare(items=lines, **LONG, **{role: role}).to_dict()
    assert "missing-items" in codes(found) and not evaltrack.gate("new", against="old")
    assert evaltrack.gate("new", against="old", blank="skip")
