"""Tables that people will open in a spreadsheet, where text must not run as a formula."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._errors import InputError

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER_OR_SIGN = re.compile(r"[+-]?[\d.,]*(?:[eE][+-]?\d+)?%?")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_EXCEL_DIGITS = 15
_NO_TEXT = "biufmM"  # kinds of column
_CSV_ROWS = 100_000  # at a time
_JOINED_ESCAPES = re.compile(r"(_x[0-9a-fA-F]{4}){2}_")  # xlsxwriter protects only the first
_EXCEL_FIRST_DAY = (1900, 3, 1)  # its calendar is a day off before this
_TIMES = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def _defused(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _NUMBER_OR_SIGN.fullmatch(cell):
        return "'" + cell
    return cell


def _for_csv(column: pd.Series) -> pd.Series:
    if column.dtype.kind in _NO_TEXT:
        return column
    # Series.map would turn whole numbers beside a gap into floats.
    return pd.Series(list(map(_defused, column)), column.index, dtype=object)


def csv_bytes(table: pd.DataFrame) -> bytes:
    return b"".join(csv_parts(table))


def csv_parts(table: pd.DataFrame) -> Iterator[bytes]:
    """UTF-8, with the mark that Excel needs where there is more than ASCII."""
    header = [_defused(str(name)) for name in table.columns]
    words = [header, *(own for _, own in table.items() if own.dtype.kind not in _NO_TEXT)]
    if not all(str(cell).isascii() for cells in words for cell in cells):
        yield codecs.BOM_UTF8
    for start in range(0, len(table) or 1, _CSV_ROWS):
        part = table.iloc[start : start + _CSV_ROWS]
        safe = pd.DataFrame(dict(enumerate(_for_csv(column) for _, column in part.items())))
        # With both line-end characters, the writer quotes a cell that holds either.
        yield safe.to_csv(index=False, header=not start and header, lineterminator="\r\n").encode()


def xlsx_bytes(table: pd.DataFrame) -> bytes:
    for count, most, what in (
        (len(table), _EXCEL_ROWS, "rows"),
        (table.shape[1], _EXCEL_COLUMNS, "columns"),
    ):
        if count > most:
            raise InputError(f"Excel holds at most {most:,} {what}. Write a .csv file.")
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("predictions")
        sheet.freeze_panes(1, 0)
        styles = {kind: workbook.add_format({"num_format": own}) for kind, own in _TIMES.items()}
        for place, (name, column) in enumerate(table.items()):
            cells = list(map(_for_excel, [name, *column.astype(object)]))
            has_clock = any(isinstance(c, datetime) and c.time() != time() for c in cells)
            for row, cell in enumerate(cells):
                if isinstance(cell, date):
                    sheet.write_datetime(row, place, cell, styles[datetime if has_clock else date])
                elif isinstance(cell, time | timedelta):
                    sheet.write_datetime(
                        row, place, cell, styles[time if isinstance(cell, time) else timedelta]
                    )
                elif isinstance(cell, str):  # `write` would take some for formulas or links
                    sheet.write_string(row, place, cell)
                elif cell is not None:
                    sheet.write(row, place, cell)
            if any(isinstance(cell, date) for cell in cells):  # or Excel shows ####
                sheet.set_column(place, place, 19 if has_clock else 11)
    return buffer.getvalue()


def _for_excel(cell: Any) -> Any:
    """As text, where Excel would change the value or has no way to hold it."""
    cell = cell.item() if isinstance(cell, np.bool_ | np.number) else cell
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, time | timedelta):
        is_negative = isinstance(cell, timedelta) and cell < timedelta()
        return str(cell) if is_negative or _is_zoned(cell) else cell
    if isinstance(cell, date):
        is_early = (cell.year, cell.month, cell.day) < _EXCEL_FIRST_DAY
        return str(cell).removesuffix(" 00:00:00") if is_early or _is_zoned(cell) else cell
    if isinstance(cell, Integral | Decimal):
        return str(cell) if sum(map(str.isdigit, str(cell))) > _EXCEL_DIGITS else cell
    text = str(cell)
    if len(text.encode("utf-16-le")) > 2 * _EXCEL_CHARACTERS:
        raise InputError(
            f"Excel holds at most {_EXCEL_CHARACTERS:,} characters in a cell, and an emoji counts "
            "as two. Write a .csv file."
        )
    if found := _JOINED_ESCAPES.search(text):
        raise InputError(f"Excel would change the text {found[0]!r}. Write a .csv file.")
    return text or None


def _is_zoned(cell: Any) -> bool:
    return getattr(cell, "tzinfo", None) is not None
