"""CSV, TSV and other delimited text."""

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
import pyarrow.csv

from evaltrack import _limits
from evaltrack._data.cells import Cells, check_size, vast_cell
from evaltrack._data.formats import grid
from evaltrack._data.formats.grid import HEAD_ROWS
from evaltrack._data.numbers import is_number
from evaltrack._data.texts import any_match
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions

HEAD_BYTES = 4 * 1024**2
LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
# On a tie the earlier wins: commas are common inside the cells of the others.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_QUOTED_OR_TAB = re.compile(rb'("[^"]*")|\t')
_LINED_UP = re.compile(rb'(?=[^\t]*\S  +\S)[-+.\deE?NA ]+\t+"[^"]*"\s*')
_BATCH_CELLS = 500_000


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
        except csv.Error as error:
            if "field limit" in str(error) and not strict:
                raise vast_cell(f"The row on line {line:,}") from None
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
    """The text with only spaces between cells, if rows are padded numbers, a tab and a name."""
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


def read_delimited(data: bytes, source: str, options: ReadOptions) -> Cells:
    """The cells of delimited text in UTF-8."""
    usual_limit = csv.field_size_limit(_limits.CELL_BYTES)
    try:
        return _read(data, source, options)
    finally:
        csv.field_size_limit(usual_limit)


def _read(data: bytes, source: str, options: ReadOptions) -> Cells:
    lines = max(data.count(b"\n"), data.count(b"\r"))
    check_size(source, lines - 1, 1)
    delimiter = find_delimiter(data)
    if delimiter == "\t" and (spaced := lined_up(data)):
        data, delimiter = spaced, " "
    _check_width(data, delimiter, source)
    dialect = find_quoting(data, delimiter, source)
    cells = _parse(data, dialect, lines, source, options)
    spans_lines = b'"' in data and any(any_match(c, r"[\r\n]") for c in cells.columns.values())
    if spans_lines and each_line_is_a_row(data, delimiter):
        # Two stray quotes can pair up, and swallow the rows between them.
        if delimiter == "\t":
            return _parse(data, Dialect(delimiter, quoted=False), lines, source, options)
        cells.notes.append(
            f"Quoted cells in {source} span lines that could be rows of their own. "
            "If rows are missing, look for a stray quote."
        )
    return cells


def _parse(data: bytes, dialect: Dialect, lines: int, source: str, options: ReadOptions) -> Cells:
    first_lines, head = [], []
    for line, row in islice(dialect.rows(data), grid.HEAD_ROWS):
        check_size(source, 1, len(row))
        first_lines.append(line)
        head.append([cell.strip() for cell in row])
    start, notes = grid.find_start(head, source, options)
    header = None if options.no_header else head[start]
    first_row, width = start + (header is not None), len(head[start])
    if first_row == len(head):
        raise InputError(f"{source} has a header but no rows of data.")
    if header is not None and _has_row_names(width, [row for row in head[first_row:] if row]):
        header, width = ["", *header], width + 1
    check_size(source, lines - 1, width)
    if not dialect.quoted:
        notes.append(f"Quotes in {source} do not pair up, so they were read as text.")
    columns = _even_columns(data, dialect, first_lines[first_row], width)
    columns = columns or _uneven_columns(
        data, dialect, first_lines[first_row], width, source, notes
    )
    cells = grid.to_cells(source, header, columns, notes)
    cells.delimiter = dialect.delimiter
    return cells


def _check_width(data: bytes, delimiter: str, source: str) -> None:
    """Refuse a vast line before the csv module makes a list of it."""
    for start in range(0, len(data), HEAD_BYTES):
        if all(data.find(sign, start, start + HEAD_BYTES) < 0 for sign in (b"\n", b"\r", b'"')):
            check_size(source, 1, data.count(delimiter.encode(), start, start + HEAD_BYTES))


def _has_row_names(width: int, body: list[list[str]]) -> bool:
    """R's write.table gives its first column no header cell."""
    return (
        len(body) > 2
        and all(len(row) == width + 1 for row in body)
        and any(row[-1] for row in body)
        and all(row[0] == str(number) for number, row in enumerate(body, 1))
    )


def _even_columns(
    data: bytes, dialect: Dialect, first_line: int, width: int
) -> list[pa.ChunkedArray] | None:
    """The fast way, for files in which every row has the same number of cells."""
    if not dialect.regular or dialect.delimiter == " ":
        return None
    offset = next(islice(LINE.finditer(data), first_line - 1, None)).start()
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[offset:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=16 * 1024**2, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _uneven_columns(
    data: bytes, dialect: Dialect, first_line: int, width: int, source: str, notes: list[str]
) -> list[pa.ChunkedArray]:
    short: list[int] = []

    def padded_rows() -> Iterator[list[str]]:
        for line, row in dialect.rows(data):
            is_blank_line = width > 1 and len(row) < 2 and not any(map(str.strip, row))
            if line < first_line or is_blank_line or row == ["```"]:
                continue
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"Line {line:,} of {source} has {len(row):,} cells, but the table has "
                    f"{width:,} columns. A cell that contains {dialect.delimiter!r} needs quotes "
                    "around it; if the header is further down, give --header-row."
                )
            if len(row) < width and any(map(str.strip, row)):
                short.append(line)
            yield row[:width] + [""] * (width - len(row))

    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    rows = padded_rows()
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    if short:
        notes.append(
            f"{source} has fewer cells than columns on {len(short):,} of its lines, first on line "
            f"{short[0]:,}: the last cells count as empty."
        )
    return [pa.chunked_array(column, pa.string()) for column in chunks]
