import os
import subprocess
import sys
import threading

import pytest
from support import cli, free_port, wait_until


@pytest.fixture
def scheduler(tmp_path_factory):
    """A real scheduler and two worker processes, in a folder that has none of the study's files."""
    pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny"]
    folder = tmp_path_factory.mktemp("cluster")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", *words, *common], cwd=folder, stderr=subprocess.DEVNULL
        )
        for words in (["distributed.cli.dask_scheduler", "--port", str(port)], worker, worker)
    ]
    try:
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as probe:
            probe.wait_for_workers(2, timeout=120)
        yield address, {process.pid for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_predictions_though_a_worker_is_killed(
    client, watched, assert_whole, scheduler
):
    address, workers = scheduler
    (watched.folder / "hold").touch()
    running = watched.start("--dask", address)
    wait_until(lambda: len(watched.fits) >= 5 or running.poll() is not None)
    os.kill(watched.fits[-1], 9)
    watched.release()
    assert_whole(client, watched.finish(running))
    assert set(watched.fits) <= workers and len(watched.fits) > watched.FITS


def test_a_killed_driver_leaves_no_data_on_the_cluster(client, watched, scheduler):
    from distributed import Client

    address, _ = scheduler
    with Client(address, set_as_default=False) as probe:

        def holders():
            names = probe.run(lambda dask_worker: list(dask_worker.plugins))
            names["scheduler"] = probe.run_on_scheduler(
                lambda dask_scheduler: [*dask_scheduler.worker_plugins, *dask_scheduler.plugins]
            )
            return sum("evaltrack" in str(each) for each in names.values())

        running = watched.start_and_hold("--dask", address)
        assert holders() == 3
        running.kill()
        watched.finish(running)
        wait_until(lambda: holders() == 0, 30)


def test_a_cluster_that_loses_its_last_worker(
    client, watched, assert_whole, scheduler, monkeypatch
):
    from evaltrack._runners import cluster

    address, workers = scheduler
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 1)
    (watched.folder / "hold").touch()

    def kill_workers():
        wait_until(lambda: len(watched.fits) >= 6)
        for worker in workers:
            os.kill(worker, 9)

    threading.Thread(target=kill_workers, daemon=True).start()
    done = cli(*watched.COMMAND, "--dask", address)
    assert done.status == 3 and "has had no worker" in done.err and "--resume" in done.err
    watched.release()
    assert_whole(client, watched.run("--resume"))
