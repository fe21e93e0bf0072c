"""`compare`: runs from the tracker, or a table of scores, of predictions or of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evaltrack._commands.command import RUN, Command
from evaltrack._errors import refuse_first
from evaltrack._metrics.table import check_metric
from evaltrack._options.declare import operand, option, switch
from evaltrack._options.groups import (
    CHOICE,
    OUTPUT,
    CompareOptions,
    ReportOptions,
    StoreOptions,
    tag_pairs,
)
from evaltrack._options.recorded import command_line, recorded_options
from evaltrack._tracking.store import Launcher, Store
from evaltrack._tracking.tags import check_user_keys

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Compare(Command["Report"], ReportOptions, StoreOptions, CompareOptions):
    """Pull runs back out of MLflow and compare them."""

    word = "compare"
    examples = (
        "compare --metric f1_macro",
        "compare logistic boosting --report report.html",
        "compare --items results.csv --system model --id item --value passed",
        "compare --predictions answers.xlsx --target label --drop text",
        "compare --scores folds.csv --test-ratio 1/9",
    )

    runs: Sequence[str] = operand(
        f"each {RUN} (default: all on the splits of your newest study)", many=True
    )
    experiment: tuple[str, ...] = option(
        CHOICE, "NAME", "Runs of this experiment (default: the newest study's).", default=()
    )
    user: tuple[str, ...] = option(CHOICE, "NAME", "Runs of this user.", default=())
    tag: tuple[tuple[str, str], ...] = tag_pairs("Runs with this tag.", CHOICE)
    datasets: bool = switch(CHOICE, "Rank models of the same name over several data sets.")
    no_log: bool = switch(OUTPUT, "Do not record the comparison as a run.")

    def perform(self, store: Store) -> "Report":
        if self.scores is not None:
            return self._of_scores()
        return self._of_answers(store) if self._has_answers else self._of_runs(store)

    @property
    def _has_answers(self) -> bool:
        return self.predictions is not None or bool(self.items)

    def _of_runs(self, store: Store) -> "Report":
        store.require_reachable()
        from evaltrack._external.foreign_runs import compare_foreign
        from evaltrack._external.outside import find_outside
        from evaltrack._stored.choice import compare_named, finder_of, log_comparison

        finder = finder_of(store, self.experiment, self.user, dict(self.tag))
        if self.foreign:
            comparison, runs = compare_foreign(finder, self.runs, self)
        elif not self.datasets and (outside := find_outside(finder, self.runs, self)):
            comparison, runs = outside.compare(self), outside.runs
        else:
            self.check_own_runs()
            refuse_first({"These runs have recorded their --id": self.id is not None})
            comparison, runs = compare_named(finder, self.runs, self, self.datasets)
        return log_comparison(store, comparison, runs, self, logs=not self.no_log, file=self.report)

    def _of_scores(self) -> "Report":
        from evaltrack._external.score_tables import compare_table
        from evaltrack._publishing.report_file import reported

        return reported(compare_table(self), self.report)

    def _of_answers(self, store: Store) -> "Report":
        from evaltrack._external.answer_tables import answer_records
        from evaltrack._external.items.tables import item_records
        from evaltrack._external.untrained import compared
        from evaltrack._publishing.report_file import reported

        records = item_records(self) if self.items else answer_records(self)
        recorded, name = records[0].options, records[0].data.name
        command = command_line(["compare"], recorded)
        if self.no_log:
            return reported(compared(records, self, self.against, command), self.report)
        tracker = store.tracker
        from evaltrack._publishing.publish import write_comparison, write_records
        from evaltrack._tracking.writer import Writer

        with Writer(tracker, store.experiment_for_writing(name), dict(self.tag)) as writer:
            title = f"{'items' if self.items else 'predictions'} in {name}"
            records = write_records(writer, title, records, self.test, store.adopted)
            comparison = compared(records, self, self.against, command)
            return write_comparison(writer, "study", comparison, recorded, self.report)

    def store(self, launcher: Launcher | None) -> Store:
        experiment = next(iter(self.experiment), None)
        return Store(self.tracking_uri, experiment, launcher, self._has_answers)

    def check(self) -> None:
        is_table, has_answers = self.scores is not None, self._has_answers
        is_bare, given = is_table or self.foreign, recorded_options(self).keys()
        table = "--items" if self.items else "--predictions"
        reasons = {
            "Give --items or --predictions, not both": self.items and self.predictions is not None,
            f"{table} compares a table, so it takes no RUN, --scores, --foreign, --datasets "
            "or --user": has_answers and (self.runs or is_bare or self.datasets or self.user),
            f"{table} is logged in one --experiment": has_answers and len(self.experiment) > 1,
            "--target and --merge-labels go with --predictions": self.predictions is None
            and given & {"target", "merge_labels"},
            "--drop, --weight and --not-missing go with --predictions or --items": not has_answers
            and given & {"drop", "weight", "not_missing"},
            "--id goes with --predictions, --items or --data": is_bare and "id" in given,
            "--system, --value, --repeat and --where go with --items": not self.items
            and given & {"system", "value", "repeat", "where"},
            "With --items, --metric only names the score": self.items
            and not isinstance(self.metric, str | None),
            "--scores compares a table, so it takes no RUN, --foreign, --user or --tag": (
                is_table and (self.runs or self.foreign or self.user or self.tag)
            ),
            "--checked goes with --items or GenAI runs. For one column, see `estimate`": (
                self.checked and self.predictions is not None
            ),
            "A judge may err otherwise in each segment, so --checked takes no --by. To compare "
            "within one, give --where": self.checked and self.by,
            "--by needs predictions, which bare scores do not have": is_bare and self.by,
            "--data goes with --by, on recorded runs": self.data is not None
            and (has_answers or not self.by),
            "--foreign compares runs on one data set, so it takes no --datasets": (
                self.foreign and self.datasets
            ),
        }
        refuse_first(reasons)
        self.check_foreign(is_table)
        if self.predictions is not None:
            check_metric(self.metric)
        if has_answers:
            check_user_keys("--tag", self.tag)
