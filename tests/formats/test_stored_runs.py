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
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_holds(ours, theirs)
    else:
        assert now == (pytest.approx(then, abs=1e-6) if isinstance(then, float) else then)


@pytest.mark.parametrize("experiment", ["classes", "numbers"])
@pytest.mark.draws
def test_its_runs_compare_as_they_did(stored, experiment):
    result = evaltrack.compare(experiment=experiment, no_log=True, test="fold")
    then = json.loads(Path(f"{experiment}.json").read_text())
    for model in then["models"]:  # it gave an interval to a constant's kappa, which is always 0
        for part in ("cv", "held_out", "held_out_ensemble", "bootstrap"):
            for name in {"kappa", "mcc"} & set(model.get(part) or ()) if model["baseline"] else ():
                del model[part][name]["low"], model[part][name]["high"]
    for pair in then["pairs"]:  # nor can two error rates differ by more than 1
        if then["metric"] == "error_rate" and (pair["detectable"] or 0) > 1:
            del pair["detectable"]
    assert_holds(result.to_dict(), {key: then[key] for key in ("rows", "models", "pairs")})
    assert any("learning" in name for name in result.figures)


@pytest.mark.parametrize("stored", [2], indirect=True)
def test_runs_of_format_2_compare_as_they_did(stored):
    for experiment in ("weighted", "decided", "own", "answers"):
        own = {"metric": "own.py:hits"} if experiment == "own" else {}
        result = evaltrack.compare(experiment=experiment, no_log=True, test="fold", **own)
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
