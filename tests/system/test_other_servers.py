"""Real servers of older versions of MLflow, and one whose members may do little."""

import shutil
import sys

import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from support import QUICK, Server, cli, process, runs
from team import PASSWORD

import evaltrack

STUDY = ("run", "sklearn:iris", "--model", "tree", "--folds", 2, "--curve-points", 0, "--jobs", 1)


def old_server(folder, version):
    pytest.importorskip("uv")
    uv, python = (sys.executable, "-m", "uv"), folder / "env" / "bin" / "python"
    assert process(*uv, "venv", "--python", sys.executable, folder / "env").status == 0
    wanted = (f"mlflow=={version}", "sqlalchemy<2.1", "setuptools<80")
    assert (done := process(*uv, "pip", "install", "--python", python, *wanted)).status == 0, done
    return Server(folder, f"sqlite:///{folder}/team.db", python=python)


def test_a_server_of_mlflow_2_is_refused_before_any_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with old_server(tmp_path, "2.22.0") as server:
        done = cli(*STUDY, "--tracking-uri", server.uri)
        assert done.status == 2 and "MLflow 2.22.0" in done.err and "3.0 or newer" in done.err
        assert "fits done" not in done.err and not runs(MlflowClient(server.uri))


def test_mlflow_3_10_gets_its_leaderboard_and_keeps_its_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with old_server(tmp_path, "3.10.0") as server:
        place = {"tracking_uri": server.uri}
        evaltrack.run("tree", data="sklearn:iris", **QUICK | place | {"save": "best"})
        lines = evaltrack.splits("tree", **place).query("role == 'test'").assign(predicted="setosa")
        evaltrack.import_predictions(lines, like="tree", name="mine", **place)
        views = {r.data.tags.get("evaltrack.view") for r in runs(MlflowClient(server.uri), "model")}
        assert len(views) == 1 and None not in views
        assert evaltrack.register("tree", name="iris", **place) == "models:/iris/1"
    before = (tmp_path / "team.db").read_bytes()
    done = cli("list", "--tracking-uri", "team.db")
    assert done.status == 2 and "mlflow db upgrade" in done.err
    assert (tmp_path / "team.db").read_bytes() == before
    assert process(sys.executable, "-m", "mlflow", "db", "upgrade", server.store).status == 0
    assert "tree" in cli("list", "--tracking-uri", "team.db").out


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory, empty_database):
    """Nobody may do anything unasked. `member` may edit the experiment `iris`, but not delete."""
    pytest.importorskip("flask_wtf")
    from mlflow.server.auth.client import AuthServiceClient

    folder = tmp_path_factory.mktemp("strict")
    shutil.copy(empty_database, folder)
    (folder / "auth.ini").write_text(
        f"[mlflow]\ndefault_permission = NO_PERMISSIONS\ndatabase_uri = sqlite:///{folder}/auth.db\n"
        f"admin_username = admin\nadmin_password = {PASSWORD}\nauth_cache_ttl_seconds = 60\n"
    )
    env = {
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "k",
    }
    with Server(
        folder, f"sqlite:///{folder}/mlflow.db", "--app-name", "basic-auth", env=env
    ) as own:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
            patch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
            client, logins = MlflowClient(own.uri), AuthServiceClient(own.uri)
            logins.create_user("member", PASSWORD)
            logins.grant_user_permission(
                "member", "experiment", client.create_experiment("iris"), "EDIT"
            )
            client.create_registered_model("theirs")
        yield own


def test_a_member_who_may_not_delete_resumes_and_registers(strict_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", strict_server.uri)
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "member")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)

    def fail(*_):
        raise MlflowException("The disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_model_artifacts", fail)
        assert cli(*STUDY).status == 3
    client = MlflowClient(strict_server.uri)
    (tree,) = (run for run in runs(client, "model") if run.info.run_name == "tree")
    # What a request leaves that was carried out twice.
    twin = {key: value for key, value in tree.data.tags.items() if key != "evaltrack.complete"}
    client.create_run(tree.info.experiment_id, tags=twin)
    assert (done := cli(*STUDY, "--resume")).status == 0, done.err
    assert (
        len(runs(client, "model")) == 3 and cli("gate", "tree", "--against", "chance").status == 0
    )

    assert evaltrack.register("tree", name="mine", alias="champion") == "models:/mine/1"
    assert isinstance(evaltrack.predict("models:/mine@champion", "sklearn:iris"), pd.DataFrame)
    for command, message in [
        (("register", "tree", "--name", "theirs"), "you may not use it"),
        (("finalize", "models:/typo@champion"), "no registered model 'typo'"),
    ]:
        done = cli(*command)
        assert done.status == 2 and message in done.err, done.err
