"""Read a plain table, such as scores or imported predictions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evaltrack._data.columns import Column, ColumnReader, to_frame
from evaltrack._data.dataset import Kind
from evaltrack._data.names import fold_name
from evaltrack._data.sources import read_source
from evaltrack._data.texts import canonical_text
from evaltrack._errors import InputError
from evaltrack._options.reading import ReadOptions


@dataclass(frozen=True)
class PlainTable:
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    notes: tuple[str, ...]


def read_table(path: Any, options: ReadOptions, *, as_text: Collection[str] = ()) -> PlainTable:
    """Columns named in `as_text` stay trimmed text. `path` may be a DataFrame."""
    cells = read_source(path, options, "the table")
    reader = ColumnReader(cells, options)
    kept = {fold_name(name) for name in as_text}
    columns = {
        name: Column("category", canonical_text(column))
        if fold_name(name) in kept
        else reader.infer(name)
        for name, column in cells.columns.items()
    }
    for column in columns.values():
        if column.ambiguity and column.could_be == "number":
            raise InputError(column.ambiguity)
    notes = [*cells.notes, *(column.note for column in columns.values() if column.note)]
    kinds = {name: column.kind for name, column in columns.items()}
    return PlainTable(to_frame(columns), kinds, tuple(dict.fromkeys(notes)))
