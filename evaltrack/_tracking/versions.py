"""A run's models as MLflow's logged models, and as versions in the registry."""

import contextlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModelOutput, Metric, RunTag
from mlflow.models import Model

from evaltrack._errors import InputError
from evaltrack._tracking import tags
from evaltrack._tracking.descriptions import rewritten
from evaltrack._tracking.registry import FOLDER, MODEL, RUN, logged_models, paged, unless_missing
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker

# The parts of a record that describe each form. A refit on all rows has seen the held-out ones.
PARTS = {"refit": ("cv", "held_out"), "ensemble": ("cv", "held_out_ensemble"), "all": ("cv",)}
_VERSIONS = "mlflow.modelVersions"  # of a logged model


def ready_model(tracker: Tracker, run: StoredRun, form: str) -> Any:
    ready = (model for model in logged_models(tracker, run) if model.status == "READY")
    return next((model for model in ready if model.tags.get(tags.SAVED) == form), None)


def log_model(
    tracker: Tracker, run_id: str, folder: Path, form: str, attempt: str, description: str
) -> None:
    """Log the folder as the run's model. A repeat completes what was cut short.

    Its name is always `model`, because MLflow finds `runs:/ID/model` by that name.
    """
    client = tracker.client
    stored = client.get_run(run_id)
    run = StoredRun.of(stored)
    # `runs:/ID/model` is the newest of that name, and a smaller fit must not displace a larger.
    is_main = form == "all" or run.tags.get(tags.SAVED) != "all"
    own = {tags.SAVED: form, tags.ATTEMPT: attempt, tags.NOTE: description}
    name = FOLDER if is_main else f"{FOLDER}-{form}"
    model = ready_model(tracker, run, form) or _upload(tracker, run, folder, name, own)
    outputs = stored.outputs.model_outputs if stored.outputs else ()
    if all(output.model_id != model.model_id for output in outputs):
        client.log_outputs(run.id, [LoggedModelOutput(model.model_id, int(form == "all"))])
    link_metrics(tracker, run, model)
    if is_main:
        saved = [RunTag(MODEL, f"models:/{model.model_id}"), RunTag(tags.SAVED, form)]
        client.log_batch(run.id, tags=saved, synchronous=True)


def _upload(
    tracker: Tracker, run: StoredRun, folder: Path, name: str, own_tags: Mapping[str, str]
) -> Any:
    client = tracker.client
    own = {RUN: run.id, tags.NAME: run.name, tags.USER: tracker.user, **own_tags}
    about = Model.load(folder / "MLmodel")
    if (threshold := (about.metadata or {}).get("threshold")) is not None:
        own[tags.THRESHOLD] = repr(threshold)
    params = {key: value for key, value in run.params.items() if key.startswith("model.")}
    model = client.create_logged_model(run.experiment_id, name, run.id, own, params)
    try:
        # An interrupted save or a retried request leaves one. Another attempt's may be under way.
        for other in logged_models(tracker, run):
            is_left = other.status != "READY" and other.model_id != model.model_id
            if is_left and other.tags.get(tags.ATTEMPT) == own[tags.ATTEMPT]:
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


def require_usable_registry(tracker: Tracker) -> None:
    if tracker.has_unity_catalog:
        raise InputError(
            "Unity Catalog takes only models whose signature declares their inputs, and "
            "evaltrack's take raw rows. Set MLFLOW_REGISTRY_URI to another registry, such as "
            "`databricks` for the workspace's."
        )


def version_of(tracker: Tracker, name: str, run: StoredRun, form: str) -> Any:
    """The first version under `name` that holds this form of the run's model, if any."""
    versions = paged(tracker.client.search_model_versions, f"run_id = '{run.id}'")
    same = (each for each in versions if (each.name, each.tags.get(tags.SAVED)) == (name, form))
    return min(same, key=lambda each: int(each.version), default=None)


def source_of(tracker: Tracker, run: StoredRun, form: str) -> dict[str, str] | None:
    """Where that form is saved, if it is. Never `runs:/`, which follows the run's newest model."""
    if model := ready_model(tracker, run, form):
        link_metrics(tracker, run, model)
        # Without a server, MLflow would look the id up in the process's global store.
        source = _readable(tracker, model.artifact_location)
        is_served = tracker.address.is_server or tracker.address.is_databricks
        return {"source": model.model_uri if is_served else source, "model_id": model.model_id}
    if MODEL not in run.tags and run.tags.get(tags.SAVED) == form:  # by the first release
        return {"source": _readable(tracker, f"{run.artifact_uri}/{FOLDER}")}
    return None


def _readable(tracker: Tracker, location: str) -> str:
    moved = tracker.moved_folder(location)
    return moved.as_uri() if moved else location


def add_version(
    tracker: Tracker,
    name: str,
    run: StoredRun,
    source: Mapping[str, str],
    facts: Mapping[str, str],
    card: str,
    alias: str | None,
) -> int:
    client = tracker.client
    with contextlib.ExitStack() as undo:
        if unless_missing(client.get_registered_model, name) is None:
            try:
                client.create_registered_model(name)
                undo.callback(_remove_if_empty, tracker, name)
            except FAILURES as error:  # another process may have been quicker
                if unless_missing(client.get_registered_model, name) is None:
                    if getattr(error, "error_code", "") == "RESOURCE_ALREADY_EXISTS":
                        raise InputError(
                            f"The registered model {name!r} exists, and you may not use it. Ask "
                            "its owner for permission, or choose another --name."
                        ) from None
                    raise
        made = client.create_model_version(
            name, run_id=run.id, tags=dict(facts), description=rewritten(None, card), **source
        )
        undo.callback(_remove, tracker, name, made.version)
        # A retried request, or a colleague at the same moment, may have made its twin.
        first = version_of(tracker, name, run, facts[tags.SAVED]) or made
        if int(first.version) != int(made.version):
            _remove(tracker, name, made.version)
        if alias:
            client.set_registered_model_alias(name, alias, first.version)
        undo.pop_all()
    return int(first.version)


def renew_version(
    tracker: Tracker, version: Any, facts: Mapping[str, str], card: str, alias: str | None
) -> int:
    """A run that was sealed when it was registered may have held-out scores by now."""
    client, name, number = tracker.client, version.name, version.version
    if new := [key for key in facts if key not in version.tags]:
        client.update_model_version(name, number, rewritten(version.description, card))
        for key in new:
            client.set_model_version_tag(name, number, key, facts[key])
    if alias:
        client.set_registered_model_alias(name, alias, number)
    return int(number)


def show_version(tracker: Tracker, source: Mapping[str, str], name: str, number: int) -> None:
    """Name the version on its logged model, where the UI looks. A server does so itself."""
    if tracker.address.is_server or tracker.address.is_databricks or "model_id" not in source:
        return
    with contextlib.suppress(ValueError, *FAILURES):  # the version is sound without it
        model = tracker.client.get_logged_model(source["model_id"])
        known = json.loads(model.tags.get(_VERSIONS, "[]"))
        if (name, str(number)) not in [(each["name"], str(each["version"])) for each in known]:
            text = json.dumps([*known, {"name": name, "version": number}])
            tracker.client.set_logged_model_tags(model.model_id, {_VERSIONS: text})


def _remove(tracker: Tracker, name: str, number: str) -> None:
    with contextlib.suppress(*FAILURES):
        tracker.client.once.delete_model_version(name, number)


def _remove_if_empty(tracker: Tracker, name: str) -> None:
    with contextlib.suppress(*FAILURES):
        if not tracker.client.once.get_registered_model(name).latest_versions:
            tracker.client.once.delete_registered_model(name)
