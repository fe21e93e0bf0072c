"""Make a version in the model registry: whole, or not at all."""

import contextlib
from collections.abc import Mapping
from typing import Any

from evaltrack._errors import InputError
from evaltrack._tracking import tags
from evaltrack._tracking.descriptions import rewritten
from evaltrack._tracking.logged_models import link_metrics, ready_model
from evaltrack._tracking.registry import FOLDER, MODEL, paged, unless_missing
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker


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


def _remove(tracker: Tracker, name: str, number: str) -> None:
    with contextlib.suppress(*FAILURES):
        tracker.client.once.delete_model_version(name, number)


def _remove_if_empty(tracker: Tracker, name: str) -> None:
    with contextlib.suppress(*FAILURES):
        if not tracker.client.once.get_registered_model(name).latest_versions:
            tracker.client.once.delete_registered_model(name)
