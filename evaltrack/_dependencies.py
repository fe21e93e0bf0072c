"""All that some code and its values depend on, so that its results can be used again.

A `Definition` says which model this is, and may not change. This goes further and errs on the
safe side: what it cannot follow is a `doubt`, and nothing with a doubt is reused.
"""

import dis
import functools
import hashlib
import importlib.metadata
import importlib.util
import io
import itertools
import os
import pickle
import re
import sys
import types
from pathlib import Path, PurePath
from typing import Any

import cloudpickle

from evaltrack._definition import Definition, is_wrapper
from evaltrack._digest import digest
from evaltrack._user_code import is_installed, is_users_module

_REACHES_OUT = re.compile(
    r"open|read|read_\w+|readlines?|load|load_\w+|loadtxt|genfromtxt|fromfile|from_pretrained"
    r"|environ|getenv|urlopen|connect|requests|httpx|subprocess|import_module|__import__|exec"
)
_CODE = type | types.FunctionType | types.ModuleType
_LONGEST_PATH = 1000
_LARGEST_HASHED = 100_000_000  # bytes
_MOST_FILES = 2000
_ALWAYS = ("numpy", "scipy", "pandas", "sklearn", "pyarrow")


class Dependencies(Definition):
    def __init__(self, value: Any, packages: frozenset[str] = frozenset()) -> None:
        self.doubt: str | None = None
        self._paths: set[str] = set()
        self._folders = {Path()}  # from which a relative path may be meant
        try:
            super().__init__(value)
            files = {self._of_path(f / text) for text in self._paths for f in self._folders}
            versions = self._versions(self.packages | packages)
            self.fingerprint = digest(self.fingerprint, sorted(filter(None, files)), versions)
        except Exception as error:  # any object may be among the values
            self.doubt = f"a part of it cannot be examined ({type(error).__name__})"

    def _of(self, value: Any) -> Any:
        if isinstance(value, str | PurePath) and len(text := str(value)) <= _LONGEST_PATH:
            self._paths.update([text] if re.search(r"\w", text) else [])
        return super()._of(value)

    def _of_object(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):
            self._read_code(value)
            return [super()._of_object(value), value.co_exceptiontable.hex(), value.co_varnames]
        if is_wrapper(value):  # it would pickle as its name alone
            return [self._of(type(value)), self._of(value.__wrapped__)]
        return super()._of_object(value)

    def _of_code(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
        if not is_users_module(module):
            return [module, super()._of_code(value)]
        if file := getattr(value, "__globals__", vars(value)).get("__file__"):
            self._folders.add(Path(file).parent)
        attributes = vars(value) if isinstance(value, types.FunctionType) else None
        return [super()._of_code(value), self._of(attributes)]

    def _of_state(self, value: Any) -> Any:
        """A pickle, but with what the code inside it does in place of that code's name."""
        of = self._of

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, part: Any) -> str | None:
                is_followed = isinstance(part, _CODE | str | PurePath | set | frozenset)
                if part is not value and (is_followed or is_wrapper(part)):
                    return digest(of(part))
                return None

        pickler = Pickler(stream := io.BytesIO())
        pickler.dump(value)
        return digest(stream.getvalue())

    def _read_code(self, code: types.CodeType) -> None:
        if name := next(filter(_REACHES_OUT.fullmatch, code.co_names), None):
            self.doubt = f"its code uses `{name}` in {code.co_name}(), and so may read anything"
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                package = step.argval.partition(".")[0]
                found = importlib.util.find_spec(package) if package else None
                if package in sys.stdlib_module_names or is_installed(
                    found.origin if found else None
                ):
                    self.packages.add(package)
                else:
                    self.doubt = f"it imports {package or 'a module'} inside {code.co_name}()"

    def _of_path(self, path: Path) -> str | None:
        """Any text may name a file that a fit then reads."""
        if os.path.isfile(path) and path.stat().st_size <= _LARGEST_HASHED:  # noqa: PTH113
            with path.open("rb") as file:
                return digest(path.name, hashlib.file_digest(file, "sha256").hexdigest())
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long name)
            return None
        inside = [path, *itertools.islice(path.rglob("*"), _MOST_FILES)]
        if len(inside) > _MOST_FILES:
            self.doubt = f"it names the folder {str(path)!r}, which holds too much to examine"
        stats = ((str(each), each.stat()) for each in inside if each.is_file())
        return digest(sorted((name, own.st_size, own.st_mtime_ns) for name, own in stats))

    def _versions(self, packages: set[str]) -> dict[str, str]:
        versions = {name: importlib.import_module(name).__version__ for name in _ALWAYS}
        versions |= {"python": sys.version.split()[0], "evaltrack": _own_source()}
        for package in packages - versions.keys() - sys.stdlib_module_names:
            if not (distributions := _providers(package)):
                self.doubt = f"the version of {package} is unknown"
            for name in distributions:
                _add_with_requirements(name, versions)
        return versions


def contents(value: Any) -> tuple[str, list[Any]]:
    """A hash that is quick for much plain data, and the classes and functions found in it."""
    code: dict[int, Any] = {}

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, _CODE) and part is not str:
                code[id(part)] = part
                return str, (part.__name__,)
            return NotImplemented

    pickler = Pickler(stream := io.BytesIO())
    pickler.fast = True  # or the bytes would depend on which equal strings are one object
    pickler.dump(value)
    return digest(stream.getvalue()), list(code.values())


@functools.cache
def _own_source() -> str:
    """Between two releases, a checkout changes and its version does not."""
    return digest(*(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))))


def _providers(package: str) -> list[str]:
    try:
        return [importlib.metadata.distribution(package).name]
    except importlib.metadata.PackageNotFoundError:  # the full search is far slower
        return importlib.metadata.packages_distributions().get(package, [])


def _add_with_requirements(name: str, versions: dict[str, str]) -> None:
    for found in [] if name in versions else importlib.metadata.distributions(name=name):
        versions[name] = found.version
        for line in found.requires or ():
            if "extra" not in line.partition(";")[2]:
                _add_with_requirements(re.split(r"[^\w.-]", line)[0], versions)
        return
