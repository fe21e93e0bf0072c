"""How delimited text is written: its separator, and whether its quotes enclose cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data.formats.grid import HEAD_ROWS
from evaltrack._data.numbers import is_number
from evaltrack._errors import InputError

HEAD_BYTES = 4 * 1024**2
LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")

# On a tie the earlier wins: commas are common inside the cells of the others.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_QUOTED_OR_TAB = re.compile(rb'("[^"]*")|\t')
_LINED_UP = re.compile(rb'(?=[^\t]*\S  +\S)[-+.\deE?NA ]+\t+"[^"]*"\s*')


class _StrayQuote(Exception):
    pass


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    regular: bool = True  # any quotes are as RFC 4180 has them

    def rows(self, data: bytes, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error:
            raise _StrayQuote(line) from None

    def filled_rows(self, data: bytes, strict: bool = False) -> Iterator[list[str]]:
        return (row for _, row in self.rows(data, strict) if any(map(str.strip, row)))


def find_delimiter(data: bytes) -> str:
    """The one that gives most of the first rows the same number of cells."""
    if stated := re.match(rb'"?sep=([\t;|,:~^ ])"?[\r\n]', data):
        return stated[1].decode()
    head = b"".join(line[0] for line in islice(LINE.finditer(data[:HEAD_BYTES]), 5 * HEAD_ROWS))
    scores = {delimiter: _evenness(head, delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= 0.5 or len(next(Dialect(best).filled_rows(head), ())) > 1:
        return best
    has_numbers = any(map(is_number, head[-1000:].decode(errors="ignore").split()))
    return " " if has_numbers and _evenness(head, " ") > 0.9 else _NO_DELIMITER


def lined_up(data: bytes) -> bytes | None:
    """With only spaces between cells, if rows are padded numbers, a tab and a quoted name."""
    lines = [line for line in data[:HEAD_BYTES].splitlines()[:HEAD_ROWS] if line.strip()]
    if len(lines) < 2 or not all(map(_LINED_UP.fullmatch, lines[1:])):
        return None
    # Under one name, or in changing numbers, they are a text in a tab-separated file.
    if len({len(line.partition(b"\t")[0].split()) for line in lines}) > 1:
        return None
    return _QUOTED_OR_TAB.sub(lambda found: found[1] or b" ", data)


def find_quoting(data: bytes, delimiter: str, source: str) -> Dialect:
    if b'"' not in data or _has_regular_quotes(data, delimiter):
        return Dialect(delimiter)
    loose, literal = Dialect(delimiter, regular=False), Dialect(delimiter, quoted=False)
    try:
        for _ in loose.rows(data, strict=True):
            pass
    except _StrayQuote as stray:
        quoted_names = [cell.startswith('"') for cell in next(literal.filled_rows(data))]
        quotes_cells = all(quoted_names) if delimiter == "\t" else any(quoted_names)
        if not quotes_cells and each_line_is_a_row(data, delimiter):
            return literal
        cells = (cell for row in loose.filled_rows(data + b"\n") for cell in row)
        if any("\n" in cell or "\r" in cell for cell in cells):
            raise InputError(
                f'A quote (") on line {stray} of {source} is not closed where its cell ends. '
                'Remove it, or put the cell in quotes and double the quotes inside it ("").'
            ) from None
    return loose


def each_line_is_a_row(data: bytes, delimiter: str) -> bool:
    """Whether, with quotes taken as text, all lines below any title have as many cells."""
    widths = map(len, Dialect(delimiter, quoted=False).filled_rows(data))
    first = next((width for width in widths if width > 1), None)
    return first is not None and all(width == first for width in widths)


def _evenness(head: bytes, delimiter: str) -> float:
    shares = [0.0]
    if delimiter.encode() in head:
        for quoted in (True, False) if delimiter == "\t" else (True,):
            rows = islice(Dialect(delimiter, quoted).filled_rows(head), HEAD_ROWS)
            widths = Counter(map(len, rows))
            shares += [count / widths.total() for width, count in widths.items() if width > 1]
    return max(shares)


def _has_regular_quotes(data: bytes, delimiter: str) -> bool:
    """Arrow reads a stray quote without complaint, and runs rows together."""
    end = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {end}][^{end}]*)?)'
    bounds = np.array([0, min(len(data), data.rindex(b'"') + 2)], np.int64)
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
    return bool(pc.match_substring_regex(whole, rf"^{cell}(?:[{end}]{cell})*$")[0].as_py())
