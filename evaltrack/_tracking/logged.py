"""Predictions in a user's own run: written by `log_predictions`, and read to be compared."""

import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import mlflow

from evaltrack._digest import digest
from evaltrack._errors import InputError, RunError
from evaltrack._record.logged import Logged
from evaltrack._secrets import redact
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_FOLDER = "evaltrack"
SEVERAL_FOLDS = "(several)"


class Part(NamedTuple):
    """What a run's tag says of one call."""

    name: str
    repeat: str | None
    fold: str | None
    rows: str  # their fingerprint

    @property
    def key(self) -> str:
        return digest(self[:3])[:16]


def parts_of(run: StoredRun) -> list[Part]:
    own = (text for key, text in run.tags.items() if key.startswith(tags.LOGGED_PART))
    try:
        return [Part(*(json.loads(text)[key] for key in Part._fields)) for text in own]
    except (ValueError, KeyError, TypeError):
        raise RunError(f"The tags of the run {run} no longer say what it has logged.") from None


def active_run_id() -> str | None:
    run = mlflow.active_run()
    return None if run is None else str(run.info.run_id)


def write_logged(
    logged: Logged, name: str | None, repeat: str | None, fold: str | None, run_id: str | None
) -> str:
    """Into that run or the active one. As MLflow does, it starts one if need be."""
    client = mlflow.MlflowClient()
    run = StoredRun.of(client.get_run(run_id or active_run_id() or mlflow.start_run().info.run_id))
    rows = logged.lines[[key for key in ("id", "actual") if key in logged.lines]].astype(str)
    in_any_order = sorted(map(list, rows.itertuples(index=False)))
    part = Part(redact(name or run.title), repeat, fold, digest(in_any_order))
    if any(own.key == part.key and own.rows != part.rows for own in parts_of(run)):
        raise InputError(
            f"This run already has predictions of {part.name!r} for other rows, and they would be "
            "lost. Log all the test rows in one call, or give each call its own `fold`, `repeat` "
            "or `name`."
        )
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, f"{part.key}.parquet")).write_bytes(logged.as_bytes())
        client.log_artifact(run.id, str(file), _FOLDER)
    own = {tags.LOGGED_PART + part.key: json.dumps(part._asdict()), tags.LOGGED: "true"}
    own[tags.LOGGED_NAME + tags.name_key(part.name)] = "true"
    client.log_batch(
        run.id, tags=[mlflow.entities.RunTag(*each) for each in own.items()], synchronous=True
    )
    return run.id


def read_logged(tracker: Tracker, run: StoredRun, key: str) -> Logged:
    try:
        return Logged.read(tracker.fetch(run, f"{_FOLDER}/{key}.parquet"))
    except (OSError, ValueError, KeyError) as error:
        raise RunError(f"The predictions of the run {run} cannot be read: {error}.") from None


def empty_evaluation() -> Any:
    """What an evaluator of `mlflow.models.evaluate` returns if it adds no metric."""
    return mlflow.models.EvaluationResult({}, {})
