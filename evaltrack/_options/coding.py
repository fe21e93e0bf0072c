"""The options of the commands for coded rows: `predict`, `estimate` and `agreement`."""

from dataclasses import dataclass
from typing import Any

from evaltrack._errors import refuse_first
from evaltrack._options import values
from evaltrack._options.declare import flag, option, switch
from evaltrack._options.groups import CORPUS, VERDICT, OrderOptions, allow_changes, as_in_run
from evaltrack._options.reading import DATA, ReadOptions

REGRESSION = "A regression"


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(ReadOptions, OrderOptions):
    """What to find out about rows that a machine has coded."""

    by: tuple[str, ...] = option(
        CORPUS,
        "COL",
        "Also give the shares for each value of this column, and test their differences.",
        default=(),
    )
    not_missing: tuple[str, ...] = as_in_run("not_missing", DATA)
    sample: int | None = option(
        CORPUS,
        "N",
        "Write only N uncoded rows, drawn at random and without the model's answers.",
        values.whole(1),
    )
    seed: int = option(CORPUS, "N", "Seeds --sample (default: 0).", values.whole(0), 0)
    regress: tuple[str, ...] = option(
        REGRESSION,
        "COL",
        "Regress the coded variable on this column, corrected for the model's mistakes.",
        default=(),
    )
    positive: str | None = option(
        REGRESSION,
        "LABEL",
        "The outcome is whether a row has this class, and not its ordered code.",
    )
    link: str | None = option(
        REGRESSION, "LINK", "linear (default) or logistic.", values.one_of("linear", "logistic")
    )
    group: str | None = option(REGRESSION, "COL", "Rows of one group are not independent.")

    def check_questions(self) -> None:
        reasons = {
            "--link and --positive go with --regress": not self.regress
            and (self.link or self.positive is not None),
            "--seed goes with --sample": self.seed and not self.sample,
        }
        refuse_first(reasons)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(CorpusOptions):
    """How to read new rows, and what to find out about them."""

    allow_changes: bool = allow_changes()
    shares: bool = switch(
        CORPUS, "Estimate each class's share of the rows, corrected for the model's confusions."
    )
    same_population: bool = switch(
        CORPUS, "The coded rows were drawn at random from these, which makes the shares tighter."
    )
    min_accuracy: float | None = option(
        CORPUS,
        "X",
        "Add the column `confident`: the rows that can be left to the model at this accuracy.",
        values.accuracy,
    )
    next: int | None = option(
        CORPUS, "N", "Write only the N rows that are most worth coding next.", values.whole(1)
    )

    @property
    def questions(self) -> list[str]:
        """The flags that ask about the rows as a corpus."""
        names = ("shares", "regress", "min_accuracy", "next", "sample")
        return [flag(name) for name in names if getattr(self, name)]


@dataclass(frozen=True, kw_only=True)
class CodeOptions(ReadOptions, OrderOptions):
    """How to read columns of codes."""

    id: str | None = option(DATA, "COL", "A key for each row.")
    drop: tuple[str, ...] = as_in_run("drop", DATA)
    merge_labels: bool = as_in_run("merge_labels", DATA)
    not_missing: tuple[str, ...] = as_in_run("not_missing", DATA)


@dataclass(frozen=True, kw_only=True)
class EstimateOptions(CorpusOptions, CodeOptions):
    """Which columns hold a machine's codes and people's."""

    target: str | None = option(DATA, "COL", "People's codes, for a random sample of the rows.")
    predicted: str | None = option(DATA, "COL", "The machine's codes, for every row.")
    codes: tuple[Any, ...] = option(
        DATA,
        "FILE",
        "Take the --target from this file too, by --id: a sheet of --sample, once it is coded.",
        values.text_or_object,
        (),
        names_file=True,
    )


@dataclass(frozen=True, kw_only=True)
class AgreementOptions(CodeOptions):
    """Which columns hold the coders and their codes."""

    target: str | None = option(
        DATA, "COL", "In a long table, the column with the code. It names the majority in --output."
    )
    coder: tuple[str, ...] = option(
        DATA,
        "COL",
        "In a long table, the column with the coder's name. In a wide one, each coder's column "
        "(default: all).",
        default=(),
    )
    system: tuple[str, ...] = option(
        VERDICT, "NAME", "A model among the coders, to be set against the people.", default=()
    )
    margin: float = option(
        VERDICT,
        "X",
        "A system is as good if its alpha is surely no more than X lower (default: 0.1).",
        values.non_negative,
        0.1,
    )
