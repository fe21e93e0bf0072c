"""Refuse a database of another version of MLflow, which opening it would migrate for good."""

import contextlib
import importlib.metadata
import shlex
import sqlite3
from pathlib import Path

from evaltrack._cache import cache_folder
from evaltrack._errors import InputError
from evaltrack._secrets import redact

_DIALECTS = ("sqlite", "postgresql", "mysql", "mssql")
_REVISION = "SELECT version_num FROM alembic_version"


def require_same_file_schema(file: Path, uri: str) -> None:
    """Quick, since a study's fits do not wait for mlflow to be imported."""
    with (
        contextlib.suppress(sqlite3.Error),  # it is new, or MLflow will say what is wrong with it
        contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database,
    ):
        _require_current(database.execute(_REVISION).fetchall(), uri)


def require_same_schema(uri: str) -> None:
    if uri.partition(":")[0].partition("+")[0] not in _DIALECTS:
        return
    import sqlalchemy

    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    with engine.connect() as database:
        if sqlalchemy.inspect(database).has_table("alembic_version"):
            _require_current([tuple(row) for row in database.exec_driver_sql(_REVISION)], uri)


def _require_current(found: list[tuple[str]], uri: str) -> None:
    if not found:
        return
    version = importlib.metadata.version("mlflow")
    current, *earlier = _revisions(version)
    if found[0][0] in earlier:
        raise InputError(
            f"The database {uri} belongs to an MLflow older than this one, {version}, and is left "
            "as it is. Give its server's address as --tracking-uri. Or back it up, and run "
            f"`mlflow db upgrade {shlex.quote(redact(uri))}`; the older MLflow then refuses it."
        )
    if found[0][0] != current:
        raise InputError(
            f"The database {uri} belongs to an MLflow newer than this one, {version}, or to "
            "another program. Upgrade mlflow here, or give its server's address as --tracking-uri."
        )


def _revisions(version: str) -> list[str]:
    """Those that the installed MLflow knows, newest first."""
    kept = cache_folder() / f"schema-{version}"
    with contextlib.suppress(OSError, ValueError):
        if (text := kept.read_text()).endswith("\n"):  # else it is being written
            return text.split()
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    revisions = [e.revision for e in ScriptDirectory(db_migrations.__path__[0]).walk_revisions()]
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(" ".join(revisions) + "\n")
    return revisions
