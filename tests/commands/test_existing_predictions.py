"""`compare --predictions`: answers that were made elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from support import artifact, by_name, cli, codes, pair_of, runs

import evaltrack


def answers(labels=("cat", "dog", "fox"), rows=200):
    rng = np.random.default_rng(0)
    truth = rng.choice(labels, rows)
    predicted = {
        name: np.where(rng.random(rows) < right, truth, rng.choice(labels, rows)).astype(object)
        for name, right in (("long prompt", 0.8), ("short prompt", 0.5))
    }
    return pd.DataFrame({"truth": truth, **predicted})


def scores(result, name):
    return {key: each["value"] for key, each in by_name(result)[name]["held_out"].items()}


def test_it_is_logged_and_compares_again_from_the_tracker(client):
    table = answers().assign(text="words", key=range(200))
    table.loc[:9, "short prompt"] = [None] * 6 + ["I cannot say"] * 4
    table.to_csv("answers.csv", index=False)
    flags = ("--target", "truth", "--drop", "text", "--id", "key", "--report", "r.html", "--json")
    result = cli("compare", "--predictions", "answers.csv", *flags).json
    right = table.iloc[:, 1:3].eq(table["truth"], axis=0).to_numpy().T
    pair = pair_of(result, "long prompt", "short prompt")
    only = (right[0] & ~right[1]).sum(), (right[1] & ~right[0]).sum()
    assert pair["p"] == pytest.approx(stats.binomtest(only[0], sum(only)).pvalue)
    assert (pair["test"], pair["verdict"], codes(result)) == (
        "mcnemar",
        "a_better",
        {"invalid-answers"},
    )
    assert "6 are empty and 4 are no class" in result["warnings"][0]["message"]
    assert "predictions made elsewhere" in Path("r.html").read_text()
    assert {run.data.tags["evaltrack.format"] for run in runs(client)} == {"6"}
    again = cli("compare", "--json").json
    assert (again["models"], again["pairs"]) == (result["models"], result["pairs"])
    confusion = artifact(client, by_name(result)["short prompt"]["run_id"], "confusion.csv")
    assert (confusion["(no answer)"].sum(), confusion.iloc[:, 1:].sum(axis=None)) == (10, 200)


def test_a_missing_answer_is_wrong_and_blames_no_other_class():
    table = answers().assign(w=np.arange(200) % 7)
    table.loc[:29, "long prompt"] = None
    costs = pd.DataFrame([[0, 1, 5], [2, 0, 1], [1, 1, 0]], *[["cat", "dog", "fox"]] * 2)
    options = {"target": "truth", "weight": "w", "costs": costs, "no_log": True}
    options["blank"] = "wrong"
    found = scores(evaltrack.compare(predictions=table, **options).to_dict(), "long prompt")
    sides, weighted = (
        (table["truth"], table["long prompt"].fillna("")),
        {"sample_weight": table["w"]},
    )
    macro = {"labels": costs.index, "average": "macro"}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(*sides, **weighted))
    assert found["f1_macro"] == pytest.approx(metrics.f1_score(*sides, **macro, **weighted))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(*sides, **weighted))
    assert found["mcc"] == pytest.approx(metrics.matthews_corrcoef(*sides, **weighted))
    paid = [costs.loc[a, p] if p else costs.loc[a].max() for a, p in zip(*sides, strict=True)]
    assert found["cost"] == pytest.approx(np.average(paid, weights=table["w"]))


def test_labels_match_as_they_do_in_the_data():
    table = pd.DataFrame(
        {
            "y": [1, 0, 1, 0] * 5,
            "floats": [1.0, 0.0, 1.0, None] * 5,
            "words": [" 1", "0", "0", "2"] * 5,
        }
    )
    result = evaltrack.compare(predictions=table, target="y", blank="wrong", no_log=True).to_dict()
    assert [scores(result, name)["accuracy"] for name in ("floats", "words")] == [0.75, 0.5]
    table = pd.DataFrame({"y": ["yes", "no"] * 5, "a": ["Yes.", "no"] * 5})
    for merge, accuracy in ((False, 0.5), (True, 1)):
        result = evaltrack.compare(predictions=table, target="y", merge_labels=merge, no_log=True)
        assert scores(result.to_dict(), "a")["accuracy"] == accuracy
        assert ("--merge-labels" in str(result.to_dict()["warnings"])) != merge


def test_numbers_and_groups():
    rng = np.random.default_rng(0)
    y = rng.normal(size=120)
    table = pd.DataFrame(
        {"y": y, "a": y + 0.1, "b": y + (np.arange(120) < 30), "g": np.arange(120) // 30}
    )
    verdicts = []
    for role in ("drop", "group"):
        result = evaltrack.compare(
            predictions=table, target="y", no_log=True, **{role: "g"}
        ).to_dict()
        verdicts.append(pair_of(result, "a", "b")["verdict"])
    assert (scores(result, "b")["rmse"], verdicts) == (
        pytest.approx(0.5),
        ["a_better", "undecided"],
    )
    table.loc[4, "a"] = None
    with pytest.raises(evaltrack.InputError, match="data row 5"):
        evaltrack.compare(predictions=table, target="y", no_log=True)


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"predictions": answers().assign(text="words")}, "`drop`"),
        ({"predictions": answers(), "metric": "roc_auc"}, "needs scores"),
        ({"predictions": answers(), "test": "5x2cv"}, "`folds=2, repeats=5`"),
        ({"predictions": answers(), "against": "long"}, "long prompt"),
        ({}, "go with `predictions`"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, fix):
    with pytest.raises(evaltrack.InputError, match=fix):
        evaltrack.compare(target="truth", no_log=True, **options)


@pytest.mark.parametrize("blank", [None, "NA"])
def test_blanks_that_matter_are_asked_about(blank):
    table = answers()
    table.loc[100:, "long prompt"] = blank
    options = {"predictions": table, "target": "truth", "metric": "kappa", "no_log": True}
    with pytest.raises(evaltrack.InputError, match=r"100 of the 200.*blank='wrong'.*blank='skip'"):
        evaltrack.compare(**options)
    for rule, rows in (("skip", table[:100]), ("wrong", table.fillna(""))):
        result = evaltrack.compare(blank=rule, **options).to_dict()
        for name in ("long prompt", "short prompt"):
            expected = metrics.cohen_kappa_score(rows["truth"], rows[name])
            assert scores(result, name)["kappa"] == pytest.approx(expected)
        assert ("skipped-rows" in codes(result)) == (rule == "skip")


def test_quotes_and_markdown_fall_to_merge_labels():
    table = answers()
    table["short prompt"] = ['"' + each + '"' for each in table["long prompt"][:100]] + [
        f"**{each.title()}**." for each in table["long prompt"][100:]
    ]
    result = evaltrack.compare(predictions=table, target="truth", merge_labels=True, no_log=True)
    assert scores(result.to_dict(), "short prompt") == scores(result.to_dict(), "long prompt")


@pytest.mark.parametrize("given", [(1, 2, 3, 4), (3, 4)])
def test_a_rating_that_no_person_gave_is_still_that_rating(client, given):
    rng = np.random.default_rng(0)
    truth = rng.choice(given, 100)
    table = pd.DataFrame({"y": truth, "judge": truth + (rng.random(100) < 0.5), "other": truth})
    options = {"target": "y", "metric": metrics.mean_absolute_error}
    result = evaltrack.compare(predictions=table, **options).to_dict()
    again = evaltrack.compare(metric=options["metric"], no_log=True).to_dict()
    for found in (result, again):
        assert scores(found, "judge")["mean_absolute_error"] == (table["judge"] - truth).mean()
    for cell, cause in (("no idea", "how far off"), (-1, "missing='judge=-1'")):
        with pytest.raises(evaltrack.InputError, match=cause):
            odd = table.astype(object).assign(
                judge=lambda own, cell=cell: own["judge"].mask(own.index < 2, cell)
            )
            evaltrack.compare(predictions=odd, **options)


def test_ratings_as_amounts_take_markdown_and_ask_about_marks():
    truth = np.arange(100) % 5 + 1
    table = pd.DataFrame({"y": truth, "judge": [f"**{n + n % 2}**" for n in truth], "coder": truth})
    options = {"target": "y", "task": "regression", "no_log": True}
    with pytest.raises(evaltrack.InputError, match="merge_labels=True"):
        evaltrack.compare(predictions=table, **options)
    options["merge_labels"] = True
    assert scores(evaltrack.compare(predictions=table, **options).to_dict(), "judge")["mae"] == 0.6
    for mark in (-1, 99):
        table.loc[:4, "coder"] = mark
        with pytest.raises(evaltrack.InputError, match=f"missing='coder={mark}'"):
            evaltrack.compare(predictions=table, **options)
        found = evaltrack.compare(predictions=table, missing=mark, blank="skip", **options)
        assert scores(found.to_dict(), "coder")["mae"] == 0


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        (["None", "Mild"], ["none", "MILD"]),
        ([-1, 0, 1], ["-1", "0", "**+1**"]),
        ([0, 1], [False, True]),
    ],
)
def test_right_answers_in_other_spellings(truth, predicted):
    table = pd.DataFrame({"y": truth * 9, "a": predicted * 9})
    result = evaltrack.compare(predictions=table, target="y", merge_labels=True, no_log=True)
    assert scores(result.to_dict(), "a")["accuracy"] == 1
