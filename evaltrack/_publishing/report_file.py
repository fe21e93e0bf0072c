"""The report as a file of the user's own, which unlike the tracker's copy may show their data."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from evaltrack._analyses.mistakes import Mistakes
from evaltrack._comparison.comparison import Comparison
from evaltrack._data.dataset import Dataset
from evaltrack._data.names import find_column
from evaltrack._data.rows import Rows
from evaltrack._data.sources import read_source
from evaltrack._display.excerpts import OwnCopy
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.declare import declarations
from evaltrack._options.reading import DataOptions
from evaltrack._options.recorded import IN_MEMORY
from evaltrack._output import write_output
from evaltrack._record.record import Record
from evaltrack._record.source import read_again, reading_of
from evaltrack._report.report import Report
from evaltrack._spreadsheet import csv_bytes
from evaltrack._user_code import is_function_spec


def reported(comparison: Comparison, file: str | None = None) -> Report:
    """The comparison with its analyses. With a `file`, its page is written there."""
    report = Report(comparison.placed(report_file=file) if file else comparison)
    if file:
        save_report(report, file)
    return report


def save_report(report: Report, file: str) -> None:
    from evaltrack._report.page import report_html

    model, wrong, own = report.board.chosen, report.analysis(Mistakes).rows, OwnCopy()
    if model and model.assessment and wrong is not None:
        own = own_features(model.assessment.record)
        if saved := _save_mistakes(report.comparison, wrong, own, Path(file)):
            note(f"Wrote the mistakes of {report.board.name(model)} to {saved}.")
            own = dataclasses.replace(own, csv=saved.name)
    write_output(file, report_html(report.in_private(), own).encode())


def _save_mistakes(
    comparison: Comparison, table: pd.DataFrame, own: OwnCopy, report: Path
) -> Path | None:
    if own.features is not None:
        table = pd.concat([table, own.features.loc[table["row"]].set_axis(table.index)], axis=1)
    content = csv_bytes(table)
    inputs = [Path(each) for record in comparison.records for each in record.inputs if each]
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    files = (report.with_name(f"{report.stem}-mistakes{ending}.csv") for ending in endings)
    try:
        file = next(each for each in files if _is_free(each, content, inputs))
        write_output(file, content)
    except (OSError, RunError) as error:  # a spreadsheet may hold it open
        note(f"The list of mistakes was not written: {error}")
        return None
    return file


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


def own_features(record: Record) -> OwnCopy:
    source, rows = record.data.source, record.splits.rows
    only_scored = not len(record.splits.training)
    if not record.data.kinds:
        return OwnCopy(lacking="the study has no named features")
    options = {key: record.options.get(key) for key in declarations(DataOptions)}
    if source is None or IN_MEMORY in options.values():
        return OwnCopy(lacking="the data was given in Python")
    try:
        for each in filter(None, [source, options["test_data"]]):
            # A record may be a teammate's, so the code that it names is never run.
            if is_function_spec(each) or each.startswith("sklearn:"):
                return OwnCopy(lacking="the data is not a file or a folder")
            if not (Path(each).is_file() or Path(each).is_dir()):
                return OwnCopy(lacking=f"{Path(each).name} is not where the study read it")
        reading = reading_of(record)
        dataset = read_again(record, source, None, reading)
        documents = _dropped(source, reading, dataset) if only_scored else {}
    except (InputError, OSError):
        return OwnCopy(lacking=f"{Path(source).name} can no longer be read as the study read it")
    if dataset.fingerprint != record.data.fingerprint:
        return OwnCopy(lacking="the data has changed since the study")
    if (places := _places(rows, dataset)) is None:
        return OwnCopy(lacking="the compared rows cannot be matched with the data")
    texts, lacking = tuple(documents), None
    if "predictions" not in record.options:  # whose other columns are the systems' answers
        texts += tuple(name for name, kind in dataset.kinds.items() if kind == "text")
    elif not texts:
        lacking = "the table has only answers, and no column that --drop sets aside"
    table = pd.concat([dataset.table, pd.DataFrame(documents, dataset.table.index)], axis=1)
    return OwnCopy(table.iloc[places].set_axis(rows.file_rows), texts, lacking)


def _dropped(source: str, reading: DataOptions, dataset: Dataset) -> dict[str, np.ndarray]:
    """In a table of answers, what was asked about is among the columns that --drop names."""
    columns = read_source(source, reading).columns
    names = (find_column(given, columns) for given in reading.drop)
    return {name: columns[name].take(dataset.rows.numbers).to_numpy() for name in names}


def _places(rows: Rows, dataset: Dataset) -> np.ndarray | None:
    """A comparison may number its rows as another version of the data does."""
    read = dataset.rows
    if rows.ids is not None and read.ids is not None:
        places = pd.Index(read.ids).get_indexer(rows.ids)
    else:
        places = pd.Index(read.numbers).get_indexer(rows.numbers)
    return places if (places >= 0).all() else None
