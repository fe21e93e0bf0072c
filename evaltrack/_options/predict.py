"""The options of `predict`."""

from dataclasses import dataclass
from typing import Any

from evaltrack._options import values
from evaltrack._options.commands import TrackerOptions, allow_changes, output_file
from evaltrack._options.declare import option, switch
from evaltrack._options.reading import ReadOptions

CORPUS = "Coding a corpus"


def _accuracy(value: Any) -> float:
    try:
        share = values.share_or_count(value)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError("Give a share between 0 and 1, such as 0.9.")
    return share


@dataclass(frozen=True, kw_only=True)
class PredictOptions(ReadOptions, TrackerOptions):
    allow_changes: bool = allow_changes()
    shares: bool = switch(
        CORPUS, "Estimate each class's share of the rows, corrected for the model's confusions."
    )
    by: tuple[str, ...] = option(
        CORPUS,
        "COL",
        "Also give the shares for each value of this column, and test their differences.",
        default=(),
    )
    same_population: bool = switch(
        CORPUS, "The coded rows were drawn at random from these, which makes the shares tighter."
    )
    min_accuracy: float | None = option(
        CORPUS,
        "X",
        "Add the column `confident`: the rows that can be left to the model at this accuracy.",
        _accuracy,
    )
    next: int | None = option(
        CORPUS, "N", "Write only the N rows that are most worth coding next.", values.whole(1)
    )
    sample: int | None = option(
        CORPUS,
        "N",
        "Write only N uncoded rows, drawn at random and without the model's answers.",
        values.whole(1),
    )
    seed: int = option(CORPUS, "N", "Seeds --sample (default: 0).", values.whole(0), 0)
    output: str | None = output_file("Write the rows and their labels here", ".csv", ".xlsx")
    report: str | None = output_file(
        "Write a page on --shares and --min-accuracy here", ".html", ".htm"
    )

    @property
    def needs_no_output(self) -> bool:
        """Whether there is an answer besides the rows."""
        return bool(self.shares or self.report) and not (self.next or self.sample)
