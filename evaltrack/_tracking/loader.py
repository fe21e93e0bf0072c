"""Read records back from the tracker. Nothing that it holds is unpickled or run."""

import contextlib
import functools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from evaltrack._errors import RunError
from evaltrack._record.formats import Decoder
from evaltrack._record.record import Record
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import require_known_format
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker


@contextlib.contextmanager
def decoding(tracker: Tracker, run: StoredRun) -> Iterator[Decoder]:
    require_known_format(run)
    try:
        yield Decoder(functools.partial(tracker.fetch, run))
    except (OSError, ValueError, KeyError) as error:
        raise RunError(f"The files of the run {run} cannot be read: {error}.") from None


def load_records(tracker: Tracker, runs: Sequence[StoredRun]) -> list[Record]:
    shared: dict[tuple[object, ...], Splits] = {}
    lock = threading.Lock()

    def load(run: StoredRun) -> Record:
        with decoding(tracker, run) as decoder:
            key = (run.tags[tags.SPLITS], decoder.rows_key)
            with lock:
                if key not in shared:
                    shared[key] = decoder.splits()
            if shared[key].fingerprint != key[0]:
                raise ValueError("its splits do not match their fingerprint")
            return decoder.record(shared[key], run.origin)

    with ThreadPoolExecutor(max(2, tracker.threads)) as pool:
        records = list(pool.map(load, runs))
    pa.default_memory_pool().release_unused()  # it would keep what the files took while read
    return records


def load_record(tracker: Tracker, run: StoredRun) -> Record:
    return load_records(tracker, [run])[0]
