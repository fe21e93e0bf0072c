"""`list` and `ui`: look at what the store holds."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from evaltrack._commands.command import Command, Reply
from evaltrack._errors import InputError
from evaltrack._options import values
from evaltrack._options.declare import option, switch
from evaltrack._options.groups import OUTPUT, TRACKING, TrackerOptions
from evaltrack._tracking.store import Store


@dataclass(frozen=True, kw_only=True)
class ListStudies(Command[Reply], TrackerOptions):
    """List the studies, newest first."""

    word = "list"
    examples = ("list --limit 20", "list --experiment churn --json")

    experiment: str | None = option(
        TRACKING, "NAME", "Only this experiment (default: MLFLOW_EXPERIMENT_NAME, else all)."
    )
    limit: int | None = option(OUTPUT, "N", "Only the newest N.", values.whole(1))

    def perform(self, store: Store) -> Reply:
        tracker = store.tracker
        from evaltrack._report.study_list import study_table
        from evaltrack._tracking.studies import study_lines

        studies = study_lines(
            tracker, store.finder.named_experiments or tracker.experiment_ids(), self.limit
        )
        return Reply({"studies": studies}, study_table(studies))


@dataclass(frozen=True, kw_only=True)
class Ui(Command[None], TrackerOptions):
    """Open the MLflow UI on the same store."""

    word = "ui"
    examples = ("ui",)

    port: int | None = option(
        "Server", "N", "The port (default: 5000, or a free one).", values.whole(1, 65535)
    )
    no_browser: bool = switch("Server", "Only print the link.")
    show: Callable[[Reply], None] = print  # it has its reply long before it ends

    def perform(self, store: Store) -> None:
        if store.address.is_databricks:
            raise InputError("Databricks has its own UI: open Experiments in your workspace.")
        finder = store.finder  # first, since a server would migrate an older database
        from evaltrack._tracking.ui import newest_study, open_ui

        def show(link: str) -> None:
            self.show(Reply({"url": link}, link))

        study = newest_study(finder)
        store.close()  # the server must not inherit this connection's settings
        with contextlib.suppress(KeyboardInterrupt):  # the usual way to end it
            open_ui(store.address, study, self.port, not self.no_browser, show)
