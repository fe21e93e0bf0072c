"""Whether two columns of numbers can be in one unit. Saved models carry this module."""

import numpy as np

from evaltrack._data.numbers import CURRENCIES


def largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def unit_change(then: str | None, now: str | None, most_then: float, most_now: float) -> str | None:
    """The end of a sentence about the later column, if they cannot. None is for plain numbers."""
    if _folded(then) == _folded(now):
        return None
    if now is None:  # as a program would send them; but 12% was read as 0.12
        is_same = then != "%" or most_now <= max(1, 2 * most_then)
    elif then is None:  # a spreadsheet's format adds these signs
        is_same = now in CURRENCIES or (now == "%" and most_then <= 1)
    else:
        is_same = False
    was, has = ("no unit" if unit is None else f"the unit {unit!r}" for unit in (then, now))
    return None if is_same else f"has {has}, and had {was} in training"


def _folded(unit: str | None) -> str | None:
    """The same for `Months` and `month`, but not for mW and MW."""
    if unit is None or len(unit) <= 2:
        return unit
    return unit.casefold().rstrip(".").removesuffix("s")
