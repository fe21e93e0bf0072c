"""Write the files that follow from the declared options and warnings."""

import dataclasses
import typing
from pathlib import Path

from evaltrack._cli.parser import usage
from evaltrack._commands.table import COMMANDS
from evaltrack._options import groups, reading, study, values
from evaltrack._options.declare import declarations, flag
from evaltrack._warnings import Caution

ROOT = Path(__file__).parent.parent
SHARED = [
    study.SplitOptions,
    reading.ReadOptions,
    groups.ScoringOptions,
    groups.VerdictOptions,
    groups.TrackerOptions,
    groups.WorkOptions,
]
ARRAYS = ("id", "group", "time", "weight", "baseline_by", "train_only")
# Python may give these as something else than what they become.
BY_METAVAR = {
    "RUN": "str | Result",
    "CLASSES": "str | float",
    "MODEL": "str | Result",
    "COL": "str | int",
    "LABEL": "str | float",
    "VALUE": "str | float",
    "URI": "str | PathLike[str]",
    "FILE": "str | PathLike[str]",
    "[NAME=]SPEC": "Any",
}
BY_CONVERTER = {
    values.key_value: "Mapping[str, object] | str",
    values.share_or_count: "float | str",
    values.ratio: "float | str",
    values.gap: "str | float | timedelta",
}


def options_page() -> str:
    lines = [
        "# Options",
        "",
        "To see one command's options with examples:",
        "",
        "```text",
        "python -m evaltrack run --help",
        "```",
        "",
        "An option is a flag, a key in a study file, a keyword argument (with `_` for `-`) and a",
        "`-P` parameter of `mlflow run`. Those marked … can be repeated. Every command also takes",
        "`--json`. `docs/generate.py` writes this page.",
    ]
    for name, command in COMMANDS.items():
        lines += ["", f"## `{usage(name)}`", "", command.__doc__, ""]
        lines += ["| Option | Meaning |", "|---|---|"]
        for option, each in declarations(command).items():
            shown = f"{flag(option)} {each.metavar}".strip()
            lines.append(f"| `{shown}`{' …' * each.repeatable} | {each.help} |")
    return "\n".join(lines) + "\n"


def warnings_page() -> str:
    lines = [
        "# Warnings",
        "",
        "Look up a warning by its code. A comparison's summary shows three at most. The report",
        "has them all, and so has `warnings` in the [JSON](cli.md#json):",
        "",
        "```text",
        "evaltrack compare --json",
        "```",
        "",
        "| Code | Meaning |",
        "|---|---|",
        *(
            f"| [`{each.code}`]({each.link}) | {each.text} |"
            for each in sorted(Caution, key=lambda each: each.code)
        ),
        "",
        "Warnings about a model's data and fits are kept in its record, so `compare` repeats them,",
        "though without the cells that they quoted. `docs/generate.py` writes this page.",
    ]
    return "\n".join(lines) + "\n"


def _accepted(owner: type, name: str) -> str:
    """The type that a Python caller may give."""
    each = declarations(owner)[name]
    hint = next(field.type for field in dataclasses.fields(owner) if field.name == name)
    own = next((part.__name__ for part in typing.get_args(hint) if part is not ...), None)
    kind = BY_CONVERTER.get(each.convert) or BY_METAVAR.get(each.metavar) or own or hint.__name__
    if hint is typing.Any or kind == "Any":
        return "Any"
    if choices := getattr(each.convert, "choices", None):
        kind = f"Literal[{', '.join(map(repr, choices))}]".replace("'", '"')
    if each.repeatable:
        kind += f" | Iterable[{kind.removeprefix('Mapping[str, object] | ')}]"
    return f"{kind} | None"


def _typed_dict(name: str, bases: list[str], types: dict[str, str]) -> str:
    body = "".join(f"    {key}: {kind}\n" for key, kind in types.items()) or "    pass\n"
    return f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):\n{body}"


def keywords_module() -> str:
    classes = [_typed_dict("Arrays", [], dict.fromkeys(ARRAYS, "Any"))]
    for owner in [*SHARED, *(each for word, each in COMMANDS.items() if word != "ui")]:
        bases = [each for each in SHARED if each is not owner and issubclass(owner, each)]
        inherited = {name for base in bases for name in declarations(base)}
        own = {n: _accepted(owner, n) for n in declarations(owner) if n not in inherited}
        names = [each.__name__.removesuffix("Options") for each in (owner, *bases)]
        arrays = ["Arrays"] * issubclass(owner, groups.SourceOptions)
        classes.append(_typed_dict(names[0], names[1:] + arrays, own))
    head = (
        '"""The types of the public functions\' options. docs/generate.py writes this file."""\n\n'
        "from collections.abc import Iterable, Mapping\n"
        "from datetime import timedelta\n"
        "from os import PathLike\n"
        "from typing import Any, Literal, TypedDict\n\n"
        "from evaltrack._result import Result\n"
    )
    return "\n\n".join([head, *classes])


def files() -> dict[Path, str]:
    return {
        ROOT / "docs" / "options.md": options_page(),
        ROOT / "docs" / "warnings.md": warnings_page(),
        ROOT / "evaltrack" / "_keywords.py": keywords_module(),
    }


if __name__ == "__main__":
    for file, text in files().items():
        file.write_text(text, encoding="utf-8")
