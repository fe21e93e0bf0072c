"""What `predict` found out about a corpus, in words and tables."""

import textwrap
from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from evaltrack._corpus.coding import Coding, Part
from evaltrack._corpus.handover import Handover
from evaltrack._corpus.shares import ADJUSTED, CODED, FEWEST_IN_PART, POWERED, Shares
from evaltrack._report.tables import Table
from evaltrack._report.text import short_names, shortened, visible
from evaltrack._words import counted

_WIDTH = 100
_MOST_LINES = 60  # of one --by in the summary
_METHODS = {
    ADJUSTED: "The shares are corrected for the model's confusions on coded rows that did not "
    "train it. This assumes that each class looks here as it does in the coded rows, however "
    "much more or less common it is.",
    POWERED: "The shares are prediction-powered: the coded sample's own, moved by how the "
    "model's answers on these rows differ from those on the sample. This assumes that the "
    "sample was drawn at random from these rows.",
    CODED: "All these rows are coded, so the shares are those of their codes.",
}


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


def parts_by_column(coding: Coding) -> dict[str, list[Part]]:
    columns = dict.fromkeys(part.by for part in coding.parts)
    return {by: [part for part in coding.parts if part.by == by] for by in columns}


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


def handover_text(found: Handover) -> str:
    target, count = f"{100 * found.target:g}%", int(found.uncoded.sum())
    coded = len(found.uncoded) - count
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


def corpus_summary(coding: Coding) -> str:
    blocks, labels = [], short_names(coding.labels, 30)
    if whole := coding.shares:
        title = f"Class shares of {counted(whole.rows, 'row')}"
        blocks.append(_block(title, shares_table(labels, whole), shares_method(whole)))
        for by, parts in parts_by_column(coding).items():
            table, remark = parts_table(labels, whole, parts), parts_method(whole, parts)
            if (more := len(table.lines) - _MOST_LINES) > 0:
                table = Table(table.header, table.lines[:_MOST_LINES])
                remark = f"… and {counted(more, 'more line')}, in --json and --report. {remark}"
            blocks.append(_block(f"By {visible(by)}", table, remark))
    paragraphs = [handover_text(coding.handover)] if coding.handover else []
    if coding.next_rows is not None:
        paragraphs.append(
            f"Chose the {counted(len(coding.next_rows), 'row')} that the model finds hardest to "
            "call, the hardest first."
            + f" Skipped, as coded already: {counted(coding.skipped, 'row')}."
            * bool(coding.skipped)
        )
    paragraphs += [f"Warning ({each.code}): {each.message}" for each in coding.notices]
    return "\n\n".join([*blocks, *(textwrap.fill(each, _WIDTH) for each in paragraphs)])


def _block(title: str, table: Table, remark: str) -> str:
    rows = [[shortened(cell, 40) for cell in row] for row in (table.header, *table.lines)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
    return "\n".join([title, *lines, *textwrap.wrap(remark, _WIDTH)])
