"""Open the tracker, without leaving a trace in the caller's MLflow settings."""

import contextlib
import logging
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from evaltrack._errors import InputError, RunError
from evaltrack._tracking.address import Address
from evaltrack._tracking.schema import require_same_file_schema, require_same_schema

if TYPE_CHECKING:
    from evaltrack._tracking.tracker import Tracker

# With MLflow's own settings, a call to a dead server takes four minutes to fail.
_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_HTTP_POOL_MAXSIZE": "40",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_TALKATIVE = ("mlflow", "alembic", "urllib3")
_PATIENCE = 4  # seconds for each step of the first contact
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}


def require_reachable(address: Address, may_create: bool) -> None:
    """A quick look, before mlflow is imported and before any fit."""
    if address.file is not None:
        if not may_create and not address.file.is_file():
            raise InputError(
                f"There are no runs here: {address.file} does not exist. Start with "
                "`evaltrack run`, or give --tracking-uri."
            )
        if not address.file.parent.is_dir():
            raise InputError(f"The store's folder {address.file.parent} does not exist.")
        require_same_file_schema(address.file, address.uri)
        return
    if address.is_databricks:  # its URI names a profile, not a host
        return
    try:
        parts = urlsplit(address.uri)
        port = parts.port or _DATABASE_PORTS.get(parts.scheme.partition("+")[0])
    except ValueError:
        raise InputError(f"{address.shown} is not a valid tracking URI.") from None
    try:
        if address.is_server:
            _ask_for_health(address)
        elif parts.hostname and port:
            socket.create_connection((parts.hostname, port), _PATIENCE).close()
    except OSError as error:
        raise RunError(
            f"Cannot reach the tracker at {address.shown} ({type(error).__name__}). "
            "Check the address, and that the server is running."
        ) from None


def _ask_for_health(address: Address) -> None:
    import requests

    # Any answer will do. Logins and certificates are for MLflow's client to settle.
    with contextlib.suppress(requests.exceptions.SSLError):
        requests.get(f"{address.uri}/health", timeout=_PATIENCE, allow_redirects=False)


@contextlib.contextmanager
def connected(address: Address, may_create: bool = False) -> Iterator["Tracker"]:
    """The open tracker. Inside, its failure becomes a RunError."""
    require_reachable(address, may_create)
    settings = {key: value for key, value in _SETTINGS.items() if key not in os.environ}
    if address.login:
        settings["MLFLOW_TRACKING_USERNAME"], settings["MLFLOW_TRACKING_PASSWORD"] = address.login
    with _environment(settings), _quiet(), tempfile.TemporaryDirectory() as scratch:
        from evaltrack._tracking.tracker import FAILURES, Tracker, failure

        try:
            with autolog_paused():
                tracker = Tracker(_client(address), address, Path(scratch))
                if tracker.registry_uri != address.uri:
                    with contextlib.suppress(ImportError, *FAILURES):  # it may never be needed
                        require_same_schema(tracker.registry_uri)
                yield tracker
        except FAILURES as error:
            raise failure(address, error) from None


def _client(address: Address) -> Any:
    from mlflow import MlflowClient

    from evaltrack._tracking.new_store import create_if_missing

    if address.file is not None:
        create_if_missing(address.file)
    # A store that is named outright has its own registry, whatever the caller has set in MLflow.
    registry = address.uri if address.was_given and not address.is_databricks else None
    try:
        if address.file is None:
            require_same_schema(address.uri)
        return MlflowClient(address.uri, registry)
    except ImportError as error:  # a database's driver
        from evaltrack._tracking.tracker import failure

        raise failure(address, error) from None


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {key: os.environ.get(key) for key in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for key, value in before.items():
            if value is None:
                os.environ.pop(key, None)
            else:
                os.environ[key] = value


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """MLflow logs each migration and retry, with URIs that may hold secrets."""
    import mlflow  # noqa: F401  (it sets its loggers' levels as it is imported)

    levels = {name: logging.getLogger(name).level for name in _TALKATIVE}
    for name in levels:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def autolog_paused() -> contextlib.AbstractContextManager[None]:
    """Keeps the caller's `mlflow.autolog()` from making a run of every fit."""
    if "mlflow" not in sys.modules:  # then it is off, and the import can wait
        return contextlib.nullcontext()
    from mlflow.utils.autologging_utils import disable_autologging

    return disable_autologging()
