"""Text and tables in LaTeX that needs no package, so that it can be pasted into any paper."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from evaltrack._display.blocks import Table
from evaltrack._display.text import visible

_LINES = 40  # of a table that fills a page
_WIDE = 1.1  # a character's width on the page of an article, against the report's
_FEW_COLUMNS = 4  # which read better whole, even if they reach into the margin
_LONGEST_CELL = 28  # characters, past which a column wraps
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "²": "$^2$",
        "χ": r"$\chi$",
        "š": r"{\v s}",
    }
)


def latex(text: object) -> str:
    escaped = re.sub("-(?=-)", "-{}", visible(text).translate(_ESCAPES))  # or two would join
    return escaped.replace("\N{EN DASH}", "--")


def as_latex(table: Table, label: str = "") -> str:
    """A table that is too wide or too long for a page goes on in further ones."""
    floats: list[str] = []
    parts = table.in_parts(lambda cell: _WIDE * min(cell_len(cell), _LONGEST_CELL))
    for part in parts if len(table.header) > _FEW_COLUMNS else [table]:
        longest = max((cell_len(cell) for line in part.lines for cell in line), default=0)
        count = max(1, _LINES // (1 + longest // _LONGEST_CELL))  # long cells wrap
        for start in range(0, len(part.lines) or 1, count):
            caption = table.caption + " (continued)" * bool(floats)
            own = Table(part.header, part.lines[start : start + count], caption)
            lines = _float(own, "" if floats else label)
            # LaTeX holds back only so many floats.
            floats.append("\\clearpage\n" * bool(start) + "\n".join(lines) + "\n")
    return "".join(floats)


def _float(table: Table, label: str) -> Iterator[str]:
    rows = [table.header, *table.lines]
    columns = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    kinds = "".join("l" if longest <= _LONGEST_CELL else "p{13em}" for longest in columns)
    header, *lines = (" & ".join(map(latex, line)) + r" \\" for line in rows)
    yield from (r"\begin{table}", r"\centering\footnotesize")
    yield rf"\caption{{{latex(table.caption)}}}" + rf"\label{{{label}}}" * bool(label)
    yield rf"\begin{{tabular}}{{{kinds}}}"
    yield from (r"\hline", header, r"\hline", *lines, r"\hline", r"\end{tabular}", r"\end{table}")
