"""The same tasks on a Dask cluster. Its workers need neither the data file nor the tracker."""

import concurrent.futures
import contextlib
import functools
import pickle
import queue
import time
from collections.abc import Iterator, Sequence
from typing import Any

from threadpoolctl import ThreadpoolController

from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._runners.journal import Journal
from evaltrack._runners.study import Study
from evaltrack._runners.task import Task, TaskOutcome, run_task
from evaltrack._runners.workers import Tick, Workers, shipped

try:
    import distributed
except ImportError:
    raise InputError("--dask needs the package `distributed`: install the extra `dask`.") from None

_SCHEDULER_SECONDS = 10
_WORKER_SECONDS = 60  # how long the cluster may be without a worker


class _Delivery(distributed.WorkerPlugin):
    """Brings the study to each worker once, also to one that joins or restarts later."""

    def __init__(self, study: bytes) -> None:
        self.pickled = study

    @functools.cached_property
    def study(self) -> Study:
        study: Study = pickle.loads(self.pickled)
        return study


def _removal(driver: str, delivery: str) -> distributed.SchedulerPlugin:
    """Takes the study off the cluster when its driver leaves, even by being killed."""

    # A local class is pickled by value, so the scheduler needs no evaltrack.
    class Removal(distributed.SchedulerPlugin):
        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == driver:
                scheduler.remove_plugin(delivery)
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, delivery)

    return Removal()


def _work(delivery: str, task: Task) -> tuple[TaskOutcome, dict[str, bytes]]:
    plugin: Any = distributed.get_worker().plugins[delivery]
    kept: dict[str, bytes] = {}
    study = plugin.study
    with _thread_pools().limit(limits=1):
        return run_task(study, task, kept.__setitem__), kept


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Cluster(Workers):
    """The workers of a Dask cluster."""

    def __init__(self, address: str) -> None:
        try:
            self._client = distributed.Client(
                address, timeout=_SCHEDULER_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise RunError(f"Cannot reach the Dask scheduler at {address}: {error}") from error
        self._delivery = f"evaltrack-{self._client.id}"

    def load(self, study: Study, journal: Journal) -> None:
        self.journal = journal
        delivery = _Delivery(shipped(study))
        try:
            self._wait_for_a_worker()
            self.count = max(1, sum(self._client.nthreads().values()))
            removal = _removal(self._client.id, self._delivery)
            self._client.register_plugin(removal, name=self._delivery)
            self._client.register_plugin(delivery, name=self._delivery)
        except RunError:
            raise
        except Exception as error:
            raise RunError(
                f"The Dask cluster has no worker that can run evaltrack: {error}"
            ) from error

    def run(self, tasks: Sequence[Task], tick: Tick) -> Iterator[TaskOutcome]:
        work = functools.partial(_work, self._delivery)
        # Dask would take plain tuples apart, looking for its own keys.
        futures = self._client.map(
            lambda task: work(pickle.loads(task)),
            [pickle.dumps(task) for task in tasks],
            pure=False,
        )
        return self._reports(dict(zip(futures, tasks, strict=True)), tick)

    def _reports(self, tasks: dict[Any, Task], tick: Tick) -> Iterator[TaskOutcome]:
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in tasks:
            future.add_done_callback(finished.put)
        while tasks:
            try:
                future, (report, kept) = self._next(finished)
            except RunError:
                raise
            except (Exception, concurrent.futures.CancelledError) as error:
                raise RunError(
                    f"The Dask cluster failed: {type(error).__name__}: {error}"
                ) from error
            future.release()
            for key, data in kept.items():
                self.journal.put(key, data)
            tick(tasks.pop(future))
            yield report

    def _next(self, finished: queue.SimpleQueue[Any]) -> Any:
        patience = _WORKER_SECONDS
        while True:
            with contextlib.suppress(queue.Empty):
                future = finished.get(timeout=1)
                try:
                    if future.done():
                        return future, future.result(timeout=patience)
                except TimeoutError:
                    if future.status == "error":
                        raise
                    patience *= 2  # in case the result is only large
                future.add_done_callback(finished.put)  # its result was lost with its worker
            self._wait_for_a_worker()

    def _wait_for_a_worker(self) -> None:
        if self._client.nthreads():
            return
        note(f"The Dask cluster has no worker. Waiting up to {_WORKER_SECONDS} s for one.")
        deadline = time.monotonic() + _WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise RunError(f"The Dask cluster has had no worker for {_WORKER_SECONDS} s.")
            time.sleep(0.2)

    def stop(self) -> None:
        self._client.close()
