"""Messages as a Python caller should read them: with keywords where they name flags."""

import re
from typing import Any

from evaltrack._commands.command import Command
from evaltrack._commands.table import COMMANDS
from evaltrack._options import values
from evaltrack._options.declare import Declaration, declarations

_WORDS = "|".join(COMMANDS)
_PARTS = re.compile(
    # The user's own text, and whole commands to be typed, stay as they are.
    r"""(?P<kept>(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"[^"]*"|"""
    rf"\b(?:evaltrack (?:{_WORDS})|mlflow) [^`\n]*)"
    rf"|`(?P<command>{_WORDS}) --(?P<own>[a-z-]+)`"
    r"|(?<![\w/.=-])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?P<value> \w+(?:[./-]\w+)*)?"
)


def in_keywords(message: str, command: type[Command[Any]]) -> str:
    """The message with `held_out` for `--held-out`, and `blank='skip'` for `--blank skip`."""
    declared: dict[str, Declaration] = {}
    for each in (*COMMANDS.values(), command):
        declared |= declarations(each)

    def keyword(found: re.Match[str]) -> str:
        name, value = (found["own"] or found["flag"] or "").replace("-", "_"), found["value"] or ""
        if name not in declared:
            return found[0]
        given = "True" if declared[name].is_switch else _as_value(declared[name], value.strip())
        if found["command"]:
            return f"`{found['command']}({name}={given or '…'})`"
        rest = value if declared[name].is_switch or not given else ""
        return f"`{name}={given}`{rest}" if given else f"`{name}`{rest}"

    return _PARTS.sub(keyword, message)


def _as_value(declaration: Declaration, word: str) -> str | None:
    """The word after a flag as Python has it; None if it only goes on with the sentence."""
    if word.isupper():  # a placeholder
        return word
    if declaration.convert in (values.text, values.text_or_object):  # they take any word
        return repr(word) if word in ("none", "cost", "fold") or re.search(r"[./]", word) else None
    try:
        converted = declaration.convert(word)
    except ValueError:
        return None
    return repr(word) if isinstance(converted, str) else word
