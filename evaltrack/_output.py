"""The one writer of the user's files. It never loses what a file held."""

import contextlib
import hashlib
import itertools
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evaltrack._cache import cache_folder
from evaltrack._digest import digest
from evaltrack._errors import RunError
from evaltrack._messages import note

SHARE_FILES = ("shares.csv", "differences.csv")  # of a corpus's --by
EXPORT_FILES = (
    *("figures/*", "tables/*", "contents.csv", "methods.txt", "methods.tex", "references.bib"),
    *("warnings.txt", "results.json"),
)


def write_output(name: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """Write the file whole or not at all.

    What it held is kept under a new name, unless evaltrack wrote that and nobody has changed it.
    """
    parts = [content] if isinstance(content, bytes) else content
    try:
        if is_stream(Path(name)):
            with Path(name).open("ab") as stream:
                stream.writelines(parts)
        else:
            _replace(Path(name).resolve(), parts)
    except OSError as error:
        raise RunError(f"Cannot write {name}: {error.strerror}. Nothing in it is lost.") from None


def is_stream(file: Path) -> bool:
    """Whether it is a pipe or a device, which cannot be replaced. /dev/stdout may lead to a log."""
    return str(file).startswith(("/dev/std", "/dev/fd/")) or (file.exists() and not file.is_file())


def disown(file: Path) -> None:
    """An output that has become an input is the user's: a study may depend on it."""
    with contextlib.suppress(OSError):
        _receipt(file.resolve()).unlink()


def _replace(file: Path, parts: Iterable[bytes]) -> None:
    partial = file.with_name(f".evaltrack-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as opened:
            if file.exists():  # first, since it may be private
                shutil.copymode(file, partial)
            opened.writelines(parts)
            opened.flush()
            os.fsync(opened.fileno())
        new = file_hash(partial)
        if file.exists() and file.stat().st_size:
            old = file_hash(file)
            if old != _last_written(file):
                if old == new:
                    return
                _keep(file)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # without a receipt, the file is merely kept next time
        _receipt(file).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _receipt(file).write_text(new)


def file_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _keep(file: Path) -> None:
    for number in itertools.count(1):
        kept = file.with_name(f"{file.stem}.kept-{number}{file.suffix}")
        with contextlib.suppress(FileExistsError):
            kept.touch(exist_ok=False)  # claims the name
            break
    try:
        file.replace(kept)
    except OSError:
        kept.unlink()
        raise
    note(f"{file.name} may hold someone's work, so the old file is kept as {kept}.")


def _receipt(file: Path) -> Path:
    return cache_folder() / "outputs" / digest(str(file))


def _last_written(file: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        return _receipt(file).read_text()
    return None


def write_table(name: str | None, table: Any) -> None:
    """Write the DataFrame as Excel or CSV, by the name's ending, if there is a name."""
    from evaltrack._spreadsheet import csv_parts, xlsx_bytes

    if name:
        write_output(
            name, xlsx_bytes(table) if name.lower().endswith(".xlsx") else csv_parts(table)
        )
