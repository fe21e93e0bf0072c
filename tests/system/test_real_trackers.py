"""Artifacts on S3, workspaces, and a gateway that fails. Everything listens on loopback."""

import collections
import http.client
import http.server
import itertools
import os
import shutil
import threading
import time

import pandas as pd
import pytest
from mlflow import MlflowClient
from support import QUICK, by_name, cli, runs

import evaltrack
from evaltrack._tracking import tracker as retries

STUDY = ("run", "sklearn:iris", "--model", "tree", "--folds", 2, "--curve-points", 0, "--jobs", 1)


@pytest.fixture
def s3(monkeypatch):
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    settings = {
        "MLFLOW_S3_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    try:
        yield boto3.client("s3", endpoint_url=url)
    finally:
        server.stop()


def test_artifacts_on_s3(client, s3, tmp_path):
    client.create_experiment("iris", "s3://studies/iris")
    no_bucket = cli(*STUDY)
    assert no_bucket.status == 3 and "NoSuchBucket" in no_bucket.err
    assert "fits done" not in no_bucket.err and "Traceback" not in no_bucket.err

    s3.create_bucket(Bucket="studies")
    study = cli(*STUDY, "--json")
    assert study.status == 0, study.err
    again = cli("compare", "--json")
    assert by_name(again.json)["tree"]["cv"] == by_name(study.json)["tree"]["cv"]
    assert cli("predict", "tree", "sklearn:iris", "--output", "s3.csv").status == 0
    report = f"iris/{study.json['run_id']}/artifacts/report.html"
    assert b"tree" in s3.get_object(Bucket="studies", Key=report)["Body"].read()
    assert not (tmp_path / "mlruns").exists()

    assert cli(*STUDY, "--experiment", "local").status == 0
    assert cli("predict", "tree", "sklearn:iris", "--output", "local.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv("s3.csv"), pd.read_csv("local.csv"))

    for each in s3.list_objects_v2(Bucket="studies")["Contents"]:
        s3.delete_object(Bucket="studies", Key=each["Key"])
    s3.delete_bucket(Bucket="studies")
    gone = cli("gate", "tree", "--against", "chance", "--experiment", "iris")
    assert gone.status == 3 and "Traceback" not in gone.err


def test_a_store_with_workspaces(tmp_path, empty_database, monkeypatch):
    shutil.copy(empty_database, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
    refused = cli(*STUDY)
    assert refused.status == 3 and "MLFLOW_WORKSPACE" in refused.err
    assert "fits done" not in refused.err
    monkeypatch.setenv("MLFLOW_WORKSPACE", "default")
    study = cli(*STUDY, "--json")
    assert study.status == 0, study.err
    assert by_name(cli("compare", "--json").json)["tree"]["cv"] == by_name(study.json)["tree"]["cv"]


class Gateway(http.server.BaseHTTPRequestHandler):
    """`server.rule(path, forward)` answers a request with a status and a body."""

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def forward():
            behind = http.client.HTTPConnection("127.0.0.1", self.server.behind)
            behind.request(self.command, self.path, sent, dict(self.headers))
            with behind.getresponse() as reply:
                return reply.status, reply.read()

        status, body = self.server.rule(self.path, forward)
        if status is None:  # the connection is dropped
            return
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as front:
        front.socket.listen(100)
        front.behind, front.uri = server.port, f"http://127.0.0.1:{front.server_port}"
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield front
        front.shutdown()


def assert_logged_once(server, gateway, experiment):
    place = {"tracking_uri": gateway.uri, "experiment": experiment}
    study = evaltrack.run("tree", data="sklearn:iris", **QUICK, **place).to_dict()
    assert "not-uploaded" not in str(study["warnings"])
    assert (
        by_name(evaltrack.compare(**place).to_dict())["tree"]["cv"] == by_name(study)["tree"]["cv"]
    )
    client = MlflowClient(server.uri)
    own = [client.get_experiment_by_name(experiment).experiment_id]
    stored = client.search_runs(own, run_view_type=3)  # deleted ones too
    kinds = collections.Counter(run.data.tags["evaltrack.kind"] for run in stored)
    assert kinds == {"study": 1, "model": 3, "fold": 3, "comparison": 1}
    assert {run.info.status for run in stored} == {"FINISHED"}


@pytest.mark.parametrize("status", [502, None])
def test_a_lost_request_to_create_a_run_neither_loses_nor_doubles_it(server, gateway, status):
    creations = itertools.count()

    def rule(path, forward):
        number = next(creations) if path.endswith("runs/create") else None
        if number == 0:
            return status, b'{"message": "the request never arrived"}'
        answer = forward()
        return (status, b"The answer was lost") if number in (2, 8) else answer

    gateway.rule = rule
    assert_logged_once(server, gateway, f"gateway {status}")
    assert next(creations) == 8 + 1


def test_fifteen_seconds_of_429(server, gateway):
    uploads, until = itertools.count(), [0.0]

    def rule(path, forward):
        if "mlflow-artifacts/artifacts/" in path and next(uploads) == 3:
            until[0] = time.monotonic() + 15
        if time.monotonic() > until[0]:
            return forward()
        return 429, b'{"error_code": "REQUEST_LIMIT_EXCEEDED"}' if "batch" in path else b"Slow down"

    gateway.rule = rule
    assert_logged_once(server, gateway, "busy")
    assert until[0]


@pytest.mark.parametrize(
    "body", [b"Slow down", b'{"error_code": "REQUEST_LIMIT_EXCEEDED"}', b'{"message": "No"}']
)
def test_each_kind_of_request_is_repeated_after_a_429(server, gateway, monkeypatch, body):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    seen = {"experiments/search"} if b"message" in body else set()

    def rule(path, forward):
        kind = (
            "file" if "artifacts/artifacts/" in path else path.partition("mlflow/")[2].split("?")[0]
        )
        if not kind or kind in seen:
            return forward()
        seen.add(kind)
        return 429, body

    gateway.rule = rule
    assert_logged_once(server, gateway, f"refused {len(body)}")
    assert {"file", "runs/create", "runs/log-batch", "runs/update", "runs/search"} <= seen


def test_a_gateway_before_a_dead_server_is_not_waited_for(gateway, monkeypatch):
    asked = []
    gateway.rule = lambda path, _: (asked.append(path), (502, b"Bad gateway"))[1]
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    done = cli(*STUDY, "--tracking-uri", gateway.uri)
    assert done.status == 3 and "502" in done.err and "fits done" not in done.err
    assert sum("experiments/search" in path for path in asked) == 1 + 3


@pytest.mark.parametrize(
    ("refused", "status"),
    [("runs/create", 403), ("artifacts/artifacts/", 403), ("runs/create", 502)],
)
def test_a_server_that_cannot_be_written_to(server, gateway, monkeypatch, refused, status):
    monkeypatch.setattr(retries, "_SECONDS", 1)
    gateway.rule = lambda path, forward: (status, b"No") if refused in path else forward()
    done = cli(*STUDY, "--tracking-uri", gateway.uri)
    assert done.status == 3 and str(status) in done.err and "Nothing was fitted" in done.err
    assert "fits done" not in done.err
    assert "RUNNING" not in {run.info.status for run in runs(MlflowClient(server.uri))}
