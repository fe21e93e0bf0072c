"""A model's credentials. Its pickle names the environment variables that are to hold them.

A secret is known in three ways:

- by its name, such as `api_key`, `password`, `secret`, `token`, `auth`, or a `key` that is not a
  plain word or a column;
- by its form, such as `sk-…`, `hf_…`, `Bearer …`, a login or a key in an address, or a long random
  argument;
- as the value of an environment variable with such a name or form.

A saved model holds no secret either. If it uses one to predict, it reads the variable that held
that value during the study, or else one of its own, such as `EVALTRACK_3F9A_API_KEY`, which `run`
names. Without it, the model fails and names the variable. To refit, give the whole spec again as
`--model`. If a harmless argument is taken for a secret, rename it.

The `config` fingerprint covers a secret that the estimator holds. So a short password could be
confirmed by guessing, and a new one counts as another model. Reading it from the environment inside
`fit` and `predict` avoids both.
"""

import contextlib
import io
import os
import pickle
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from linecache import getlines
from types import CodeType
from typing import Any, NoReturn

import cloudpickle

from evaltrack._models.estimators import parameters_of
from evaltrack._secrets import SHORTEST, in_code, in_environment, secrets_in
from evaltrack._user_code import carrying_code, is_installed

_MOST_SETTINGS = 1000  # a larger dict is a vocabulary


def held_secrets(estimators: Iterable[Any], harmless: Collection[str]) -> dict[str, str]:
    """The secrets in the estimators' parameters, attributes and code, each with its name."""
    found: dict[str, str] = {}
    files: set[str] = set()
    for estimator in estimators:
        parameters = {k.rpartition("__")[2]: v for k, v in parameters_of(estimator).items()}
        found |= secrets_in(parameters, "argument", harmless)
        for part in _parts_of(estimator, dict | str | CodeType):
            if isinstance(part, CodeType):
                files.add(part.co_filename)
            else:
                named = part if isinstance(part, dict) else {"text": part}
                found = secrets_in(named, "object", harmless) | found
    for file in sorted(files):
        with contextlib.suppress(SyntaxError):  # a notebook's cell may hold more than Python
            in_file = {} if is_installed(file) else in_code("".join(getlines(file)), harmless)
            found = in_file | found
    return found


def acquired_secrets(fitted: Any, harmless: Collection[str]) -> dict[str, str]:
    """The secrets that a model has read during its fit."""
    found: dict[str, str] = {}
    for part in _parts_of(fitted, dict):
        if len(part) <= _MOST_SETTINGS:
            found = secrets_in(part, "fitted", harmless) | found
    return found


def _parts_of(value: Any, kind: Any) -> list[Any]:
    """All that its pickle would hold of that kind, the user's code included."""
    parts: dict[int, Any] = {}

    class Searcher(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            if isinstance(part, kind):
                parts[id(part)] = part

    # What cannot be pickled is never saved.
    with carrying_code(), open(os.devnull, "wb") as nowhere, contextlib.suppress(Exception):  # noqa: PTH123
        Searcher(nowhere).dump(value)
    return list(parts.values())


def variables_for(secrets: Mapping[str, str], config: str) -> dict[str, str]:
    """The variable that is to hold each. Two models must not be sent each other's keys.

    A secret that holds another, as an address does its password, needs none of its own.
    """
    variables, known = dict[str, str](), in_environment()
    for secret, name in secrets.items():
        if not any(len(each) >= SHORTEST and each in secret for each in secrets.keys() - {secret}):
            word = re.sub(r"[^A-Z\d]", "_", name.upper()).strip("_")
            variable = f"EVALTRACK_{config[:4].upper()}_{word}"
            twins = sum(each.startswith(variable) for each in variables.values())
            variables[secret] = known.get(secret, f"{variable}_{twins + 1}" if twins else variable)
    return variables


def pickled_without(variables: Mapping[str, str], value: Any) -> bytes:
    """A pickle with its code and no secret, for `Credentials.loads`. ValueError if one stays."""
    with carrying_code(standalone=True):
        content: bytes = cloudpickle.dumps(value)
        variables = in_environment() | dict(variables)
        numbers = {int(each): variables[each] for each in variables if each.isdecimal()}
        held = [each for each in variables if each.encode(errors="replace") in content]
        if not (held or numbers):
            return content
        anywhere = (re.escape(each) for each in held if len(each) >= SHORTEST)
        whole = (rf"\A{re.escape(each)}\Z" for each in held)
        choices = sorted([*anywhere, *whole], key=len, reverse=True)
        pattern = re.compile(f"({'|'.join(choices) or '(?!)'})")

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> tuple[Any, ...] | None:
                if type(part) is int and part in numbers:
                    return "int", "", numbers[part]
                text = part.decode("latin-1") if type(part) is bytes else part
                if type(text) is not str or len(pieces := pattern.split(text)) == 1:
                    return None
                pieces[1::2] = [variables[each] for each in pieces[1::2]]
                return type(part).__name__, *pieces

        Pickler(stream := io.BytesIO()).dump(value)
    content = stream.getvalue()
    if any(len(each) >= SHORTEST and each.encode(errors="replace") in content for each in held):
        raise ValueError("A secret cannot be taken out.")
    return content


class Credentials:
    """Puts a saved model's secrets back. One that is not set is missed only once it is used."""

    def __init__(self) -> None:
        self.unset: set[str] = set()
        self.missed = False

    def loads(self, content: bytes) -> Any:
        return _Unpickler(content, self).load()

    def restored(self, kind: str, *pieces: str) -> Any:
        if unset := {each for each in pieces[1::2] if not os.environ.get(each, "").strip()}:
            self.unset |= unset
            return _Unset(self)
        text = "".join(os.environ[each].strip() if n % 2 else each for n, each in enumerate(pieces))
        return int(text) if kind == "int" else text.encode("latin-1") if kind == "bytes" else text

    @contextlib.contextmanager
    def required(self) -> Iterator[None]:
        """A model that catches the error would otherwise answer with its fallback."""
        try:
            yield
        except Exception as error:
            if self.unset:
                raise self.error() from error
            raise
        if self.missed:
            raise self.error()

    def error(self) -> Exception:
        return LookupError(
            "The model was saved without its secrets. Set the environment variable "
            f"{' and '.join(sorted(self.unset))}, and load it again."
        )


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, credentials: Credentials) -> None:
        super().__init__(io.BytesIO(content))
        self._credentials = credentials

    def persistent_load(self, pid: Any) -> Any:
        return self._credentials.restored(*pid)


class _Unset:
    """Stands in for a secret."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    def _used(self, *_: Any) -> NoReturn:
        self._credentials.missed = True
        raise self._credentials.error()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr("", name):
            raise AttributeError(name)
        self._used()

    def __getattribute__(self, name: str) -> Any:
        # Or a model that tests for text would take it as having no key.
        return str if name == "__class__" else object.__getattribute__(self, name)

    def __bool__(self) -> bool:
        return True

    __str__ = __format__ = __add__ = __radd__ = __len__ = __getitem__ = __contains__ = _used
    __eq__ = __hash__ = _used
