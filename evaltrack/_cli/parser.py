"""The command line, derived from the declared options."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from evaltrack._commands.command import Command
from evaltrack._commands.table import COMMANDS
from evaltrack._errors import InputError, suggest
from evaltrack._options.coding import REGRESSION
from evaltrack._options.declare import declarations, flag
from evaltrack._options.groups import (
    CHOICE,
    CORPUS,
    EXTRAS,
    FINAL,
    ITEMS,
    MODELS,
    OUTPUT,
    PREDICTIONS,
    REGISTRY,
    SCORING,
    SPLITS,
    TRACKING,
    VERDICT,
)
from evaltrack._version import __version__

_MANY = {"runs": "[RUN …]", "models": "MODEL [MODEL …]"}
_GROUP_ORDER = (
    REGISTRY,
    "Data",
    MODELS,
    CHOICE,
    ITEMS,
    PREDICTIONS,
    SPLITS,
    SCORING,
    VERDICT,
    EXTRAS,
    FINAL,
    CORPUS,
    REGRESSION,
    OUTPUT,
    TRACKING,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _parser(name: str, description: str, examples: Sequence[str], ending: str = "") -> _Parser:
    return _Parser(
        prog=f"evaltrack {name}".strip(),
        description=description,
        epilog="examples:\n" + "".join(f"  evaltrack {line}\n" for line in examples) + ending,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )


def _overview() -> _Parser:
    listed = "".join(f"\n  {name:11}{command.__doc__}" for name, command in COMMANDS.items())
    parser = _parser(
        "",
        f"Is this model really better than that one?\n\ncommands:{listed}",
        [COMMANDS[name].examples[0] for name in ("run", "compare", "ui")],
        "\nexit status: 0 done, 1 a gate failed, 2 bad input, 3 a model or the tracker failed",
    )
    parser.usage = "evaltrack COMMAND [--help] …"
    parser.add_argument("--version", action="version", version=f"evaltrack {__version__}")
    return parser


def usage(name: str) -> str:
    operands = declarations(COMMANDS[name], "operand")
    return " ".join(["evaltrack", name, *(_MANY.get(each, each.upper()) for each in operands)])


def command_parser(name: str) -> argparse.ArgumentParser:
    command = COMMANDS[name]
    parser = _parser(name, str(command.__doc__), command.examples)
    parser.usage = f"{usage(name)} [options]"
    for operand, each in declarations(command, "operand").items():
        many: dict[str, Any] = {"nargs": "*", "default": []} if each.repeatable else {}
        parser.add_argument(operand, metavar=operand.upper(), help=each.help, **many)
    declared = declarations(command)
    titles = dict.fromkeys([*_GROUP_ORDER, *(each.group for each in declared.values())])
    groups = {title: parser.add_argument_group(title) for title in titles}
    for option, each in declared.items():
        how: dict[str, Any] = {"action": "store_true"}
        if not each.is_switch:
            how = {"action": "append" if each.repeatable else "store", "metavar": each.metavar}
        help = each.help.replace("%", "%%") + " Repeatable." * each.repeatable
        groups[each.group].add_argument(flag(option), help=help, **how)
    groups[OUTPUT].add_argument("--json", action="store_true", help="Print one JSON document.")
    return parser


def parse(arguments: Sequence[str]) -> tuple[type[Command[Any]], dict[str, Any]]:
    """The command, and its operands and options as they were typed."""
    if not arguments or arguments[0].startswith("-"):
        _overview().parse_args(arguments[:1] or ["--help"])
    name = arguments[0]
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}. {suggest(name, COMMANDS)}")
    found, rest = command_parser(name).parse_known_intermixed_args(arguments[1:])
    if unknown := [word.partition("=")[0] for word in rest if word.startswith("-")]:
        flags = ["--json", *map(flag, declarations(COMMANDS[name]))]
        raise InputError(f"`{name}` has no option {unknown[0]}. {suggest(unknown[0], flags)}")
    if rest:
        raise InputError(
            f"`{name}` did not expect {rest[0]!r}. Repeat an option for each value, and put quotes "
            "around a value with spaces."
        )
    return COMMANDS[name], vars(found)
