"""What a command is, and what it gives."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from evaltrack._options.declare import build
from evaltrack._options.recorded import IN_MEMORY, absolute_source, command_line, recorded_options
from evaltrack._publishing.outputs import check_outputs
from evaltrack._tracking.store import Launcher, Store
from evaltrack._words import counted

if TYPE_CHECKING:
    from evaltrack._report.table import TableReport

Outcome = TypeVar("Outcome", covariant=True)
RUN = "a run id or a prefix of one, a model's name, tag:KEY=VALUE, or models:/NAME@ALIAS"


@dataclass(frozen=True, kw_only=True)
class Command(Generic[Outcome]):
    """A command with its operands and options, which are its fields. Its docstring is its help."""

    word: ClassVar[str]  # its name on the command line
    examples: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, options: Mapping[str, Any], **operands: Any) -> Self:
        """The command for options as a user gave them."""
        return build(cls, options, **operands)

    def check(self) -> None:
        """Refuse what has no meaning, before anything is imported or read."""

    def perform(self, store: Store) -> Outcome:
        raise NotImplementedError

    @property
    def may_create_store(self) -> bool:
        return False

    @property
    def lacks_output(self) -> bool:
        """Whether its result is rows that, on the command line, would go nowhere."""
        return False

    def store(self, launcher: Launcher | None) -> Store:
        uri, experiment = (getattr(self, key, None) for key in ("tracking_uri", "experiment"))
        return Store(uri, experiment, launcher, self.may_create_store)

    def line(self, data: Any, *before: str) -> str:
        """The command as it could be typed, with `data` as its last operand."""
        source = absolute_source(data) if isinstance(data, str | os.PathLike) else IN_MEMORY
        return command_line([self.word, *before, source], recorded_options(self))

    def execute(self, launcher: Launcher | None = None) -> Outcome:
        self.check()
        check_outputs(self)
        with self.store(launcher) as store:
            outcome = self.perform(store)
        if folder := getattr(self, "export", None):
            from evaltrack._report.export import export

            report: Any = outcome.report if isinstance(outcome, Reply) else outcome
            export(report, folder)
        return outcome


@dataclass(frozen=True)
class Reply:
    """The outcome of a command that compares nothing."""

    facts: dict[str, Any]  # the keys of its JSON
    summary: str = ""  # the same in words
    table: Any = None  # a DataFrame, if it gives rows
    output: str | None = None  # the file that has them
    report: "TableReport | None" = None  # if it has a page

    @classmethod
    def of(cls, report: "TableReport", table: Any = None, output: str | None = None) -> "Reply":
        return cls(report.document(), report.summary(), table, output, report)

    def document(self) -> dict[str, Any]:
        rows = {} if self.table is None else {"output": self.output, "rows": len(self.table)}
        return rows | self.facts

    def __str__(self) -> str:
        wrote = self.output and f"Wrote {counted(len(self.table), 'row')} to {self.output}."
        return "\n".join(filter(None, [self.summary, wrote]))
