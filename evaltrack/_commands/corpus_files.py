"""The files that `predict` writes beside its rows: the tables of --by, and the page."""

from pathlib import Path
from typing import Any

from evaltrack._commands.outputs import check_output
from evaltrack._corpus.coding import Coding
from evaltrack._data.sources import is_named, source_name
from evaltrack._messages import note
from evaltrack._options.predict import PredictOptions
from evaltrack._options.recorded import IN_MEMORY, absolute_source, command_line, recorded_options
from evaltrack._output import is_stream, write_output
from evaltrack._record.record import Record
from evaltrack._report.corpus import TableFiles
from evaltrack._spreadsheet import csv_bytes
from evaltrack._tracking.address import Address


def share_files(options: PredictOptions, *inputs: Any) -> TableFiles | None:
    """They are named after --output, or else after --report."""
    named = (Path(each) for each in (options.output, options.report) if each)
    if not options.by or not (beside := next((p for p in named if not is_stream(p)), None)):
        return None
    files = TableFiles(
        *(str(beside.with_name(f"{beside.stem}-{n}.csv")) for n in TableFiles._fields)
    )
    for file in files:
        check_output("--by", Path(file), (".csv",), *inputs)
    return files


def write_corpus_files(
    coding: Coding,
    files: TableFiles | None,
    record: Record,
    data: Any,
    options: PredictOptions,
    address: Address,
) -> None:
    if files:
        write_output(files.shares, csv_bytes(coding.parts_table))
        write_output(files.differences, csv_bytes(coding.differences))
    if options.report:
        from evaltrack._report.corpus_page import corpus_html

        assert record.origin is not None
        source = absolute_source(data) if is_named(data) else IN_MEMORY
        command = command_line(["predict", record.origin.run_id, source], recorded_options(options))
        page = corpus_html(coding, record, source_name(data), command + address.flags, files)
        write_output(options.report, page.encode())
        note(f"Wrote the report to {options.report}.")
