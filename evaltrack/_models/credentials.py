"""A model's credentials. Its pickle names the environment variables that are to hold them."""

import contextlib
import io
import os
import pickle
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NoReturn

import cloudpickle

from evaltrack._models.estimators import parameters_of
from evaltrack._secrets import SHORTEST, in_environment, secrets_in
from evaltrack._user_code import carrying_code


def held_secrets(estimators: Iterable[Any], harmless: Collection[str]) -> dict[str, str]:
    """Those in the estimators' parameters, attributes and code, each with its name."""
    found: dict[str, str] = {}

    class Searcher(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> None:
            if type(part) is dict:
                found.update(secrets_in(part, False, harmless) | found)
            elif type(part) is str and part not in found:
                found.update(secrets_in({"text": part}, False, harmless))

    with carrying_code():
        for estimator in estimators:
            parameters = {k.rpartition("__")[2]: v for k, v in parameters_of(estimator).items()}
            found |= secrets_in(parameters, True, harmless)
            with contextlib.suppress(Exception):  # what cannot be pickled is never saved
                Searcher(io.BytesIO()).dump(estimator)
    return found


def pickled_without(secrets: Mapping[str, str], value: Any) -> bytes:
    """It carries its code, and is for `Credentials.loads`. ValueError if a secret would stay."""
    with carrying_code(standalone=True):
        content: bytes = cloudpickle.dumps(value)
        variables = _variables(secrets) | in_environment()
        held = [each for each in variables if each.encode(errors="replace") in content]
        if not held:
            return content
        anywhere = (re.escape(each) for each in held if len(each) >= SHORTEST)
        whole = (rf"\A{re.escape(each)}\Z" for each in held)
        pattern = re.compile(f"({'|'.join(sorted([*anywhere, *whole], key=len, reverse=True))})")

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> tuple[Any, ...] | None:
                text = part.decode("latin-1") if type(part) is bytes else part
                if type(text) is not str or len(pieces := pattern.split(text)) == 1:
                    return None
                pieces[1::2] = [variables[each] for each in pieces[1::2]]
                return type(part) is bytes, *pieces

        Pickler(stream := io.BytesIO()).dump(value)
    content = stream.getvalue()
    if any(len(each) >= SHORTEST and each.encode(errors="replace") in content for each in held):
        raise ValueError("A secret cannot be taken out.")
    return content


def _variables(secrets: Mapping[str, str]) -> dict[str, str]:
    """A secret that holds another, as an address does its password, needs none of its own."""
    variables: dict[str, str] = {}
    for secret, name in secrets.items():
        if not any(
            len(other) >= SHORTEST and other in secret for other in secrets.keys() - {secret}
        ):
            variable = "EVALTRACK_SECRET_" + re.sub(r"[^A-Z\d]", "_", name.upper()).strip("_")
            twins = sum(each.startswith(variable) for each in variables.values())
            variables[secret] = f"{variable}_{twins + 1}" if twins else variable
    return variables


class Credentials:
    """Puts a saved model's secrets back. One that is not set is missed only once it is used."""

    def __init__(self) -> None:
        self.unset: set[str] = set()
        self.missed = False

    def loads(self, content: bytes) -> Any:
        return _Unpickler(content, self).load()

    def restored(self, is_bytes: bool, *pieces: str) -> Any:
        if unset := set(pieces[1::2]) - os.environ.keys():
            self.unset |= unset
            return _Unset(self)
        text = "".join(os.environ[each] if n % 2 else each for n, each in enumerate(pieces))
        return text.encode("latin-1") if is_bytes else text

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

    def __bool__(self) -> bool:
        return True

    __str__ = __format__ = __add__ = __radd__ = __len__ = __getitem__ = __contains__ = _used
    __eq__ = __hash__ = _used
