"""What defines an estimator, as plain data: for fingerprints, and to find shared steps."""

import functools
import re
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np

from evaltrack._digest import digest
from evaltrack._user_code import is_users_module

_BOOKKEEPING = {"__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "_abc_impl"}


class Definition:
    """A fingerprint of any value.

    Library code counts by its name, and the user's own code by what it does.
    """

    def __init__(self, value: Any) -> None:
        self.packages: set[str] = set()
        self._open: list[int] = []
        self._seen_code: dict[int, int] = {}
        self.fingerprint = digest(self._of(value))

    def _of(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str | bytes | complex):
            return repr(value.item() if isinstance(value, np.generic) else value)
        if id(value) in self._open:
            return "cycle"
        self._open.append(id(value))
        try:
            return self._of_object(value)
        finally:
            self._open.pop()

    def _of_object(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return [type(value).__name__, *map(self._of, value)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(digest(self._of(item)) for item in value)]
        if type(value) is dict:
            return ["dict", *([self._of(key), self._of(item)] for key, item in value.items())]
        if isinstance(value, np.ndarray | np.generic):
            return ["array", self._of(value.tolist())]
        if isinstance(value, re.Pattern):
            return ["pattern", self._of(value.pattern), value.flags]
        if isinstance(value, types.CodeType):
            return [value.co_code.hex(), self._of(value.co_consts), value.co_names]
        if isinstance(value, functools.partial):
            return ["partial", self._of((value.func, value.args, value.keywords))]
        if isinstance(value, types.MethodType):
            return ["method", self._of((value.__func__, value.__self__))]
        if isinstance(value, staticmethod | classmethod):
            return self._of(value.__func__)
        if isinstance(value, property):
            return self._of(value.fget)
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            return self._of_code(value)
        if hasattr(value, "rvs") and hasattr(value, "kwds"):  # it holds the global random state
            return ["distribution", self._of((type(value.dist), value.args, value.kwds))]
        if is_catboost(value):  # it holds a compiled object, known only by its address
            return [self._of(type(value)), self._of(dict(sorted(value.__getstate__().items())))]
        if hasattr(value, "get_params") and hasattr(value, "__dict__"):
            return [self._of(type(value)), self._of(dict(sorted(vars(value).items())))]
        return [self._of(type(value)), self._of_state(value)]

    def _of_state(self, value: Any) -> Any:
        """What pickling keeps of it. Pickled bytes themselves differ from process to process."""
        try:
            if is_users_module(type(value).__module__):
                return self._of(value.__getstate__())
            return digest(cloudpickle.dumps(value))
        except Exception:  # the repr of a cached function holds its address
            return self._of(value.__wrapped__) if is_wrapper(value) else repr(value)

    def _of_code(self, value: Any) -> Any:
        is_module = isinstance(value, types.ModuleType)
        module = value.__name__ if is_module else value.__module__
        name = "" if is_module else value.__qualname__
        if not is_users_module(module):
            self.packages.add(module.partition(".")[0])
            made_on_the_fly = isinstance(value, types.FunctionType) and "<" in name
            return [
                module.partition(".")[0],
                name,
                self._of(_cells(value)) if made_on_the_fly else 0,
            ]
        if id(value) in self._seen_code:
            return self._seen_code[id(value)]
        self._seen_code[id(value)] = len(self._seen_code)
        if isinstance(value, types.FunctionType):
            scope = value.__globals__
            used = {key: scope[key] for key in _names(value.__code__) if key in scope}
            defaults = value.__defaults__, value.__kwdefaults__
            return self._of((value.__code__, defaults, _cells(value), used))
        own = {
            key: item
            for key, item in sorted(vars(value).items())
            if key not in _BOOKKEEPING
            and (isinstance(item, types.FunctionType) or not key.startswith("__"))
        }
        return [name, self._of(getattr(value, "__bases__", ())), self._of(own)]


def is_catboost(value: Any) -> bool:
    return any(base.__module__.startswith("catboost.") for base in type(value).__mro__)


def is_wrapper(value: Any) -> bool:
    """Whether it is an object around a function, as a cached function is."""
    is_code = isinstance(value, type | types.FunctionType | types.ModuleType)
    return not is_code and "__wrapped__" in getattr(value, "__dict__", ())


def _cells(function: types.FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
