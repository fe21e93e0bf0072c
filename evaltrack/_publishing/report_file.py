"""The report as a file of the user's own, which unlike the tracker's copy may show their data."""

import dataclasses
import itertools
from pathlib import Path

import pandas as pd

from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import RunError
from evaltrack._messages import note
from evaltrack._output import write_output
from evaltrack._publishing.own_data import own_features
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.mistakes import Mistakes, OwnCopy, find_mistakes
from evaltrack._spreadsheet import csv_bytes


def save_report(comparison: Comparison, file: str | None) -> Comparison:
    if file is None:
        return comparison
    from evaltrack._report.artifacts import pictures_of
    from evaltrack._report.page import report_html

    comparison = comparison.placed(report_file=file)
    board, own = Leaderboard(comparison.in_private()), OwnCopy()
    if (found := find_mistakes(board)) and board.chosen and board.chosen.assessment:
        own = own_features(board.chosen.assessment.record)
        own = dataclasses.replace(own, csv=_save_mistakes(comparison, found, own, Path(file)))
    write_output(file, report_html(board, pictures_of(comparison), own).encode())
    return comparison


def _save_mistakes(
    comparison: Comparison, found: Mistakes, own: OwnCopy, report: Path
) -> str | None:
    table = found.rows
    if own.features is not None:
        table = pd.concat([table, own.features.loc[table["row"]].set_axis(table.index)], axis=1)
    content = csv_bytes(table)
    inputs = [Path(each) for record in comparison.records for each in record.inputs if each]
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    files = (report.with_name(f"{report.stem}-mistakes{ending}.csv") for ending in endings)
    try:
        file = next(each for each in files if _is_free(each, content, inputs))
        write_output(file, content)
    except (
        OSError,
        RunError,
    ) as error:  # a spreadsheet may hold it open
        note(f"The list of mistakes was not written: {error}")
        return None
    note(f"Wrote the mistakes of {found.model} to {file}.")
    return file.name


def _is_free(file: Path, content: bytes, inputs: list[Path]) -> bool:
    """The user never named it, so only an earlier list with the same columns makes way."""
    if file.is_symlink() or any(file.resolve() == each.resolve() for each in inputs):
        return False
    if not file.exists():
        return True
    if not file.is_file() or file.stat().st_nlink > 1:
        return False
    with file.open("rb") as earlier:
        return _header(earlier.readline()) == _header(content)


def _header(content: bytes) -> bytes:
    return content.partition(b"\n")[0].removeprefix(b"\xef\xbb\xbf")
