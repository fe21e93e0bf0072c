"""Read records back from the tracker. Nothing that it holds is unpickled or run."""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from mlflow.entities import Run

from evaltrack._errors import RunError
from evaltrack._record import files, parquet
from evaltrack._record.record import Origin, Record
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import called, require_known_format
from evaltrack._tracking.tracker import Tracker


def origin_of(run: Run) -> Origin:
    own = run.data.tags
    user = own.get(tags.USER, "unknown")
    return Origin(
        run.info.run_id, user, run.info.start_time, run.info.experiment_id, own.get(tags.STUDY)
    )


def load_records(tracker: Tracker, runs: Sequence[Run]) -> list[Record]:
    shared: dict[tuple[object, ...], Splits] = {}
    lock = threading.Lock()

    def load(run: Run) -> Record:
        require_known_format(run)
        fetch = functools.partial(tracker.fetch, run)
        try:
            facts = files.read_facts(fetch)
            data = facts["data"]
            key = (run.data.tags[tags.SPLITS], data["fingerprint"], str(data["roles"]))
            with lock:
                if key not in shared:
                    shared[key] = parquet.read_splits(fetch(files.SPLITS), facts)
            if shared[key].fingerprint != key[0]:
                raise ValueError("its splits do not match their fingerprint")
            return files.read_record(facts, shared[key], fetch, origin_of(run))
        except (OSError, ValueError, KeyError) as error:
            raise RunError(f"The files of the run {called(run)} cannot be read: {error}.") from None

    with ThreadPoolExecutor(max(2, tracker.threads)) as pool:
        return list(pool.map(load, runs))


def load_record(tracker: Tracker, run: Run) -> Record:
    return load_records(tracker, [run])[0]
