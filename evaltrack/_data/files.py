"""Open a file, and hand it to the reader of its format.

The content decides the format, so a file needs no extension. Any file may be gzipped.

- **Delimited text.** Commas, semicolons, tabs, pipes, or spaces between numbers, which may be lined
  up and end in a quoted name. A first line `sep=;` settles the separator.
- **Excel (`.xlsx`, `.xls`).** The first visible sheet that holds a table, or `--sheet NAME`.
- **Parquet.** pandas' index is a column if it has a name, and else left out.
- **JSON Lines.** Also one array of objects. Nested values become text.
- **ARFF.** Declared kinds are kept, so a `numeric` target means regression. Commas, tabs or spaces
  separate values, and `%` after a space starts a comment.
- **SPSS (`.sav`, `.zsav`), Stata (`.dta`).** Declared missing values are empty. A column whose
  values all have labels is a category of those; one with only some, as a scale has, keeps its
  numbers, unless it is a target of classes.

**Rows.** Empty rows, and empty columns with no name, are ignored. Titles above the header, and the
further header rows of Qualtrics, are skipped and reported. A short row is filled with empty cells
and reported. A row that is too long, a repeated header or a last row of totals is an error. Rows
with no target are left out and counted (`missing-target`); `evaltrack predict` can label them. No
other row is dropped.

A `row` in an output counts from 0 below the header. It counts empty rows, as pandas does, but not
the blank lines of a text file with several columns.

As in pandas, a column with no name is `Unnamed: 2`, and a second `x` is `x.1`.
"""

import gzip
import io
import re
import zlib
from pathlib import Path

from evaltrack import _limits
from evaltrack._data.cells import Cells, check_size, check_unpacked
from evaltrack._data.decode import decode
from evaltrack._errors import InputError, suggest
from evaltrack._options.reading import ReadOptions
from evaltrack._output import disown

_BLOCK = 16 * 1024**2
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKAGES = {
    "SPSS": re.compile(rb"\$FL[23]"),
    # Before Stata 13, a file began with its version, its byte order and a 1.
    "Stata": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
}
_ARFF = re.compile(r"(?:\s*%[^\r\n]*+)*+\s*@relation\s", re.IGNORECASE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def read_file(path: Path, options: ReadOptions, labelled: bool = True) -> Cells:
    """The format is told from the content: names are often missing or wrong."""
    try:
        if path.is_dir():
            from evaltrack._data.formats.folder import read_folder

            return read_folder(path, labelled)
        disown(path)
        return _read(path, options)
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.{_nearest(path)}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path.name} is a damaged or incomplete gzip file.") from None
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None


def _read(path: Path, options: ReadOptions) -> Cells:
    source = path.name
    data = _unpacked(path)
    if data.startswith(_WORKBOOK):
        from evaltrack._data.formats.workbook import read_workbook

        return read_workbook(data, source, options)
    if data.startswith(b"PAR1") and b"\0" in data:
        from evaltrack._data.formats.parquet import read_parquet

        return read_parquet(data, source)
    if package := next((name for name, start in _PACKAGES.items() if start.match(data)), None):
        from evaltrack._data.formats.stats_packages import read_stats_package

        return read_stats_package(data, source, package)
    text = decode(data)
    del data  # a large file is never held more than twice
    if not text or text.isspace():
        raise InputError(f"{source} is empty.")
    if len(_CONTROL.findall(text[:4096])) > max(3, len(text[:4096]) / 25):
        raise InputError(
            f"{source} is not a table that evaltrack reads: delimited text (UTF-8, Windows-1252, "
            "or UTF-16 with a byte-order mark), Excel, Parquet, JSON Lines, ARFF, SPSS or Stata."
        )
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]} - {".gz"}
    if suffixes == {".arff"} or _ARFF.match(text):
        from evaltrack._data.formats.weka import read_arff

        return read_arff(text, source)
    if suffixes in ({".jsonl"}, {".ndjson"}, {".json"}) or _JSON.match(text):
        from evaltrack._data.formats.json_lines import read_json_lines

        return read_json_lines(text, source)
    from evaltrack._data.formats.delimited import read_delimited

    data = text.encode()
    del text
    return read_delimited(data, source, options)


def _unpacked(path: Path) -> bytes:
    check_unpacked(path.name, path.stat().st_size)
    with path.open("rb") as file:
        # A pipe has no size to check beforehand.
        data = file.read() if path.is_file() else file.read(_limits.UNPACKED_BYTES + 1)
    check_unpacked(path.name, len(data))
    if not data.startswith(b"\x1f\x8b"):
        return data
    # Measure first and keep nothing, so that a refusal costs no memory.
    with gzip.open(io.BytesIO(data)) as stream:
        lines = 0
        while block := stream.read(_BLOCK):
            lines += block.count(b"\n")
            check_size(path.name, lines - 1, 1)
            check_unpacked(path.name, stream.tell())
        size = stream.tell()
        stream.seek(0)
        return stream.read(size)


def _nearest(path: Path) -> str:
    try:
        hint = suggest(path.name, (neighbour.name for neighbour in path.parent.iterdir()))
    except OSError:
        return ""
    return f" {hint}" if hint.startswith("Did") else ""
