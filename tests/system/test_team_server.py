"""The server of docs/team.md: PostgreSQL, proxied artifacts and basic authentication."""

import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import psutil
from mlflow import MlflowClient
from support import EVALTRACK, by_name, process, runs
from team import PASSWORD, team_server

MODELS = ("tree", "knn", "logistic", "naive-bayes")


def four_at_once(folders, *flags):
    def run(folder, model):
        folder.mkdir(exist_ok=True)
        quick = ("--folds", 2, "--curve-points", 0, "--jobs", 1, "--json")
        return process(
            *EVALTRACK, "run", "sklearn:wine", "--model", model, *quick, *flags, cwd=folder
        )

    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(run, folders, MODELS))
    assert [each.status for each in done] == [0] * 4, [each.err for each in done]
    return done


def test_four_first_runs_on_a_new_sqlite_file(tmp_path):
    four_at_once([tmp_path] * 4, "--save", "none")
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    assert [run.info.status for run in runs(client)] == ["FINISHED"] * 4 * (1 + 3 + 2)


def test_a_team_on_postgresql_with_a_password(tmp_path, monkeypatch):
    with team_server(tmp_path) as server:
        uri = server.uri.replace("//", f"//admin:{PASSWORD}@")
        outputs = four_at_once([tmp_path / name for name in MODELS], "--tracking-uri", uri)
        elsewhere = tmp_path / "elsewhere"
        elsewhere.mkdir()

        def command(*words, address=uri):
            outputs.append(process(*EVALTRACK, *words, "--tracking-uri", address, cwd=elsewhere))
            return outputs[-1]

        together = command("compare", "--json").json
        assert set(by_name(together)) == {*MODELS, "chance", "frequency"}
        assert together["held_out_looks"] == 4
        assert command("predict", "knn", "sklearn:wine", "--output", "out.csv").status == 0
        refused = command("compare", address=uri.replace("admin:", "nobody:"))
        assert refused.status == 3 and "refused the login" in refused.err
        assert [file.name for file in elsewhere.iterdir()] == ["out.csv"]

        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        stored = runs(MlflowClient(server.uri))
    assert {run.info.status for run in stored} == {"FINISHED"}
    files = [file.read_bytes() for file in (tmp_path / "artifacts").rglob("*") if file.is_file()]
    assert files and not any(PASSWORD.encode() in content for content in files)
    assert PASSWORD not in str([outputs, [run.to_dictionary() for run in stored]])


def test_ui_serves_the_store_and_stops_with_its_server(client):
    assert process(*EVALTRACK, "run", "sklearn:iris", "--model", "none", "--folds", 2).status == 0
    ui = psutil.Popen([*EVALTRACK, "ui", "--no-browser"], stdout=subprocess.PIPE, text=True)
    try:
        base, _, route = ui.stdout.readline().partition("/#")
        experiment = client.get_experiment_by_name("iris").experiment_id
        assert route.startswith(f"/experiments/{experiment}/runs")
        asked = f"{base}/api/2.0/mlflow/experiments/get?experiment_id={experiment}"
        with urllib.request.urlopen(asked, timeout=60) as answer:
            assert b"iris" in answer.read()
        servers = ui.children(recursive=True)
    finally:
        ui.terminate()
    assert ui.wait(60) == 0
    _, alive = psutil.wait_procs(servers, timeout=30)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
