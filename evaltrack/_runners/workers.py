"""Where tasks run: in this process, or in worker processes."""

import collections
import contextlib
import functools
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evaltrack._errors import InputError, RunError
from evaltrack._runners import process

if TYPE_CHECKING:
    from evaltrack._runners.journal import Journal
    from evaltrack._runners.study import Study
    from evaltrack._runners.task import Task, TaskOutcome

_KILLING_SECONDS = 2

Tick = Callable[["Task"], None]
_Done = Callable[[Future[Any]], None]


class Workers:
    """The simplest kind: the caller's own process."""

    count = 1  # of the tasks that can run at once

    def load(self, study: "Study", journal: "Journal") -> None:
        self.study, self.journal = study, journal

    def run(self, tasks: Sequence["Task"], tick: Tick) -> Iterator["TaskOutcome"]:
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
        metric = study.scoring.metric
        parts = {f"model {model.name!r}": model for model in study.models}
        for name, part in {**parts, f"metric {metric.name!r}": metric}.items():
            try:
                pickle_with_code(part)
            except Exception as own:
                raise InputError(
                    f"The {name} cannot be sent to the workers: {own}. Let it open files and "
                    "connections only when it is called, or from Python pass jobs=1."
                ) from own
        raise InputError(
            f"The data cannot be sent to the workers: {error}. From Python, pass jobs=1."
        ) from error


class Processes(Workers):
    """Worker processes.

    They start at once, and import scikit-learn while the driver reads the data. If they would take
    every core, one waits until the driver has nothing to do, which in a small study is never.

    The pool is given no more tasks than it can pass on to its workers: loky's manager thread raises
    KeyError if it is stopped while it holds any back.
    """

    def __init__(self, count: int) -> None:
        from joblib import cpu_count
        from joblib.externals.loky import ProcessPoolExecutor
        from joblib.externals.loky.backend import get_context

        self._other_threads = set(threading.enumerate())
        at_once = count - 1 if count == cpu_count() > 1 else count
        self._semaphores = [get_context().Semaphore(value) for value in (at_once, 0)]
        self._has_idled = False
        shared = os.getpid(), self._semaphores
        self._pool = ProcessPoolExecutor(
            count, initializer=process.start, initargs=shared, env=process.ONE_THREAD
        )
        self.count = count
        self._room = 2 * count + 1
        self._waiting: collections.deque[tuple[Callable[[], Any], _Done]] = collections.deque()
        self._given: set[Future[Any]] = set()
        self._lock = threading.RLock()
        self._study_file: Path | None = None
        with _interrupts_held():
            self._waiting.append((os.getpid, lambda _: None))  # the first task starts them all
            self._feed()

    def load(self, study: "Study", journal: "Journal") -> None:
        self.journal, self._study_file = journal, journal.folder / process.STUDY_FILE
        journal.put(process.STUDY_FILE, shipped(study))

    def run(self, tasks: Sequence["Task"], tick: Tick) -> Iterator["TaskOutcome"]:
        finished: queue.SimpleQueue[Future[TaskOutcome]] = queue.SimpleQueue()

        def collect(task: "Task", future: Future["TaskOutcome"]) -> None:
            if not future.exception():
                tick(task)
            finished.put(future)

        for task in tasks:
            work = functools.partial(process.work, self.journal.folder, task)
            self._waiting.append((work, functools.partial(collect, task)))
        self._feed()
        return self._reports(finished, len(tasks))

    def _feed(self) -> None:
        with self._lock:
            while self._waiting and len(self._given) < self._room:
                work, done = self._waiting.popleft()
                try:
                    future = self._pool.submit(work)
                except BrokenExecutor as error:
                    self._waiting.clear()
                    future = Future()
                    future.set_exception(error)
                self._given.add(future)
                future.add_done_callback(done)
                future.add_done_callback(self._make_room)

    def _make_room(self, future: Future[Any]) -> None:
        """The pool's thread calls this, so the workers stay busy whatever the driver is doing."""
        with self._lock:
            self._given.discard(future)
            self._feed()

    def _reports(
        self, finished: queue.SimpleQueue[Future["TaskOutcome"]], left: int
    ) -> Iterator["TaskOutcome"]:
        while left:
            if finished.empty() and not self._has_idled:
                self._has_idled = True
                self._semaphores[1].release()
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
        # Bounded, so that nothing keeps the runs from being marked. Workers die with the driver.
        killing = threading.Thread(target=self._kill, daemon=True)
        killing.start()
        killing.join(_KILLING_SECONDS)
        if self._study_file is not None:
            self._study_file.unlink(missing_ok=True)

    def _kill(self) -> None:
        with self._lock:
            self._waiting.clear()
            given = list(self._given)
        deadline = time.monotonic() + _KILLING_SECONDS / 2
        while time.monotonic() < deadline and not all(f.running() or f.done() for f in given):
            time.sleep(0.002)
        self._pool.shutdown(wait=True, kill_workers=True)
        self._semaphores.clear()  # or an exit by a signal would leave them behind
        # This thread frees the pool's semaphores as it ends. If Python exits halfway through
        # that, the resource tracker warns of a leak.
        for thread in set(threading.enumerate()) - self._other_threads:
            if thread.name == "QueueFeederThread":
                thread.join()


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
