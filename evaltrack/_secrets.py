"""Recognise credentials, by their name or their form, so that they stay out of the tracker."""

import ast
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

MASK = "***"
SHORTEST = 8  # a shorter text turns up inside others by chance

# How far a name is believed. An argument's is; a dict may map the word `password` to a topic; and
# a fitted model may hold any text of the data.
Source = Literal["argument", "object", "fitted"]

_PASSWORD = re.compile(
    r"(?:^|_)(?:\w*(?:password|passwd|passphrase|secret|apikey)|pwd|(?:api|access|private)_key)s?"
    r"(?:_|\d|$)"
)
_TOKEN = re.compile(
    r"(?:token|credential|(?:^|_)(?:auth|authorization|bearer|cookie|creds|pass|pw|pat))s?_?\d*$"
)
_KEY = re.compile(r"keys?_?\d*$")
_HARMLESS_NAME = re.compile(
    r"_(?:file|path|dir|env|var|name|column|col|field|type|pattern)s?$"
    r"|(?:^|_)(?:start|end|stop|oov|unk|pad|[be]os|sep|cls|mask|special)_tokens?$"
    r"|(?:^|_)(?:cache|sort|group|partition|primary|foreign|join|lookup|index|row|column|feature"
    r"|input|output|label|text|target|s3|object|routing)_keys?$"
)
_HARMLESS_VALUE = re.compile(
    r"(?i:oauth\d)|[<\[].*[>\]]|[A-Z][A-Z_]*_(?:KEY|TOKEN|PASSWORD|SECRET)"
)
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[ _-][A-Z]?[a-z]+)*(?:_\d\d?)?")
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
    r"\b(?:sk|pk|rk|hf|gsk|r8|gh[pousr]|github_pat|glpat|xox[a-z])[-_]"
    r"(?=[\w-]*(?:[A-Z]{2}|[a-z][A-Z]|\d{5}|[a-z\d]{16}))[\w-]{10,}"
    r"|\b(?:AKIA|ASIA|AIza|dapi)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w.-]{16,}"
    r"|(?<=Bearer )(?=[a-z]*[A-Z\d])[\w.~+/=-]{8,}"
)
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])[A-Za-z\d]{20,}")
_ASSIGNED = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]+)(?:=|['"]: )b?(['"])(?P<value>[^\n]{0,4000}?)\2"""
)
# In JSON, a header or a command line.
_PAIR = re.compile(r"""(?:(?<![\w-])([\w-]+)['"]?: ?['"]?|(--[\w-]+) )([^\s'",;]{6,})""")


def redact(text: str) -> str:
    """`text` without what can be told to be a credential from the text alone."""
    for pattern in (*_IN_ADDRESS, _ISSUED):
        text = pattern.sub(MASK, text)
    return _ASSIGNED.sub(_unless_secret, text)


def _unless_secret(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    is_token = name == "token" and value[:1].isalnum()  # masking text costs little
    if not (is_token or _is_named_secret(name, value, "argument")):
        return found[0]
    return found[0][: found.start("value") - found.start()] + MASK + found[2]


def is_secret(name: str, value: str, source: Source) -> bool:
    if source == "fitted":
        has_form = bool(_ISSUED.fullmatch(value))
    else:
        is_random = source == "argument" and not re.search(r"\s", value) and _RANDOM.search(value)
        has_form = bool(is_random or _parts(value))
    is_one = has_form or _is_named_secret(name, value, source)
    return is_one and not os.path.exists(value)  # noqa: PTH110 (it takes a long name)


def _folded(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()


def _is_named_secret(name: str, value: str, source: Source) -> bool:
    name = _folded(name)
    if not value or _HARMLESS_NAME.search(name) or _HARMLESS_VALUE.fullmatch(value):
        return False
    if _folded(value) == name:  # some mappings keep each key beside its value
        return False
    is_odd, is_code = not _PLAIN_WORDS.fullmatch(value), bool(_CODE.match(value))
    if _PASSWORD.search(name):
        return source == "argument" or is_odd
    is_long = len(value) >= SHORTEST or value == MASK
    if source == "fitted":
        is_long = is_code and len(value) >= 2 * SHORTEST
    if _TOKEN.search(name):
        return (is_long and is_odd) or (source == "argument" and (is_long or is_code))
    return is_long and is_odd and bool(_KEY.search(name))


def _parts(value: str) -> list[str]:
    """The credentials inside a longer text."""
    found = [each for pattern in (*_IN_ADDRESS, _ISSUED) for each in pattern.findall(value)]
    found = [each.rpartition(":")[2] for each in found if len(each) > 3]
    for key, flag, text in _PAIR.findall(value):
        if _CODE.match(text) and _is_named_secret(key or flag, text, "object"):
            found.append(text)
    # Not a template or a regular expression for one.
    return [each for each in found if not re.search(r"[\\{}()\[\]]", each)]


def secrets_in(
    named: Mapping[Any, Any], source: Source, harmless: Collection[str] = ()
) -> dict[str, str]:
    """Each secret among the values, however nested, with its name."""
    found: dict[str, str] = {}
    for name, value, own_source in _texts(named, source):
        if value not in harmless and is_secret(name, value, own_source):
            for each in (value, *(part for part in _parts(value) if len(part) >= SHORTEST)):
                found.setdefault(each, name)
    return found


def _texts(
    named: Mapping[Any, Any], source: Source, depth: int = 0
) -> Iterator[tuple[str, str, Source]]:
    inner: Source = "object" if source == "argument" else source
    for key, value in list(named.items()) if depth < 10 else ():  # a dict may hold itself
        name = key if isinstance(key, str) else ""
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.decode("latin-1")
            yield from [(name, text, source)] * (len(text) <= 10_000)
        elif type(value) is int and source == "argument" and value > 999:
            yield from [(name, str(value), source)] * bool(_PASSWORD.search(_folded(name)))
        elif isinstance(value, Mapping):
            yield from _texts(value, inner, depth + 1)
            if _TOKEN.search(_folded(name)):  # as `cookies` or `credentials`
                yield from _texts({name: list(value.values())}, inner, depth + 1)
        elif isinstance(value, list | tuple | set | frozenset) and len(value) <= 100:
            before = None
            for item in value:
                yield from _texts({name: item}, source, depth + 1)
                # A flag or a header names what follows it.
                if isinstance(before, str) and isinstance(item, str) and _CODE.match(item):
                    yield before, item, inner
                before = item


def in_code(source: str, harmless: Collection[str] = ()) -> dict[str, str]:
    """The same for texts that are written into Python code beside a name."""
    found: dict[str, str] = {}
    for node in ast.walk(ast.parse(source)):
        pairs: list[tuple[Any, Any]] = []
        if isinstance(node, ast.keyword):
            pairs = [(node.arg, node.value)]
        elif isinstance(node, ast.Assign):
            pairs = [(ast.unparse(node.targets[0]).rstrip("']"), node.value)]
        elif isinstance(node, ast.Dict):
            pairs = list(zip(node.keys, node.values, strict=True))
        elif isinstance(node, ast.Call) and len(node.args) == 2:  # as in os.getenv(NAME, default)
            pairs = [(node.args[0], node.args[1])]
        for name, value in pairs:
            if isinstance(value, ast.Constant):
                found |= secrets_in({getattr(name, "value", name): value.value}, "object", harmless)
    return found


def in_environment() -> dict[str, str]:
    """The same for the environment's variables, which a model's code may have read."""
    stripped = ((name, value.strip()) for name, value in os.environ.items())
    return {v: name for name, v in stripped if len(v) >= SHORTEST and is_secret(name, v, "object")}


def without(secrets: Collection[str], text: str) -> str:
    """`text` with these secrets masked, and any others that show."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(repr(secret), repr(MASK))
        if len(secret) >= SHORTEST or secret.isdigit():
            text = text.replace(secret, MASK)
    return redact(text)
