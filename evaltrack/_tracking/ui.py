"""Serve MLflow's UI on a database, and find the page to open."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Callable, Iterator

from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._tracking import tags
from evaltrack._tracking.address import Address
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.views import run_url, runs_url

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
USUAL_ADDRESS = f"http://{_HOST}:{_USUAL_PORT}"


def newest_study(finder: Finder) -> tuple[str, str | None]:
    """The experiment and the run of the caller's newest study, else anyone's, finished or not."""
    tracker = finder.tracker
    among = finder.named_experiments or tracker.experiment_ids()
    for user in ({tags.USER: tracker.user}, {}):
        kinds = ({tags.KIND: kind, **user} for kind in ("study", tags.STANDING))
        newest = (next(tracker.search(among, wanted, page=1), None) for wanted in kinds)
        if run := max(filter(None, newest), key=lambda run: run.started, default=None):
            is_standing = run.tags[tags.KIND] == tags.STANDING
            return run.experiment_id, run.tags[tags.PARENT] if is_standing else run.id
    return finder.experiment_ids[0], None


def _has_screen() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or bool(
        {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ)
    )


def _free_port(asked: int | None) -> int:
    for port in [asked] if asked else [_USUAL_PORT, 0]:
        with contextlib.suppress(OSError), socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"Port {asked} is in use. Choose another with --port.")


def _answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((_HOST, port), 1):
        return True
    return False


@contextlib.contextmanager
def _server(address: Address, port: int) -> Iterator[subprocess.Popen[bytes]]:
    # Through the environment, a database's password stays out of the list of processes.
    settings = {
        "MLFLOW_BACKEND_STORE_URI": address.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port)]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            [*command, "--workers", "1"],
            env=os.environ | settings,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            yield server
            if server.poll():
                log.seek(0)
                last_lines = log.read().decode(errors="replace").strip().splitlines()[-3:]
                raise RunError(f"The MLflow server stopped: {' '.join(last_lines)}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, 15) if hasattr(os, "killpg") else server.terminate()
            server.wait()


def open_ui(
    address: Address,
    study: tuple[str, str | None],
    port: int | None,
    browser: bool,
    show: Callable[[str], None],
) -> None:
    """Give the link to `show`. For a database, then serve the UI until it is interrupted."""
    with contextlib.ExitStack() as stack:
        base, server = address.shown, None
        if not address.is_server:
            port = _free_port(port)
            server = stack.enter_context(_server(address, port))
            base = f"http://{_HOST}:{port}"
            while server.poll() is None and not _answers(port):
                time.sleep(0.2)
        if server is None or server.poll() is None:
            experiment_id, run_id = study
            link = run_url(base, experiment_id, run_id) if run_id else runs_url(base, experiment_id)
            show(link)
            if browser and _has_screen():
                webbrowser.open(link)
        if server is not None:
            note("Press Ctrl-C to stop the UI.")
            server.wait()
