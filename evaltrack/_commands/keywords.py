"""Messages as a Python caller should read them: with keywords where they name flags."""

import re
from typing import Any

from evaltrack._commands.command import Command
from evaltrack._commands.table import COMMANDS
from evaltrack._options import values
from evaltrack._options.declare import Declaration, declarations

_WORDS = "|".join(COMMANDS)
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"[^"]*\""""
_PARTS = re.compile(
    # The user's own text, and whole commands to be typed, stay as they are.
    rf"{_QUOTED}|\b(?:evaltrack (?:{_WORDS})|mlflow) [^`\n]*"
    rf"|`(?P<command>{_WORDS}) --(?P<own>[a-z-]+)`"
    r"|(?<![\w/.=-])--(?P<flag>[a-z]+(?:-[a-z]+)*)"
    rf"(?: (?P<value>{_QUOTED}|(?!--|\()\S+?(?=[.,;:)]*(?:\s|$))))?"
)


def in_keywords(message: str, command: type[Command[Any]]) -> str:
    """The message with `held_out` for `--held-out`, and `blank='skip'` for `--blank skip`."""
    declared: dict[str, Declaration] = {}
    for each in (*COMMANDS.values(), command):
        declared |= declarations(each)

    def keyword(found: re.Match[str]) -> str:
        name, word = (found["own"] or found["flag"] or "").replace("-", "_"), found["value"]
        if name not in declared:
            return found[0]
        if found["command"]:
            return f"`{found['command']}({name}={'True' if declared[name].is_switch else '…'})`"
        is_last = message[found.end() :][:1] in ("", ".")
        if word and (value := _as_value(declared[name], word, is_last)):
            return f"`{name}={value}`"
        return f"`{name}{'=True' * declared[name].is_switch}`" + (f" {word}" if word else "")

    return _PARTS.sub(keyword, message).replace("` `", ", ")


def _as_value(declaration: Declaration, word: str, ends_sentence: bool) -> str | None:
    """The word after a flag as Python has it; None if it only goes on with the sentence."""
    if word[0] in "'\"" or word in declaration.metavar.split():
        return word
    if declaration.convert in (values.text, values.text_or_object):  # they take any word
        is_prose = word.isalpha() and word.islower() and word not in ("none", "cost")
        return None if is_prose and not (ends_sentence and declaration.repeatable) else repr(word)
    try:
        return repr(word) if isinstance(declaration.convert(word), str) else word
    except ValueError:
        return None
