"""Text and tables in LaTeX that needs no package, so that it can be pasted into any paper."""

import itertools
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from evaltrack._display.blocks import Table
from evaltrack._display.text import visible

# The page of the class `article` in \footnotesize, in lines and in the widths of a digit.
_LINES, _PAGE, _DIGIT_EMS = 44, 80, 0.5
_GAP = 2  # between columns
_NAME = 18  # a longer name may wrap
_MOST_FLOATS = 12  # LaTeX holds back only so many
_INTERVAL = re.compile(r"\([^()]{,24}\d[^()]{,12}\)|[\d%] to \S?\d|< \S")
_LIGATURE = re.compile(r"([-,'`])(?=\1)|[!?](?=`)")  # pairs that TeX would join into one sign
_GREEK = "alpha beta gamma delta epsilon eta theta kappa lambda mu pi rho sigma tau phi chi omega"
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        unicodedata.lookup(f"greek small letter {name.replace('lambda', 'lamda')}"): f"$\\{name}$"
        for name in _GREEK.split()
    }
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≠": r"$\neq$",
        "²": "$^2$",
        "š": r"{\v s}",
    }
)


def latex(text: object) -> str:
    escaped = _LIGATURE.sub(r"\g<0>{}", visible(text).translate(_ESCAPES))
    opened = re.sub(
        r"""(?<![^\s(])['"](?=\S)""", lambda mark: "`" * (1 + (mark[0] == '"')), escaped
    )
    return opened.replace('"', "''").replace("\N{EN DASH}", "--")


def as_latex(table: Table, label: str = "") -> str:
    """A table that is too wide or too long for a page goes on in further floats."""
    floats: list[str] = []
    for part in table.in_parts([_GAP + own for own in _least_widths(table)], _PAGE):
        widths = _widths(part, table.names)
        for lines in list(_pages(part.lines, widths)) or [[]]:
            caption = rf"\caption{{{latex(table.caption)}}}" + rf"\label{{{label}}}" * bool(label)
            if floats:  # under the same number
                caption = r"\addtocounter{table}{-1}\caption[]{(continued)}"
            body = _float(caption, [part.header, *lines], widths, table.note * (not floats))
            is_full = floats and not len(floats) % _MOST_FLOATS
            floats.append("\\clearpage\n" * bool(is_full) + "\n".join(body) + "\n")
    return "".join(floats)


def _unbroken(cell: str) -> list[str]:
    """Its words. An interval is one."""
    return _INTERVAL.sub(lambda found: found[0].replace(" ", "\0"), cell).split(" ")


def _least_widths(table: Table) -> list[int]:
    def least(place: int, column: Sequence[str]) -> int:
        words = max(cell_len(word.replace("\0", " ")) for own in column for word in _unbroken(own))
        return max(words, min(max(map(cell_len, column)), _NAME) * (place < table.names))

    return list(itertools.starmap(least, enumerate(zip(table.header, *table.lines, strict=True))))


def _widths(part: Table, names: int) -> list[int]:
    """The widest columns give way first."""
    least = _least_widths(Table(part.header, part.lines, names=names))
    full = [max(map(cell_len, column)) for column in zip(part.header, *part.lines, strict=True)]
    for most in range(_PAGE, 0, -1):
        widths = [max(low, min(high, most)) for low, high in zip(least, full, strict=True)]
        if sum(widths) + _GAP * len(widths) <= _PAGE:
            break
    return widths


def _pages(lines: list[list[str]], widths: Sequence[int]) -> Iterator[list[list[str]]]:
    heights = (
        max(len(textwrap.wrap(cell, width or 1)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    ends = list(itertools.accumulate(max(1, own) for own in heights))
    pages = [(end - 1) * math.ceil(ends[-1] / _LINES) // ends[-1] for end in ends]  # evenly filled
    for _, own in itertools.groupby(zip(pages, lines, strict=True), lambda each: each[0]):
        yield [line for _, line in own]


def _float(caption: str, rows: list[list[str]], widths: Sequence[int], note: str) -> Iterator[str]:
    def cell(text: str, width: int) -> str:
        if cell_len(text) <= width:
            return latex(text)
        words = ("~".join(map(latex, word.split("\0"))) for word in _unbroken(text))
        return rf"\parbox[t]{{{width * _DIGIT_EMS:g}em}}{{\raggedright {' '.join(words)}\strut}}"

    header, *lines = (" & ".join(map(cell, row, widths)) + r" \\" for row in rows)
    yield from (r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{0.5em}")
    yield from (caption, rf"\begin{{tabular}}{{{'l' * len(widths)}}}")
    yield from (r"\hline", header, r"\hline", *lines, r"\hline", r"\end{tabular}")
    if note:
        yield rf"\par\smallskip\raggedright {latex(note)}"
    yield r"\end{table}"
