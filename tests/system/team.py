"""The server of docs/team.md: PostgreSQL, proxied artifacts and basic authentication."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import Server, free_port

PASSWORD = "hunter2-and-more"


@contextlib.contextmanager
def postgres():
    pytest.importorskip("psycopg2")
    initdb = next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None) or shutil.which("initdb")
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "start", "-w", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@contextlib.contextmanager
def team_server(folder):
    """Its one user is `admin`. The test is skipped if a part of it is not installed."""
    pytest.importorskip("flask_wtf")
    settings = folder / "auth.ini"
    env = {"MLFLOW_AUTH_CONFIG_PATH": str(settings), "MLFLOW_FLASK_SERVER_SECRET_KEY": "for-tests"}
    with postgres() as database:
        settings.write_text(
            f"[mlflow]\ndefault_permission = EDIT\ndatabase_uri = {database}\n"
            f"admin_username = admin\nadmin_password = {PASSWORD}\nauth_cache_ttl_seconds = 60\n"
        )
        with Server(folder, database, "--app-name", "basic-auth", env=env) as server:
            yield server
