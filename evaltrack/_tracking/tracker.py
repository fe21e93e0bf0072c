"""An open tracker: its experiments, its runs and their files."""

import contextlib
import functools
import getpass
import heapq
import itertools
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType
from mlflow.exceptions import MlflowException, RestException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from requests import HTTPError
from sqlalchemy.exc import SQLAlchemyError

from evaltrack._digest import digest
from evaltrack._errors import InputError, RunError, suggest
from evaltrack._secrets import redact
from evaltrack._tracking.address import Address
from evaltrack._tracking.local_store import ARTIFACTS, has_workspaces, local_path
from evaltrack._tracking.stored_run import StoredRun

_SECONDS = 60
_LONGEST_PAUSE = 4
_BUSY = 429
_GATEWAY = (502, 503, 504)
# MLflow mostly keeps the status only in its message.
_STATUS = re.compile(
    r"(?:too many |failed with error code |^)([45]\d\d) (?:error|!=|Client|Server)"
)
Answer = TypeVar("Answer")
FAILURES = (MlflowException, SQLAlchemyError)
_PAGE = 1000
_OLDEST_SERVER = 3  # the first with logged models
_MOST_EXPERIMENTS = 100  # in one search; hosted servers refuse more
_FILTERABLE = re.compile(r"[\w.\-/:@+ ()]*", re.ASCII)
_WEB_PAGE = re.compile(r"(?i)( Response body: .)?<(!doctype|html)")


def status_of(error: BaseException) -> int | None:
    if isinstance(error, RestException):
        return int(error.get_http_status_code())
    found = _STATUS.search(str(error))
    return int(found[1]) if found else None


class Retrying:
    """MLflow's client, with each call repeated while a busy server or a gateway may recover.

    More of MLflow's own retries would also delay the news that a server is dead.
    """

    def __init__(self, client: MlflowClient) -> None:
        self.once = client
        self._has_answered = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(self.call, getattr(self.once, name))

    def call(self, function: Callable[..., Answer], *args: Any, **kwargs: Any) -> Answer:
        deadline, pause = time.monotonic() + _SECONDS, 0.25
        while True:
            try:
                answer = function(*args, **kwargs)
            except (MlflowException, HTTPError) as error:
                if time.monotonic() > deadline or not self._may_pass(error, pause):
                    raise
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self._has_answered = True
                return answer

    def _may_pass(self, error: Exception, pause: float) -> bool:
        if "Connection aborted" in str(error):  # a server closes one that has been idle
            return self._has_answered and pause < _LONGEST_PAUSE
        status = status_of(error)
        if isinstance(error, RestException) and "error_code" not in error.json:
            status = _GATEWAY[0]  # JSON, but not MLflow's, and its status is lost
        # A gateway that has never got through stands before a dead server.
        return status == _BUSY or (self._has_answered and status in _GATEWAY)


def is_denied(error: BaseException) -> bool:
    return status_of(error) == 403


def failure(address: Address, error: BaseException) -> RunError:
    return RunError(f"The tracker at {address.shown} failed: {_reason(error).rstrip('.')}.")


def _reason(error: BaseException) -> str:
    text, status = " ".join(str(getattr(error, "orig", None) or error).split()), status_of(error)
    if getattr(error, "error_code", "") == "UNAUTHENTICATED" or status == 401:
        return "it refused the login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
    if "Max retries exceeded" in text or "timeout exception" in text:
        return f"it kept answering with status {status}" if status else "it stopped answering"
    if "an mlflow-artifacts URI" in text:
        return (
            "only its server can reach this experiment's artifacts (mlflow-artifacts:/). Give the "
            "server's address as --tracking-uri"
        )
    if "Active workspace is required" in text:
        return "workspaces are enabled, and none is chosen. Set MLFLOW_WORKSPACE, say to `default`"
    if page := _WEB_PAGE.search(text):
        text = f"{text[: page.start()]} It answered with a web page"
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"it needs the module {error.name}, which is not installed"
    kind = "" if isinstance(error, (*FAILURES, OSError)) else f"{type(error).__name__}: "
    return kind + redact(text)[:300]


class Tracker:
    """An open MLflow store."""

    def __init__(self, client: MlflowClient, address: Address, scratch: Path) -> None:
        self.client = Retrying(client)
        self.address = address
        self.registry_uri = str(client._registry_uri)  # no public call tells which it chose
        self.scratch = scratch
        self.user = os.environ.get("MLFLOW_TRACKING_USERNAME") or _login_name()
        self._experiments: list[Experiment] | None = None

    @property
    def threads(self) -> int:
        """SQLite takes one writer at a time; a server's delay is hidden by asking many times."""
        return 1 if self.address.file else 8

    @property
    def has_unity_catalog(self) -> bool:
        return self.registry_uri.partition(":")[0] in ("databricks-uc", "uc")

    def require_recent_server(self) -> None:
        """Refuse one that is too old to take models. One that tells no version passes."""
        address, version = self.address, ""
        if address.is_server:
            with contextlib.suppress(MlflowException):
                login = get_default_host_creds(address.uri)
                version = http_request(login, "/version", "GET", max_retries=0).text.strip()
        if (found := re.fullmatch(r"(\d+)\.\d+\.[\w.+-]+", version)) and int(
            found[1]
        ) < _OLDEST_SERVER:
            raise InputError(
                f"The server at {address.shown} runs MLflow {version}, and evaltrack needs "
                f"{_OLDEST_SERVER}.0 or newer there. Upgrade the server. Its runs can still be "
                "compared."
            )

    def experiments(self, deleted_too: bool = False) -> list[Experiment]:
        if self._experiments is None:
            pages = [self.client.search_experiments(ViewType.ALL)]
            while token := pages[-1].token:
                pages.append(self.client.search_experiments(ViewType.ALL, page_token=token))
            self._experiments = [experiment for page in pages for experiment in page]
        return [e for e in self._experiments if deleted_too or e.lifecycle_stage == "active"]

    def experiment_ids(self, deleted_too: bool = False) -> list[str]:
        return [experiment.experiment_id for experiment in self.experiments(deleted_too)]

    def _experiment(self, experiment_id: str) -> Experiment:
        return next(e for e in self.experiments(True) if e.experiment_id == experiment_id)

    def experiment_name(self, experiment_id: str) -> str:
        return str(self._experiment(experiment_id).name)

    def experiment_tags(self, experiment_id: str, fresh: bool = False) -> dict[str, str]:
        """As they were last read, unless `fresh`."""
        if fresh:
            now, known = self.client.get_experiment(experiment_id), self.experiments(True)
            self._experiments = [now if e.experiment_id == experiment_id else e for e in known]
        return dict(self._experiment(experiment_id).tags)

    def experiments_named(self, name: str | None) -> list[str]:
        """The id of that experiment, if there is one."""
        return [each.experiment_id for each in self.experiments() if each.name == name]

    def existing_experiment(self, name: str) -> str:
        by_name = {experiment.name: experiment.experiment_id for experiment in self.experiments()}
        if name not in by_name:
            raise InputError(f"There is no experiment {name!r}. {suggest(name, by_name)}")
        return str(by_name[name])

    def experiment_for_writing(self, name: str) -> str:
        experiment = next((e for e in self.experiments(True) if e.name == name), None)
        if experiment is None:
            self.address.check_experiment_name(name)
            location = None
            if self.address.file is not None and not has_workspaces():  # they choose their own
                location = (self.address.file.parent / ARTIFACTS / digest(name)[:12]).as_uri()
            try:
                experiment = self.client.get_experiment(
                    self.client.create_experiment(name, location)
                )
            except MlflowException:  # another process may have been quicker
                if (experiment := self.client.get_experiment_by_name(name)) is None:
                    raise
            self._experiments = [*self.experiments(True), experiment]
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"The experiment {name!r} was deleted, and still blocks its name. Choose another "
                "with --experiment, or run "
                f"`mlflow experiments restore -x {experiment.experiment_id}`."
            )
        return str(experiment.experiment_id)

    def search(
        self,
        experiment_ids: Sequence[str],
        tags: Mapping[str, str],
        condition: str | None = None,
        deleted_too: bool = False,
        page: int = _PAGE,
    ) -> Iterator[StoredRun]:
        """The runs with these tags, newest first. They are fetched as needed, in growing pages."""
        # Filters cannot escape quotes, so text that they cannot hold is matched here.
        conditions = [
            f"tags.`{key}` = '{value}'"
            for key, value in tags.items()
            if _FILTERABLE.fullmatch(key + value)
        ]
        text = " AND ".join(conditions + ([condition] if condition else []))
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY

        def batch(start: int) -> Iterator[StoredRun]:
            ids, token = list(experiment_ids[start : start + _MOST_EXPERIMENTS]), None
            for turn in itertools.count():
                size = min(page * 4**turn, _PAGE)
                runs = self.client.search_runs(ids, text, view, size, page_token=token)
                yield from (
                    run for run in map(StoredRun.of, runs) if tags.items() <= run.tags.items()
                )
                if not (token := runs.token):
                    return

        batches = map(batch, range(0, len(experiment_ids), _MOST_EXPERIMENTS))
        yield from heapq.merge(*batches, key=lambda run: (-run.started, run.id))

    def get(self, run_id: str) -> StoredRun | None:
        """None also for a run that the user may not read: a server may not tell which."""
        try:
            return StoredRun.of(self.client.get_run(run_id))
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST" or is_denied(error):
                return None
            raise

    def local_folder(self, location: str) -> Path | None:
        """Where those artifacts are, if on this machine."""
        return self.moved_folder(location) or local_path(location)

    def moved_folder(self, location: str) -> Path | None:
        """Their place beside a SQLite store that was moved or copied; MLflow knows only the old."""
        old, store = local_path(location), self.address.file
        if old is None or store is None or ARTIFACTS not in old.parts[:-1]:
            return None
        inside = old.parts[len(old.parts) - old.parts[::-1].index(ARTIFACTS) :]
        new = store.parent.joinpath(ARTIFACTS, *inside)
        has_experiment = store.parent.joinpath(ARTIFACTS, *inside[:1]).is_dir()
        is_there = new.exists() or (has_experiment and not os.path.exists(old))  # noqa: PTH110
        return new if is_there and new != old else None

    def fetch(self, run: StoredRun, name: str) -> Path:
        if (folder := self.local_folder(run.artifact_uri)) is not None:
            return folder / name
        folder = self.scratch / run.id
        folder.mkdir(exist_ok=True)
        try:
            return Path(self.client.download_artifacts(run.id, name, str(folder)))
        except Exception as error:  # each kind of artifact store has errors of its own
            raise failure(self.address, error) from None


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
