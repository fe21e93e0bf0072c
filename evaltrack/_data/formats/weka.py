"""Weka's ARFF files."""

import io
import re
from typing import Any

import arff

from evaltrack._data.cells import Cells, check_size, to_column
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError

_DECLARATION = r"(?im)^[ \t]*(@attribute|@relation)[ \t]+"
_NAME_AND_TYPE = r"""(?im)^(@attribute (?:'[^'\n]*'|"[^"\n]*"|\S+))[ \t]+"""


def read_arff(text: str, source: str) -> Cells:
    text = io.StringIO(text, newline=None).read()
    text = re.sub(_DECLARATION, r"\1 ", text)
    # liac-arff knows no dates, and cuts the fractions off what is declared an integer.
    text = re.sub(_NAME_AND_TYPE + r"date\b.*$", r"\1 string", text)
    text = re.sub(_NAME_AND_TYPE + r"integer\b.*$", r"\1 numeric", text)
    width = len(re.findall(_NAME_AND_TYPE, text))
    check_size(source, text.count("\n") - width, width)
    try:
        content = arff.load(io.StringIO(text))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError(f"{source} cannot be read as ARFF: {_reason(error)}") from None
    attributes: list[tuple[str, Any]] = content["attributes"]
    names = distinct_names(name for name, _ in attributes)
    cells = Cells(source, {})
    for position, (name, (_, kind)) in enumerate(zip(names, attributes, strict=True)):
        cells.columns[name] = to_column([row[position] for row in content["data"]])
        if kind != "STRING":
            cells.declared[name] = "category" if isinstance(kind, list) else "number"
    return cells


def _reason(error: Exception) -> str:
    try:
        return " ".join(str(error).split())[:200]
    except (TypeError, ValueError):  # liac-arff's messages break on a % in the data
        return f"line {getattr(error, 'line', '?')} does not fit the declared attributes."
