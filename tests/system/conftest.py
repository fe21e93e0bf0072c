"""A study in a real process, whose fits a test can count, hold up and break."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import EVALTRACK, Finished, artifact, runs, wait_until

MODELS = """
import os, time
from pathlib import Path
from sklearn.ensemble import RandomForestClassifier

HERE = Path({folder!r})

class Watched(RandomForestClassifier):
    def fit(self, X, y):
        with (HERE / "fits").open("a") as log:
            log.write(f"{{os.getpid()}}\\n")
        if len((HERE / "fits").read_text().split()) > 4:
            if (HERE / "crash").exists():
                os._exit(1)
            while (HERE / "hold").exists():
                time.sleep(0.05)
        return super().fit(X, y)

def watched():
    return Watched(3, max_depth=2)
"""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.slow)


class WatchedStudy:
    """Seven fits. While the file `hold` exists, the fifth and later ones wait."""

    FITS = 7
    COMMAND = ("run", "sklearn:wine", "--model", "models.py:watched", "--json")
    COMMAND += ("--folds", "6", "--curve-points", "0", "--save", "none")

    def __init__(self, folder):
        self.folder = folder
        (folder / "models.py").write_text(MODELS.format(folder=str(folder)))
        (folder / "fits").touch()
        self.started = []

    @property
    def fits(self):
        return [int(pid) for pid in (self.folder / "fits").read_text().split()]

    def start(self, *flags, **settings):
        command = [*EVALTRACK, *self.COMMAND]
        command += [] if "--dask" in flags else ["--jobs", "2"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(
            psutil.Popen(
                [*command, *flags], cwd=self.folder, start_new_session=True, **pipes, **settings
            )
        )
        return self.started[-1]

    def start_and_hold(self, *flags):
        (self.folder / "hold").touch()
        running = self.start(*flags)
        wait_until(lambda: len(self.fits) >= 6 or running.poll() is not None)
        return running

    def release(self):
        (self.folder / "hold").unlink()

    def finish(self, running):
        out, err = running.communicate(timeout=200)
        assert "Traceback" not in err, err
        return Finished(running.returncode, out, err)

    def run(self, *flags, **settings):
        return self.finish(self.start(*flags, **settings))


@pytest.fixture
def watched(tmp_path):
    study = WatchedStudy(tmp_path)
    yield study
    for running in study.started:
        if running.poll() is None:
            os.killpg(running.pid, 9)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The predictions of the watched study when nothing happens to it."""
    from mlflow import MlflowClient

    folder = tmp_path_factory.mktemp("unbroken")
    result = WatchedStudy(folder).run().json
    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    return artifact(client, result["models"][0]["run_id"], "predictions.parquet")


@pytest.fixture
def assert_whole(unbroken):
    def check(client, done):
        assert done.status == 0, done.err
        run_id = done.json["models"][0]["run_id"]
        stored = artifact(client, run_id, "predictions.parquet")
        pd.testing.assert_frame_equal(stored, unbroken, check_exact=True)
        experiment = client.get_run(run_id).info.experiment_id
        own = [run for run in runs(client) if run.info.experiment_id == experiment]
        assert [run.info.status for run in own] == ["FINISHED"] * (1 + 3 + 6)
        assert len(client.get_metric_history(run_id, "by_fold/error_rate")) == 6

    return check
