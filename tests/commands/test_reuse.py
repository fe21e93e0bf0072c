"""`run --reuse` fits only what has changed, and never serves a stale result."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import make_classification
from support import OF_ONE_RUN, QUICK, by_name, cli, process, runs

import evaltrack
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._runners import recipes
from evaltrack._runners.journal import Journal
from evaltrack._studies.attempt import Attempt
from evaltrack._studies.prepare import prepare

X, y = make_classification(120, 4, random_state=0)
TABLE = pd.DataFrame(X.round(3), columns=list("abcd")).assign(
    kind=np.resize(["x", "y", "z"], 120), site=np.arange(120) % 30 + 1, y=y
)
FILES = {
    "own.py": """
import collections, functools
import helper
from helper import cached, hidden
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

def numbers(X, **_):
    return helper.scaled(X[["a", "b"]]) * cached()

def model():
    more = {"steps": collections.OrderedDict(one=hidden), "words": "words.txt", "set": {"p", "q"}}
    return make_pipeline(FunctionTransformer(numbers, kw_args=more), LogisticRegression(C=1))

def loss(actual, predicted):
    return cached() * (actual != predicted).mean()
""",
    "helper.py": """
import functools
import deeper

def scaled(X):
    return X * 2 * deeper.FACTOR

@functools.cache
def cached():
    return 3
""",
    "deeper.py": "FACTOR = 5\n",
    "words.txt": "the\n",
}
FILES["helper.py"] += "\nfrom third import hidden\n"
FILES["third.py"] = "def hidden():\n    return 7\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # edits come within one second
    for name, text in FILES.items():
        Path(name).write_text(text)
    TABLE.to_csv("rows.csv", index=False)
    return tmp_path


def recipe(model="own.py:model", data="rows.csv", **options):
    settings = build(RunOptions, {"target": "y", "folds": 3, **options})
    return prepare(data, None, model, settings, None).recipes[0]


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.mark.parametrize(
    "change",
    [
        ("own.py", "C=1", "C=2"),
        ("own.py", '["a", "b"]', '["a", "c"]'),
        ("helper.py", "X * 2", "X * 4"),
        ("deeper.py", "5", "6"),
        ("rows.csv", ",z,", ",w,"),
    ],
)
def test_an_edit_to_a_models_code_or_data_changes_its_recipe(folder, change):
    before = recipe()
    edit(*change)
    after = recipe()
    assert None not in (before, after) and before != after


def test_each_option_that_reaches_a_fit_has_a_recipe_of_its_own(folder):
    Path("costs.csv").write_text("actual,0,1\n0,0,1\n1,5,0\n")
    grid = "logistic(C=tune(1, 2))"
    options = [
        *({}, {"seed": 1}, {"folds": 4}, {"repeats": 2}, {"held_out": 0.3}, {"no_stratify": True}),
        *({"drop": ["a"]}, {"group": "site"}, {"time": "site"}, {"weight": "site"}),
        *(
            {"metric": "roc_auc"},
            {"metric": "own.py:loss"},
            {"positive": "0"},
            {"costs": "costs.csv"},
        ),
        *({"decide": 0.3}, {"decide": "tuned"}, {"calibrate": True}, {"race": True}),
        *({"curve_points": 3}, {"curve_step": 20}, {"active_learning": True}, {"sealed": True}),
        *({"bootstrap": 5}, {"out_of_bag": 5}, {"task": "regression", "model": "ridge"}),
        *({"model": "ridge"}, {"model": "logistic(C=tune(1, 3))"}, {"text": ["kind"]}),
        *({"model": "logistic(C=between(1, 2.0))", "candidates": count} for count in (2, 3)),
        {"data": TABLE[list("bacd") + list(TABLE)[4:]]},
        {"data": TABLE.astype({"kind": "category"})},
        {"data": TABLE.astype({"site": "int8"})},
        {"data": TABLE[::-1]},
    ]
    keys = [recipe(**{"model": grid, "data": TABLE, **each}) for each in options]
    assert None not in keys
    assert [each for each, key in zip(options, keys, strict=True) if keys.count(key) > 1] == []


def test_the_metric_the_libraries_and_their_settings_count(folder, monkeypatch):
    def key():
        return recipe("logistic", metric="own.py:loss")

    keys = [key()]
    edit("own.py", "actual != predicted", "2 * (actual != predicted)")
    keys.append(key())
    with sklearn.config_context(transform_output="pandas"):
        keys.append(key())
    for library in (sklearn, np, pd):
        monkeypatch.setattr(library, "__version__", library.__version__ + ".post1")
        keys.append(key())
    monkeypatch.setattr(recipes, "_own_source", lambda: "another commit")
    keys.append(key())
    assert len(set(keys) - {None}) == 7


def test_what_reaches_no_fit_keeps_the_recipe(folder):
    edit("own.py", "collections.OrderedDict", "dict")  # its pickle would name the file
    before = recipe()
    shutil.copytree(folder, folder.with_name(f"{folder.name}-colleague"))
    edit("own.py", "def numbers", "# A comment.\ndef numbers")
    elsewhere = f"../{folder.name}-colleague/"
    assert before == recipe(f"other={elsewhere}own.py:model", f"{elsewhere}rows.csv")
    same = {"alpha": 0.01, "tag": ["a=b"], "save": "all", "jobs": 1, "curve_points": 5}
    assert before == recipe(held_out=0.2, **same)


def test_a_resumed_study_drops_a_recipe_that_has_changed():
    journal = Journal.start("test", {})
    assert Attempt(journal).unchanged(["a", "b"]) == ["a", "b"]
    assert Attempt(journal, resumed=True).unchanged(["a", "c"]) == ["a", None]
    journal.discard()


@pytest.mark.slow
def test_another_process_finds_the_same_recipe(folder):
    code = (
        "from evaltrack._studies.prepare import prepare, RunOptions;"
        "print(prepare('rows.csv', None, 'own.py:model', RunOptions(target='y', folds=3), None)"
        ".recipes[0])"
    )
    assert process(sys.executable, "-c", code).out.strip() == recipe()


def scores(result):
    """Everything that the JSON says of the models and their pairs, but for ids and costs."""
    document = result.to_dict()
    return [model | OF_ONE_RUN for model in document["models"]], document["pairs"]


@pytest.mark.slow
def test_a_model_is_added_to_a_colleagues_and_only_it_is_fitted(client, folder, monkeypatch):
    options = {**QUICK, "data": "rows.csv", "target": "y", "curve_points": 3, "bootstrap": 2}
    edit("helper.py", "@functools.cache", "")  # or it could not be saved
    tree, options["save"] = "tree(max_depth=between(1, 4))", "all"
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "colleague")
    first = by_name(
        evaltrack.run({"a": "own.py:model", "t": tree}, experiment="theirs", **options).to_dict()
    )
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "caller")
    models = {"own": "own.py:model", "t": tree, "knn": "knn"}
    folds = len(runs(client, "fold"))
    second = evaltrack.run(models, reuse=True, **options)
    assert len(runs(client, "fold")) == folds + 3
    reused = second.to_dict()["reused"]
    assert (reused["own"], reused["t"]) == (first["a"]["run_id"], first["t"]["run_id"])
    assert "knn" not in reused and "Fitted now: knn." in " ".join(str(second).split())
    copied = evaltrack.predict("own", TABLE)

    count = len(runs(client))
    again = evaltrack.run(models, reuse=True, report="again.html", **options)
    assert len(runs(client)) == count and Path("again.html").exists()
    assert "Fitted now: none." in " ".join(str(again).split())

    assert scores(again) == scores(second) == scores(evaltrack.run(models, **options))
    pd.testing.assert_frame_equal(copied, evaltrack.predict("own", TABLE))
    edit("deeper.py", "5", "0.01")
    assert (
        "own"
        not in evaltrack.run(models, reuse=True, **options | {"save": "none"}).to_dict()["reused"]
    )


@pytest.mark.slow
def test_what_is_deleted_damaged_unsaved_or_unsealed_is_made_again(client, folder):
    def run(*flags):
        study = ("rows.csv", "--target", "y", "--folds", 2, "--curve-points", 0, "--jobs", 1)
        models = [f"--model={name}" for name in ("logistic", "tree", "knn", "ridge")]
        done = cli("run", *study, *models, "--sealed", "--json", *flags)
        assert done.status == 0, done.err
        return done.json

    first = by_name(run("--save", "none"))
    evaltrack.finalize("ridge", jobs=1)
    client.delete_run(first["tree"]["run_id"])
    next(folder.rglob(f"{first['knn']['run_id']}/artifacts/record.json")).write_text("{")
    second = run("--reuse", "--save", "all")
    assert second["reused"].keys() & {"logistic", "tree", "knn", "ridge"} == {"logistic"}
    assert not any(model["held_out"] for model in second["models"])
    assert len(evaltrack.predict("logistic", "rows.csv")) == len(TABLE)
