"""Study files: the options of `run` in TOML, with paths relative to the file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evaltrack._errors import InputError, suggest
from evaltrack._messages import note
from evaltrack._models.spec import EMBEDDING, parse_spec, with_arguments
from evaltrack._options.declare import build, declarations
from evaltrack._options.study import RunOptions
from evaltrack._user_code import is_function_spec

_LARGEST = 1024**2
_SPLITTING = ("held_out", "folds", "validation", "repeats", "no_stratify")
# A flag wins over the keys that it could not stand beside.
_REPLACES = {
    "folds": ("validation", "splits_from"),
    "validation": ("folds", "repeats", "splits_from"),
    "held_out": ("test_data", "splits_from"),
    "test_data": ("held_out",),
    "curve_points": ("curve_step",),
    "curve_step": ("curve_points",),
    "splits_from": _SPLITTING,
    "metric": ("lower_is_better", "higher_is_better"),
    "lower_is_better": ("higher_is_better",),
    "higher_is_better": ("lower_is_better",),
}


def with_study_file(data: Any, flags: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The data and the options, whether `data` is the data itself or a study."""
    flags = {key.replace("-", "_"): value for key, value in flags.items() if value is not None}
    file = _study_file(data)
    if file is None:
        return data, flags
    keys = _read(file)
    if "test" in keys:
        from evaltrack._record.legacy import without_fold_test

        if "test" not in (keys := without_fold_test(keys)):
            note(f"{file} names the fold test, which is gone. The rows test decides.")
    if "data" not in keys or not isinstance(keys["data"], str):
        raise InputError(f'{file} must name its data, as in: data = "reviews.csv"')
    data = keys.pop("data")
    if not data.startswith("sklearn:"):
        data = _beside(file, data)
    try:
        checked = build(RunOptions, keys)
        keys["model"] = [_model_beside(file, text) for text in checked.model]
    except InputError as error:
        raise InputError(f"In {file}: {error}") from None
    for name, declaration in declarations(RunOptions).items():
        if declaration.names_file and isinstance(keys.get(name), str):
            keys[name] = _beside(file, keys[name])
    if is_function_spec(str(keys.get("metric"))):
        keys["metric"] = _beside(file, keys["metric"])
    replaced = {key for flag in flags for key in _REPLACES.get(flag, ())}
    return data, {k: v for k, v in keys.items() if k not in replaced} | flags


def _study_file(data: Any) -> Path | None:
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(data).expanduser()
    if path.suffix.lower() == ".toml":
        return path
    # Unlike Path.is_file, this takes a name that is too long for one that does not exist.
    return path / "study.toml" if os.path.isfile(path / "study.toml") else None  # noqa: PTH113


def _read(file: Path) -> dict[str, Any]:
    from evaltrack._data.decode import decode

    if not file.is_file():
        raise InputError(f"There is no study file {file}.")
    if file.stat().st_size > _LARGEST:
        raise InputError(f"{file} is too large for a study file (the limit is 1 MB).")
    try:
        content = tomllib.loads("\n".join(decode(file.read_bytes()).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{file} is not valid TOML: {error}. Text needs straight quotes, and a path with "
            "backslashes needs single ones."
        ) from None
    allowed, keys = ["data", *declarations(RunOptions)], {}
    for key, value in content.items():
        name = key.lower().replace("-", "_")
        if name not in allowed:
            raise InputError(f"{file} has an unknown key {key!r}. {suggest(name, allowed)}")
        if name in keys:
            raise InputError(f"{file} gives {name!r} twice.")
        keys[name] = value
    return keys


def _beside(file: Path, path: str) -> str:
    return str(file.absolute().parent / Path(path.replace("\\", "/")).expanduser())


def _model_beside(file: Path, text: str) -> str:
    spec = parse_spec(text)
    encoder = spec.arguments.get("model") if spec.head == EMBEDDING else None
    if isinstance(encoder, str) and os.path.isdir(folder := _beside(file, encoder)):  # noqa: PTH112
        return f"{spec.name}={with_arguments(spec, {'model': folder})}"
    if spec.kind != "function":
        return text
    name = f"{spec.given_name}=" if spec.given_name else ""
    return name + _beside(file, spec.head) + spec.call
