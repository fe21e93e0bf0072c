"""Read a cost matrix: rows are the actual class, columns the predicted one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import Cells, from_frame, spell
from evaltrack._data.columns import ColumnReader
from evaltrack._data.labels import label_stem, match_label
from evaltrack._data.names import distinct_names
from evaltrack._data.sources import is_named, read_source
from evaltrack._data.texts import canonical_text
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import ReadOptions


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
