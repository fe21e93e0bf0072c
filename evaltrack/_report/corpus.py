"""What `predict` found out about a corpus, in words and tables."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len, set_cell_size

from evaltrack._corpus.coding import Coding, Part
from evaltrack._corpus.handover import Handover
from evaltrack._corpus.shares import ADJUSTED, CODED, FEWEST_IN_PART, POWERED, Shares
from evaltrack._report.labelling import history_text
from evaltrack._report.numbers import p_value
from evaltrack._report.tables import Table
from evaltrack._report.text import short_names, shortened, visible
from evaltrack._words import counted

_WIDTH = 100
_MOST_LINES = 60  # of one --by in the summary, where a file has the table
_MOST_DIFFERENCES = 10
_LEVEL = 0.05
_METHODS = {
    ADJUSTED: "The shares are corrected for the model's confusions on coded rows that did not "
    "train it. This assumes that each class looks here as it does in the coded rows, however "
    "much more or less common it is.",
    POWERED: "The shares are prediction-powered: the coded sample's own, moved by how the "
    "model's answers on these rows differ from those on the sample. This assumes that the "
    "sample was drawn at random from these rows.",
    CODED: "All these rows are coded, so the shares are those of their codes.",
}


class TableFiles(NamedTuple):
    shares: str
    differences: str


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _columns(shares: Shares, code: int) -> list[str]:
    value, low, high = (_percent(each[code]) for each in shares.estimate)
    own = "" if shares.sample is None else _percent(shares.sample[code])
    return [value, f"{low} to {high}", _percent(shares.counted[code]), own]


def _table(header: list[str], lines: list[list[str]]) -> Table:
    header = [*header, "share", "95% interval", "counted", "coded sample"]
    end = None if any(line[-1] for line in lines) else -1
    return Table(header[:end], [line[:end] for line in lines])


def largest_first(shares: Shares) -> list[int]:
    return list(np.argsort(-shares.estimate.value, kind="stable"))


def shares_table(labels: Sequence[str], shares: Shares) -> Table:
    return _table(["class"], [[labels[c], *_columns(shares, c)] for c in largest_first(shares)])


def differences_table(coding: Coding, by: str, labels: Sequence[str], most: int) -> Table:
    """The surest first."""
    found = _tests(coding, by).sort_values("p", kind="stable")[:most]
    names = dict(zip(coding.labels, labels, strict=True))
    lines = [
        [
            *(line.a, line.b, names[line.label], _points(line.difference)),
            *(f"{_points(line.low)} to {_points(line.high)}", *map(p_value, (line.p, line.p_holm))),
        ]
        for line in found.itertuples()
    ]
    return Table(["A", "B", "class", "A − B, in points", "95% interval", "p", "Holm p"], lines)


def _tests(coding: Coding, by: str) -> pd.DataFrame:
    """Of two classes, one says it all."""
    assert coding.shares
    found = coding.differences[coding.differences["by"] == by]
    rarer = coding.labels[largest_first(coding.shares)[-1]]
    return found[found["label"] == rarer] if len(coding.labels) == 2 else found


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def differences_text(coding: Coding, by: str, shown: int) -> str:
    tests = _tests(coding, by)
    sure = int((tests["p_holm"] < _LEVEL).sum())
    return (
        f"Differences beyond chance (Holm p below {_LEVEL}): {sure or 'none'} of {len(tests):,}."
        + f" These are the {shown:,} surest." * (shown < len(tests))
    )


def files_text(files: TableFiles | None) -> str:
    return f"The whole tables are in {files.shares} and {files.differences}." if files else ""


def parts_table(labels: Sequence[str], whole: Shares, parts: list[Part]) -> Table:
    lines = [
        [value, f"{shares.rows:,}", labels[code], *_columns(shares, code)]
        for _, value, shares in parts
        for code in largest_first(whole)
    ]
    return _table([parts[0].by, "rows", "class"], lines)


def shares_method(shares: Shares) -> str:
    text = _METHODS[shares.method]
    if 0 < shares.coded < shares.rows:
        text += f" Rows of the study ({shares.coded:,} here) count by their codes."
    return f"{text} Merely counting the predictions is biased."


def parts_method(whole: Shares, parts: list[Part]) -> str:
    adjusted = sum(part.shares.method == ADJUSTED for part in parts)
    if not adjusted:
        return ""
    assumption = f"that each class looks the same for every value of {parts[0].by!r}."
    if whole.method != POWERED:
        return f"This assumes {assumption}"
    return (
        f"{adjusted:,} of these {len(parts):,} are only corrected for the model's confusions, "
        f"which assumes {assumption} To be prediction-powered, a value needs {FEWEST_IN_PART} "
        "coded rows, and the file must hold the coded sample."
    )


def study_text(coding: Coding) -> str:
    text = history_text(coding.history)
    if coding.shares and coding.history["revised"]:
        text += " So do the shares, while `final` has the new labels."
    return text and f"In the model's study: {text}"


def handover_text(found: Handover, coded: int) -> str:
    target, count = f"{100 * found.target:g}%", int(found.uncoded.sum())
    besides = f" Not counted, as they are coded already: {counted(coded, 'row')}." * bool(coded)
    if not count:
        return "All these rows are coded already, so none remains for people."
    if found.shifted:
        besides = f" The coded rows were weighted to these rows' other mix of classes.{besides}"
    remain = f"{found.remaining:,} remain{'s' * (found.remaining == 1)} for people"
    if found.chosen is None:
        best = np.floor(100 * found.bounds.max()) / 100
        return (
            f"No row can be left to the model at {target} accuracy, so {remain}. The coded rows "
            f"vouch for {best:.0%} at most: ask for less, or code more.{besides}"
        )
    return (
        f"At {target} accuracy, {found.left_to_model:,} of {counted(count, 'row')} "
        f"({found.left_to_model / count:.0%}) can be left to the model, and {remain}. Of the coded "
        f"rows that it was as sure of, it got {_percent(found.cuts.accuracy[found.chosen])} right, "
        f"which leaves a margin for luck.{besides}"
    )


def corpus_summary(coding: Coding, files: TableFiles | None) -> str:
    blocks, labels = [], short_names(coding.labels, 30)
    if whole := coding.shares:
        title = f"Class shares of {counted(whole.rows, 'row')}"
        blocks.append(_block(title, shares_table(labels, whole), shares_method(whole)))
        for by, parts in coding.parts_by_column.items():
            table, remark = parts_table(labels, whole, parts), parts_method(whole, parts)
            if files and len(table.lines) > _MOST_LINES:
                remark = f"The table has {len(table.lines):,} lines: see {files.shares}. {remark}"
                table = Table([], [])
            blocks.append(_block(f"By {visible(by)}", table, remark))
            if len(parts) > 1:
                table = differences_table(coding, by, labels, _MOST_DIFFERENCES)
                remark = differences_text(coding, by, len(table.lines))
                blocks.append(_block(f"Differences by {visible(by)}", table, remark))
    paragraphs = [files_text(files)]
    if coding.handover:
        paragraphs.append(handover_text(coding.handover, coding.coded))
    if coding.shares or coding.handover:
        paragraphs.append(study_text(coding))
    if coding.to_code is not None:
        rows = counted(len(coding.to_code), "row")
        paragraphs.append(
            (
                f"Drew {rows} at random. Code them from the top, without the model's answers, and "
                "add them to the study's data."
                if coding.is_random
                else f"Chose the {rows} that the model finds hardest to call, the hardest first."
            )
            + f" Skipped, as coded already: {counted(coding.coded, 'row')}." * bool(coding.coded)
        )
    paragraphs += [f"Warning ({each.code}): {each.message}" for each in coding.notices]
    return "\n\n".join([*blocks, *("\n".join(_wrapped(each)) for each in paragraphs if each)])


def _wrapped(text: str) -> list[str]:
    """Paths and flags stay whole."""
    return textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _block(title: str, table: Table, remark: str) -> str:
    rows = [[shortened(cell, 40) for cell in row] for row in (table.header, *table.lines) if row]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
    return "\n".join([title, *lines, *_wrapped(remark)])
