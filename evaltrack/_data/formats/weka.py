"""Weka's ARFF files."""

import io
import re
from typing import Any

import arff

from evaltrack._data.cells import Cells, check_size, to_column
from evaltrack._data.names import distinct_names
from evaltrack._errors import InputError

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# Only after a space or a closing sign, so that the value 5% stays one.
_COMMENT = re.compile(rf"""(?m)({_QUOTED})|(?<![^\s'"}}])%.*""")
_RELATION = re.compile(r"(?im)^[ \t]*@relation[ \t].*")
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]++)[ \t]*(.*)")
_DATA = re.compile(r"(?im)^[ \t]*(?=@data)|\Z")
_SEPARATOR = re.compile(rf"({_QUOTED})|(?<=[^\s,{{])[ \t]++(?=[^\s,}}])")


def read_arff(text: str, source: str) -> Cells:
    text = io.StringIO(text, newline=None).read()
    head, body = _DATA.split(_COMMENT.sub(r"\1", text), maxsplit=1)
    written: list[str] = []

    def declaration(found: re.Match[str]) -> str:
        """liac-arff cuts quoted names short, knows no dates, and cuts fractions off integers."""
        name, kind = found.groups()
        written.append(re.sub(r"\\(['\"\\%])", r"\1", name[1:-1]) if name[0] in "'\"" else name)
        kind = re.sub(r"(?i)^integer\b.*", "numeric", re.sub(r"(?i)^date\b.*", "string", kind))
        return f"@attribute a{len(written)} {kind}"

    head = _ATTRIBUTE.sub(declaration, _RELATION.sub("@relation data", head))
    check_size(source, body.count("\n"), len(written))
    text = head + "\n".join(map(_with_commas, body.split("\n")))
    try:
        content = arff.load(io.StringIO(text))
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError(f"{source} cannot be read as ARFF: {_reason(error)}") from None
    attributes: list[tuple[str, Any]] = content["attributes"]
    names = distinct_names(written)
    cells = Cells(source, {})
    for position, (name, (_, kind)) in enumerate(zip(names, attributes, strict=True)):
        cells.columns[name] = to_column([row[position] for row in content["data"]])
        if kind != "STRING":
            cells.declared[name] = "category" if isinstance(kind, list) else "number"
    return cells


def _with_commas(line: str) -> str:
    """Weka also takes tabs and spaces between values. In a sparse row, they follow an index."""
    if line.lstrip().startswith("{") or ("\t" not in line and "," in line):
        return line
    return _SEPARATOR.sub(lambda found: found[1] or ",", line)


def _reason(error: Exception) -> str:
    try:
        return " ".join(str(error).split())[:200]
    except (TypeError, ValueError):  # liac-arff's messages break on a % in the data
        return f"line {getattr(error, 'line', '?')} does not fit the declared attributes."
