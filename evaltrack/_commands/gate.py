"""`gate`: a check for CI."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evaltrack._commands.command import RUN, Command
from evaltrack._errors import InputError
from evaltrack._metrics.table import check_metric
from evaltrack._options import values
from evaltrack._options.declare import operand, option
from evaltrack._options.groups import VERDICT, PairingOptions, TrackerOptions, output_file
from evaltrack._output import write_output
from evaltrack._tracking.store import Store

if TYPE_CHECKING:
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Gate(Command["Report"], TrackerOptions, PairingOptions):
    """A check for CI: exit 0 if RUN is surely better than another, 1 if not."""

    word = "gate"
    examples = ("gate candidate --against production --margin 0.01 --summary gate.md",)

    run: str = operand(RUN)
    margin: float = option(
        VERDICT, "X", "Pass if RUN is surely no more than X worse.", values.non_negative, 0.0
    )
    summary: str | None = output_file("Write a Markdown summary here")

    def check(self) -> None:
        if not self.against:
            raise InputError("A gate needs --against RUN, the run to beat.")
        check_metric(self.metric)

    def perform(self, store: Store) -> "Report":
        from evaltrack._report.notes import gate_summary
        from evaltrack._report.report import Report
        from evaltrack._stored.gate import judge_gate

        report = Report(judge_gate(store.finder, self.run, self, self.margin))
        if self.summary:
            write_output(self.summary, gate_summary(report).encode())
        return report
