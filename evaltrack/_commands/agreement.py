"""`agreement`: how well coders agree."""

from dataclasses import dataclass
from typing import Any

from evaltrack._commands.command import Command, Reply
from evaltrack._errors import refuse_first
from evaltrack._messages import note
from evaltrack._options.coding import AgreementOptions
from evaltrack._options.declare import operand
from evaltrack._options.groups import ReportOptions, output_file
from evaltrack._output import write_table
from evaltrack._tracking.store import Store
from evaltrack._words import counted, listed


@dataclass(frozen=True, kw_only=True)
class Agreement(Command[Reply], ReportOptions, AgreementOptions):
    """Measure how well coders agree, and whether a model could be one of them."""

    word = "agreement"
    examples = (
        "agreement codes.csv --id headline --coder coder --target tone --ordinal",
        "agreement wide.xlsx --id headline --system llm --output majority.xlsx",
    )

    data: Any = operand("a line for each code, or a column for each coder", names_file=True)
    output: str | None = output_file("Write each row with its majority code here", ".csv", ".xlsx")

    def check(self) -> None:
        refuse_first({"--margin is a difference in alpha, such as 0.05": self.margin >= 1})

    def perform(self, store: Store) -> Reply:
        from evaltrack._agreement.codings import read_codings
        from evaltrack._agreement.majority import majority_sheet
        from evaltrack._analyses.agreement import Alpha, Coders, Systems
        from evaltrack._report.table import TableReport

        codings = read_codings(self.data, self)
        alpha = Alpha(codings)
        systems = [Systems(codings, self.margin)] if codings.systems else []
        names = f" ({listed(codings.coders, 20)})" * (len(codings.coders) <= 20)
        setting = (
            f"{counted(len(codings.code), 'code')} from {len(codings.coders):,} people{names}, "
            f"in {len(codings.codebook.labels):,} classes."
        )
        analyses = [alpha, *systems, Coders(codings)]
        found = TableReport(f"Agreement in {codings.name}", setting, analyses, self.line(self.data))
        write_table(self.output, table := majority_sheet(codings))
        if self.output and alpha.ties:
            note(
                f"In {counted(alpha.ties, 'tied row')}, the code is drawn by lot from those given. "
                "They are marked in `tie`: settle them, but do not leave them out."
            )
        found.save(self.report)
        return Reply.of(found, table, self.output)
