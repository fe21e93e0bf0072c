"""`splits` and `import`: a training loop in any framework, on a study's splits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaltrack._commands.command import RUN, Command, Reply
from evaltrack._errors import InputError
from evaltrack._models.spec import check_name
from evaltrack._options.declare import operand, option
from evaltrack._options.groups import MODELS, TrackerOptions, output_file, tag_pairs
from evaltrack._options.reading import ReadOptions
from evaltrack._output import write_output
from evaltrack._publishing.outputs import check_outputs
from evaltrack._tracking.store import Store
from evaltrack._tracking.tags import check_user_keys

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class ExportSplits(Command[Reply], TrackerOptions):
    """Export a run's splits, for a training loop in any framework."""

    word = "splits"
    examples = ("splits frequency --output splits.csv",)

    run: str = operand(RUN)
    output: str | None = output_file("Write the splits here", ".csv")

    @property
    def lacks_output(self) -> bool:
        return not self.output

    def perform(self, store: Store) -> Reply:
        _, record = store.load(self.run)
        check_outputs(self, *record.inputs)
        from evaltrack._external.imports import split_lines

        table = split_lines(record.splits)
        if self.output:
            write_output(self.output, table.to_csv(index=False).encode())
        return Reply({}, "", table, self.output)


@dataclass(frozen=True, kw_only=True)
class Import(Command["Report"], ReadOptions, TrackerOptions):
    """Record predictions that were made elsewhere on a run's splits."""

    word = "import"
    examples = ("import predictions.csv --like frequency --name bert --param epochs=3",)

    file: Any = operand(
        "the exported splits, with `predicted` and optionally `score:<label>` added"
    )
    like: str | None = option(MODELS, "RUN", "The run on whose splits the predictions were made.")
    name: str | None = option(MODELS, "NAME", "The model's name.")
    repeat: str | None = option(
        MODELS, "SEED", "Which training this is. Imports that differ only in it are one model."
    )
    param: tuple[tuple[str, str], ...] = tag_pairs("A parameter of the model.", MODELS)
    tag: tuple[tuple[str, str], ...] = tag_pairs("Tag the runs.")

    def check(self) -> None:
        if not (self.like and self.name):
            raise InputError("An import needs --like RUN, whose splits it used, and a --name.")
        check_name(self.name)
        check_user_keys("--tag", self.tag)
        check_user_keys("--param", self.param)

    def perform(self, store: Store) -> "Report":
        tracker = store.tracker
        from evaltrack._external.imports import imported_record, log_import
        from evaltrack._tracking.finder import Finder

        finder = Finder(tracker, tracker.experiments_named(store.experiment))
        run, like = store.load(str(self.like), finder)
        record = imported_record(self.file, like, self, str(self.name), self.param, self.repeat)
        return log_import(store, record, run, dict(self.tag))
