"""The parts of which pages are made. Their text is plain: whatever shows it escapes it."""

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

_PAGE, _WIDEST_CELL = 98, 36  # in characters; see the print styles in report.css


@dataclass(frozen=True)
class Table:
    """Cells of text under a header."""

    header: list[str]
    lines: list[list[str]]
    caption: str = ""
    style: str = ""  # classes of report.css: `figures` are numbers, and a `long` one scrolls
    names: int = 1  # the first columns, which say what a line is about
    links: dict[str, str] = field(default_factory=dict)  # the address of each cell with that text
    marked: tuple[int, int] | None = None  # the line and the column of the number to quote
    # For an export, where the table stands without the page's text:
    note: str = ""  # how to read it
    whole: Callable[[], "Table"] | None = None  # with all its lines, if the page has only some

    def shown(self, caption: str, style: str = "", names: int = 1) -> "Table":
        return Table(self.header, self.lines, caption, style, names)

    def noted(self, note: str, whole: Callable[[], "Table"] | None = None) -> "Table":
        return replace(self, note=note, whole=whole)

    def in_parts(self, widths: Sequence[float] = (), page: float = _PAGE) -> list["Table"]:
        """Cut evenly into as few as fit across a page. Each has the naming columns.

        `widths` are the least that the columns need, if not as in the report.
        """
        names, rows = self.names, [self.header, *self.lines]
        columns = zip(*rows, strict=True)
        widths = [*widths] or [2 + max(map(_least_width, column)) for column in columns]
        others = max(1, len(widths) - names)
        for count in range(1, others + 1):
            size = math.ceil(others / count)
            cuts = [slice(start, start + size) for start in range(names, names + others, size)]
            if all(sum(widths[:names] + widths[cut]) <= page for cut in cuts):
                break
        parts = ([row[:names] + row[cut] for row in rows] for cut in cuts)
        return [Table(header, lines) for header, *lines in parts]


def _least_width(cell: str) -> float:
    """Text wraps between words. What is in brackets is smaller, and stays on one line."""
    text, _, brackets = cell.partition(" (")
    widest = max([0.8 * cell_len(brackets), *map(cell_len, text.split())])
    return min(widest, _WIDEST_CELL)


@dataclass(frozen=True)
class Picture:
    """A drawn figure, with its size in points."""

    svg: bytes
    description: str
    width: int
    height: int
    for_phone: "Picture | None" = None

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


class Heading(NamedTuple):
    text: str
    level: int = 2
    colour: str | None = None  # of a dot before it


class Paragraph(NamedTuple):
    text: str
    is_aside: bool = False
    file: str | None = None  # a name in the text that links to that file, beside the page


class Code(NamedTuple):
    """Commands, to be copied."""

    text: str


class Glossary(NamedTuple):
    """Words and their meanings."""

    terms: dict[str, str]


class Group(NamedTuple):
    """Blocks side by side in a `row`, kept together in a `section`, or folded under a `summary`."""

    blocks: Sequence["Block"]
    style: str = "row"
    summary: str = ""


Block = Heading | Paragraph | Code | Glossary | Table | Picture | Group | None


def aside(text: str) -> Paragraph:
    return Paragraph(text, is_aside=True)


def in_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines for a terminal."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
