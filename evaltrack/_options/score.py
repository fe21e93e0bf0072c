"""The options of `score`."""

from dataclasses import dataclass
from typing import Any

from evaltrack._options import values
from evaltrack._options.commands import (
    CHOICE,
    OUTPUT,
    ScoringOptions,
    TrackerOptions,
    VerdictOptions,
    allow_changes,
    as_in_run,
    output_file,
    tag_pairs,
)
from evaltrack._options.declare import option, switch
from evaltrack._options.reading import DATA, ReadOptions


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ReadOptions, TrackerOptions, VerdictOptions, ScoringOptions):
    target: str | None = option(DATA, "COL", "The column with the truth (default: the model's).")
    drop: tuple[str, ...] = as_in_run("drop", DATA)
    id: Any = as_in_run("id", DATA)
    group: Any = as_in_run("group", DATA)
    time: Any = as_in_run("time", DATA)
    weight: Any = as_in_run("weight", DATA)
    train_only: Any = option(
        DATA,
        "COL",
        "Marks the rows that are no random ones, to be left out.",
        values.text_or_object,
    )
    by: tuple[str, ...] = as_in_run("by", DATA)
    task: str | None = as_in_run("task", DATA)
    merge_labels: bool = as_in_run("merge_labels", DATA)
    not_missing: tuple[str, ...] = as_in_run("not_missing", DATA)
    allow_changes: bool = allow_changes()
    against: str | None = option(CHOICE, "MODEL", "Compare with this one of the models only.")
    tag: tuple[tuple[str, str], ...] = tag_pairs("Tag the runs.")
    report: str | None = output_file("Also write the HTML report here", ".html", ".htm")
    no_log: bool = switch(OUTPUT, "Do not record the scores as runs.")
