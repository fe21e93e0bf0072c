"""Read the rows that a saved model is to label."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evaltrack._data.cells import Cells, to_column
from evaltrack._data.columns import ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.names import OBJECTS, UNNAMED, distinct_names, pair_columns
from evaltrack._data.sources import is_sparse, read_source
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import ReadOptions


@dataclass(frozen=True)
class NewRows:
    written: pd.DataFrame  # every cell as the user wrote it
    features: Any
    spelling: Spelling = field(default_factory=Spelling)
    marked: frozenset[str] = frozenset()  # the features in which --missing has emptied cells
    empty_rows: tuple[int, ...] = ()


def read_new_rows(
    data: Any, kinds: dict[str, Kind], options: ReadOptions, trained: Spelling | None = None
) -> NewRows:
    """The features are named and typed as `kinds` says."""
    if is_sparse(data):
        raise InputError("A sparse matrix has no named columns: give it to the model itself.")
    cells = read_source(data, options, labelled=False)
    names = pair_columns(list(kinds), list(cells.columns))
    # The reader leaves out a column that has no name and nothing in it.
    blank = [name for name in kinds if name not in names and name.startswith(UNNAMED)]
    if absent := [name for name in kinds if name not in names and name not in blank]:
        hint = " The model was trained with --no-header." if all(map(str.isdigit, kinds)) else ""
        raise InputError(
            f"The model needs the column {examples(absent)}, but {cells.source} has only "
            f"{examples(cells.columns, 10)}.{hint}"
        )
    reader = ColumnReader(cells.renamed(names), options, trained)
    reader.cells.columns |= dict.fromkeys(blank, to_column([None] * len(cells)))
    features = {
        name: without_infinities(reader.read_as(name, kind)) for name, kind in kinds.items()
    }
    written = data.reset_index(drop=True) if isinstance(data, pd.DataFrame) else as_written(cells)
    return NewRows(
        written, to_frame(features), reader.spelling, frozenset(reader.marked), cells.empty_rows
    )


def as_written(cells: Cells) -> pd.DataFrame:
    def column(name: str) -> pd.Series:
        if name not in cells.values:
            return cells.columns[name].to_pandas(integer_object_nulls=True)
        own = pd.Series(cells.values[name], dtype=object)
        are_dates = pd.api.types.infer_dtype(own) == "date"
        return pd.Series(own.to_numpy().astype("datetime64[us]")) if are_dates else own

    written = {name: column(name) for name in cells.columns if name != OBJECTS}
    return pd.DataFrame(written, index=range(len(cells)))


def features_in(written: pd.DataFrame, kinds: dict[str, Kind]) -> pd.DataFrame:
    """The cells of those columns as they were written, under the names that `kinds` has."""
    names = distinct_names(written.columns)
    paired = pair_columns(list(kinds), names)
    found = written.set_axis(names, axis=1)[list(paired.values())].set_axis(list(paired), axis=1)
    return found.reindex(columns=list(kinds))  # an empty column without a name is not read
