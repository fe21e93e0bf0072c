"""Read the data of a recorded study again, as it was read then."""

import dataclasses
import functools
from typing import Any

from evaltrack._data.dataset import Dataset
from evaltrack._data.load import Use, load_dataset
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.declare import build, declarations
from evaltrack._options.groups import SourceOptions
from evaltrack._options.reading import DataOptions
from evaltrack._options.recorded import IN_MEMORY
from evaltrack._record import legacy
from evaltrack._record.record import Record


def reading_of(record: Record, **instead: Any) -> DataOptions:
    rows, known = (
        record.splits.rows,
        {key: record.options.get(key) for key in declarations(DataOptions)},
    )
    if not len(record.splits.training):  # `score` took these from its models
        known = known | record.data.roles | {"target": rows.target, "task": rows.task}
    elif not rows.has_classes:
        known["task"] = rows.task
    return build(DataOptions, known | {k: v for k, v in instead.items() if v is not None})


def read_again(record: Record, data: Any, y: Any, reading: DataOptions) -> Dataset:
    rows = record.splits.rows
    answers = "predictions" in record.options and rows.has_classes
    as_then = functools.partial(legacy.dates_as_words, record.data.column_hashes)
    use = Use(answers, bool(len(record.splits.training)), rows.labels, as_then)
    return load_dataset(data, y, reading, use)


def _dataset_now(record: Record, options: SourceOptions) -> Dataset:
    """As it is now, read as the study read it."""
    arrays = {key: value for key, value in options.arrays.items() if key != "y"}
    reading = reading_of(record, test_data=options.test_data, **arrays)
    data = record.data.source if options.data is None else options.data
    lacking = [
        key for key, value in vars(reading).items() if isinstance(value, str) and value == IN_MEMORY
    ]
    if data is None or lacking:
        needed = ", ".join(lacking if data is not None else ["X", "y", *lacking])
        raise InputError(f"That study had its data from Python. Give it again: {needed}.")
    if options.data is None and ".py:" in data:
        note(f"Running the code that the record names for its data: {data}")
    return read_again(record, data, options.arrays.get("y"), reading)


def same_dataset(record: Record, options: SourceOptions) -> Dataset:
    """The study's data, which must be unchanged."""
    dataset = _dataset_now(record, options)
    if dataset.fingerprint != record.data.fingerprint:
        names = record.data.differing_columns(dataset.column_hashes)
        all_new = names and record.data.column_hashes.keys().isdisjoint(names)
        what = f"it has gained {examples(names)}" if all_new else f"{examples(names)} changed"
        raise InputError(
            f"This is not the data that was {record.state}: {what}. Give the original with --data."
        )
    if dataset.kinds.keys() == record.data.kinds.keys() and list(dataset.kinds) != list(
        record.data.kinds
    ):
        # Some models depend on the order of their columns, which the fingerprint ignores.
        order = list(record.data.kinds)
        features = (
            dataset.features[order] if dataset.features is dataset.table else dataset.features
        )
        dataset = dataclasses.replace(dataset, features=features, kinds=record.data.kinds)
    return dataset
