"""The options that say how a file is read, and which of its columns play which role."""

from dataclasses import dataclass
from typing import Any

from evaltrack._options import values
from evaltrack._options.declare import option, switch

FILES = "Reading files"
DATA = "Data"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    no_header: bool = switch(FILES, "The file has no header: columns are named 1, 2, 3…")
    header_row: int | None = option(
        FILES, "N", "The row that names the columns, from 1 (default: found).", values.whole(1, 100)
    )
    sheet: str | None = option(FILES, "NAME", "The sheet of a workbook (default: the first table).")
    decimal: str | None = option(
        FILES,
        "MARK",
        "point or comma: the decimal mark, where 1,234 could be either. With point, 1,3 is no "
        "number.",
        values.one_of("point", "comma"),
    )
    date_order: str | None = option(
        FILES,
        "ORDER",
        "dmy or mdy: day or month first, where 03/04/2020 could be either.",
        values.one_of("dmy", "mdy"),
    )
    missing: tuple[str, ...] = option(
        FILES,
        "VALUE",
        "A mark that stands for an empty cell, such as NA or -200. COL=VALUE is for one column.",
        default=(),
    )


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    target: str | None = option(DATA, "COL", "The column to predict.")
    feature: tuple[str, ...] = option(
        DATA, "COL", "Use only these columns (default: all others).", default=()
    )
    drop: tuple[str, ...] = option(DATA, "COL", "Leave these columns out.", default=())
    text: tuple[str, ...] = option(DATA, "COL", "Read these columns as free text.", default=())
    task: str | None = option(
        DATA,
        "TASK",
        "classification or regression (default: inferred).",
        values.one_of("classification", "regression"),
    )
    id: Any = option(DATA, "COL", "A stable key for each row.", values.text_or_object)
    group: Any = option(
        DATA, "COL", "Rows of one group never straddle a split.", values.text_or_object
    )
    time: Any = option(
        DATA, "COL", "Train on the past and test on the future.", values.text_or_object
    )
    weight: Any = option(
        DATA, "COL", "How much each row counts, in scores and in fits.", values.text_or_object
    )
    train_only: Any = option(
        DATA,
        "COL",
        "Marks the rows that were not drawn at random, with yes or 1. They train, and are never "
        "scored.",
        values.text_or_object,
    )
    baseline_by: Any = option(
        DATA,
        "COL",
        "Add the baseline per-key: what is commonest for this column's value.",
        values.text_or_object,
    )
    by: tuple[str, ...] = option(
        DATA, "COL", "Also score each segment of this column, such as each region.", default=()
    )
    test_data: Any = option(
        DATA,
        "FILE",
        "An independent sample as the held-out set.",
        values.text_or_object,
        names_file=True,
    )
    merge_labels: bool = switch(
        DATA, "Merge labels that differ only in case, trailing punctuation or quotes around them."
    )
    not_missing: tuple[str, ...] = option(
        DATA, "VALUE", "A real value that looks like a mark for missing, such as NA.", default=()
    )
