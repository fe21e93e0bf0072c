"""Read the rows that a saved model is to label."""

from typing import Any

import pandas as pd

from evaltrack._data.cells import Cells
from evaltrack._data.columns import ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind
from evaltrack._data.names import OBJECTS, pair_columns
from evaltrack._data.sources import is_sparse, read_source
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import ReadOptions


def read_new_rows(
    data: Any, kinds: dict[str, Kind], options: ReadOptions, trained_on_commas: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every cell as the user wrote it, and the features named and typed as `kinds` says."""
    if is_sparse(data):
        raise InputError("A sparse matrix has no named columns: give it to the model itself.")
    cells = read_source(data, options, labelled=False)
    names = pair_columns(list(kinds), list(cells.columns))
    if absent := [name for name in kinds if name not in names]:
        hint = " The model was trained with --no-header." if all(map(str.isdigit, kinds)) else ""
        raise InputError(
            f"The model needs the column {examples(absent)}, but {cells.source} has only "
            f"{examples(cells.columns, 10)}.{hint}"
        )
    reader = ColumnReader(cells, options, trained_on_commas)
    features = {
        name: without_infinities(reader.read_as(names[name], kind)) for name, kind in kinds.items()
    }
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True), to_frame(features)
    return as_written(cells), to_frame(features)


def as_written(cells: Cells) -> pd.DataFrame:
    written = {
        name: column.to_pandas(integer_object_nulls=True)
        for name, column in cells.columns.items()
        if name != OBJECTS
    }
    return pd.DataFrame(written, index=range(len(cells)))
