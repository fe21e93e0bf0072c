"""The entry points of `mlflow run`, which passes every option as `--name value`.

The first argument is a command, or the study to run where `-P data` is left at its default.
"""

import ast
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evaltrack._cli.main import as_program, guarded, perform
from evaltrack._commands.table import COMMANDS
from evaltrack._errors import InputError
from evaltrack._models.spec import parse_spec, secrets_of
from evaltrack._options import values
from evaltrack._options.declare import declarations
from evaltrack._options.recorded import named_source
from evaltrack._tracking.store import Launcher
from evaltrack._user_code import is_function_spec


def main() -> None:
    as_program(lambda: guarded(lambda: launch(sys.argv[1:])))


def launch(arguments: Sequence[str]) -> int:
    example, names, texts = arguments[0], arguments[1::2], arguments[2::2]
    given: dict[str, Any] = {
        name.removeprefix("--").replace("-", "_"): text
        for name, text in zip(names, texts, strict=True)
    }
    folder = Path(given.pop("called_from"))
    # Taken out of the environment, or any `start_run` in a user's model would overwrite the study.
    launcher = Launcher(os.environ.pop("MLFLOW_RUN_ID"), os.environ["MLFLOW_EXPERIMENT_ID"], folder)
    command = example if example in COMMANDS else "run"
    if "tracking_uri" in given or (command == "run" and "experiment" in given):
        raise InputError(
            "Under `mlflow run` the store and the experiment are the launcher's. Set "
            "MLFLOW_TRACKING_URI, and give `mlflow run --experiment-name`."
        )
    given["json"] = _switch(given.get("json", "false"))
    if command == "run":
        given["data"] = _data(given, folder, example)
    for name, declaration in declarations(COMMANDS[command], "operand").items():
        if declaration.repeatable:
            given[name] = _listed(given.get(name, "[]"))
    for name, declaration in declarations(COMMANDS[command]).items():
        if name in given and declaration.repeatable:
            given[name] = _listed(given[name])
            for each in given[name] if declaration.names_file else ():
                _require_absolute(name, named_source(each)[1])
        elif name in given and declaration.names_file:
            _require_absolute(name, given[name])
    models = given.get("model", [])
    for spec in map(parse_spec, [models] if isinstance(models, str) else models):
        if spec.kind == "function":
            _require_absolute("model", spec.head)
        if secrets := secrets_of(spec):
            raise InputError(
                f"`mlflow run` logs each -P before evaltrack starts, so this model's "
                f"{min(secrets.values())} is now in the run {launcher.run_id}. Change that secret. "
                "Give the new one in a study file, or let the model read it from the environment."
            )
    if is_function_spec(given.get("metric", "")):
        _require_absolute("metric", given["metric"])
    if command == "run":
        given["tracking_uri"] = os.environ["MLFLOW_TRACKING_URI"]  # over a study file's own
    return perform(COMMANDS[command], given, launcher)


def _data(given: dict[str, Any], folder: Path, example: str) -> str:
    data, source = given.pop("data"), given.pop("source", None)
    if source is None:
        return example if Path(data) == folder else str(data)
    if Path(data) != folder:
        raise InputError("Give -P data or -P source, not both.")
    _require_absolute("source", source)
    return str(source)


def _switch(text: str) -> bool:
    try:
        return values.truth(text)
    except ValueError as error:
        raise InputError(f"-P json cannot be {text!r}. {error}") from None


def _listed(text: str) -> list[str]:
    """One value, or a list of them as in '["tree", "knn"]'. A name such as [red] is one value."""
    try:
        items = ast.literal_eval(text) if text.lstrip().startswith("[") else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = None
    return [str(item) for item in items] if isinstance(items, list) else [text]


def _require_absolute(name: str, path: str) -> None:
    if not (path.startswith("sklearn:") or Path(path).expanduser().is_absolute()):
        raise InputError(
            f"-P {name} needs an absolute path, not {path!r}: `mlflow run` works in the project's "
            "folder, not yours. Or put the path in a study file, and give that as -P data."
        )


if __name__ == "__main__":
    main()
