"""The errors that stop a command, and the parts of their messages."""

import difflib
from collections.abc import Iterable, Mapping

from evaltrack._secrets import redact


class EvaltrackError(Exception):
    """The base of evaltrack's errors. The message is written for the user."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class InputError(EvaltrackError, ValueError):
    """Bad data or options. Nothing was logged."""


class RunError(EvaltrackError, RuntimeError):
    """The tracker, a worker or the disk failed. What had finished is kept."""


def examples(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted so that odd spaces and control characters show."""
    items = list(values)
    shown = ", ".join(_quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggest(given: str, allowed: Iterable[str]) -> str:
    """The end of an error message: the likeliest intended name, or else the choices."""
    by_folded = {name.casefold(): name for name in allowed}
    close = difflib.get_close_matches(given.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {examples(by_folded.values(), most=25)}."


def _quoted(value: object) -> str:
    if not isinstance(value, str):
        text = " ".join(str(value).split())
        return text[:57] + "…" if len(text) > 60 else text
    return repr(value[:57] + "…" if len(value) > 60 else str(value))


def refuse_first(reasons: Mapping[str, object]) -> None:
    """Raise the first reason whose condition is true."""
    for reason, applies in reasons.items():
        if applies:
            raise InputError(f"{reason}.")
