"""A registered model on a real server, used where evaltrack cannot be imported."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from support import QUICK, ROOT, free_port, process, wait_until

import evaltrack

URI = "models:/churn@champion"
EVALUATE = f"""
import mlflow, pandas
rows = pandas.read_csv("rows.csv")
found = mlflow.models.evaluate(
    "{URI}", rows, targets="y", model_type="classifier", evaluators="classifier"
)
print("accuracy", found.metrics["accuracy_score"])
"""


def test_a_version_is_served_and_evaluated_without_evaltrack(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"zip": rng.choice(["01234", "98765"], 80), "age": rng.integers(9, 80, 80)})
    rows["spent"] = rng.choice([1.5, 20, np.nan], 80)
    rows["y"] = np.where((rows["zip"] == "01234") ^ (rng.random(80) < 0.1), "left", "stayed")
    rows.to_csv("rows.csv", index=False)
    store = {"tracking_uri": server.uri}
    evaltrack.run("logistic", data="rows.csv", target="y", **store, **QUICK | {"save": "best"})
    given = ("-P", "run=logistic", "-P", "name=churn", "-P", "alias=champion")
    launch = (sys.executable, "-m", "mlflow", "run", ROOT, "--env-manager", "local", "-e")
    done = process(*launch, "register", *given, env={"MLFLOW_TRACKING_URI": server.uri})
    assert done.status == 0 and "models:/churn/1" in done.out, done.err
    expected = evaltrack.predict(URI, "rows.csv", **store)

    Path("blocked").mkdir()
    Path("blocked/evaltrack.py").write_text("raise ImportError('evaltrack is not installed')")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"MLFLOW_TRACKING_URI": server.uri, "PYTHONPATH": str(tmp_path / "blocked"), "PATH": path}
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", URI, "-p", str(port)]
    command += ["--env-manager", "local", "--host", "127.0.0.1"]
    serving = subprocess.Popen(command, env=os.environ | env, start_new_session=True)

    def is_up():
        assert serving.poll() is None
        try:
            return requests.get(f"http://127.0.0.1:{port}/ping", timeout=5).ok
        except requests.RequestException:
            return False

    def ask(body, kind):
        url = f"http://127.0.0.1:{port}/invocations"
        answer = requests.post(url, body, headers={"Content-Type": kind}, timeout=60)
        assert answer.ok, answer.text
        return answer.json()["predictions"]

    try:
        done = process(sys.executable, "-c", EVALUATE, env=env)
        wait_until(is_up)
        assert ask(rows.to_csv(index=False), "text/csv") == expected["predicted"].tolist()
        records = json.loads(rows.to_json(orient="records"))
        body = json.dumps({"dataframe_records": records, "params": {"probabilities": True}})
        predicted = pd.DataFrame(ask(body, "application/json"))
        assert predicted["score:left"].tolist() == pytest.approx(expected["score:left"].tolist())
        in_years = {"dataframe_records": [records[0] | {"age": "3 years"}]}
        refused = requests.post(f"http://127.0.0.1:{port}/invocations", json=in_years, timeout=60)
        assert refused.status_code == 400 and "'age' has another unit" in refused.json()["message"]
        assert ask(json.dumps(in_years | {"params": {"allow_changes": True}}), "application/json")
    finally:
        os.killpg(serving.pid, signal.SIGKILL)
        serving.wait()
    assert done.status == 0, done.err
    accuracy = float(done.out.split("accuracy ")[1].split()[0])
    assert accuracy == pytest.approx((expected["predicted"] == rows["y"]).mean())
