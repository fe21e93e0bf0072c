"""A folder of text files, with a subfolder for each class."""

from pathlib import Path

from evaltrack._data.cells import Cells, check_size, check_unpacked, to_column
from evaltrack._data.decode import decode
from evaltrack._errors import InputError, examples

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def read_folder(folder: Path, labelled: bool) -> Cells:
    source = folder.resolve().name
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(filter(_is_visible, found), key=Path.as_posix)
    loose = [file.name for file in files if len(file.parts) == 1] if labelled else []
    files = [file for file in files if len(file.parts) > 1 or not labelled]
    if not files:
        raise InputError(
            f"The folder {source} has no text files in a subfolder for each class. "
            "To read a table, name its file."
        )
    check_size(source, len(files), 3)
    check_unpacked(source, sum((folder / file).stat().st_size for file in files))
    texts = [decode((folder / file).read_bytes()) for file in files]
    for file, text in zip(files, texts, strict=True):
        if "\0" in text.strip("\0"):
            raise InputError(f"{file.as_posix()} in {source} is not a text file. Move it away.")
    columns = {
        "file": [file.as_posix() for file in files],
        "text": texts,
        "label": [file.parts[0] if len(file.parts) > 1 else None for file in files],
    }
    return Cells(
        source,
        {name: to_column(values) for name, values in columns.items()},
        notes=[f"Not read, being in no class's subfolder: {examples(loose)}."] if loose else [],
        declared={"file": "category", "text": "text", "label": "category"},
        default_target="label",
        not_features=("file",),
    )


def _is_visible(file: Path) -> bool:
    return not any(part.startswith(".") or part.lower() in _SYSTEM_FILES for part in file.parts)
