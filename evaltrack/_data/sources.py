"""Whatever can stand for DATA: a path, `sklearn:NAME`, `file.py:function`, or a Python object."""

import os
import pickle
import re
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import Cells, check_cells, from_frame, to_column
from evaltrack._data.files import read_file
from evaltrack._data.names import OBJECTS
from evaltrack._digest import digest
from evaltrack._errors import InputError, suggest
from evaltrack._options.reading import ReadOptions
from evaltrack._user_code import is_function_spec, load_function

_BUNDLED = ("iris", "wine", "breast_cancer", "digits", "diabetes")


class ReadOnce(os.PathLike[str]):
    """A named source that several readers need. They share one parse of it."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._text = os.fspath(source)
        self._is_folder = os.path.isdir(os.path.expanduser(self._text))  # noqa: PTH111, PTH112
        self._parsed: dict[tuple[object, ...], Cells] = {}

    def __fspath__(self) -> str:
        return self._text

    def cells(self, options: ReadOptions, labelled: bool) -> Cells:
        """A copy, to which a reader may add. The key holds all that a parse depends on."""
        key = (
            options.no_header,
            options.header_row,
            options.sheet,
            labelled or not self._is_folder,
        )
        if key not in self._parsed:
            self._parsed[key] = _named(self._text, options, labelled)
        own = self._parsed[key]
        return replace(own, columns={**own.columns}, notes=[*own.notes], declared={**own.declared})


def is_named(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def source_name(data: Any) -> str:
    if not is_named(data):
        return "data"
    text = os.fspath(data)
    if text.startswith("sklearn:") or is_function_spec(text):
        return str(text.rpartition(":")[2])
    path = Path(os.path.abspath(text))  # noqa: PTH100 - a link keeps its own name
    return path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def read_source(
    data: Any, options: ReadOptions, called: str = "the data", labelled: bool = True
) -> Cells:
    if is_sparse(data):
        if data.ndim != 2:
            raise InputError(f"A sparse array needs rows and columns, not the shape {data.shape}.")
        return Cells(called, {})
    if isinstance(data, ReadOnce):
        cells = data.cells(options, labelled)
    elif is_named(data):
        cells = _named(os.fspath(data), options, labelled)
    else:
        cells = _object(data, called)
    if not len(cells):
        raise InputError(f"There are no rows of data in {cells.source}.")
    check_cells(cells)
    return cells


def _named(text: str, options: ReadOptions, labelled: bool) -> Cells:
    if text.startswith("sklearn:"):
        return _bundled(text.removeprefix("sklearn:"))
    if is_function_spec(text):
        return from_frame(_call(text), text)
    if re.match(r"\w\w+://", text):
        raise InputError(f"{text} is an address. Download the file, and give its path.")
    return read_file(Path(os.path.expanduser(text)), options, labelled)  # noqa: PTH111


def _bundled(name: str) -> Cells:
    key = name.lower().replace("-", "_")
    if key not in _BUNDLED:
        raise InputError(f"scikit-learn has no bundled set {name!r}. {suggest(name, _BUNDLED)}")
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{key}")(as_frame=True)
    frame = bunch.frame
    if "target_names" in bunch:
        frame["target"] = np.asarray(bunch.target_names)[frame["target"]]
    cells = from_frame(frame, f"sklearn:{key}")
    cells.default_target = "target"
    return cells


def _call(spec: str) -> pd.DataFrame:
    frame = load_function(spec)()
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{spec} must return a DataFrame, not {type(frame).__name__}.")
    return frame


def _object(data: Any, called: str) -> Cells:
    if isinstance(data, pd.DataFrame):
        return from_frame(data, called)
    is_list = isinstance(data, Sequence) and not isinstance(data, bytes)
    if not (is_list or (hasattr(data, "__array__") and np.ndim(data))):
        raise InputError(
            f"Expected a DataFrame, an array, a sparse matrix or a list of rows as {called}, "
            f"not {type(data).__name__}."
        )
    if is_list and any(getattr(item, "ndim", 0) > 1 for item in data):
        return read_objects(data, called)
    array = np.asarray(data, dtype=object if is_list else None)
    if array.ndim == 2:
        names = range(1, array.shape[1] + 1)
        return from_frame(pd.DataFrame(array, columns=names, copy=False), called)
    if array.ndim > 2 or array.dtype.names:
        return read_objects(array, called)
    filled = array[~pd.isna(array)]
    if all(isinstance(item, str) for item in filled):
        return Cells(called, {"text": to_column(array)}, declared={"text": "text"})
    if all(map(pd.api.types.is_scalar, filled)):
        return Cells(called, {"1": to_column(array)})
    return read_objects(array, called)


def read_objects(items: Iterable[Any], called: str) -> Cells:
    """Rows that are no table, such as dicts, token lists or images, as a hash of each."""
    try:
        hashes = [digest(_as_json(item)) for item in items]
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The items of {called} cannot be pickled, so they have no fingerprint ({error}). "
            "Give dicts, lists or arrays, or objects of a class that a module defines."
        ) from None
    return Cells(called, {OBJECTS: to_column(hashes)}, declared={OBJECTS: "category"})


def _as_json(item: Any) -> Any:
    """The content as JSON holds it, since a pickle changes with the versions of libraries."""
    if isinstance(item, np.ndarray) and item.ndim and item.dtype.kind in "biuf":
        return {"array": [item.shape, digest(item)]}
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, list | tuple):
        return [_as_json(part) for part in item]
    if isinstance(item, Mapping | Set):
        parts = item.items() if isinstance(item, Mapping) else item
        return {"unordered": sorted(map(_as_json, parts), key=repr)}
    import joblib

    return {"object": joblib.hash(item)}
