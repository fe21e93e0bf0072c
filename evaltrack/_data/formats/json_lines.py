"""JSON Lines: an object on each line. One JSON array of objects is read too."""

import json
import re
from collections.abc import Iterator
from typing import Any

from evaltrack._data.cells import Cells, check_size, to_column
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError

_BETWEEN = re.compile(r"[\s,\ufeff]*")


def read_json_lines(text: str, source: str) -> Cells:
    values: dict[str, list[Any]] = {}
    rows = 0
    for record in _records(text, source):
        for key, value in record.items():
            column = values.setdefault(key, [])
            column.extend([None] * (rows - len(column)))
            column.append(value)
        rows += 1
        check_size(source, rows, len(values))
    columns = (to_column(column + [None] * (rows - len(column))) for column in values.values())
    return Cells(source, dict(zip(distinct_names(values), columns, strict=True)))


def _records(text: str, source: str) -> Iterator[dict[str, Any]]:
    def skip(position: int) -> int:
        return _BETWEEN.match(text, position).end()  # type: ignore[union-attr]

    def problem(position: int, what: str) -> InputError:
        line = text.count("\n", 0, position) + 1
        return InputError(f"Line {line:,} of {source} {what}.")

    decoder = json.JSONDecoder(strict=False)
    text = text.rstrip()
    position, end = skip(0), len(text)
    if text.startswith("[", position) and text.endswith("]"):
        position, end = skip(position + 1), end - 1
    while position < end:
        if text[position] != "{":
            raise problem(position, 'is not a JSON object, such as {"text": "…", "label": "…"}')
        try:
            record, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise problem(position, f"is not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise problem(position, "is nested too deeply, or has too long a number") from None
        yield record
        position = skip(position)
