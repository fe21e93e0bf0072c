"""`estimate`: shares and regressions from a machine's codes, corrected by a checked sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaltrack._commands.command import Command, Reply
from evaltrack._errors import examples, refuse_first
from evaltrack._options.coding import EstimateOptions
from evaltrack._options.declare import operand
from evaltrack._options.groups import ReportOptions, output_file
from evaltrack._output import write_table
from evaltrack._publishing.outputs import share_files
from evaltrack._tracking.store import Store
from evaltrack._words import counted

if TYPE_CHECKING:
    from evaltrack._corpus.checked_column import CheckedColumn


@dataclass(frozen=True, kw_only=True)
class Estimate(Command[Reply], ReportOptions, EstimateOptions):
    """Get shares and regressions from a machine's codes, corrected by a checked sample."""

    word = "estimate"
    examples = (
        "estimate corpus.csv --target tone --predicted llm --id id --sample 300 --output a.xlsx",
        "estimate corpus.csv --target tone --predicted llm --id id --codes a.xlsx --by year",
        "estimate corpus.csv --target tone --predicted llm --regress party --positive negative",
    )

    data: Any = operand("the rows that a machine has coded", names_file=True)
    output: str | None = output_file("Write the rows of --sample here", ".csv", ".xlsx")

    def check(self) -> None:
        reasons = {
            "Name the column of people's codes with --target, and the machine's with --predicted": (
                self.target is None or self.predicted is None
            ),
            "--codes needs --id, the column by which its rows are found": self.codes
            and not self.id,
            "--output takes the rows of --sample": self.output and not self.sample,
            "--sample only draws rows, so it takes no --by, --regress, --report or --export": (
                self.sample and (self.by or self.regress or self.report or self.export)
            ),
        }
        refuse_first(reasons)
        self.check_questions()

    @property
    def lacks_output(self) -> bool:
        return bool(self.sample and not self.output)

    def perform(self, store: Store) -> Reply:
        from evaltrack._corpus.checked_column import CheckedColumn

        column = CheckedColumn(self.data, self)
        return self._drawn(column, self.sample) if self.sample else self._estimated(column)

    def _drawn(self, column: "CheckedColumn", count: int) -> Reply:
        from evaltrack._analyses.corpus import for_terminal
        from evaltrack._data.rows import file_rows

        write_table(self.output, table := column.drawn(count))
        rows = file_rows(table.index.to_numpy(), column.sheet.cells.empty_rows)
        facts = {"rows": rows.tolist(), "skipped": int(column.is_checked.sum())}
        back = "give that sheet as --codes" if self.id else "copy the codes into these rows"
        summary = (
            f"Drew {counted(len(table), 'row')} at random. Fill in {column.target!r} from the top, "
            f"without the machine's answers, and then {back}. It shows "
            f"{examples(table.columns[:-1], 20)}; hide any that gives those away with --drop."
        )
        return Reply({"sample": facts}, for_terminal(summary), table, self.output)

    def _estimated(self, column: "CheckedColumn") -> Reply:
        from evaltrack._analyses.checked_column import ColumnAccuracy
        from evaltrack._analyses.regression import CodeRegression
        from evaltrack._analyses.shares import ClassShares
        from evaltrack._report.table import TableReport

        files = share_files(self.by, [self.report], (self.data, *self.codes))
        regression = [CodeRegression(column.corpus, self)] if self.regress else []
        parts = [column.segments(name) for name in dict.fromkeys(self.by)]
        shares = ClassShares(column.survey(), parts, list(files.values()), self.is_ordinal)
        heading = f"{column.sheet.name}, coded by {column.machine}"
        analyses = [ColumnAccuracy(column), shares, *regression]
        found = TableReport(heading, "", analyses, self.line(self.data))
        for name, own in shares.files().items() if files else ():
            write_table(files[name], own)
        found.save(self.report)
        return Reply.of(found)
