"""CSV, TSV and other delimited text."""

import csv
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from evaltrack._data.cells import Cells, check_size
from evaltrack._data.formats import grid
from evaltrack._data.formats.dialect import (
    HEAD_BYTES,
    LINE,
    Dialect,
    each_line_is_a_row,
    find_delimiter,
    find_quoting,
    lined_up,
)
from evaltrack._data.texts import any_match
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions

_BATCH_CELLS = 500_000


def read_delimited(data: bytes, source: str, options: ReadOptions) -> Cells:
    """`data` is UTF-8."""
    usual_limit = csv.field_size_limit(2**31 - 1)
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
