"""An open tracker: its experiments, its runs and their files."""

import getpass
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from evaltrack._digest import digest
from evaltrack._errors import InputError, RunError, suggest
from evaltrack._tracking.address import Address

FAILURES = (MlflowException, SQLAlchemyError)
_PAGE = 1000
_FILTERABLE = re.compile(r"[\w.\-/:@+ ]*", re.ASCII)
_ARTIFACTS = "mlruns"


def failure(address: Address, error: BaseException) -> RunError:
    reason = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
    if getattr(error, "error_code", "") == "UNAUTHENTICATED" or "error code 401" in reason:
        reason = "it refused the login. Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
    elif "Max retries exceeded" in reason or "timeout exception" in reason:
        reason = "it stopped answering"
    return RunError(f"The tracker at {address.shown} failed: {reason.rstrip('.')}.")


class Tracker:
    def __init__(self, client: MlflowClient, address: Address, scratch: Path) -> None:
        self.client = client
        self.address = address
        self.scratch = scratch
        self.user = os.environ.get("MLFLOW_TRACKING_USERNAME") or _login_name()
        self._experiments: list[Experiment] | None = None

    @property
    def threads(self) -> int:
        """SQLite takes one writer at a time; a server's delay is hidden by asking many times."""
        return 1 if self.address.file else 8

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

    def has_tag(self, experiment_id: str, key: str) -> bool:
        return key in self._experiment(experiment_id).tags

    def existing_experiment(self, name: str) -> str:
        by_name = {experiment.name: experiment.experiment_id for experiment in self.experiments()}
        if name not in by_name:
            raise InputError(f"There is no experiment {name!r}. {suggest(name, by_name)}")
        return str(by_name[name])

    def experiment_for_writing(self, name: str) -> str:
        experiment = next((e for e in self.experiments(True) if e.name == name), None)
        if experiment is None:
            location = None
            if self.address.file is not None:
                location = (self.address.file.parent / _ARTIFACTS / digest(name)[:12]).as_uri()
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
    ) -> Iterator[Run]:
        """The runs with these tags, newest first, fetched a page at a time."""
        # Filters cannot escape quotes, so text that they cannot hold is matched here.
        conditions = [
            f"tags.`{key}` = '{value}'"
            for key, value in tags.items()
            if _FILTERABLE.fullmatch(key + value)
        ]
        text = " AND ".join(conditions + ([condition] if condition else []))
        view, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        while experiment_ids:
            runs = self.client.search_runs(list(experiment_ids), text, view, page, page_token=token)
            yield from (run for run in runs if tags.items() <= run.data.tags.items())
            if not (token := runs.token):
                return

    def get(self, run_id: str) -> Run | None:
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    def local_folder(self, run: Run) -> Path | None:
        """The run's artifacts, if they are on this machine; also after the store was moved."""
        uri = urlsplit(run.info.artifact_uri)
        if uri.scheme not in ("", "file"):
            return None
        folder = Path(url2pathname(uri.path) if uri.scheme else run.info.artifact_uri)
        if self.address.file is not None and not folder.exists():
            moved = self.address.file.parent.joinpath(_ARTIFACTS, *folder.parts[-3:])
            return moved if moved.exists() else folder
        return folder

    def fetch(self, run: Run, name: str) -> Path:
        if (folder := self.local_folder(run)) is not None:
            return folder / name
        folder = self.scratch / run.info.run_id
        folder.mkdir(exist_ok=True)
        return Path(self.client.download_artifacts(run.info.run_id, name, str(folder)))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
