"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evaltrack import _limits
from evaltrack._data.cells import Cells, check_unpacked, is_text, spell, to_column
from evaltrack._data.formats import grid
from evaltrack._data.names import fold_name
from evaltrack._errors import InputError, examples, suggest
from evaltrack._options.reading import ReadOptions

_BLOCK = 4 * 1024**2
# Cells that close themselves hold only formatting.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,7})(\d{1,10})"[^<>]*(?<!/)>')
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[ >/]")
_STRING_USE = re.compile(rb't="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,10})<')


def read_workbook(data: bytes, source: str, options: ReadOptions) -> Cells:
    try:
        if data.startswith(b"PK"):
            _check_expansion(zipfile.ZipFile(io.BytesIO(data)), source)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, notes = _choose_sheet(workbook, source, options.sheet)
        rows = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and calamine each fail in many ways
        raise InputError(
            f"{source} cannot be read as an Excel workbook ({error}). "
            "Save it again, without a password."
        ) from None
    margin = min((_blanks_before(row) for row in rows[: grid.HEAD_ROWS]), default=0)
    if margin and all(_blanks_before(row) >= margin for row in rows):
        rows = [row[margin:] for row in rows]
    head = [[(spell(cell) or "").strip() for cell in row] for row in rows[: grid.HEAD_ROWS]]
    where = f"{source} (sheet {sheet!r})" if notes else source
    start, skipped = grid.find_start(head, where, options)
    body = rows[start + (not options.no_header) :]
    columns, values = [], {}
    for position, column in enumerate(zip(*body, strict=True)):
        cells = list(map(_value, column))
        columns.append(to_column(cells))
        kinds = set(map(type, cells)) - {str, type(None)}
        if timedelta in kinds or (kinds and is_text(columns[-1])):
            values[position] = np.array(cells, object)
    header = None if options.no_header else head[start]
    return grid.to_cells(where, header, columns, notes + skipped, values)


def _value(cell: Any) -> Any:
    """Excel has only floats, so the id 1001 would come out as 1001.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _blanks_before(row: list) -> int:
    return next((position for position, cell in enumerate(row) if cell != ""), len(row))


def _choose_sheet(
    workbook: CalamineWorkbook, source: str, wanted: str | None
) -> tuple[str, list[str]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is None:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        chosen = _first_table(workbook, visible or names)
    elif matches := [name for name in names if fold_name(name) == fold_name(wanted)]:
        chosen = wanted if wanted in matches else matches[0]
    else:
        raise InputError(f"{source} has no sheet {wanted!r}. {suggest(wanted, names)}")
    others = [name for name in names if name != chosen]
    note = f"Read sheet {chosen!r} of {source}; --sheet chooses another: {examples(others)}."
    return chosen, [note] if others else []


def _first_table(workbook: CalamineWorkbook, names: list[str]) -> str:
    """Pass over empty sheets, and cover sheets with a line or two of text."""
    if len(names) > 1:
        for least in (2, 1):
            for name in names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if min(sheet.height, sheet.width) >= least:
                    return name
    return names[0]


def _check_expansion(archive: zipfile.ZipFile, source: str) -> None:
    """Calamine fills the whole rectangle of a sheet, and copies a shared string for each use."""
    size = sum(member.file_size for member in archive.infolist())
    check_unpacked(source, size)
    if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
        raise InputError(
            f"{source} is a zip archive, but no .xlsx workbook. Unpack it, or save it as .xlsx."
        )
    lengths = [
        len(entry)
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for entry in _SHARED_STRING.split(archive.read(name))[1:]
    ]
    for member in archive.infolist():
        last_row = last_column = 0
        for block in _blocks(archive, member):
            places = _FILLED_CELL.findall(block)
            last_row = max([last_row, *(int(row) for row in {row for _, row in places})])
            last_column = max([last_column, *map(_column_number, {name for name, _ in places})])
            uses = map(int, _STRING_USE.findall(block))
            size += sum(lengths[index] for index in uses if index < len(lengths))
            check_unpacked(source, size)
            if last_row * last_column > _limits.WORKBOOK_CELLS:
                raise InputError(
                    f"A sheet of {source} spans more than {_limits.WORKBOOK_CELLS:,} cells, which "
                    "is the limit. Delete stray cells far from the table, or save it as CSV."
                )


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as stream:
        overlap = b""
        while block := stream.read(_BLOCK):
            yield overlap + block
            overlap = block[-256:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
