"""Read the data of a recorded study again, as it was read then."""

from typing import Any

from evaltrack._data.dataset import Dataset
from evaltrack._data.load import Use, load_dataset
from evaltrack._options.declare import build, declarations
from evaltrack._options.reading import DataOptions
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
    use = Use(answers, bool(len(record.splits.training)), rows.labels, record.data.column_hashes)
    return load_dataset(data, y, reading, use)
