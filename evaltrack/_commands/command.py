"""What a command is, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from evaltrack._options.declare import build
from evaltrack._publishing.outputs import check_outputs
from evaltrack._tracking.store import Launcher, Store
from evaltrack._words import counted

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
        uri, experiment = (getattr(self, key) for key in ("tracking_uri", "experiment"))
        return Store(uri, experiment, launcher, self.may_create_store)

    def execute(self, launcher: Launcher | None = None) -> Outcome:
        self.check()
        check_outputs(self)
        with self.store(launcher) as store:
            return self.perform(store)


@dataclass(frozen=True)
class Reply:
    """The outcome of a command that compares nothing."""

    facts: dict[str, Any]  # the keys of its JSON
    summary: str = ""  # the same in words
    table: Any = None  # a DataFrame, if it gives rows
    output: str | None = None  # the file that has them

    def document(self) -> dict[str, Any]:
        rows = {} if self.table is None else {"output": self.output, "rows": len(self.table)}
        return rows | self.facts

    def __str__(self) -> str:
        wrote = self.output and f"Wrote {counted(len(self.table), 'row')} to {self.output}."
        return "\n".join(filter(None, [self.summary, wrote]))
