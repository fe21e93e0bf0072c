"""Tables that people will open in a spreadsheet, where text must not run as a formula."""

import io
import re
from datetime import date
from decimal import Decimal
from numbers import Integral
from typing import Any

import pandas as pd

from evaltrack._errors import InputError

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER_OR_SIGN = re.compile(r"[+-]?[\d.,]*(?:[eE][+-]?\d+)?%?")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_EXCEL_DIGITS = 15
_JOINED_ESCAPES = re.compile(r"(_x[0-9a-fA-F]{4}){2}_")  # xlsxwriter protects only the first
_EXCEL_FIRST_DAY = (1900, 3, 1)  # its calendar is a day off before this


def _defused(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _NUMBER_OR_SIGN.fullmatch(cell):
        return "'" + cell
    return cell


def _for_csv(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biufmM":
        return column
    # Series.map would turn whole numbers beside a gap into floats.
    return pd.Series(list(map(_defused, column)), column.index, dtype=object)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8, with the mark that Excel needs where there is more than ASCII."""
    safe = pd.DataFrame(dict(enumerate(_for_csv(column) for _, column in table.items())))
    header = [_defused(str(name)) for name in table.columns]
    # With both line-end characters, the writer quotes a cell that holds either.
    text = safe.to_csv(index=False, header=header, lineterminator="\r\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def xlsx_bytes(table: pd.DataFrame) -> bytes:
    for count, most, what in (
        (len(table), _EXCEL_ROWS, "rows"),
        (table.shape[1], _EXCEL_COLUMNS, "columns"),
    ):
        if count > most:
            raise InputError(f"Excel holds at most {most:,} {what}. Write a .csv file.")
    header = [_for_excel(name) for name in table.columns.to_flat_index()]
    # Without a dtype, pandas would turn whole numbers beside a gap into floats.
    table = pd.DataFrame(
        [list(map(_for_excel, row)) for row in table.itertuples(index=False, name=None)],
        columns=header,
        dtype=object,
    )
    buffer = io.BytesIO()
    settings = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs=settings) as workbook:
        sheet = workbook.book.add_worksheet("predictions")
        # Even with those settings, text in the form {=…} would be written as a formula.
        sheet.add_write_handler(str, _write_text)
        table.to_excel(workbook, sheet_name="predictions", index=False, freeze_panes=(1, 0))
    return buffer.getvalue()


def _for_excel(cell: Any) -> Any:
    """As text, where Excel would change the value or has no way to hold it."""
    if cell is pd.NaT or isinstance(cell, float):
        return cell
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
    return text if _is_zoned(cell) or isinstance(cell, tuple) else cell


def _is_zoned(cell: Any) -> bool:
    return getattr(cell, "tzinfo", None) is not None


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int | None:
    return int(sheet.write_string(row, column, text, *style)) if text else None
