"""Converters from an option as typed, or as TOML or Python gives it, to its value.

Each raises ValueError with what it expected.
"""

import math
import numbers
import os
import re
from collections.abc import Callable, Iterable, Sized
from datetime import timedelta
from typing import Any

from evaltrack._errors import suggest
from evaltrack._secrets import MASK, is_secret

Converter = Callable[[Any], Any]
MIN_COST, TUNED = "min-cost", "tuned"
DURATIONS = {
    **{"s": "seconds", "min": "minutes", "h": "hours"},
    **{"d": "days", "w": "weeks", "mo": "months", "y": "years"},
}


def text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, str | numbers.Real) and str(value):
        return str(value)
    raise ValueError("Give one name.")


def text_or_object(value: Any) -> Any:
    """A name or path, or what Python callers may give in its place: a table, array or model."""
    return text(value) if isinstance(value, str | numbers.Real | os.PathLike) else value


def truth(value: Any) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("Give true or false.")
    return str(value).lower() == "true"


def _number(value: Any, expected: str, accepts: Callable[[float], bool]) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not (math.isfinite(number) and accepts(number)):
        raise ValueError(f"Give {expected}.")
    return number


def whole(least: int, most: int = 2**31 - 1) -> Converter:
    expected = f"a whole number from {least} to {most:,}"
    return lambda value: int(
        _number(value, expected, lambda x: x.is_integer() and least <= x <= most)
    )


def non_negative(value: Any) -> float:
    return _number(value, "a number, 0 or more", lambda x: x >= 0)


def ratio(value: Any) -> float:
    above, _, below = str(value).partition("/")
    numerator, denominator = (
        _number(part, "a ratio above 0, such as 0.25 or 1/9", lambda x: x > 0)
        for part in (above, below or 1)
    )
    return numerator / denominator


def test_level(value: Any) -> float:
    return _number(value, "a number between 0 and 0.5, such as 0.05", lambda x: 0 < x < 0.5)


def decision(value: Any) -> str | float:
    if str(value).lower() in (MIN_COST, TUNED):
        return str(value).lower()
    expected = f"a probability between 0 and 1, such as 0.3, or {TUNED}, or {MIN_COST}"
    return _number(value, expected, lambda x: 0 < x < 1)


def share_or_count(value: Any) -> float:
    expected = "a share below 1, such as 0.2, or a number of rows from 2 up"
    if isinstance(value, str) and value.endswith("%"):
        return _number(value[:-1], expected, lambda x: 0 <= x < 100) / 100
    return _number(value, expected, lambda x: 0 <= x < 1 or (x >= 2 and x.is_integer()))


def folds(value: Any) -> Any:
    if not isinstance(value, str) and hasattr(value, "split"):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = tuple(value)
        if all(isinstance(each, Sized) and len(each) == 2 for each in value):
            return value
    if str(value).lower() == "loo":
        return "loo"
    expected = "2 or more, `loo`, or 0 for a plain holdout"
    if not isinstance(value, str | numbers.Real):
        expected = "a number, a splitter, or a list of (train, test) pairs"
    return int(_number(value, expected, lambda x: x.is_integer() and (x == 0 or x >= 2)))


def gap(value: Any) -> str:
    """A number, or a whole number with one of DURATIONS after it."""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():.0f}s"
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([a-z]*)", str(value).strip().lower())
    amount, word = found.groups() if found else ("", "?")
    units = [unit for unit, name in DURATIONS.items() if word in (unit, name, name[:-1])]
    if word and not (units and amount.isdigit()):
        raise ValueError(f"Give a number, or a duration such as 30d, in {', '.join(DURATIONS)}.")
    return amount.removesuffix(".0") + "".join(units)


def jobs(value: Any) -> int | None:
    """-1 means all cores, as in scikit-learn."""
    return None if str(value) == "-1" else int(whole(1, 1024)(value))


def one_of(*choices: str) -> Converter:
    def convert(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(suggest(str(value), choices))
        return str(value).lower()

    vars(convert)["choices"] = choices  # for the keywords' types
    return convert


def key_value(value: Any) -> tuple[str, str]:
    key, separator, rest = text(value).partition("=")
    if not (separator and key.strip()):
        raise ValueError("Give KEY=VALUE.")
    return key.strip(), MASK if is_secret(key.strip(), rest, "argument") else rest


def accuracy(value: Any) -> float:
    try:
        share = share_or_count(value)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError("Give a share between 0 and 1, such as 0.9.")
    return share
