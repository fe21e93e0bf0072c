"""`gate`: a check for CI."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evaltrack._commands.command import RUN, Command
from evaltrack._errors import refuse_first
from evaltrack._options import values
from evaltrack._options.declare import declarations, operand, option
from evaltrack._options.groups import (
    VERDICT,
    CompareOptions,
    OutsideOptions,
    TrackerOptions,
    output_file,
)
from evaltrack._output import write_output
from evaltrack._tracking.store import Store

if TYPE_CHECKING:
    from evaltrack._comparison.comparison import Comparison
    from evaltrack._report.report import Report


@dataclass(frozen=True, kw_only=True)
class Gate(Command["Report"], TrackerOptions, OutsideOptions):
    """A check for CI: exit 0 if RUN is surely better than another, 1 if not."""

    word = "gate"
    examples = (
        "gate candidate --against production --margin 0.01 --summary gate.md",
        "gate prompt-b --against prompt-a --metric correctness --guard safety",
    )

    run: str = operand(RUN)
    margin: float = option(
        VERDICT, "X", "Pass if RUN is surely no more than X worse.", values.non_negative, 0.0
    )
    guard: tuple[str, ...] = option(
        VERDICT,
        "SCORER",
        "Also fail if RUN is surely worse by this scorer or metric. SCORER:lower or SCORER:higher "
        "says which way is better.",
        default=(),
    )
    summary: str | None = output_file("Write a Markdown summary here")

    def check(self) -> None:
        refuse_first({"A gate needs --against RUN, the run to beat.": not self.against})
        self.check_foreign()

    def perform(self, store: Store) -> "Report":
        from evaltrack._report.notes import gate_summary
        from evaltrack._report.report import Report

        report = Report(self._judged(store))
        if self.summary:
            write_output(self.summary, gate_summary(report).encode())
        return report

    def _judged(self, store: Store) -> "Comparison":
        finder = store.finder
        from evaltrack._external.foreign_runs import gate_foreign
        from evaltrack._external.outside import find_outside
        from evaltrack._external.outside_gate import gate_outside
        from evaltrack._stored.gate import Demands, judge_gate

        demands = Demands(self.margin, self.guard, self.blank == "skip")
        options = CompareOptions(
            **{key: getattr(self, key) for key in declarations(OutsideOptions)}
        )
        if self.foreign:
            return gate_foreign(finder, self.run, options, demands)
        if outside := find_outside(finder, [self.run], options):
            return gate_outside(outside, [self.run, str(self.against)], options, demands)
        replace(self, blank=None if self.blank == "skip" else self.blank).check_own_runs()
        return judge_gate(finder, self.run, self, demands)
