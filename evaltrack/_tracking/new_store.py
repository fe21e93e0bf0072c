"""Make a SQLite store. MLflow's migrations take seconds, so their result is kept for the next."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import mlflow
import mlflow.db
from filelock import FileLock

from evaltrack._cache import cache_folder, write_whole


def create_if_missing(file: Path) -> None:
    """It is made aside and moved into place.

    A database whose migrations were cut short, or run twice at once, never opens again.
    """
    if _exists(file):
        return
    partial = file.with_name(f".{file.name}.partial")
    lock = FileLock(partial.with_suffix(".lock"))
    with lock, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if not _exists(file):
            shutil.copyfile(_made_in(Path(folder)), partial)
            partial.replace(file)
    Path(lock.lock_file).unlink(missing_ok=True)


def _exists(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def _made_in(folder: Path) -> Path:
    kept = cache_folder() / f"empty-{mlflow.__version__}.db"
    with contextlib.suppress(Exception):  # it is missing or damaged, and is made again
        return _opened(shutil.copyfile(kept, folder / "copy.db"))
    fresh = folder / "fresh.db"
    # Unlike a client, `mlflow db upgrade` adds no default experiment, which names a folder.
    mlflow.db.upgrade.invoke(mlflow.db.upgrade.make_context("upgrade", [_uri(fresh)]))
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_whole(kept, fresh.read_bytes())
    return _opened(fresh)


def _opened(file: Path) -> Path:
    """MLflow checks its schema, and adds the default experiment."""
    mlflow.MlflowClient(_uri(file)).search_experiments()
    return file


def _uri(file: Path) -> str:
    return f"sqlite:///{file.as_posix()}"
