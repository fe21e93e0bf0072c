"""The one guard on everything that writes a file. Found out first, and not after the work."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evaltrack._errors import InputError
from evaltrack._options.declare import declarations, flag
from evaltrack._options.recorded import named_source
from evaltrack._output import EXPORT_FILES, SHARE_FILES, is_stream
from evaltrack._tracking.address import locate
from evaltrack._tracking.local_store import ARTIFACTS

_INPUT_ENDINGS = (
    *(".csv", ".tsv", ".data", ".gz", ".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".arff"),
    *(".db", ".sqlite", ".py", ".toml"),
)


def check_outputs(options: Any, *inputs: Any) -> None:
    """Refuse outputs that cannot be written, or would overwrite an option's file or `inputs`."""
    declared = declarations(type(options))
    given = declared | declarations(type(options), "operand")
    read = [getattr(options, key) for key, each in given.items() if each.is_input]
    read += [named_source(each)[1] for own in read if type(own) is tuple for each in own]
    store = None
    if hasattr(options, "tracking_uri") and getattr(options, "scores", None) is None:
        read.append(store := locate(options.tracking_uri).file)
    for name, each in declared.items():
        if each.endings is not None and (path := getattr(options, name)) is not None:
            if store and Path(os.path.realpath(path)).is_relative_to(store.parent / ARTIFACTS):
                raise InputError(f"{flag(name)} would write into the store. Choose another folder.")
            if each.metavar == "FOLDER":
                check_folder(flag(name), Path(path), *read, *inputs)
            else:
                check_output(flag(name), Path(path), each.endings, *read, *inputs)


def check_folder(option: str, folder: Path, *inputs: Any) -> None:
    """Refuse a folder that cannot be made or written in, or that is read as data."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir():
        raise InputError(f"{option} must name a folder, and {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{option} cannot be written: {existing} is no folder to write in.")
    for source in (Path(each) for each in inputs if isinstance(each, str | os.PathLike)):
        if any(_is_same(own, source) for pattern in EXPORT_FILES for own in folder.glob(pattern)):
            raise InputError(f"{option} may overwrite {source}, which is an input.")
        # Each of its folders is a class.
        if os.path.isdir(source) and folder.resolve().is_relative_to(source.resolve()):  # noqa: PTH112
            raise InputError(f"{option} would write into {source}, which is an input.")


def share_files(
    by: Sequence[str], outputs: Iterable[str | None], inputs: Iterable[Any]
) -> dict[str, str]:
    """Where the tables of a corpus's --by go. They are named after the first of the outputs."""
    named = (Path(each) for each in outputs if each)
    if not by or not (beside := next((path for path in named if not is_stream(path)), None)):
        return {}
    files = {name: beside.with_name(f"{beside.stem}-{name}") for name in SHARE_FILES}
    for file in files.values():
        check_output("--by", file, (".csv",), *inputs)
    return {name: str(file) for name, file in files.items()}


def check_output(option: str, file: Path, endings: tuple[str, ...], *inputs: Any) -> None:
    """Refuse one such output. With no `endings`, any name will do."""
    if endings and file.suffix.lower() not in endings:
        raise InputError(f"{option} must end in {' or '.join(endings)}.")
    if file.is_dir():
        raise InputError(f"{option} must name a file, and {file} is a folder.")
    if is_stream(file):
        return
    folder = Path(os.path.realpath(file)).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{option} cannot be written: {folder} is no folder to write in.")
    if not file.is_file():
        return
    if not os.access(file, os.W_OK):
        raise InputError(f"{option} cannot be written: {file} is read-only.")
    # Data that has moved, or that Python read, is known by its ending alone.
    kind = file.resolve().suffix.lower()
    sources = [Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike)]
    members = (m for s in sources for m in (s.glob("*/*") if os.path.isdir(s) else [s]))  # noqa: PTH112
    if (kind in _INPUT_ENDINGS and kind not in endings) or any(_is_same(file, m) for m in members):
        raise InputError(
            f"{option} would overwrite {file}, which is an input. Choose another file."
        )


def _is_same(file: Path, other: Path) -> bool:
    try:
        return file.samefile(other)
    except (OSError, ValueError):
        return False
