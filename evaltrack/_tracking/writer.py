"""Write runs in the background. Every write can be repeated without doubling anything."""

import contextlib
import itertools
import json
import math
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from evaltrack._cache import write_whole
from evaltrack._errors import RunError
from evaltrack._messages import note
from evaltrack._record.formats import FORMAT
from evaltrack._record.record import DataFacts
from evaltrack._secrets import redact
from evaltrack._tracking import tags
from evaltrack._tracking.descriptions import rewritten
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker, failure, is_denied

_LONGEST_NAME = 200
_LONGEST_VALUE = 5000
_NEW_SECONDS = 2
_STOPPING_SECONDS = 2
_ABANDONED = "abandoned"
_UNFINISHED = "attributes.status != 'FINISHED'"


@dataclass
class Content:
    """What a run holds."""

    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)  # key, value, step
    files: dict[str, bytes] = field(default_factory=dict)
    description: str | None = None  # Markdown. What people have added to the old one is kept.


class Writer:
    """A background writer of runs, which it knows by keys. After a failure it skips the rest.

    The end of `with` raises that failure, if the writing `must_succeed`.
    """

    def __init__(
        self,
        tracker: Tracker,
        experiment_id: str,
        shared_tags: Mapping[str, str] | None = None,
        attempt: str | None = None,
        started: int | None = None,
        must_succeed: bool = True,
    ) -> None:
        self.tracker = tracker
        self.experiment_id = experiment_id
        self.attempt = attempt or uuid.uuid4().hex
        # A metric that is sent again with the same time is stored once.
        self.started = started or int(time.time() * 1000)
        self.error: RunError | None = None
        # By a run's key: what its page says if an error leaves it unfinished.
        self.notes_on_failure: dict[str, Callable[[BaseException], str]] = {}
        self._shared_tags = {tags.FORMAT: str(FORMAT), tags.ATTEMPT: self.attempt}
        self._shared_tags |= shared_tags or {}
        self._must_succeed = must_succeed
        self._source_tags = {tags.USER: tracker.user, **_source_tags()}
        self._pool = ThreadPoolExecutor(tracker.threads)
        self._uploads = ThreadPoolExecutor(3 * tracker.threads)
        self._jobs: list[Future[Any]] = []
        self._runs: dict[str, Future[StoredRun | None]] = {}
        self._earlier: dict[str, StoredRun] = {}
        self._created: dict[str, float] = {}  # when, by id
        self._dataset_lock = threading.Lock()
        self._dataset_known = False
        self._stopped = False
        self._has_noted_ui_failure = False

    def recall(self) -> None:
        """Take up the runs that this attempt made before it was interrupted."""
        for run in self.tracker.search([self.experiment_id], {tags.ATTEMPT: self.attempt}):
            key = run.tags[tags.KEY]
            if key not in self._earlier or not run.defect:
                self._earlier[key] = run

    def is_written(self, key: str) -> bool:
        return key in self._earlier and not self._earlier[key].defect

    def open(
        self,
        key: str,
        name: str,
        own_tags: Mapping[str, str],
        links: Mapping[str, str] | None = None,
        data: DataFacts | None = None,
        adopt: str | None = None,
    ) -> None:
        """`links` maps a tag to the key of the run whose id it holds."""
        name = name[:_LONGEST_NAME]

        def job() -> StoredRun:
            client, earlier = self.tracker.client, self._earlier.get(key)
            all_tags = {**self._shared_tags, tags.KEY: key, **own_tags}
            all_tags |= {tag: str(self.run_id(other)) for tag, other in (links or {}).items()}
            run = StoredRun.of(client.get_run(adopt)) if adopt else earlier
            if run is None:
                run = self._create(key, name, self._source_tags | all_tags)
                self._created[run.id] = time.monotonic()
            elif not all_tags.items() <= run.tags.items() or run.defect:
                self._log(run.id, Content(all_tags))
                client.update_run(run.id, "RUNNING" if run.defect else None, name)
            if data is not None:
                self._name_dataset(run.id, data)
            return run

        self._runs[key] = self.submit(job)

    def add(self, key: str, name: str, content: Content, parent: str) -> None:
        """Open and finish a run with no files, in few calls. `parent` is a run's key."""

        def job() -> StoredRun:
            own = {tags.KEY: key, tags.PARENT: str(self.run_id(parent)), tags.COMPLETE: "true"}
            all_tags = self._source_tags | self._shared_tags | own | _texts(content)
            run = self._create(key, name[:_LONGEST_NAME], all_tags)
            self._log(run.id, Content(params=content.params, metrics=content.metrics))
            self.tracker.client.set_terminated(run.id, "FINISHED")
            return run

        self._runs[key] = self.submit(job)

    def reopen(self, key: str, run: StoredRun) -> None:
        """Write more to a finished run."""
        self._runs[key] = self.submit(lambda: run)

    def run(self, key: str) -> StoredRun | None:
        """Waits until the run exists; None if the tracker failed first."""
        return self._runs[key].result()

    def run_id(self, key: str) -> str | None:
        run = self.run(key)
        return None if run is None else run.id

    def write(self, key: str, content: Content, status: str | None = "FINISHED") -> None:
        """Files first and the status last, so that a half-written run never looks finished."""

        def job() -> None:
            if (run := self.run(key)) is None:
                return
            self._upload(run, content.files)
            # A parameter cannot change, and a resumed study may spell an option in another way.
            content.params = {k: v for k, v in content.params.items() if k not in run.params}
            if status == "FINISHED":
                content.tags[tags.COMPLETE] = "true"
            self._log(run.id, content)
            if status:
                self.tracker.client.set_terminated(run.id, status)

        self.submit(job)

    def amend(self, run_id: str, content: Content) -> None:
        self.submit(lambda: self._log(run_id, content))

    def update_ui(self, change: Callable[..., None], *arguments: Any) -> Future[Any]:
        """Make a change that only the UI shows, so that the study can go on without it.

        `change` takes the tracker and the experiment's id first.
        """

        def job() -> None:
            try:
                change(self.tracker, self.experiment_id, *arguments)
            except FAILURES as error:
                if not (is_denied(error) or self._has_noted_ui_failure):
                    reason = failure(self.tracker.address, error)
                    note(f"The leaderboard may be out of date. {reason}")
                    self._has_noted_ui_failure = True

        return self.submit(job)

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        def guarded() -> Any:
            if self.error or self._stopped:
                return None
            try:
                return job()
            except Exception as error:  # each kind of artifact store has errors of its own
                self.error = self.error or failure(self.tracker.address, error)
                return None

        self._jobs.append(self._pool.submit(guarded))
        return self._jobs[-1]

    def drain(self) -> None:
        while self._jobs:
            self._jobs.pop().result()

    def try_writing(self, key: str, files: dict[str, bytes]) -> RunError | None:
        """Find out now whether the run takes tags and files."""
        self.write(key, Content({tags.FORMAT: str(FORMAT)}, files=files), status=None)
        self.drain()
        return self.error

    def sweep(self) -> None:
        """Delete what a retried request or an earlier launcher left in place of a run."""

        def job() -> None:
            known = {self.run_id(key) for key in self._runs}
            own = {tags.ATTEMPT: self.attempt}
            for run in list(self.tracker.search([self.experiment_id], own, _UNFINISHED)):
                if run.id not in known:
                    self.tracker.client.set_terminated(run.id, "KILLED")
                    # Not everyone who may edit may delete, so first no search may find it.
                    gone = (tags.KIND, tags.ATTEMPT, tags.VIEW, tags.STUDY)
                    self._log(run.id, Content({key: _ABANDONED for key in gone if key in run.tags}))
                    with contextlib.suppress(*FAILURES):
                        self.tracker.client.delete_run(run.id)

        self.submit(job)

    def give_up(self, attempt: str, study_note: str) -> None:
        """Mark what an earlier attempt left unfinished as killed, which no leaderboard lists."""

        def job() -> None:
            own = {tags.ATTEMPT: attempt}
            for run in list(self.tracker.search([self.experiment_id], own, _UNFINISHED)):
                if run.status != "KILLED":
                    self.tracker.client.set_terminated(run.id, "KILLED")
                if run.tags[tags.KIND] == "study":
                    self._log(run.id, Content(description=study_note))

        self.submit(job)

    def stop(self, error: BaseException) -> None:
        """End every unfinished run, in a few seconds even if the tracker hangs."""
        status = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        self._stopped = True
        wait(self._jobs, _STOPPING_SECONDS)

        def end() -> None:
            with contextlib.suppress(Exception):
                for run in _end_attempt(self.tracker, self.experiment_id, self.attempt, status):
                    if words := self.notes_on_failure.get(run.tags[tags.KEY]):
                        self._log(run.id, Content(description=words(error)))

        ending = threading.Thread(target=end, daemon=True)
        ending.start()
        ending.join(2 * _STOPPING_SECONDS)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: Any, error: BaseException | None, _: Any) -> None:
        try:
            if error is None:
                self.drain()
        except BaseException as late:
            error = late
            raise
        finally:
            if cause := error or self.error:
                self.stop(cause)
            for pool in (self._pool, self._uploads):
                pool.shutdown(wait=False)
        if self._must_succeed and self.error and error is None:
            raise self.error

    def _create(self, key: str, name: str, all_tags: dict[str, str]) -> StoredRun:
        client, tries = self.tracker.client, itertools.count()

        def create() -> StoredRun:
            if next(tries):  # the request may have been carried out, and only its answer lost
                own = {tags.ATTEMPT: self.attempt, tags.KEY: key}
                for run in self.tracker.search([self.experiment_id], own):
                    return run
            return StoredRun.of(client.once.create_run(self.experiment_id, None, all_tags, name))

        return client.call(create)

    def _upload(self, run: StoredRun, files: Mapping[str, bytes]) -> None:
        # The client would only copy them there, after reading the whole run to learn where.
        if local := self.tracker.local_folder(run.artifact_uri):
            for name, content in files.items():
                (local / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(local / name, content)
            return
        with tempfile.TemporaryDirectory(dir=self.tracker.scratch) as folder:

            def upload(name: str) -> None:
                file = Path(folder, name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(files[name])
                self.tracker.client.log_artifact(run.id, str(file), name.rpartition("/")[0] or None)

            # The client looks up the run's location on the first upload, and keeps it.
            names = list(files)
            for name in names[:1]:
                upload(name)
            uploads = [self._uploads.submit(upload, name) for name in names[1:]]
            wait(uploads)
            for done in uploads:
                done.result()

    def _log(self, run_id: str, content: Content) -> None:
        old = None
        if content.description is not None:
            # Nobody has had time to describe a run that was just made.
            is_new = time.monotonic() - self._created.pop(run_id, -math.inf) < _NEW_SECONDS
            old = None if is_new else self.tracker.client.get_run(run_id).data.tags.get(tags.NOTE)
        texts = _texts(content, old)
        if len(texts) == 1 and not (content.metrics or content.params):
            self.tracker.client.set_tag(run_id, *texts.popitem(), synchronous=True)
            return
        self.tracker.client.log_batch(
            run_id,
            [Metric(key, value, self.started, step) for key, value, step in content.metrics],
            [Param(key, redact(value)[:_LONGEST_VALUE]) for key, value in content.params.items()],
            [RunTag(key, text) for key, text in texts.items()],
            synchronous=True,
        )

    def _name_dataset(self, run_id: str, data: DataFacts) -> None:
        source = json.dumps({"uri": data.source or data.name})
        inputs = [
            DatasetInput(Dataset(data.name[:_LONGEST_NAME], data.fingerprint, "local", source))
        ]
        with self._dataset_lock:
            if not self._dataset_known:
                # Studies that start together race to register the data set; the loser finds it.
                with contextlib.suppress(*FAILURES):
                    self.tracker.client.log_inputs(run_id, inputs)
                    self._dataset_known = True
                    return
        self.tracker.client.log_inputs(run_id, inputs)


def _texts(content: Content, old_description: str | None = None) -> dict[str, str]:
    """Its tags as they are stored, with the description among them."""
    texts = {key: redact(value)[:_LONGEST_VALUE] for key, value in content.tags.items()}
    if content.description is not None:
        texts[tags.NOTE] = rewritten(old_description, redact(content.description))
    return texts


def _end_attempt(
    tracker: Tracker, experiment_id: str, attempt: str, status: str
) -> list[StoredRun]:
    """Gives the runs that it ended."""
    running = "attributes.status = 'RUNNING'"
    runs = list(tracker.search([experiment_id], {tags.ATTEMPT: attempt}, running))
    for run in runs:
        tracker.client.set_terminated(run.id, status)
    return runs


def _source_tags() -> dict[str, str]:
    """What MLflow's fluent API would set, with the commit of the folder that the user works in."""
    source = {"mlflow.source.name": "evaltrack", "mlflow.source.type": "LOCAL"}
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        commit = subprocess.run(command, capture_output=True, text=True, check=True, timeout=5)
        source["mlflow.source.git.commit"] = commit.stdout.strip()
    return source
