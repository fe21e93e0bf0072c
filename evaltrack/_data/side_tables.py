"""Read the tables that are no study's data: scores, costs, and rows to be labelled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import Cells, from_frame, spell, to_column
from evaltrack._data.columns import Column, ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.labels import label_stem, match_label
from evaltrack._data.names import OBJECTS, UNNAMED, distinct_names, fold_name, pair_columns
from evaltrack._data.sources import is_named, is_sparse, read_source
from evaltrack._data.texts import canonical_text
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import ReadOptions


@dataclass(frozen=True)
class PlainTable:
    """A table of typed columns, with the reader's notes."""

    frame: pd.DataFrame
    kinds: dict[str, Kind]
    notes: tuple[str, ...]


def read_table(path: Any, options: ReadOptions, *, as_text: Collection[str] = ()) -> PlainTable:
    """A plain table from a file or a DataFrame. Columns named in `as_text` stay trimmed text."""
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


def read_costs(source: Any, labels: Sequence[str], options: ReadOptions) -> np.ndarray:
    """costs[actual, predicted], in the order of `labels`."""
    actual, predicted, cells = _from_file(source) if is_named(source) else _from_object(source)
    where = f"the cost matrix {cells.source}".strip()
    rows = _positions(actual, labels, "row", where)
    columns = _positions(predicted, labels, "column", where)
    reader = ColumnReader(replace(cells, source=where), options)
    costs = np.empty((len(labels), len(labels)))
    for position, name in zip(columns, cells.columns, strict=True):
        costs[rows, position] = reader.read_as(name, "number").values
    for row, column in np.argwhere(~np.isfinite(costs)):
        raise InputError(
            f"There is no finite cost for actual {labels[row]!r} and predicted "
            f"{labels[column]!r} in {where}. Where it costs nothing, write 0."
        )
    return costs


def _from_file(path: Any) -> tuple[list[Any], list[Any], Cells]:
    # Labels may be numbers, which look like data; and the data's own layout does not apply here.
    cells = read_source(path, ReadOptions(no_header=True))
    side, *body = (canonical_text(column) for column in cells.columns.values())
    filled = np.sum([column.is_valid().to_numpy() for column in body], axis=0)
    if not body or len(side) < 2:
        raise InputError(
            f"{cells.source} is not a cost matrix: it needs the actual labels in its first column "
            "and the predicted labels in its first row."
        )
    top = int(np.argmax(filled))  # a title, or the word "predicted", may stand above
    predicted = [column[top].as_py() for column in body]
    names = distinct_names(name or "" for name in predicted)
    columns = {name: column[top + 1 :] for name, column in zip(names, body, strict=True)}
    return side[top + 1 :].to_pylist(), predicted, replace(cells, columns=columns, declared={})


def _from_object(source: Any) -> tuple[list[Any], list[Any], Cells]:
    if isinstance(source, Mapping) and all(isinstance(row, Mapping) for row in source.values()):
        source = pd.DataFrame([dict(row) for row in source.values()], index=list(source))
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            "Costs must be a file, a DataFrame with the labels as its index and columns, or "
            "{actual: {predicted: cost}}."
        )
    if source.shape[1] == len(source) + 1 and isinstance(source.index, pd.RangeIndex):
        source = source.set_index(source.columns[0])
    return list(source.index), list(source.columns), from_frame(source, "")


def _positions(given: Iterable[Any], labels: Sequence[str], line: str, where: str) -> list[int]:
    positions: list[int] = []
    for label in (spell(item) or "" for item in given):
        position = match_label(label, labels)
        if position is None:
            alike = [i for i, known in enumerate(labels) if label_stem(known) == label_stem(label)]
            position = alike[0] if len(alike) == 1 else None
        if position is None:
            raise InputError(
                f"A {line} of {where} is labelled {label!r}, which is not a class. Its first row "
                f"and first column must name the classes: {examples(labels, 20)}."
            )
        if position in positions:
            raise InputError(f"There are two {line}s for {labels[position]!r} in {where}.")
        positions.append(position)
    if absent := [label for position, label in enumerate(labels) if position not in positions]:
        raise InputError(f"There is no {line} for {examples(absent)} in {where}.")
    return positions


@dataclass(frozen=True)
class NewRows:
    """Rows for a saved model: as they were written, and as its features."""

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
