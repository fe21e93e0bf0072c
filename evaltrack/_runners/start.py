"""Start the kind of workers that the options ask for."""

import contextlib
from collections.abc import Iterator

from evaltrack._options.groups import WorkOptions
from evaltrack._runners.workers import Processes, Workers


@contextlib.contextmanager
def start_workers(options: WorkOptions) -> Iterator[Workers]:
    workers: Workers
    if options.dask:
        from evaltrack._runners.cluster import Cluster

        workers = Cluster(options.dask)
    elif options.jobs == 1 and options.from_python:
        workers = Workers()
    else:
        from joblib import cpu_count

        workers = Processes(options.jobs or cpu_count())
    try:
        yield workers
    finally:
        workers.stop()
