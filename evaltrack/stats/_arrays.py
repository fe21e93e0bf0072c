"""A caller's arrays, checked: a test of misaligned or missing values would only look right."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._errors import InputError


def check_alpha(alpha: float) -> None:
    if not (isinstance(alpha, float | np.floating) and 0 < alpha < 1):
        raise InputError(f"`alpha` must lie between 0 and 1, such as 0.05, not {alpha!r}.")


def check_same_index(given: Mapping[str, Any]) -> None:
    """Rows are paired by position, which an index of pandas must not contradict."""
    indexed = {name: own.index for name, own in given.items() if isinstance(own, pd.Series)}
    for name, index in indexed.items():
        first, reference = next(iter(indexed.items()))
        if len(index) == len(reference) and not index.equals(reference):
            is_counted = any(own.equals(pd.RangeIndex(len(own))) for own in (index, reference))
            if not is_counted or not len(index.symmetric_difference(reference)):
                raise InputError(
                    f"{first} and {name} have different indexes, so their rows may not match. "
                    "Put them in one order with `reindex`, or give `.to_numpy()` if they are."
                )


def paired_numbers(given: Mapping[str, Any], repeats: bool = False) -> list[np.ndarray]:
    """Finite arrays of one shape: a line, or with `repeats` perhaps a line for each repeat."""
    check_same_index(given)
    arrays = {name: _numbers(name, own, repeats) for name, own in given.items()}
    if len({own.shape for own in arrays.values()}) > 1:
        shapes = ", ".join(f"{name} has {_shape(own)}" for name, own in list(arrays.items())[:6])
        raise InputError(f"The values must be paired, but {shapes}.")
    return list(arrays.values())


def _numbers(name: str, values: Any, repeats: bool) -> np.ndarray:
    try:
        array: np.ndarray = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, with none missing.") from None
    if array.ndim not in (1, 1 + repeats) or array.shape[-1] < 2 or not array.size:
        wanted = "one line of at least two values" + ", or a line for each repeat" * repeats
        raise InputError(f"{name} must be {wanted}, and has the shape {array.shape}.")
    if array.ndim == 2 and len(array) > array.shape[1]:
        raise InputError(f"{name} has the shape {array.shape}, read as repeats × rows. Give `.T`.")
    if lacking := int((~np.isfinite(array)).sum()):
        raise InputError(
            f"{name} is missing or infinite in {lacking:,} of {array.size:,} places. Leave those "
            "out for every model."
        )
    return array


def codes(name: str, labels: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Labels of folds or groups, as numbers from 0. At least two must differ."""
    array = np.asarray(labels, dtype=None if isinstance(labels, np.ndarray) else object)
    if array.shape != shape:
        raise InputError(
            f"{name} needs a label for each row, in the shape {shape}, and has {array.shape}."
        )
    try:
        numbers, distinct = pd.factorize(array.ravel())
    except TypeError:
        raise InputError(f"{name} needs a number or a name for each row.") from None
    if (numbers < 0).any():
        raise InputError(f"{name} is missing in {(numbers < 0).sum():,} rows.")
    if len(distinct) < 2:
        raise InputError(f"{name} needs at least two different labels. Otherwise leave it out.")
    return np.asarray(numbers).reshape(shape)


def _shape(array: np.ndarray) -> str:
    return " × ".join(f"{size:,}" for size in array.shape)
