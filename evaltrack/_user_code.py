"""Load `file.py:function`, and pickle users' code so that it runs where the file is absent."""

import contextlib
import functools
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from evaltrack._errors import InputError, suggest

_FUNCTION_SPEC = re.compile(r"(?P<file>.+\.py):(?P<function>\w+)")
_LIBRARY_FOLDERS = tuple(
    {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
)


def is_function_spec(text: str) -> bool:
    return _FUNCTION_SPEC.fullmatch(text) is not None


def load_function(spec: str) -> Callable[..., Any]:
    """Run the file and return its function. Whatever either raises becomes an InputError."""
    file, _, name = spec.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file!r} (looked for {path}).")
    module = ModuleType(f"_user_{path.stem}")
    module.__file__ = str(path)
    with _running(path, spec):
        sys.modules[module.__name__] = module
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    function = getattr(module, name, None)
    if not callable(function):
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
        ]
        raise InputError(f"{file} has no function {name!r}. {suggest(name, own) if own else ''}")

    def call(*args: Any, **arguments: Any) -> Any:
        with _running(path, spec):
            return function(*args, **arguments)

    return call


@contextlib.contextmanager
def _running(path: Path, spec: str) -> Iterator[None]:
    """Let the file import its neighbours, then forget them, so that they pickle by value."""
    before = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec} failed with {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        for module in _own_modules():
            beside = Path(module.__file__ or "").is_relative_to(path.parent)
            if beside and module.__name__ not in before:
                del sys.modules[module.__name__]


@functools.cache
def _is_installed(file: str) -> bool:
    return file.startswith(_LIBRARY_FOLDERS) or "-packages" in file


def is_users_module(name: str | None) -> bool:
    """Whether the module of that name is the user's own code, and no installed library."""
    if name is None or name == "__main__" or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    if not isinstance(file, str) or name.partition(".")[0] == "evaltrack":
        return False
    return file.endswith(".py") and not _is_installed(file)


def _own_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if name != "__main__" and is_users_module(name) and module.__name__ == name
    ]


@contextlib.contextmanager
def carrying_code(*also: ModuleType) -> Iterator[None]:
    """Inside, cloudpickle includes the user's code, and that of the modules in `also`."""
    import cloudpickle

    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in (*_own_modules(), *also) if module.__name__ not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def pickle_with_code(value: object, *also: ModuleType) -> bytes:
    import cloudpickle

    with carrying_code(*also):
        return bytes(cloudpickle.dumps(value))
