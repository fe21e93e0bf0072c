"""A store that a release wrote must open, whole, in every later one.

Each format's zip holds mlflow.db and mlruns/ from the version that brought it, the made-up data
that its studies ran on, and what `compare` found in each experiment.
"""

import json
import sys
import zipfile
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from support import QUICK, by_name, cli, process, runs

import evaltrack

# What the deciding test makes of the predictions, which CHANGELOG.md says has moved.
OF_THE_TEST = {"low", "high", "p", "p_holm", "test", "tested_on", "rope", "verdict", "negligible"}
OF_THE_TEST |= {"detectable", "rows_needed"}


@pytest.fixture
def stored(request, tmp_path, monkeypatch):
    name = f"{getattr(request, 'param', 1)}.zip"
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    try:
        return MlflowClient(uri)
    except MlflowException:
        if process(sys.executable, "-m", "mlflow", "db", "upgrade", uri).status:
            pytest.skip("this MLflow is older than the one that wrote the database")
        return MlflowClient(uri)


def assert_holds(now, then):
    """Every key that the release gave, with its value. Later releases may add keys."""
    if isinstance(then, dict):
        for key in then.keys() - OF_THE_TEST:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_holds(ours, theirs)
    else:
        assert now == (pytest.approx(then, abs=1e-6) if isinstance(then, float) else then)


@pytest.mark.parametrize("experiment", ["classes", "numbers"])
@pytest.mark.draws
def test_its_runs_compare_as_they_did(stored, experiment):
    result = evaltrack.compare(experiment=experiment, no_log=True)
    then = json.loads(Path(f"{experiment}.json").read_text())
    if experiment == "numbers":  # in time, without the times: the mean of the folds' gaps is tested
        assert set(result.pairs["test"]) == {"corrected_t"}
        for pair in then["pairs"]:
            del pair["difference"]
    assert_holds(result.to_dict(), {key: then[key] for key in ("rows", "models", "pairs")})
    assert any("learning" in name for name in result.figures)


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_runs_of_format_2_compare_as_they_did(stored):
    for experiment in ("weighted", "decided", "own", "answers"):
        own = {"metric": "own.py:hits"} if experiment == "own" else {}
        result = evaltrack.compare(experiment=experiment, no_log=True, **own)
        then = json.loads(Path(f"{experiment}.json").read_text())
        assert_holds(result.to_dict(), {key: then[key] for key in ("rows", "models", "pairs")})


@pytest.mark.parametrize("stored", [3], indirect=True)
def test_runs_of_format_3_keep_their_gap(stored):
    result = evaltrack.compare(experiment="gap", no_log=True)
    then = json.loads(Path("gap.json").read_text())
    assert_holds(result.to_dict(), {key: then[key] for key in ("rows", "models", "pairs")})
    lines = evaltrack.splits("ridge", experiment="gap")
    assert lines.to_csv(index=False) == Path("splits.csv").read_text()
    done = cli(
        "finalize", "ridge", "--experiment", "gap", "--data", "data.csv", "--jobs", 1, "--json"
    )
    found = by_name(done.json)["ridge"]["held_out"]["rmse"]["value"]
    assert found == pytest.approx(json.loads(Path("held_out.json").read_text()))


@pytest.mark.parametrize("stored", [4], indirect=True)
def test_runs_of_format_4_and_its_handouts_keep_the_rows_history(stored):
    then = json.loads(Path("rounds.json").read_text())
    result = evaltrack.compare(experiment="rounds", no_log=True)
    assert_holds(result.to_dict(), {key: then[key] for key in ("row_history", "models", "pairs")})
    assert all(then["row_history"][key] for key in ("sampled", "chosen", "revised"))
    again = evaltrack.run("none", data="data.csv", target="topic", **QUICK | {"folds": 2})
    assert again.to_dict()["row_history"] == then["row_history"]
    assert evaltrack.splits(again).to_csv(index=False) == Path("splits.csv").read_text()


@pytest.mark.parametrize("stored", [5], indirect=True)
def test_runs_of_format_5_keep_their_items_seeds_and_logged_predictions(stored):
    for experiment in ("items", "imports", "loop"):
        result = evaltrack.compare(
            experiment=experiment, by="half" if experiment == "loop" else None, no_log=True
        )
        then = json.loads(Path(f"{experiment}.json").read_text())
        assert_holds(
            result.to_dict(), {key: then[key] for key in ("rows", "models", "pairs", "segments")}
        )
        assert any(model["seeds"] for model in then["models"])


@pytest.mark.parametrize("stored", [6], indirect=True)
def test_runs_of_format_6_keep_their_order_and_their_checked_scores(stored):
    for experiment in ("ordered", "checked"):
        result = evaltrack.compare(experiment=experiment, no_log=True).to_dict()
        then = json.loads(Path(f"{experiment}.json").read_text())
        assert_holds(result, {key: then[key] for key in ("metric", "models", "pairs")})
    assert [model["checked"] for model in then["models"]] == [30, 30]


def test_a_new_run_has_the_same_fingerprints(stored):
    options = {"target": "kind", "drop": "size", "id": "key", "group": "site", "experiment": "new"}
    result = evaltrack.run("logistic", data="data.csv", **QUICK | options).to_dict()
    old, new = (
        stored.get_run(by_name(document)["logistic"]["run_id"]).data.tags
        for document in (json.loads(Path("classes.json").read_text()), result)
    )
    for name in ("data", "splits", "held_out", "config"):
        assert old[f"evaltrack.fingerprint.{name}"] == new[f"evaltrack.fingerprint.{name}"]


def test_a_newer_format_gets_a_clear_message(stored):
    for run in runs(stored):
        stored.set_tag(run.info.run_id, "evaltrack.format", "99")
    done = cli("compare", "--experiment", "classes")
    assert done.status == 2 and "format 99" in done.err and "Upgrade" in done.err


@pytest.mark.slow
def test_a_run_or_a_study_file_that_names_the_fold_test_still_opens(client):
    Path("study.toml").write_text('data = "sklearn:iris"\nmodel = ["tree"]\ntest = "fold"\n')
    done = cli("run", "study.toml", "--folds", 2, "--curve-points", 0, "--sealed", "--json")
    assert "The rows test decides" in done.err
    run_id = by_name(done.json)["tree"]["run_id"]
    file = Path(client.get_run(run_id).info.artifact_uri.removeprefix("file://"), "record.json")
    facts = json.loads(file.read_text())
    del facts["footprint"]
    file.write_text(json.dumps(facts | {"options": facts["options"] | {"test": "fold"}}))
    tree = by_name(evaltrack.finalize(run_id, jobs=1).to_dict())["tree"]
    assert tree["held_out"] and tree["fit_seconds"] is None
    assert "--test fold is gone" in cli("compare", "--test", "fold").err
