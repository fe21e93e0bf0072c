import os
import resource
import signal

import psutil
import pytest
from mlflow import MlflowClient
from support import Server, cli, free_port, runs, wait_until


def all_gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def finished_folds(client):
    return sum(run.info.status == "FINISHED" for run in runs(client, "fold"))


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name
)
def test_a_stopped_study_resumes(client, watched, assert_whole, number):
    running = watched.start_and_hold()
    wait_until(lambda: finished_folds(client) >= 3)
    children = running.children(recursive=True)
    # A terminal sends Ctrl-C to the whole group; `kill` reaches the driver alone.
    (os.killpg if number == signal.SIGINT else os.kill)(running.pid, number)
    stopped = watched.finish(running)
    wait_until(lambda: all_gone(children), 20)
    statuses = {run.info.run_name: run.info.status for run in runs(client)}
    if number != signal.SIGKILL:
        assert stopped.status == 128 + number and "--resume" in stopped.err
        assert statuses["watched"] == "KILLED" and "RUNNING" not in statuses.values()
    assert cli("compare", "watched", "frequency").status == 2

    watched.release()
    assert_whole(client, watched.run("--resume"))
    assert len(watched.fits) == watched.FITS + 2


def test_a_resume_refuses_changes_and_is_harmless_to_repeat(client, watched, assert_whole):
    running = watched.start_and_hold()
    running.kill()
    watched.finish(running)
    watched.release()
    file = watched.folder / "models.py"
    original = file.read_text()
    file.write_text(original.replace("fit(X, y)", "fit(X[::-1], y[::-1])"))
    refused = watched.run("--resume", "--metric", "mcc")
    assert refused.status == 2 and "--metric" in refused.err and "'watched'" in refused.err
    file.write_text(original)
    assert_whole(client, watched.run("--resume"))
    fits = watched.fits
    assert_whole(client, watched.run("--resume"))
    assert watched.fits == fits


def test_a_kill_while_the_database_is_made(watched, assert_whole):
    running = watched.start()
    wait_until(lambda: any(watched.folder.glob("*mlflow.db*")))
    running.kill()
    watched.finish(running)
    done = watched.run("--resume")
    assert_whole(MlflowClient(f"sqlite:///{watched.folder}/mlflow.db"), done)


def test_a_worker_that_dies(client, watched, assert_whole):
    (watched.folder / "crash").touch()
    died = watched.run()
    assert died.status == 3 and "worker process died" in died.err and "--resume" in died.err
    assert "RUNNING" not in {run.info.status for run in runs(client)}
    (watched.folder / "crash").unlink()
    assert_whole(client, watched.run("--resume"))


def test_a_disk_that_takes_no_more(client, watched, assert_whole):
    running = watched.start_and_hold()
    for worker in set(watched.fits):
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (200, 200))
    watched.release()
    full = watched.finish(running)
    assert full.status == 3 and "Cannot write" in full.err and "--resume" in full.err
    assert_whole(client, watched.run("--resume"))


def test_an_unreachable_tracker_stops_before_any_fit(watched):
    done = watched.run("--tracking-uri", f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert done.status == 3 and "Cannot reach" in done.err and "hunter2" not in done.err
    assert not watched.fits


def test_a_tracker_that_drops_out(client, watched, assert_whole, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    with Server(watched.folder, client.tracking_uri) as server:
        running = watched.start_and_hold("--tracking-uri", server.uri)
        wait_until(lambda: finished_folds(client) >= 1)
        server.stop()
        watched.release()
        printed = watched.finish(running)
        assert printed.status == 3 and "--resume" in printed.err
        assert printed.json["models"][0]["cv"]["accuracy"]["value"] > 0.7
        server.start()
        assert_whole(
            MlflowClient(server.uri), watched.run("--tracking-uri", server.uri, "--resume")
        )
    assert len(watched.fits) == watched.FITS
