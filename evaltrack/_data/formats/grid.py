"""Find the table in rows of cells, as delimited text and workbooks hold it."""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.cells import Cells, is_text, spell
from evaltrack._data.names import UNNAMED, distinct_names, fold_name
from evaltrack._data.numbers import MISSING, is_number
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import ReadOptions
from evaltrack._words import counted

Row = Sequence[str]

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 30
_QUALTRICS = {("startdate", "Start Date"), ("responseid", "Response ID")}
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|avg\.?|mean):?", re.IGNORECASE)


def find_start(head: Sequence[Row], source: str, options: ReadOptions) -> tuple[int, list[str]]:
    """The position of the table's first row among the first trimmed rows, and notes on it."""
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise InputError(f"{source} is empty.")
    notes = []
    if options.header_row:
        if options.no_header:
            raise InputError("--header-row and --no-header contradict each other.")
        start = options.header_row - 1
        if start not in filled:
            raise InputError(f"Row {start + 1} of {source} is empty, so it is no --header-row.")
    else:
        start = _below_titles(head, filled, options.no_header)
        body = [head[position] for position in filled if position > start]
        if not options.no_header and _looks_like_data(head[start], body):
            raise InputError(
                f"The first row of {source} looks like data, not column names: "
                f"{examples(head[start], 3)}. Give --no-header, and columns are named 1, 2, 3…; "
                f"if it is the header, give --header-row {start + 1}."
            )
        if options.no_header and _names_numbers(head[start], body):
            notes.append(
                f"The first row of {source} looks like a header, but --no-header is given."
            )
    if above := [" ".join(filter(None, head[position])) for position in filled if position < start]:
        notes.append(f"Skipped above the table in {source}: {examples(above, 3)}.")
    return start, notes


def to_cells(
    source: str,
    header: Row | None,
    columns: Sequence[pa.ChunkedArray],
    notes: list[str],
    values: Mapping[int, np.ndarray] | None = None,
) -> Cells:
    """Name the columns, and leave out empty rows and the empty columns that have no name.

    `values` has, by position, the cells of the columns that text does not render whole.
    """
    if header is not None and (more := _qualtrics_rows(header, columns)):
        notes.append(f"Skipped the {counted(more, 'more header row')} of Qualtrics in {source}.")
        columns = [column[more:] for column in columns]
        values = {position: own[more:] for position, own in (values or {}).items()}
    has_content = [_has_content(column) for column in columns]
    used = [bool(content.any()) for content in has_content]
    if not any(used):
        raise InputError(f"{source} has a header but no rows of data.")
    if header is None:
        names = [str(position + 1) for position in range(len(columns))]
        kept = list(range(np.flatnonzero(used)[-1] + 1))
    else:
        header = [*header, *[""] * len(columns)][: len(columns)]
        names = distinct_names(header)
        kept = [position for position, name in enumerate(header) if name or used[position]]
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            notes.append(f"{source} repeats the column name {examples(repeated)}: copies end in .1")
    rows = np.logical_or.reduce(has_content)
    cells = Cells(source, {names[position]: columns[position] for position in kept}, notes)
    if not rows.all():
        mask = pa.array(rows)
        cells.columns = {name: column.filter(mask) for name, column in cells.columns.items()}
        cells.empty_rows = tuple(np.flatnonzero(~rows[: np.flatnonzero(rows)[-1]]).tolist())
    cells.values = {names[n]: own[rows] for n, own in (values or {}).items() if n in kept}
    if header is not None and len(kept) > 1:
        _refuse_repeated_header(cells)
        _refuse_totals(cells)
    return cells


def _qualtrics_rows(header: Row, columns: Sequence[pa.ChunkedArray]) -> int:
    """Below the names it writes the questions, and in a CSV file then its own ids."""
    top = [[spell(cell) or "" for cell in column[:2].to_pylist()] for column in columns]
    if any(cells[-1].startswith('{"ImportId":') for cells in top if cells):
        return 2
    pairs = ((name, cells[0]) for name, cells in zip(header, top, strict=False) if cells)
    return int(any((fold_name(name), cell) in _QUALTRICS for name, cell in pairs))


def _below_titles(head: Sequence[Row], filled: list[int], no_header: bool) -> int:
    counts = {position: sum(map(bool, head[position])) for position in filled}
    typical = statistics.median_high(list(counts.values())[len(counts) // 2 :])
    widest = max(counts.values())

    def is_title(position: int) -> bool:
        row = head[position]
        if counts[position] > 1 or widest == 1 or is_number(row[0]):
            return False
        stands_alone = len(row) == 1 or typical > 2 or row[0].startswith("sep=")
        return stands_alone or (bool(row[0]) and not no_header)

    top = filled[:_MOST_TITLE_ROWS]
    first = next((position for position in top if not is_title(position)), top[0])
    if no_header:
        return first
    # Export details and rows of group names have fewer cells than the header beneath them.
    for position in top[top.index(first) : -1]:
        row = head[position]
        if counts[position] + (not row[0]) >= typical:
            body = [head[below] for below in filled if below > position]
            set_apart = position - 1 not in counts or len(head[first]) < len(row) - 1
            is_header = set_apart or _names_numbers(row, body)
            return position if is_header and not any(map(is_number, row)) else first
    return first


def _beneath(position: int, body: Sequence[Row]) -> list[str]:
    cells = (row[position] for row in body if position < len(row))
    return [cell for cell in cells if cell and cell.lower() not in MISSING]


def _are_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(map(is_number, cells[:20]))


def _names_numbers(row: Row, body: Sequence[Row]) -> bool:
    """Whether a word stands above a column of numbers."""
    return any(
        _are_numbers(_beneath(position, body[:20]))
        for position, cell in enumerate(row)
        if cell and not is_number(cell) and cell.lower() not in MISSING
    )


def _looks_like_data(row: Row, body: Sequence[Row]) -> bool:
    if not body or row[0].lower() in ("dataset", "split") or _names_numbers(row, body):
        return False
    counted = [int(cell) for cell in row if re.fullmatch(r"\d{1,9}", cell)]
    if len(counted) > 3 and counted[0] == 0 and all(b == a + 1 for a, b in pairwise(counted)):
        return False  # the names that pandas gives to the columns of an array
    has_number, recurs = False, []
    for position, cell in enumerate(row[-100:], max(0, len(row) - 100)):
        cells = _beneath(position, body)
        if _are_numbers(cells):
            has_number |= is_number(cell)
        elif cell and cells and len(set(cells)) <= len(cells) / 2:
            recurs.append(cell in cells)
    if not recurs:
        return has_number
    return any(recurs) if has_number else sum(recurs) > len(recurs) / 2


def _has_content(column: pa.ChunkedArray) -> np.ndarray:
    if not is_text(column):
        return np.asarray(column.is_valid().to_numpy())
    blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column))
    return ~blank.fill_null(True).to_numpy()


def _refuse_repeated_header(cells: Cells) -> None:
    same = None
    for name, column in cells.columns.items():
        if name.startswith(UNNAMED):
            continue
        if not is_text(column):
            return
        here = pc.equal(pc.utf8_trim(column, " \ufeff"), name)
        same = here if same is None else pc.and_(same, here)
        if not pc.any(same).as_py():
            return
    if same is not None:
        row = pc.index(same, True).as_py() + 1
        raise InputError(f"Data row {row:,} of {cells.source} repeats the header. Remove it.")


def _refuse_totals(cells: Cells) -> None:
    """A last row of numbers that starts with a word such as Total, used nowhere above."""
    last = ((spell(column[-1].as_py()) or "", column) for column in cells.columns.values())
    (word, column), *others = [(cell.strip(), column) for cell, column in last if cell]
    if (
        _TOTAL.fullmatch(word)
        and others
        and all(is_number(cell) for cell, _ in others)
        and len(cells) > 2
        and pc.sum(pc.equal(column, column[-1])).as_py() == 1
    ):
        raise InputError(
            f"The last row of {cells.source}, {word!r}, looks like a summary of the others. "
            "Remove it; if it is data, move it up."
        )
