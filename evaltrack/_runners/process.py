"""What a worker process does besides its tasks. Importing this module is quick."""

import functools
import gc
import importlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
STUDY_FILE = "study.pickle"


def start(driver: int, semaphores: list[Any]) -> None:
    """A worker takes no task until this returns."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides what Ctrl-C means
    os.dup2(2, 1)  # what a model prints must not end up among the results
    os.environ.pop("MLFLOW_RUN_ID", None)
    threading.Thread(target=_die_with, args=(driver,), daemon=True).start()
    free_cores, driver_is_idle = semaphores
    if not free_cores.acquire(False):
        driver_is_idle.acquire()
        driver_is_idle.release()
    _warm_up()


def _die_with(driver: int) -> None:
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()  # there, an orphan keeps its parent's id
    else:
        while os.getppid() == driver:
            time.sleep(0.2)
    os._exit(1)


def _warm_up() -> None:
    gc.disable()  # what imports make lives for good
    importlib.import_module("evaltrack._runners.task")
    gc.freeze()
    gc.enable()


@functools.lru_cache(maxsize=1)
def _study_in(folder: Path) -> Any:
    with (folder / STUDY_FILE).open("rb") as file:
        return pickle.load(file)


def work(folder: Path, task: Any) -> Any:
    """Run a task of the study in a journal's folder, which is read only once."""
    from evaltrack._runners.journal import Journal
    from evaltrack._runners.task import run_task

    return run_task(_study_in(folder), task, Journal(folder).put)
