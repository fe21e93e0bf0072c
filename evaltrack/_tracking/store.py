"""Where a command finds and logs its runs. Importing this module is quick."""

import contextlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evaltrack._errors import InputError
from evaltrack._tracking.address import Address, locate
from evaltrack._tracking.connection import connected, require_reachable

if TYPE_CHECKING:
    from evaltrack._record.record import Record
    from evaltrack._tracking.finder import Finder
    from evaltrack._tracking.stored_run import StoredRun
    from evaltrack._tracking.tracker import Tracker


@dataclass(frozen=True)
class Launcher:
    """What `mlflow run` has set up before evaltrack starts."""

    run_id: str
    experiment_id: str
    folder: Path  # where it was called


class Store(contextlib.ExitStack):
    """A tracker, an experiment, and the launcher if `mlflow run` started the command.

    It connects when `tracker` is first used. Inside `with`, a failure there becomes a RunError.
    """

    def __init__(
        self,
        uri: str | None,
        experiment: str | None = None,
        launcher: Launcher | None = None,
        may_create: bool = False,
    ) -> None:
        super().__init__()
        self.uri, self.launcher, self.may_create = uri, launcher, may_create
        self.experiment = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or None
        self.adopted = launcher.run_id if launcher else None  # it becomes the command's run

    @cached_property
    def address(self) -> Address:
        return locate(self.uri, self.launcher.folder if self.launcher else None)

    def require_reachable(self) -> None:
        require_reachable(self.address, self.may_create)

    @cached_property
    def tracker(self) -> "Tracker":
        return self.enter_context(connected(self.address, self.may_create))

    @cached_property
    def finder(self) -> "Finder":
        """It looks in the experiment that was named, or else in the newest study's."""
        tracker, launcher = self.tracker, self.launcher
        from evaltrack._tracking.finder import Finder

        if self.experiment:
            return Finder(tracker, [tracker.existing_experiment(self.experiment)])
        # `mlflow run` falls back on the experiment `Default` where none was asked for.
        own = [launcher.experiment_id] if launcher else []
        return Finder(tracker, own if own != ["0"] else [])

    def finder_from(self, experiment: str | None) -> "Finder":
        """For an experiment that is about to be written: it may be new, and the runs elsewhere."""
        tracker = self.tracker
        from evaltrack._tracking.finder import Finder

        own = tracker.experiments_named(experiment)
        return Finder(tracker, own if own and Finder(tracker).newest_study_in(own) else ())

    def load(self, reference: str, finder: "Finder | None" = None) -> "tuple[StoredRun, Record]":
        """The run that RUN means, with its record."""
        run = (finder or self.finder).one(reference)
        from evaltrack._tracking.loader import load_record

        if (record := load_record(self.tracker, run)).splits.rows.are_items:
            raise InputError(
                f"The run {run} holds scores of items, with no model, target or splits."
            )
        return run, record

    def experiment_for_writing(self, default_name: str) -> str:
        """Its id. It is made if it is new."""
        if self.launcher:
            return self.launcher.experiment_id
        return self.tracker.experiment_for_writing(self.experiment or default_name)
