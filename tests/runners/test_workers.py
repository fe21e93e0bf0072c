"""Worker processes."""

import os
import time
from pathlib import Path

import pytest
from sklearn.dummy import DummyClassifier
from support import QUICK

import evaltrack


class WaitsForAnother(DummyClassifier):
    """Its fit ends only once two processes have begun one."""

    def fit(self, X, y):
        Path(f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 120
        while len(list(Path().glob("*.pid"))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return super().fit(X, y)


@pytest.mark.slow
def test_the_worker_that_waits_for_the_driver_joins_in(client, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    study = evaltrack.run(WaitsForAnother(), data="sklearn:iris", **QUICK | {"jobs": 2})
    assert {model["status"] for model in study.to_dict()["models"]} == {"finished"}
