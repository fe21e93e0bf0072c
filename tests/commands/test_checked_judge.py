import numpy as np
import pandas as pd
import pytest
from support import by_name, cli, codes

import evaltrack

LONG = {"system": "system", "id": "id", "value": "judge"}


def judged(seed=0, rates=(0.6, 0.6), items=600, checked=120):
    """The judge passes a third of a's failures."""
    rng, tables = np.random.default_rng(seed), []
    for name, rate, favour in zip("ab", rates, (0.33, 0.02), strict=True):
        truth, is_checked = rng.random(items) < rate, rng.permutation(items) < checked
        columns = {"judge": truth | (rng.random(items) < favour), "truth": truth * 1.0}
        table = pd.DataFrame({"system": name, "id": range(items), **columns})
        tables.append(table.assign(people=table["truth"].where(is_checked)))
    return pd.concat(tables, ignore_index=True)


def compared(table, **options):
    return evaltrack.compare(items=table, **LONG | {"checked": "people", "no_log": True} | options)


def test_a_favoured_system_does_not_win_and_a_better_one_does():
    assert compared(judged(), checked=None).pairs["verdict"][0] == "a_better"
    verdicts = [compared(judged(seed)).pairs["verdict"][0] for seed in range(30)]
    assert sum("better" in verdict for verdict in verdicts) <= 3
    result = compared(table := judged(rates=(0.5, 0.68))).to_dict()
    assert [result["pairs"][0][key] for key in ("a", "verdict")] == ["b", "a_better"]
    ours, own = by_name(result)["a"], table[table["system"] == "a"]
    assert (ours["checked"], ours["uncorrected"]) == (120, own["judge"].mean())
    by_verdict = own.groupby("judge")["people"].transform("mean")
    assert ours["held_out"]["judge"]["value"] == pytest.approx(by_verdict.mean())


def test_where_all_is_checked_the_means_are_peoples():
    table = judged(checked=600)
    means = compared(table).leaderboard.set_index("model")["held_out"]
    assert means.to_dict() == pytest.approx(table.groupby("system")["truth"].mean().to_dict())


def test_a_few_items_without_a_mistake_do_not_vouch_for_the_judge():
    table = judged(items=5000, checked=20).assign(
        people=lambda t: t["judge"].where(t["people"].notna()) * 1.0
    )
    result = compared(table)
    assert result.pairs["verdict"][0] == "undecided"
    assert (result.leaderboard["held_out_high"] - result.leaderboard["held_out_low"]).min() > 0.25


def test_stored_runs_keep_the_correction_and_do_not_pair_with_a_bare_judge(client):
    first = compared(judged(), no_log=False).to_dict()
    again = evaltrack.compare("a", "b", no_log=True).to_dict()
    assert again["pairs"] == first["pairs"] and not evaltrack.gate("a", against="b")
    compared(judged().replace({"a": "c", "b": "d"}), no_log=False, checked=None)
    assert "only one has scores" in cli("gate", "c", "--against", "b", "--same-rows").err


@pytest.mark.parametrize(
    ("people", "options", "cause"),
    [
        (lambda t: t["people"].where(t["system"] == "a"), {}, "0 items of 'b'"),
        (lambda t: t["truth"].where(t["judge"] & (t["id"] < 200)), {}, "no random sample"),
        (
            lambda t: t["truth"].where(t.groupby("id")["judge"].transform("nunique") > 1),
            {},
            "no random",
        ),
        (lambda t: t["people"].replace(1, 9), {}, "scale|missing"),
        (lambda t: t["people"].where(t["truth"] == 1), {}, "no random sample"),
        (lambda t: 1 - t["people"], {}, "same way round"),
        (lambda t: t["people"].fillna(-1), {}, "--missing"),
        (lambda t: t["people"], {"by": "truth"}, "takes no"),
    ],
)
def test_checks_that_cannot_correct_a_judge_are_refused(people, options, cause):
    with pytest.raises(evaltrack.InputError, match=cause.replace("--", "")):
        compared(judged().assign(people=people), **options)


def test_a_judge_that_was_corrected_in_place_hides_no_bias():
    table = judged(items=3000, checked=100)
    table["judge"] = table["people"].fillna(table["judge"] * 1.0)
    result = compared(table)
    means = result.leaderboard.set_index("model")["held_out"].to_dict()
    assert means == pytest.approx(table.groupby("system")["people"].mean().to_dict())
    assert result.pairs["verdict"][0] == "undecided" and "never-wrong" in codes(result.to_dict())


def test_checks_from_which_one_systems_failures_were_removed_are_refused():
    rng, ids = np.random.default_rng(0), np.arange(600)
    ease, tables = rng.normal(size=600), []
    for name in "ab":
        truth = pd.Series(ease + rng.normal(0, 0.5, 600) > 0) * 1.0
        is_kept = (ids % 4 == 0) & ((name == "b") | (truth == 1) | (rng.random(600) < 0.4))
        columns = {"judge": rng.random(600) < 0.7, "people": truth.where(is_kept)}
        tables.append(pd.DataFrame({"system": name, "id": ids, **columns}))
    with pytest.raises(evaltrack.InputError, match="'a' lacks 'people' for items"):
        compared(pd.concat(tables, ignore_index=True))
