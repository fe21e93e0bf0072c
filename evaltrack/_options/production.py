"""The options of `register` and `list`."""

import re
from dataclasses import dataclass
from typing import Any

from evaltrack._options import values
from evaltrack._options.commands import FINAL, TRACKING, FinalizeOptions, TrackerOptions
from evaltrack._options.declare import option

REGISTRY = "The registry"


def _name(value: Any) -> str:
    name = values.text(value)
    is_plain = name.isprintable() and name == name.strip() and not name.startswith("..")
    if not is_plain or name == "." or len(name) > 256 or set(name) & set("/:@?#%\\"):
        raise ValueError("It must fit in models:/NAME@ALIAS: up to 256 characters, no / : @ ? # %.")
    return name


def _alias(value: Any) -> str:
    alias = values.text(value)
    if not re.fullmatch(r"(?!(?i:latest|v\d+)\Z)[\w-]{1,255}", alias):
        raise ValueError("Use letters, digits, _ and -. MLflow reserves latest, v1, v2 and so on.")
    return alias


@dataclass(frozen=True, kw_only=True)
class RegisterOptions(FinalizeOptions):
    name: str | None = option(REGISTRY, "NAME", "The registered model; made if it is new.", _name)
    alias: str | None = option(REGISTRY, "ALIAS", "Point this alias at the version.", _alias)
    train_on: Any = option(
        FINAL,
        "ROWS",
        "What the version is fitted on: training (default), or all the labelled rows.",
        values.one_of("training", "all"),
    )


@dataclass(frozen=True, kw_only=True)
class ListOptions(TrackerOptions):
    experiment: str | None = option(
        TRACKING, "NAME", "Only this experiment (default: MLFLOW_EXPERIMENT_NAME, else all)."
    )
