"""The files of SPSS and Stata, with their value labels and declared missing values."""

import io
from collections import Counter
from typing import Any

import pyarrow as pa
import pyreadstat

from evaltrack._data import texts
from evaltrack._data.cells import Cells, check_size, spell, to_column
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError, examples


def read_stats_package(data: bytes, source: str, package: str) -> Cells:
    read = pyreadstat.read_sav if package == "SPSS" else pyreadstat.read_dta
    try:
        _, about = read(io.BytesIO(data), metadataonly=True)
        check_size(source, about.number_rows or 0, about.number_columns or 0)
        table, about = read(io.BytesIO(data))
    except InputError:
        raise
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise InputError(f"{source} cannot be read as a file of {package}: {error}.") from None
    cells, partly = Cells(source, {}), []
    for name, (own, series) in zip(distinct_names(table.columns), table.items(), strict=True):
        column = cells.columns[name] = to_column(series)
        if labels := _distinct(about.variable_value_labels.get(own, {})):
            cells.codes[name] = column
            cells.columns[name] = _labelled(column, labels)
            # A scale often has labels for its ends alone.
            is_scale = series.dtype.kind in "fiu" and not series.dropna().isin(labels).all()
            cells.declared[name] = "number" if is_scale else "category"
            partly += [name] * (is_scale and bool(series.isin(labels).any()))
    if partly:
        cells.notes.append(
            f"Read as numbers, since only some values have labels: {examples(partly)}."
        )
    return cells


def _labelled(codes: pa.ChunkedArray, labels: dict[Any, str]) -> pa.ChunkedArray:
    return texts.map_distinct(codes, lambda code: labels.get(code) or spell(code))


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Two codes that share a label stay two."""
    uses = Counter(labels.values())
    return {
        code: label if uses[label] == 1 else f"{label} ({spell(code)})"
        for code, label in labels.items()
    }
