"""The same tasks on a Dask cluster. Its workers need neither the data file nor the tracker."""

import concurrent.futures
import functools
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

from threadpoolctl import ThreadpoolController

from evaltrack._errors import InputError, RunError
from evaltrack._runners.journal import Journal
from evaltrack._runners.study import Study
from evaltrack._runners.task import Report, Task, run_task
from evaltrack._runners.workers import Tick, Workers, shipped

try:
    import distributed
except ImportError:
    raise InputError("--dask needs the package `distributed`: install the extra `dask`.") from None

_PATIENCE = 10  # seconds to wait for the scheduler; six times that for a first worker


class _Delivery(distributed.WorkerPlugin):
    """Brings the study to each worker once, also to one that joins or restarts later."""

    def __init__(self, study: bytes) -> None:
        self.pickled = study

    @functools.cached_property
    def study(self) -> Study:
        study: Study = pickle.loads(self.pickled)
        return study


def _work(delivery: str, task: Task) -> tuple[Report, dict[str, bytes]]:
    plugin: Any = distributed.get_worker().plugins[delivery]
    kept: dict[str, bytes] = {}
    study = plugin.study
    with _thread_pools().limit(limits=1):
        return run_task(study, task, kept.__setitem__), kept


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        self._delivery: str | None = None
        try:
            self._client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"Cannot reach the Dask scheduler at {address}: {error}") from error

    def load(self, study: Study, journal: Journal) -> None:
        self.journal = journal
        delivery = _Delivery(shipped(study))
        try:
            self._client.wait_for_workers(1, timeout=6 * _PATIENCE)
            self._delivery = f"evaltrack-{journal.attempt}"
            self._client.register_plugin(delivery, name=self._delivery)
        except Exception as error:
            raise RunError(
                f"The Dask cluster has no worker that can run evaltrack: {error}"
            ) from error

    def run(self, tasks: Sequence[Task], tick: Tick) -> Iterator[Report]:
        work = functools.partial(_work, str(self._delivery))
        # Dask would take plain tuples apart, looking for its own keys.
        futures = self._client.map(
            lambda task: work(pickle.loads(task)),
            [pickle.dumps(task) for task in tasks],
            pure=False,
        )
        return self._reports(dict(zip(futures, tasks, strict=True)), tick)

    def _reports(self, tasks: dict[Any, Task], tick: Tick) -> Iterator[Report]:
        for future in distributed.as_completed(list(tasks), loop=self._client.loop):
            try:
                report, kept = future.result()
            except (Exception, concurrent.futures.CancelledError) as error:
                raise RunError(
                    f"The Dask cluster failed: {type(error).__name__}: {error}"
                ) from error
            future.release()
            for key, data in kept.items():
                self.journal.put(key, data)
            tick(tasks.pop(future))
            yield report

    def stop(self) -> None:
        if self._delivery is not None and self._client.status == "running":
            self._client.unregister_worker_plugin(self._delivery)
        self._client.close()
