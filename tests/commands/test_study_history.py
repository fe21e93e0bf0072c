"""Work that takes many commands: seal, try more models, correct codes, add rows, finalize."""

import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import artifact, by_name, cli, codes, pair_of, runs

QUICK = ("--jobs", 1, "--curve-points", 0, "--folds", 3, "--held-out", 60, "--target", "topic")
MODELS = ("naive-bayes", "ridge", "knn", "naive-bayes(alpha=2)", "ridge(alpha=9)", "tree")


def coded(count=400, seed=0):
    """Headlines whose words hint at their topic."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(0, 3, count)
    words = np.where(rng.random((count, 9)) < 0.3, 10 * topics[:, None] + 100, 0)
    words = words + rng.integers(0, np.where(words, 10, 100))
    titles = [" ".join(f"w{word}x" for word in line) for line in words]
    names = np.array(["farms", "health", "law"])[topics]
    return pd.DataFrame({"key": [f"k{n}" for n in range(count)], "title": titles, "topic": names})


def run(*more, data="coded.csv"):
    done = cli("run", data, *QUICK, *more, "--json")
    assert done.status == 0, done.err
    return done.json


def block(client, document, pattern):
    page = artifact(client, document["run_id"], "report.html")
    return html.unescape(re.sub("<[^>]+>", " ", re.search(pattern, page, re.DOTALL)[1]))


def methods(client, document):
    return block(client, document, r'class="methods">(.*?)</(?:div|p>\n)')


def rows_for(client, run_id, role):
    splits = artifact(client, run_id, "splits.parquet")
    return splits["row"][(splits["part"] == "held_out") & (splits["role"] == role)]


class Project:
    """Takes the steps, and keeps its own account of what each one has seen."""

    def __init__(self, client, seed, with_id):
        self.client, self.rng, self.table, self.size = (
            client,
            np.random.default_rng(seed),
            coded(),
            300,
        )
        self.flags = ("--id", "key") if with_id else ("--drop", "key")
        self.sets, self.looks, self.sealed = [], [], []
        self.save()

    def save(self):
        self.table[: self.size].to_csv("coded.csv", index=False)

    def correct(self):
        self.table.loc[self.rng.choice(self.size, 2), "topic"] = "law"
        self.sealed = []
        self.save()

    def add(self):
        self.size, self.sealed = self.size + 20, []
        self.save()

    def study(self, sealed):
        spec = self.rng.choice(MODELS)
        found = run("--model", f"m={spec}", "--save", "none", *self.flags, *["--sealed"] * sealed)
        model = by_name(found)["m"]["run_id"]
        held_out = frozenset(rows_for(self.client, model, "test"))
        self.sets.append((held_out, self.size))
        self.sealed += [(model, spec, held_out)] * sealed
        self.looks += [(spec, held_out)] * (not sealed)
        self.check(found, held_out, looked=not sealed)

    def finalize(self):
        if self.sealed:
            model, spec, held_out = self.sealed.pop()
            self.looks.append((spec, held_out))
            found = cli("finalize", model, "--jobs", 1, "--json").json
            assert found["finalized"] == "m" and all(m["held_out"] for m in found["models"])
            self.check(found, held_out, looked=True)

    def check(self, found, held_out, looked):
        same = [spec for spec, rows in self.looks if len(rows & held_out) >= 30]
        trained = [len({r for r in held_out if r < size} - rows) for rows, size in self.sets]
        assert found["held_out_looks"] == len(set(same))
        assert ("held-out-reused" in codes(found)) == (len(same) > looked)
        assert ("held-out-changed" in codes(found)) == (max(trained) > 6)
        text = methods(self.client, found)
        assert ("has not been scored" in text) == (not same)
        assert (f"had scored {len(set(same))} model" in text) == bool(same)
        assert ("scored that fit" in text) == looked


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_history_agrees_with_what_happened(client, seed):
    project = Project(client, seed, with_id=seed % 3 == 2)
    steps = [
        *[lambda: project.study(True), project.finalize] * 3,
        *[lambda: project.study(False), project.correct] * 2,
        project.add,
    ]
    project.study(True)
    for number in project.rng.permutation(len(steps)):
        steps[number]()
    project.study(True)
    project.finalize()


@pytest.fixture
def table(client):
    coded().to_csv("coded.csv", index=False)
    return coded()


@pytest.mark.slow
def test_corrected_codes_keep_the_count_without_an_id(table):
    run("--model", "ridge", "--model", "knn", "--drop", "key", "--save", "none")
    table.loc[[3, 50], "topic"] = ["law", "farms"]
    table.to_csv("coded.csv", index=False)
    again = run("--model", "tree", "--drop", "key", "--save", "none")
    assert again["held_out_looks"] == 3 and "held-out-reused" in codes(again)


def test_no_key_can_be_found_by_trying_a_rows_values():
    from evaltrack._data.row_keys import row_keys

    kinds = {"age": "number", "note": "text"}
    table = pd.DataFrame({"age": np.arange(200.0) % 70, "note": ["yes", "no"] * 100})
    stored = set(row_keys(table, kinds).ravel())
    guesses = [table[n : n + 1] for n in range(len(table))]
    assert not stored & {key for guess in guesses for key in row_keys(guess, kinds).ravel()}


@pytest.mark.slow
def test_a_grown_study_is_compared_on_the_rows_it_shares(client, table):
    table[:250].to_csv("early.csv", index=False)
    options = ("--id", "key", "--sealed", "--save", "none", "--experiment", "codes")
    old = run("--model", "old=ridge", *options, data="early.csv")
    grown = ("run", "coded.csv", "--target", "topic", "--jobs", 1, "--curve-points", 0)
    new = cli(*grown, "--model", "new=ridge", "--splits-from", "old", *options, "--json")
    assert new.status == 0, new.err
    new = new.json
    both = cli("compare", "old", "new", "--json")
    assert both.status == 0, both.err
    both = both.json
    assert "shared-rows" in codes(both) and both["held_out_looks"] == 0
    lines = artifact(client, by_name(new)["new"]["run_id"], "predictions.parquet")
    lines = lines[lines["row"] < 250]
    errors = (lines["actual"] != lines["predicted"]).groupby(lines["fold"]).mean()
    scores = {name: model["cv"]["error_rate"]["value"] for name, model in by_name(both).items()}
    assert scores["new"] == pytest.approx(errors.mean())
    assert scores["old"] == by_name(old)["old"]["cv"]["error_rate"]["value"]


@pytest.mark.slow
def test_the_suggested_repair_works_and_keeps_the_seal(table):
    options = ("--drop", "key", "--sealed", "--save", "none")
    run("--model", "one=ridge(alpha=3)", *options)
    run("--model", "two=knn", "--seed", 5, *options)
    refused = cli("compare", "one", "two")
    assert refused.status == 2
    assert cli(*shlex.split(re.search("evaltrack (run .*)", refused.err)[1])).status == 0
    both = cli("compare", "one", "two", "--json").json
    assert pair_of(both, "one", "two") and both["held_out_looks"] == 0


@pytest.mark.slow
def test_finalize_saves_a_model_that_was_not_the_best_and_predict_marks_its_rows(client, table):
    sealed = run("--model", "ridge", "--model", "tree", "--drop", "key", "--sealed")
    assert [m["name"] for m in sealed["models"] if not m["baseline"]] == ["ridge", "tree"]
    assert cli("finalize", "tree", "--jobs", 1).status == 0
    assert cli("compare", "--json").json["finalized"] == "tree"
    pd.concat([table.sample(frac=1, random_state=0), coded(30, seed=1)]).to_csv(
        "all.csv", index=False
    )
    done = cli("predict", "tree", "all.csv", "--output", "out.csv")
    assert done.status == 0 and "340" in done.out + done.err
    trained = set(table["title"][rows_for(client, by_name(sealed)["tree"]["run_id"], "train")])
    out = pd.read_csv("out.csv")
    assert out["seen"].tolist() == out["title"].isin(trained).tolist()


def test_tied_models_keep_their_places(table):
    models = [part for name in "bca" for part in ("--model", f"{name}=ridge")]
    sealed = run(*models, "--drop", "key", "--sealed", "--save", "none")
    final = cli("finalize", "a", "--jobs", 1, "--json").json
    assert [m["name"] for m in final["models"]] == [m["name"] for m in sealed["models"]]


def test_one_class_among_many_is_scored_against_the_rest(client, table):
    found = run("--model", "ridge", "--drop", "key", "--positive", "law", "--metric", "recall")
    model = by_name(found)["ridge"]
    lines = artifact(client, model["run_id"], "predictions.parquet").query("part == 'held_out'")
    actual, predicted = lines["actual"] == "law", lines["predicted"] == "law"
    for name in ("precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(actual, predicted)
        assert model["held_out"][name]["value"] == pytest.approx(expected)
    assert "positive class: law, against all others" in methods(client, found)


@pytest.mark.slow
def test_the_methods_say_what_was_done(client, table):
    table.loc[:6, "topic"] = None
    table.to_csv("coded.csv", index=False)
    models = ("--model", "tuned=ridge(alpha=tune(0.1, 10))", "--model", "tree(max_depth=7)")
    found = run(*models, "--drop", "key", "--final", "ensemble", "--seed", 4)
    text = methods(client, found)
    final = client.get_run(by_name(found)["tuned"]["run_id"]).data.params["model.tuned"]
    for predicted in (
        "7 more rows had no target",
        "1 text column (title)",
        "seed was 4",
        "DecisionTreeClassifier(max_depth=7, random_state=4)",
        "sublinear TF-IDF",
        "2 candidates (alpha=0.1; alpha=10)",
        f"final values ({final}) are those that scored best over the outer folds",
        "the ensemble of its folds' fits",
        "scikit-learn 1.",
        "Holm, S. (1979)",
    ):
        assert predicted in text
    assert "scored that fit" not in text


def numbers(document):
    models = {name: (m["cv"], m["held_out"]) for name, m in by_name(document).items()}
    return models, [(pair["a"], pair["b"], pair["p"]) for pair in document["pairs"]]


@pytest.mark.slow
@pytest.mark.parametrize("compared", [False, True])
def test_the_commands_in_a_report_give_its_numbers_in_an_empty_store(
    client, table, compared, monkeypatch, empty_database
):
    options = ("--drop", "key", "--sealed", "--seed", 3)
    run("--model", "ridge", "--model", "it's=tree(max_depth=tune(2, 9))", *options)
    found = cli("finalize", "it's", "--jobs", 1, "--json").json
    if compared:
        run("--model", "knn", *options)
        found = cli("compare", "it's", "knn", "--metric", "kappa", "--json").json
    commands = block(client, found, r"To reproduce it.*?<pre[^>]*>(.*?)</pre>").strip()
    assert not any(each.info.run_id in commands for each in runs(client))
    Path("elsewhere").mkdir()
    for file in (empty_database, "coded.csv"):
        shutil.copy(file, "elsewhere")
    monkeypatch.chdir("elsewhere")
    for line in commands.splitlines():
        again = cli(*shlex.split(line)[1:], "--json")
        assert again.status == 0, again.err
    assert numbers(again.json) == numbers(found)
