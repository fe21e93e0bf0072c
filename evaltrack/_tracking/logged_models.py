"""A run's models as MLflow's logged models. Once ready, their files never change."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModelOutput, Metric
from mlflow.models import Model

from evaltrack._tracking import tags
from evaltrack._tracking.registry import FOLDER, MODEL, RUN, logged_models
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

# The parts of a record that describe each form. A refit on all rows has seen the held-out ones.
PARTS = {"refit": ("cv", "held_out"), "ensemble": ("cv", "held_out_ensemble"), "all": ("cv",)}


def ready_model(tracker: Tracker, run: StoredRun, form: str) -> Any:
    ready = (model for model in logged_models(tracker, run) if model.status == "READY")
    return next((model for model in ready if model.tags.get(tags.SAVED) == form), None)


def log_model(tracker: Tracker, run_id: str, folder: Path, form: str, attempt: str) -> None:
    """It can be repeated, and then completes what was cut short."""
    client = tracker.client
    stored = client.get_run(run_id)
    run = StoredRun.of(stored)
    # `runs:/ID/model` is the newest of that name, and a smaller fit must not displace a larger.
    is_main = form == "all" or run.tags.get(tags.SAVED) != "all"
    model = ready_model(tracker, run, form) or _upload(tracker, run, folder, form, is_main, attempt)
    outputs = stored.outputs.model_outputs if stored.outputs else ()
    if all(output.model_id != model.model_id for output in outputs):
        client.log_outputs(run.id, [LoggedModelOutput(model.model_id, int(form == "all"))])
    link_metrics(tracker, run, model)
    if is_main:
        client.set_tag(run.id, MODEL, f"models:/{model.model_id}")
        client.set_tag(run.id, tags.SAVED, form)


def _upload(
    tracker: Tracker, run: StoredRun, folder: Path, form: str, is_main: bool, attempt: str
) -> Any:
    client, name = tracker.client, FOLDER if is_main else f"{FOLDER}-{form}"
    own = {RUN: run.id, tags.SAVED: form, tags.NAME: run.name, tags.USER: tracker.user}
    own[tags.ATTEMPT] = attempt
    about = Model.load(folder / "MLmodel")
    if (threshold := (about.metadata or {}).get("threshold")) is not None:
        own[tags.THRESHOLD] = repr(threshold)
    params = {key: value for key, value in run.params.items() if key.startswith("model.")}
    model = client.create_logged_model(run.experiment_id, name, run.id, own, params)
    try:
        # An interrupted save or a retried request leaves one. Another attempt's may be under way.
        for other in logged_models(tracker, run):
            is_left = other.status != "READY" and other.model_id != model.model_id
            if is_left and other.tags.get(tags.ATTEMPT) == attempt:
                _discard(tracker, other)
        about.run_id, about.model_id = run.id, model.model_id
        about.save(folder / "MLmodel")
        if moved := tracker.moved_folder(model.artifact_location):
            shutil.copytree(folder, moved, dirs_exist_ok=True)
        else:
            client.log_model_artifacts(model.model_id, str(folder))
        return client.finalize_logged_model(model.model_id, "READY")
    except BaseException:
        _discard(tracker, model)
        raise


def _discard(tracker: Tracker, model: Any) -> None:
    """Not everyone who may edit may delete. One that stays is marked, and is never loaded."""
    with contextlib.suppress(Exception):
        tracker.client.once.finalize_logged_model(model.model_id, "FAILED")
        tracker.client.once.delete_logged_model(model.model_id)


def link_metrics(tracker: Tracker, run: StoredRun, model: Any) -> None:
    """Show the run's scores with the model. Sent with their first time, they are not doubled."""
    linked, metrics = {metric.key for metric in model.metrics or ()}, []
    for part in PARTS[model.tags[tags.SAVED]]:
        if keys := [key for key in run.metrics if key.startswith(f"{part}/") and key not in linked]:
            time = tracker.client.get_metric_history(run.id, keys[0])[0].timestamp
            metrics += [Metric(k, run.metrics[k], time, 0, model_id=model.model_id) for k in keys]
    if metrics:
        tracker.client.log_batch(run.id, metrics, synchronous=True)
