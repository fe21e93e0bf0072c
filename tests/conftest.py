import gc
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import settings
from sqlalchemy import event
from sqlalchemy.engine import Engine
from support import ROOT, Server, fluent
from threadpoolctl import threadpool_limits

from evaltrack._runners.process import ONE_THREAD

gc.set_threshold(200_000, 50)  # each full collection would walk all that the imports made
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_RUN_ID"):
    os.environ.pop(name, None)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# The tests keep every core busy, and idle threads of BLAS and OpenMP spin.
os.environ.update(ONE_THREAD)
threadpool_limits(1)  # for the libraries that are loaded already


@event.listens_for(Engine, "connect")
def _without_waiting_for_the_disk(connection, _):
    """A test's store need not survive a power cut."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA journal_mode = MEMORY")


def pytest_collection_modifyitems(items):
    """The longest first, so that no process of xdist is left to finish them alone."""
    items.sort(key=lambda item: item.path.parent.name != "system")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["EVALTRACK_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def public_data():
    """Public data sets that belong to other people, and so are kept outside the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory, _own_cache):
    """MLflow takes seconds to make a database, so tests start from a copy of one.

    Making it this way also fills the cache, for the tests in which evaltrack makes the store.
    """
    from evaltrack._tracking.new_store import create_if_missing

    folder = tmp_path_factory.mktemp("empty")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        create_if_missing(folder / "mlflow.db")
    return folder / "mlflow.db"


@pytest.fixture
def client(tmp_path, monkeypatch, empty_database):
    """Work in an empty folder with a real store, and get a client of it."""
    from mlflow import MlflowClient

    shutil.copy(empty_database, tmp_path)
    monkeypatch.chdir(tmp_path)
    return MlflowClient(f"sqlite:///{Path(tmp_path, 'mlflow.db')}")


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_database):
    """A real `mlflow server` on loopback, with proxied artifacts. Its address is `server.uri`."""
    folder = tmp_path_factory.mktemp("server")
    shutil.copy(empty_database, folder)
    with Server(folder, f"sqlite:///{folder}/mlflow.db") as running:
        yield running


@pytest.fixture(autouse=True)
def _no_figures(request, monkeypatch):
    """Drawing would double the time of most tests, so only those marked `draws` do it."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("evaltrack._figures.gallery.as_files", lambda charts: {})
        monkeypatch.setattr("evaltrack._analyses.analysis.Analysis.figures", lambda own: {})


@pytest.fixture
def tracking(client):
    """The same store for MLflow's own functions too, as in a user's script."""
    with fluent(client.tracking_uri):
        yield client
