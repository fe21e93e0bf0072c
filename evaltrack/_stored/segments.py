"""`compare --by`: the segments that the runs recorded, or new ones from the same data."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._comparison.of_records import segmented
from evaltrack._data.names import fold_name
from evaltrack._data.rows import Rows, Segments
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.declare import declarations
from evaltrack._options.groups import CompareOptions, SourceOptions
from evaltrack._options.reading import ReadOptions
from evaltrack._options.recorded import IN_MEMORY
from evaltrack._record.record import Record
from evaltrack._record.source import same_dataset
from evaltrack._user_code import is_function_spec


def with_segments(records: list[Record], options: CompareOptions) -> list[Record]:
    """Pairable records, with only the segments that --by names."""
    if not options.by:
        return records
    oldest_first = sorted(records, key=lambda each: each.started)
    stored = [own for each in oldest_first for own in each.splits.rows.segments]
    known = {own.by: own for own in stored}
    # Where x and X are both columns, only the exact name says which is meant.
    known |= {
        given: own
        for given in options.by
        for own in stored
        if fold_name(given) == fold_name(own.by)
        and any(
            each.splits.rows.are_items or fold_name(given) in each.data.column_hashes
            for each in records
        )
    }
    if options.data is None and known.keys() >= set(options.by):
        segments = tuple(dict.fromkeys(known[given] for given in options.by))
    elif records[0].splits.rows.are_items:
        raise InputError("These runs did not record that column. Give --by to `compare --items`.")
    else:
        segments = _from_data(oldest_first, options)
    return [dataclasses.replace(each, splits=segmented(each.splits, segments)) for each in records]


def _from_data(oldest_first: list[Record], options: CompareOptions) -> tuple[Segments, ...]:
    """Any version of the data that one of the runs had will do."""
    refusals = []
    versions = {each.data.fingerprint: each for each in oldest_first}
    for record in reversed(versions.values()):
        try:
            read, rows = _rows_again(record, options), record.splits.rows
        except InputError as refusal:
            refusals.append(refusal)
            continue
        if read.ids is not None and rows.ids is not None:
            places = pd.Index(read.ids).get_indexer(pd.Index(rows.ids))
        else:
            places = np.searchsorted(read.numbers, rows.numbers)
        return tuple(each[places] for each in read.segments)
    raise refusals[0]


def _rows_again(record: Record, options: CompareOptions) -> Rows:

    source, rows, test_data = (
        record.data.source,
        record.splits.rows,
        record.options.get("test_data"),
    )
    if arrays := [
        key for key in (*record.data.roles, "test_data") if record.options.get(key) == IN_MEMORY
    ]:
        raise InputError(
            f"That study had {examples(arrays)} from Python, so --data cannot be checked against "
            "it. Run it again with `by`."
        )
    if options.data is None and source is None:
        raise InputError(
            "That study had its data from Python. Give it as --data: one table, with its target."
        )
    # A record may be a teammate's, so the code that it names is never run.
    if options.data is None and is_function_spec(str(source)):
        raise InputError(f"That study's data comes from code. To run it, give --data {source}.")
    if is_function_spec(str(test_data)):
        raise InputError("That study's test data comes from code. Run it again with --by.")
    if options.data is None:
        if not (str(source).startswith("sklearn:") or Path(str(source)).exists()):
            raise InputError(f"--by needs the runs' data, and {source} is gone. Give it as --data.")
        note(f"Reading {source} for --by.")
    # A study from Python does not record them all.
    settled: dict[str, Any] = {
        **record.data.roles,
        "target": rows.target,
        "task": rows.task,
        "by": options.by,
    }
    settled |= {key: own for key in declarations(ReadOptions) if (own := getattr(options, key))}
    if "predictions" in record.options:  # read as they were, and not as answers
        settled["drop"] = [name for name in options.by if name not in record.data.kinds]
        settled["drop"] += [*record.options.get("drop", ()), *record.options.get("by", ())]
    return same_dataset(record, SourceOptions(data=options.data, arrays=settled)).rows
