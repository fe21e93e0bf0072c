"""`review`: which labels to check."""

from dataclasses import dataclass

from evaltrack._commands.command import RUN, Command, Reply
from evaltrack._options.declare import operand
from evaltrack._options.groups import SourceOptions, TrackerOptions, output_file
from evaltrack._output import write_table
from evaltrack._publishing.outputs import check_outputs
from evaltrack._tracking.store import Store


@dataclass(frozen=True, kw_only=True)
class Review(Command[Reply], SourceOptions, TrackerOptions):
    """List a study's rows with the most doubtful label first."""

    word = "review"
    examples = ("review linear-svm --output review.xlsx",)

    run: str = operand(RUN)
    output: str | None = output_file("Write the rows here, most doubtful first", ".csv", ".xlsx")

    @property
    def lacks_output(self) -> bool:
        return not self.output

    def perform(self, store: Store) -> Reply:
        run, record = store.load(self.run)
        check_outputs(self, *record.inputs)
        from evaltrack._studies.review import review_sheet

        table, facts, summary = review_sheet(store.tracker, run, record, self)
        write_table(self.output, table)
        return Reply(facts, summary, table, self.output)
