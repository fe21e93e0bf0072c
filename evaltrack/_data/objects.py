"""Rows that are no table, such as dicts, token lists or images. Only a hash of each is read."""

import pickle
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from evaltrack._data.cells import Cells, to_column
from evaltrack._data.names import OBJECTS
from evaltrack._digest import digest
from evaltrack._errors import InputError


def read_objects(items: Iterable[Any], called: str) -> Cells:
    try:
        hashes = [digest(_plain(item)) for item in items]
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"The items of {called} cannot be pickled, so they have no fingerprint ({error}). "
            "Give dicts, lists or arrays, or objects of a class that a module defines."
        ) from None
    return Cells(called, {OBJECTS: to_column(hashes)}, declared={OBJECTS: "category"})


def _plain(item: Any) -> Any:
    """The content as JSON holds it, since a pickle changes with the versions of libraries."""
    if isinstance(item, np.ndarray) and item.ndim and item.dtype.kind in "biuf":
        return {"array": [item.shape, digest(item)]}
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, list | tuple):
        return [_plain(part) for part in item]
    if isinstance(item, Mapping | Set):
        parts = item.items() if isinstance(item, Mapping) else item
        return {"unordered": sorted(map(_plain, parts), key=repr)}
    import joblib

    return {"object": joblib.hash(item)}
