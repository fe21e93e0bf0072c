"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evaltrack._data.cells import Cells, check_size
from evaltrack._data.formats import grid
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions

# On a tie the earlier wins: commas are common inside the cells of the others.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_HEAD_BYTES = 4 * 1024**2
_BATCH_CELLS = 500_000
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    strict: bool = False

    def rows(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        reader = csv.reader(
            io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=self.strict,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error:
            raise _StrayQuote(line) from None

    def widths(self, data: bytes, most: int | None = None) -> Counter[int]:
        rows = islice(self.rows(data), most)
        return Counter(len(row) for _, row in rows if any(map(str.strip, row)))


class _StrayQuote(Exception):
    pass


def read_delimited(data: bytes, source: str, options: ReadOptions) -> Cells:
    """`data` is UTF-8."""
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        return _read(data, source, options)
    finally:
        csv.field_size_limit(usual_limit)


def _read(data: bytes, source: str, options: ReadOptions) -> Cells:
    lines = max(data.count(b"\n"), data.count(b"\r"))
    delimiter = _find_delimiter(data[:_HEAD_BYTES])
    check_size(source, lines - 1, 1)
    _check_width(data, delimiter, source)
    regular = _has_regular_quotes(data, delimiter)
    dialect, notes = _find_quoting(data, delimiter, regular, source)

    numbered = list(islice(dialect.rows(data), grid.HEAD_ROWS))
    head = [[cell.strip() for cell in row] for _, row in numbered]
    start, skipped = grid.find_start(head, source, options)
    header = None if options.no_header else head[start]
    width = len(head[start])
    first_row = start + (header is not None)
    body = [row for row in head[first_row:] if any(row)]
    if not body and len(head) < grid.HEAD_ROWS:
        raise InputError(f"{source} has a header but no rows of data.")
    if header is not None and _has_row_names(width, body):
        header, width = ["", *header], width + 1
    check_size(source, lines - 1 if b'"' not in data else 0, width)

    first_line = numbered[first_row][0]
    columns = None
    if (regular or not dialect.quoted) and delimiter != " ":
        columns = _even_columns(data, dialect, first_line, width)
    if columns is None:
        columns = _uneven_columns(data, dialect, first_line, width, source, notes)
    check_size(source, len(columns[0]), width)
    cells = grid.to_cells(source, header, columns, skipped + notes)
    cells.delimiter = delimiter
    return cells


def _find_delimiter(head: bytes) -> str:
    if stated := re.match(rb'"?sep=([\t -~])"?[\r\n]', head):
        return stated[1].decode()
    head = b"".join(line[0] for line in islice(_LINE.finditer(head), 5 * grid.HEAD_ROWS))

    def evenness(delimiter: str) -> float:
        if delimiter.encode() not in head:
            return 0
        shares = [0.0]
        for quoted in (True, False) if delimiter == "\t" else (True,):
            widths = _Dialect(delimiter, quoted).widths(head, grid.HEAD_ROWS)
            shares += [count / widths.total() for width, count in widths.items() if width > 1]
        return max(shares)

    scores = {delimiter: evenness(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 1 and evenness(" ") == 1:
        return best if scores[best] > 0.5 else " "
    first = next((row for _, row in _Dialect(best).rows(head) if row), [])
    return best if scores[best] >= 0.5 or len(first) > 1 else _NO_DELIMITER


def _check_width(data: bytes, delimiter: str, source: str) -> None:
    """Refuse a vast line before the csv module makes a list of it."""
    for start in range(0, len(data), _HEAD_BYTES):
        block = data[start : start + _HEAD_BYTES]
        if b"\n" not in block and b"\r" not in block and b'"' not in block:
            check_size(source, 1, block.count(delimiter.encode()))


def _has_regular_quotes(data: bytes, delimiter: str) -> bool:
    """Whether quotes are as RFC 4180 has them. Arrow reads any others without complaint."""
    if b'"' not in data:
        return True
    end = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {end}][^{end}]*)?)'
    whole = pa.array([data[: data.rindex(b'"') + 2]], pa.large_binary())
    return bool(pc.match_substring_regex(whole, rf"^{cell}(?:[{end}]{cell})*$")[0].as_py())


def _find_quoting(
    data: bytes, delimiter: str, regular: bool, source: str
) -> tuple[_Dialect, list[str]]:
    """Quotes enclose cells, unless reading them so would run separate rows together."""
    if b'"' not in data or (regular and delimiter != "\t"):
        return _Dialect(delimiter), []
    literal = _Dialect(delimiter, quoted=False)
    as_written = literal, [f"Quotes in {source} do not pair up, so they were read as text."]
    lines = literal.widths(data)
    # A lone narrower line may be a title.
    common = [width for width, count in lines.items() if count > 1 or width > 1]
    each_line_is_a_row = len(common) == 1 and lines[1] <= 1
    try:
        rows = _Dialect(delimiter, strict=True).widths(data)
    except _StrayQuote as stray:
        lenient = _Dialect(delimiter)
        first = next(row for _, row in literal.rows(data) if row)
        starts_quoted = any(cell.startswith('"') for cell in first)
        if each_line_is_a_row and (delimiter == "\t" or not starts_quoted):
            if not all(cell.startswith('"') for cell in first):
                return as_written
        if _quotes_close(data, lenient):
            return lenient, []
        raise InputError(
            f'A quote (") on line {stray} of {source} is not closed where its cell ends. '
            'Remove it, or put the cell in quotes and double the quotes inside it ("").'
        ) from None
    if delimiter == "\t" and each_line_is_a_row and rows.total() < lines.total():
        return as_written
    return _Dialect(delimiter), []


def _quotes_close(data: bytes, dialect: _Dialect) -> bool:
    """Whether every cell ends on the line on which it starts."""
    return not any(
        "\n" in cell or "\r" in cell for _, row in dialect.rows(data + b"\n") for cell in row
    )


def _has_row_names(width: int, body: list[list[str]]) -> bool:
    """R's write.table gives its first column no header cell."""
    return (
        len(body) > 2
        and all(len(row) == width + 1 for row in body)
        and any(row[-1] for row in body)
        and all(row[0] == str(number) for number, row in enumerate(body, 1))
    )


def _even_columns(
    data: bytes, dialect: _Dialect, first_line: int, width: int
) -> list[pa.ChunkedArray] | None:
    """The fast way, for files in which every row has the same number of cells."""
    offset = next(islice(_LINE.finditer(data), first_line - 1, None)).start()
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[offset:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=16 * 1024**2, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _uneven_columns(
    data: bytes, dialect: _Dialect, first_line: int, width: int, source: str, notes: list[str]
) -> list[pa.ChunkedArray]:
    short: list[int] = []

    def padded_rows() -> Iterator[list[str]]:
        for line, row in replace(dialect, strict=False).rows(data):
            if line < first_line or not any(map(str.strip, row)) or row == ["```"]:
                continue
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"Line {line:,} of {source} has {len(row):,} cells, but the table has "
                    f"{width:,} columns. A cell that contains {dialect.delimiter!r} needs quotes "
                    "around it; if the header is further down, give --header-row."
                )
            if len(row) < width:
                short.append(line)
            yield row[:width] + [""] * (width - len(row))

    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    rows, count = padded_rows(), 0
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        count += len(batch)
        check_size(source, count, width)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    if short:
        notes.append(
            f"{source} has fewer cells than columns on {len(short):,} of its lines, first on line "
            f"{short[0]:,}: the last cells count as empty."
        )
    return [pa.chunked_array(column, pa.string()) for column in chunks]
