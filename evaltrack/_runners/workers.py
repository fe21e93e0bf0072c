"""Where tasks run: in worker processes, in this process, or on a Dask cluster."""

import contextlib
import functools
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import TYPE_CHECKING, Any

from evaltrack._errors import InputError, RunError
from evaltrack._options.commands import WorkOptions
from evaltrack._runners import worker

if TYPE_CHECKING:
    from evaltrack._runners.journal import Journal
    from evaltrack._runners.study import Study
    from evaltrack._runners.task import Report, Task

_KILLING_SECONDS = 2

Tick = Callable[["Task"], None]


class Workers:
    """The simplest kind: the caller's own process."""

    def load(self, study: "Study", journal: "Journal") -> None:
        self.study, self.journal = study, journal

    def run(self, tasks: Sequence["Task"], tick: Tick) -> Iterator["Report"]:
        """Start the tasks. Each is ticked off, and reported once its fits are in the journal."""
        from threadpoolctl import threadpool_limits

        from evaltrack._runners.task import run_task

        with threadpool_limits(1):
            for task in tasks:
                yield run_task(self.study, task, self.journal.put)
                tick(task)

    def stop(self) -> None:
        pass


def shipped(study: "Study") -> bytes:
    from evaltrack._user_code import pickle_with_code

    try:
        return pickle_with_code(study)
    except Exception as error:
        raise InputError(
            f"A model cannot be sent to the workers: {error}. Let it open files and connections "
            "inside `fit`, or from Python pass jobs=1."
        ) from error


class Processes(Workers):
    """They start at once, and import scikit-learn while the driver reads the data."""

    def __init__(self, count: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(
            count, initializer=worker.start, initargs=(os.getpid(),), env=worker.ONE_THREAD
        )
        self._study_file: Any = None
        with _interrupts_held():
            for _ in range(count):
                self._pool.submit(worker.warm_up)

    def load(self, study: "Study", journal: "Journal") -> None:
        self._study_file = journal.folder / worker.STUDY_FILE
        journal.put(worker.STUDY_FILE, shipped(study))

    def run(self, tasks: Sequence["Task"], tick: Tick) -> Iterator["Report"]:
        finished: queue.SimpleQueue[Future[Report]] = queue.SimpleQueue()

        def collect(task: "Task", future: Future["Report"]) -> None:
            if not future.exception():
                tick(task)
            finished.put(future)

        with _deaths_explained():
            for task in tasks:
                future = self._pool.submit(worker.work, self._study_file.parent, task)
                future.add_done_callback(functools.partial(collect, task))
        return self._reports(finished, len(tasks))

    def _reports(
        self, finished: queue.SimpleQueue[Future["Report"]], left: int
    ) -> Iterator["Report"]:
        while left:
            try:
                # An endless wait can miss a signal that another thread received.
                future = finished.get(timeout=0.2)
            except queue.Empty:
                continue
            left -= 1
            with _deaths_explained():
                report = future.result()
            yield report

    def stop(self) -> None:
        # loky's manager thread raises KeyError if it is killed with tasks still in this queue.
        with contextlib.suppress(queue.Empty, AttributeError):
            while True:
                self._pool._work_ids.get_nowait()
        # Bounded, so that nothing keeps the runs from being marked. Workers die with the driver.
        killing = threading.Thread(target=self._pool.shutdown, args=(True, True), daemon=True)
        killing.start()
        killing.join(_KILLING_SECONDS)
        if self._study_file is not None:
            self._study_file.unlink(missing_ok=True)


@contextlib.contextmanager
def _deaths_explained() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise RunError(
            "A worker process died: it ran out of memory (try fewer --jobs), was killed, or a "
            "model crashed it."
        ) from error


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started inside never see Ctrl-C, not even before they are ready to ignore it."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def hired(options: WorkOptions, may_share_process: bool) -> Iterator[Workers]:
    """Only a Python caller's one job runs in its own process, where a debugger can follow it."""
    workers: Workers
    if options.dask:
        from evaltrack._runners.cluster import Cluster

        workers = Cluster(options.dask)
    elif options.jobs == 1 and may_share_process:
        workers = Workers()
    else:
        from joblib import cpu_count

        workers = Processes(options.jobs or cpu_count())
    try:
        yield workers
    finally:
        workers.stop()
