"""What several test files share."""

import contextlib
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pandas as pd

ROOT = Path(__file__).parent.parent
EVALTRACK = [sys.executable, "-m", "evaltrack"]
# The keys of a model in the JSON that no second run repeats.
OF_ONE_RUN = dict.fromkeys(("run_id", "fit_seconds", "predict_seconds", "saved_bytes"))
# In the test's own process, with nothing that the test does not ask for.
QUICK = {"jobs": 1, "curve_points": 0, "save": "none", "folds": 3}


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        return json.loads(self.out, parse_constant=refuse)


def _one_job_here(words):
    from evaltrack._runners.workers import Workers

    if ("--jobs", "1") not in pairwise(words):
        return contextlib.nullcontext()
    return patch("evaltrack._runners.start.Processes", lambda _: Workers())


def cli(*arguments):
    """The command line, in this process.

    With `--jobs 1` so are the fits, since a worker takes longer to start than a tiny study to run.
    """
    from evaltrack._cli.main import execute

    words, out, err = list(map(str, arguments)), io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), _one_job_here(words):
        status = execute(words)
    return Finished(status, out.getvalue(), err.getvalue())


def process(*command, **settings):
    """A whole process, which finds this environment's programs first."""
    environment = os.environ | settings.pop("env", {})
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env=environment,
        timeout=500,
        **settings,
    )
    return Finished(done.returncode, done.stdout, done.stderr)


def by_name(document):
    return {model["name"]: model for model in document["models"]}


def pair_of(document, a, b):
    return next(pair for pair in document["pairs"] if {pair["a"], pair["b"]} == {a, b})


def codes(document):
    return {warning["code"] for warning in document["warnings"]}


def runs(client, kind=None):
    experiments = [each.experiment_id for each in client.search_experiments()]
    return client.search_runs(experiments, f"tags.`evaltrack.kind` = '{kind}'" if kind else "")


def artifact(client, run_id, name):
    file = Path(client.download_artifacts(run_id, name))
    if file.suffix == ".parquet":
        return pd.read_parquet(file)
    return pd.read_csv(file) if file.suffix == ".csv" else file.read_text(encoding="utf-8")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Server:
    """`mlflow server` on loopback. It can be stopped, and started again on the same port."""

    def __init__(self, folder, store, *flags, env=None, python=sys.executable):
        self.python = python
        self.folder, self.store, self.flags, self.env = folder, store, flags, env or {}
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [self.python, "-m", "mlflow", "server", "--backend-store-uri", self.store]
        command += ["--artifacts-destination", str(self.folder / "artifacts"), "--workers", "1"]
        path = {"PATH": f"{Path(self.python).parent}{os.pathsep}{os.environ['PATH']}"}
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--host", "127.0.0.1", "--port", str(self.port), *self.flags],
                cwd=self.folder,
                env=os.environ | path | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._healthy)
        return self

    def _healthy(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()[-2000:]
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{self.uri}/health", timeout=2):
            return True
        return False

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


@contextlib.contextmanager
def fluent(uri, experiment="own"):
    """MLflow keeps its store, its experiment and its run in globals and in the environment."""
    import mlflow

    with patch.dict(os.environ), patch("mlflow.tracking.fluent._active_experiment_id"):
        mlflow.set_tracking_uri(uri)
        mlflow.set_experiment(experiment)
        try:
            yield
        finally:
            mlflow.end_run()
            mlflow.set_tracking_uri(None)
