"""A new SQLite store is a copy of a kept one, and is none the worse for it."""

import mlflow
import pytest

from evaltrack._tracking.new_store import create_if_missing


def new_store(folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    create_if_missing(folder / "mlflow.db")
    return mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db")


@pytest.mark.slow
def test_a_damaged_copy_is_replaced_and_the_next_store_has_nothing_of_the_first(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path))
    kept = tmp_path / f"empty-{mlflow.__version__}.db"
    kept.write_bytes(b"no database" * 1000)
    new_store(tmp_path / "first", monkeypatch).create_experiment("private")
    assert kept.read_bytes().startswith(b"SQLite") and bytes(tmp_path) not in kept.read_bytes()
    written = kept.stat().st_mtime_ns
    second = new_store(tmp_path / "second", monkeypatch)
    assert [each.name for each in second.search_experiments()] == ["Default"]
    assert kept.stat().st_mtime_ns == written


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EVALTRACK_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert new_store(tmp_path / "store", monkeypatch).create_experiment("works")
