"""Tables that people will open in a spreadsheet, where text must not run as a formula."""

import io
import re
from typing import Any

import pandas as pd

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER_OR_SIGN = re.compile(r"[+-]?[\d.,]*(?:[eE][+-]?\d+)?%?")


def _defused(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _NUMBER_OR_SIGN.fullmatch(cell):
        return "'" + cell
    return cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8, with the mark that Excel needs where there is more than ASCII."""
    safe = pd.DataFrame(
        {
            number: column if column.dtype.kind in "biufmM" else column.astype(object).map(_defused)
            for number, (_, column) in enumerate(table.items())
        }
    )
    header = [_defused(str(name)) for name in table.columns]
    # With both line-end characters, the writer quotes a cell that holds either.
    text = safe.to_csv(index=False, header=header, lineterminator="\r\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def xlsx_bytes(table: pd.DataFrame) -> bytes:
    buffer = io.BytesIO()
    settings = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs=settings) as workbook:
        sheet = workbook.book.add_worksheet("predictions")
        # Even with those settings, text in the form {=…} would be written as a formula.
        sheet.add_write_handler(str, _write_text)
        table.to_excel(workbook, sheet_name="predictions", index=False, freeze_panes=(1, 0))
    return buffer.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int | None:
    return int(sheet.write_string(row, column, text, *style)) if text else None
