"""Recognise credentials, by their name or their form, so that they stay out of the tracker."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

MASK = "***"
SHORTEST = 8  # a shorter text turns up inside others by chance

_PASSWORD = re.compile(
    r"(?:^|_)(?:\w*(?:password|passwd|passphrase|secret|apikey)|pwd|(?:api|access|private)_key)s?"
    r"(?:_|\d|$)"
)
# These also name harmless things, such as a padding token or a key to sort by.
_TOKEN = re.compile(
    r"(?:token|credential|(?:^|_)(?:auth|authorization|bearer|cookie|creds|pass|pw|pat))s?_?\d*$"
)
_KEY = re.compile(r"keys?_?\d*$")
_ABOUT_ONE = re.compile(r"_(?:file|path|dir|env|var|name|column|col|field|type|pattern)s?$")
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[ _-][A-Z]?[a-z]+)*")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])")
_IN_ADDRESS = (
    re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=://)[^/\s:@]*:[^\s]*(?=@)"),
    re.compile(
        r"(?i)(?:(?<=password=)|(?<=pwd=)|(?<=token=)|(?<=secret=)|(?<=signature=)|(?<=[?&]sig=)"
        r"|(?<=[?&]key=)|(?<=api[_-]key=)|(?<=apikey=)|(?<=accountkey=))[^&;\s'\"]+"
    ),
)
# As services issue them.
_ISSUED = re.compile(
    r"\b(?:sk|pk|rk|hf|gsk|r8|gh[pousr]|github_pat|glpat|xox[a-z])[-_](?=[\w-]*[A-Z\d])[\w-]{16,}"
    r"|\b(?:AKIA|ASIA|AIza|dapi)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w.-]{16,}"
    r"|(?<=Bearer )(?=[a-z]*[A-Z\d])[\w.~+/=-]{8,}"
)
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])[A-Za-z\d]{20,}")
_ASSIGNED = re.compile(r"""(?P<name>[\w-]{1,60})(?:=|['"]: )b?(['"])(?P<value>[^\n]{0,4000}?)\2""")


def redact(text: str) -> str:
    """`text` without what can be told to be a credential from the text alone."""
    for pattern in (*_IN_ADDRESS, _ISSUED):
        text = pattern.sub(MASK, text)
    return _ASSIGNED.sub(_unless_secret, text)


def _unless_secret(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    is_token = name.lower().endswith("token") and value[:1].isalnum()  # masking text costs little
    if not (is_token or _is_named_secret(name, value, is_argument=True)):
        return found[0]
    return found[0][: found.start("value") - found.start()] + MASK + found[2]


def is_secret(name: str, value: str, is_argument: bool = False) -> bool:
    """An argument's name is believed. A dict may instead map the word `password` to a topic."""
    is_random = is_argument and not re.search(r"\s", value) and _RANDOM.search(value)
    looks_so = _is_named_secret(name, value, is_argument) or is_random or _parts(value)
    return bool(looks_so) and not os.path.exists(value)  # noqa: PTH110 (it takes a long name)


def _is_named_secret(name: str, value: str, is_argument: bool) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    is_odd = not _PLAIN_WORDS.fullmatch(value)
    if not value or _ABOUT_ONE.search(name):
        return False
    if _PASSWORD.search(name):
        return is_argument or is_odd
    is_long = len(value) >= SHORTEST or value == MASK
    if _TOKEN.search(name) and value[0] not in "<[":
        return (is_long and (is_argument or is_odd)) or (is_argument and bool(_CODE.match(value)))
    return is_long and is_odd and bool(_KEY.search(name))


def _parts(value: str) -> list[str]:
    """The credentials inside an address or a header."""
    found = [each for pattern in (*_IN_ADDRESS, _ISSUED) for each in pattern.findall(value)]
    # Not a template or a regular expression for one.
    return [e.rpartition(":")[2] for e in found if len(e) > 3 and not re.search(r"[\\{}()\[\]]", e)]


def secrets_in(
    named: Mapping[Any, Any], are_arguments: bool, harmless: Collection[str] = ()
) -> dict[str, str]:
    """Each secret among the values, however nested, with its name."""
    found: dict[str, str] = {}
    for name, value, is_argument in _texts(named, are_arguments):
        if value not in harmless and is_secret(name, value, is_argument):
            found |= {each: name for each in _parts(value) if len(each) >= SHORTEST}
            found[value] = name
    return found


def _texts(
    named: Mapping[Any, Any], are_arguments: bool, depth: int = 0
) -> Iterator[tuple[str, str, bool]]:
    for key, value in list(named.items()) if depth < 10 else ():  # a dict may hold itself
        name = key if isinstance(key, str) else ""
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.decode("latin-1")
            yield from [(name, text, are_arguments)] * (len(text) <= 10_000)
        elif isinstance(value, Mapping):
            yield from _texts(value, False, depth + 1)
        elif isinstance(value, list | tuple | set | frozenset) and len(value) <= 100:
            for item in value:
                yield from _texts({name: item}, are_arguments, depth + 1)


def in_environment() -> dict[str, str]:
    """The same for the environment's variables, which a model's code may have read."""
    return {
        value: name
        for name, value in os.environ.items()
        if len(value) >= SHORTEST and is_secret(name, value)
    }


def without(secrets: Collection[str], text: str) -> str:
    """`text` with these secrets masked, and any others that show."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(repr(secret), repr(MASK))
        if len(secret) >= SHORTEST:
            text = text.replace(secret, MASK)
    return redact(text)
