"""Where evaltrack keeps files between commands."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("EVALTRACK_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "evaltrack"


def write_whole(file: Path, data: bytes) -> None:
    """The file appears complete or not at all."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
