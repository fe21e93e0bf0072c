"""Stores that cannot take a study, and what surrounds one: autologging and the exit status."""

import sys
import threading

import mlflow
import pytest
from mlflow import MlflowClient
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
from support import QUICK, cli, runs

import evaltrack
from evaltrack import InputError, RunError
from evaltrack._commands.gate import Gate
from evaltrack._options.declare import build
from evaltrack._options.study import RunOptions
from evaltrack._runners import schedule
from evaltrack._runners.start import start_workers
from evaltrack._tracking import tracker
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.local_store import is_plainly_writable

X, y = load_iris(return_X_y=True)


@pytest.fixture
def no_fits(monkeypatch):
    def forbid():
        monkeypatch.setattr(schedule.Schedule, "start", lambda *_: pytest.fail("fits began"))

    return forbid


@pytest.mark.parametrize(
    ("location", "reason"),
    [
        ("s3://bucket/runs", "needs the module boto3"),
        ("mlflow-artifacts:/7", "server's address as `tracking_uri`"),
        ("{folder}/wine.csv/runs", "Not a directory"),
    ],
)
def test_artifacts_that_cannot_be_written_stop_a_study_before_any_fit(
    client, study, no_fits, tmp_path, monkeypatch, location, reason
):
    monkeypatch.setitem(sys.modules, "boto3", None)
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "cache"))
    client.create_experiment("wine", location.format(folder=tmp_path))
    no_fits()
    with pytest.raises(RunError, match=f"{reason}.*Nothing was fitted.$"):
        study("tree")
    assert [run.info.status for run in runs(client)] == ["FAILED"]
    assert not list(tmp_path.glob("cache/*/*"))


def test_finalize_checks_the_store_before_any_fit(client, study, no_fits, monkeypatch):
    study("tree", sealed=True)

    def refuse(*_):
        raise LookupError("access denied")

    monkeypatch.setattr("evaltrack._tracking.writer.write_whole", refuse)
    no_fits()
    with pytest.raises(RunError, match=r"access denied\. Nothing was fitted"):
        evaltrack.finalize("tree", jobs=1)
    assert {run.info.status for run in runs(client)} == {"FINISHED"}


def test_only_a_plain_local_store_goes_unchecked(client, monkeypatch):
    client.create_experiment("local")
    client.create_experiment("remote", "s3://bucket")
    client.delete_experiment(client.create_experiment("deleted"))
    names = ("new", "local", "remote", "deleted")
    assert [name for name in names if is_plainly_writable(locate(None), name)] == ["new", "local"]
    assert is_plainly_writable(locate("first.db"), "new")
    assert not is_plainly_writable(locate("http://127.0.0.1:1"), "new")
    assert not is_plainly_writable(locate("sqlite:///mlflow.db?mode=ro&uri=true"), "new")
    monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
    assert not is_plainly_writable(locate(None), "new")


def test_any_later_failure_is_an_outage(client, study, monkeypatch):
    def refuse(*_):
        raise LookupError("the credentials expired")

    with monkeypatch.context() as patch:
        patch.setattr("evaltrack._tracking.writer.write_whole", refuse)
        printed = study("tree")
    assert printed["warnings"][0]["code"] == "not-uploaded"
    assert "LookupError: the credentials expired" in printed["warnings"][0]["message"]
    assert study("tree", resume=True)["models"][0]["cv"] == printed["models"][0]["cv"]
    assert {run.info.status for run in runs(client)} == {"FINISHED"}


def test_searches_take_experiments_in_batches_and_stay_newest_first(client, monkeypatch):
    ids = [client.create_experiment(f"e{n}") for n in range(5)]
    for place, started in zip([0, 4, 2, 1, 3, 4, 0, 2], range(8, 0, -1), strict=True):
        client.create_run(ids[place], start_time=started)
    search, sizes = MlflowClient.search_runs, []

    def counted(self, experiment_ids, *args, **kwargs):
        sizes.append(len(experiment_ids))
        return search(self, experiment_ids, *args, **kwargs)

    monkeypatch.setattr(MlflowClient, "search_runs", counted)
    monkeypatch.setattr(tracker, "_MOST_EXPERIMENTS", 2)
    with connected(locate(None)) as opened:
        found = [run.started for run in opened.search(ids, {}, page=2)]
    assert found == [8, 7, 6, 5, 4, 3, 2, 1] and max(sizes) == 2


@pytest.mark.parametrize("uri", ["databricks", "databricks://profile"])
def test_databricks_wants_a_path_as_the_experiment(uri):
    locate(uri).check_experiment_name("/Shared/wine")
    with pytest.raises(InputError, match=r"--experiment /Users/you@example\.com/wine"):
        locate(uri).check_experiment_name("wine")


@pytest.mark.parametrize("error", [KeyError("https://me:hunter2@host"), SystemExit(1)])
def test_an_unexpected_error_is_no_failed_gate(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(Gate, "perform", fail)
    done = cli("gate", "new", "--against", "old")
    assert done.status == 3 and type(error).__name__ in done.err and "hunter2" not in done.err


def test_autologging_is_paused_and_then_works_again(client):
    mlflow.set_tracking_uri(client.tracking_uri)
    mlflow.sklearn.autolog(log_models=False, log_datasets=False)
    try:
        model = DecisionTreeClassifier(max_depth=2)
        sealed = evaltrack.run({"mine": model}, X, y, sealed=True, **QUICK)
        evaltrack.finalize(sealed, X, y, model=model, jobs=1)
        assert client.search_runs(["0"]) == []
        model.fit(X, y)
        assert [run.data.params["max_depth"] for run in client.search_runs(["0"])] == ["2"]
    finally:
        mlflow.sklearn.autolog(disable=True)
        mlflow.set_tracking_uri(None)


def test_a_model_that_cannot_be_pickled_is_named(client):
    lock = threading.Lock()

    class Locked(DecisionTreeClassifier):
        guard = lock

    with pytest.raises(InputError, match="The model 'locked' cannot be sent to the workers"):
        evaltrack.run({"sound": "tree", "locked": Locked()}, X, y, **QUICK | {"jobs": 2})
    assert not runs(client)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_stopped_workers_leave_no_thread_to_race_the_exit():
    """One that is cut off while it frees a semaphore makes the resource tracker warn."""
    before = set(threading.enumerate())
    for _ in range(10):
        with start_workers(build(RunOptions, {"jobs": 2})):
            pass
        assert set(threading.enumerate()) <= before
