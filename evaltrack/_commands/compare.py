"""`compare`: runs from the tracker, a table of scores, or one of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evaltrack._commands.command import RUN, Command
from evaltrack._errors import refuse_first
from evaltrack._metrics.table import check_metric
from evaltrack._options.declare import declarations, operand, option, switch
from evaltrack._options.groups import (
    CHOICE,
    OUTPUT,
    PREDICTIONS,
    CompareOptions,
    StoreOptions,
    output_file,
    tag_pairs,
)
from evaltrack._options.recorded import command_line, recorded_options
from evaltrack._tracking.store import Launcher, Store
from evaltrack._tracking.tags import check_user_keys
from evaltrack._user_code import is_function_spec

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Compare(Command["Report"], StoreOptions, CompareOptions):
    """Pull runs back out of MLflow and compare them."""

    word = "compare"
    examples = (
        "compare --metric f1_macro",
        "compare logistic boosting --report report.html",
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
    foreign: bool = switch(
        CHOICE, "The RUNs were not made by evaltrack: pair their child runs by fold."
    )
    report: str | None = output_file("Also write the HTML report here", ".html", ".htm")
    no_log: bool = switch(OUTPUT, "Do not record the comparison as a run.")

    def perform(self, store: Store) -> "Report":
        if self.scores is not None:
            return self._of_scores()
        return self._of_runs(store) if self.predictions is None else self._of_predictions(store)

    def _of_runs(self, store: Store) -> "Report":
        store.require_reachable()
        from evaltrack._external.foreign_runs import compare_foreign
        from evaltrack._stored.choice import compare_named, finder_of, log_comparison

        finder = finder_of(store, self.experiment, self.user, dict(self.tag))
        if self.foreign:
            comparison, runs = compare_foreign(finder, self.runs, self)
        else:
            comparison, runs = compare_named(finder, self.runs, self, self.datasets)
        return log_comparison(store, comparison, runs, self, logs=not self.no_log, file=self.report)

    def _of_scores(self) -> "Report":
        from evaltrack._external.score_tables import compare_table
        from evaltrack._publishing.report_file import reported

        return reported(compare_table(self), self.report)

    def _of_predictions(self, store: Store) -> "Report":
        from evaltrack._external.answer_tables import answer_records
        from evaltrack._external.untrained import compared
        from evaltrack._publishing.publish import write_comparison, write_records
        from evaltrack._publishing.report_file import reported
        from evaltrack._tracking.writer import Writer

        records = answer_records(self)
        recorded, name = records[0].options, records[0].data.name
        command = command_line(["compare"], recorded)
        if self.no_log:
            return reported(compared(records, self, self.against, command), self.report)
        with Writer(store.tracker, store.experiment_for_writing(name), dict(self.tag)) as writer:
            title = f"predictions in {name}"
            records = write_records(writer, title, records, self.test, store.adopted)
            comparison = compared(records, self, self.against, command)
            return write_comparison(writer, "study", comparison, recorded, self.report)

    def store(self, launcher: Launcher | None) -> Store:
        experiment = next(iter(self.experiment), None)
        return Store(self.tracking_uri, experiment, launcher, self.predictions is not None)

    def check(self) -> None:
        is_table, has_answers = self.scores is not None, self.predictions is not None
        is_bare, declared = is_table or self.foreign, declarations(Compare)
        reasons = {
            "--predictions compares a table, so it takes no RUN, --scores, --foreign, --datasets "
            "or --user": has_answers and (self.runs or is_bare or self.datasets or self.user),
            "--predictions is logged in one --experiment": has_answers and len(self.experiment) > 1,
            "--target, --drop, --id, --group, --weight, --task, --merge-labels, --not-missing and "
            "--blank go with --predictions": not has_answers
            and any(declared[name].group == PREDICTIONS for name in recorded_options(self)),
            "--scores compares a table, so it takes no RUN, --foreign, --user or --tag": (
                is_table and (self.runs or self.foreign or self.user or self.tag)
            ),
            "--costs, --decide and --positive need predictions, which bare scores do not have": (
                is_bare and (self.costs is not None or self.decide or self.positive)
            ),
            "Your own metric needs predictions, which bare scores do not have": is_bare
            and (callable(self.metric) or is_function_spec(str(self.metric))),
            "--by needs predictions, which bare scores do not have": is_bare and self.by,
            "--data goes with --by, on recorded runs": self.data is not None
            and (has_answers or not self.by),
            "--test-ratio goes with --scores or --foreign": self.test_ratio and not is_bare,
            "--foreign compares runs on one data set, so it takes no --datasets": (
                self.foreign and self.datasets
            ),
        }
        refuse_first(reasons)
        if not is_bare:
            check_metric(self.metric)
        if has_answers:
            check_user_keys("--tag", self.tag)
