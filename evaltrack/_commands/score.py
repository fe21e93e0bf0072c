"""`score`: fitted models on newly labelled rows, with no training."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaltrack._commands.command import Command
from evaltrack._errors import InputError
from evaltrack._metrics.table import check_metric
from evaltrack._options.declare import operand, option, switch
from evaltrack._options.groups import (
    CHOICE,
    OUTPUT,
    ReportOptions,
    ScoreOptions,
    TrackerOptions,
    tag_pairs,
)
from evaltrack._tracking.store import Store
from evaltrack._tracking.tags import check_user_keys

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Score(Command["Report"], ReportOptions, TrackerOptions, ScoreOptions):
    """Score fitted models on newly labelled rows, with no training."""

    word = "score"
    examples = ("score march.csv models:/churn@champion models:/churn@challenger --target churned",)

    data: Any = operand("the labelled rows", names_file=True)
    models: Sequence[str] = operand(
        "each a run or any MLflow model URI, or NAME= and one of those", many=True
    )
    y: Any = None  # a Python caller's
    against: str | None = option(CHOICE, "MODEL", "Compare with this one of the models only.")
    tag: tuple[tuple[str, str], ...] = tag_pairs("Tag the runs.")
    no_log: bool = switch(OUTPUT, "Do not record the scores as runs.")

    def check(self) -> None:
        if not self.models:
            raise InputError("Name the models to score, as in: score DATA models:/churn@champion.")
        check_metric(self.metric)
        check_user_keys("--tag", self.tag)

    @property
    def may_create_store(self) -> bool:
        return not self.no_log

    def perform(self, store: Store) -> "Report":
        from evaltrack._external import fitted, scoring
        from evaltrack._external.untrained import compared
        from evaltrack._publishing.publish import write_comparison, write_records
        from evaltrack._publishing.report_file import reported
        from evaltrack._stored.reproduce import score_command
        from evaltrack._tracking.finder import SCORES_TITLE
        from evaltrack._tracking.writer import Writer

        store = scoring.store_for(store, self.models) if self.no_log else store
        models, against = fitted.find_fitted(store, self.models, self.against)
        options = dataclasses.replace(self, against=against)
        try:
            records, sources = scoring.scored_records(
                store.tracker, self.data, self.y, models, options
            )
        except scoring.ModelFailed as failed:
            if not self.no_log:
                scoring.log_failure(store, models, failed)
            raise
        recorded, name = records[0].options, records[0].data.name
        command = score_command(records, recorded)
        if self.no_log:
            return reported(compared(records, self, against, command), self.report)
        with Writer(store.tracker, scoring.home(store, models, name), dict(self.tag)) as writer:
            records = write_records(
                writer, SCORES_TITLE + name, records, self.test, store.adopted, sources
            )
            comparison = compared(records, self, against, command)
            return write_comparison(writer, "study", comparison, recorded, self.report)
