"""Options as a record keeps them, and as the command that would set them again."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from evaltrack._options.declare import declarations, flag
from evaltrack._user_code import absolute_spec, is_function_spec

IN_MEMORY = "(given in Python)"
# They change neither the result nor its meaning, and an address may hold a secret.
_INCIDENTAL = (
    *("tracking_uri", "experiment", "jobs", "dask", "resume", "reuse", "report", "export"),
    "no_log",
)


def recorded_options(options: Any) -> dict[str, Any]:
    """The options that differ from their defaults, as JSON holds them."""
    declared = declarations(type(options))
    recorded: dict[str, Any] = {}
    for name in declared:
        value = getattr(options, name)
        if not isinstance(value, str | int | float | tuple | None) or (
            isinstance(value, tuple) and not declared[name].repeatable
        ):
            recorded[name] = IN_MEMORY
        elif name in _INCIDENTAL or value == getattr(type(options), name):
            continue
        elif isinstance(value, tuple) and declared[name].names_file:
            recorded[name] = [_recorded_source(*named_source(item)) for item in value]
        elif isinstance(value, tuple):
            recorded[name] = [item if isinstance(item, str) else "=".join(item) for item in value]
        elif declared[name].names_file:
            recorded[name] = absolute_source(str(value))
        elif name == "metric" and is_function_spec(str(value)):
            recorded[name] = absolute_spec(str(value))
        else:
            recorded[name] = (
                int(value) if isinstance(value, float) and value.is_integer() else value
            )
    return recorded


def named_source(given: Any) -> tuple[str | None, Any]:
    """A name, if it has one, and a file or a table: from NAME=FILE, or a caller's pair."""
    if isinstance(given, tuple) and len(given) == 2:
        return given
    if isinstance(given, str) and "=" in given and not os.path.exists(given):  # noqa: PTH110
        name, _, file = given.rpartition("=")
        return name, file
    return None, given


def _recorded_source(name: str | None, source: Any) -> str:
    file = absolute_source(source) if isinstance(source, str | os.PathLike) else IN_MEMORY
    return file if name is None else f"{name}={file}"


def absolute_source(source: str | os.PathLike[str]) -> str:
    return (
        str(source)
        if str(source).startswith("sklearn:")
        else str(Path(source).expanduser().absolute())
    )


def command_line(start: Iterable[str], recorded: Mapping[str, Any]) -> str:
    words = ["evaltrack", *start]
    for name, value in recorded.items():
        for item in value if isinstance(value, list) else [value]:
            if item is True:
                words.append(flag(name))
            elif str(item).startswith("-"):
                words.append(f"{flag(name)}={item}")
            else:
                words += [flag(name), str(item)]
    return shlex.join(words)
