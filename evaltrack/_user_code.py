"""Load `file.py:function`, and pickle users' code so that it runs where the file is absent."""

import contextlib
import csv
import functools
import os
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from evaltrack._errors import InputError, suggest

_FUNCTION_SPEC = re.compile(r"(?P<file>.+\.py):(?P<function>\w+)")
_LOADED = "_user_"  # begins the name of a file that `load_object` ran
_library_folders: set[str] = set()  # those in use besides the interpreter's own


def is_function_spec(text: str) -> bool:
    return _FUNCTION_SPEC.fullmatch(text) is not None


def absolute_spec(spec: str) -> str:
    file, _, name = spec.rpartition(":")
    return f"{Path(file).expanduser().resolve()}:{name}"


def load_object(spec: str) -> Any:
    """Run the file and return its function. Whatever the file raises becomes an InputError."""
    file, _, name = spec.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file!r} (looked for {path}).")
    module = ModuleType(_LOADED + path.stem)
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
    return function


def load_function(spec: str) -> Callable[..., Any]:
    """The same, for a function whose errors are errors in the input too."""
    function, path = load_object(spec), Path(absolute_spec(spec).rpartition(":")[0])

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
def _interpreters_folders() -> tuple[str, ...]:
    """All in them is installed, also where a system's packages keep no list of their files."""
    folders = {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
    folders |= {*site.getsitepackages(), site.getusersitepackages()}
    folders.discard(sys.prefix)  # Windows lists it, and a project may live there
    return tuple(folder + os.sep for folder in folders)


@functools.cache
def _installed_in(folder: Path, changed: int) -> frozenset[str]:
    """The files, or else the packages, that the distributions in a folder put there.

    An editable install lists only its link, so its source stays the user's own. `changed` keeps
    the cache fresh.
    """
    import importlib.metadata

    names: set[str] = set()
    for distribution in importlib.metadata.distributions(path=[str(folder)]):
        # `distribution.files` is many times slower, and also lists a checkout's sources.
        if record := distribution.read_text("RECORD"):
            names.update(line[0] for line in csv.reader(record.splitlines()) if line)
        elif distribution.read_text("METADATA") or distribution.read_text("installed-files.txt"):
            names.update((distribution.read_text("top_level.txt") or "").split())
    return frozenset(names)


@functools.cache
def is_installed(file: str | None) -> bool:
    if file is None:
        return False
    if file.startswith(_interpreters_folders()):
        return True
    for folder in Path(file).parents:
        with contextlib.suppress(OSError):
            inside = Path(file).relative_to(folder)
            names = _installed_in(folder, folder.stat().st_mtime_ns)
            if inside.as_posix() in names or inside.parts[0].removesuffix(".py") in names:
                _library_folders.add(str(folder))
                return True
    return False


class LibraryFolders:
    """Once unpickled, a worker finds the libraries that the user's file put on `sys.path`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_from, (sorted(_library_folders),)


def _import_from(folders: list[str]) -> LibraryFolders:
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    return LibraryFolders()


def is_users_module(name: str | None) -> bool:
    """Whether the module of that name is the user's own code, and no installed library."""
    if name is None or name == "__main__" or name.startswith(_LOADED) or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    if not isinstance(file, str) or name.partition(".")[0] == "evaltrack":
        return False
    return file.endswith(".py") and not is_installed(file)


def _own_modules() -> list[ModuleType]:
    return [
        module
        for name, module in sys.modules.copy().items()  # another thread may be importing
        if name != "__main__" and is_users_module(name) and module.__name__ == name
    ]


@contextlib.contextmanager
def carrying_code(standalone: bool = False) -> Iterator[None]:
    """Inside, cloudpickle includes the user's code; if `standalone`, what it uses of ours too."""
    import cloudpickle

    also = [sys.modules[__package__]] if standalone else []
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in (*_own_modules(), *also) if module.__name__ not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def pickle_with_code(value: object) -> bytes:
    import cloudpickle

    with carrying_code():
        return bytes(cloudpickle.dumps(value))
