"""What a model's URI stands for: the place of its files, and the run that made it.

MLflow's own loaders look these up in the process's global store, whichever store they are given.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mlflow.exceptions import MlflowException

from evaltrack._errors import InputError, examples, suggest
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker, is_denied

FOLDER = "model"  # the name of a run's logged model, and the first release's folder in the run
MODEL = "evaltrack.model"  # of a run: the URI of its saved model
RUN = "evaltrack.run"  # of a logged model, because not every server can filter by its source
_VERSION = re.compile(r"models:/([^/]+)(?:/([0-9]{1,9})|(?:@|/(?=latest$))([\w-]+))")
_LOGGED = re.compile(r"models:/(m-\w+)")
_IN_RUN = re.compile(r"runs:/(\w+)/(.+?)/?")


class Place(NamedTuple):
    """Where a model's files are, and the run that made it."""

    location: str
    run_id: str | None = None
    form: str | None = None  # as `tags.SAVED`; None if evaltrack is not known to have saved it
    version: str | None = None  # as NAME/NUMBER, if the URI named one


def is_model_uri(text: str) -> bool:
    return text.startswith(("models:/", "runs:/"))


def is_version(text: str) -> bool:
    """Whether it has the form NAME@ALIAS or NAME/NUMBER."""
    return _VERSION.fullmatch(f"models:/{text}") is not None


def run_behind(tracker: Tracker, uri: str) -> StoredRun | None:
    """The run that made the model; None if evaltrack did not make it.

    The tags SAVED, MODEL and VERSION describe the model that `uri` names, which the run may have
    replaced.
    """
    place = place_of(tracker, uri)
    run = tracker.get(place.run_id) if place.run_id and place.form else None
    if run is None:
        return None
    own = {tags.SAVED: str(place.form), MODEL: place.location}
    own |= {tags.VERSION: place.version} if place.version else {}
    return dataclasses.replace(run, tags=run.tags | own)


def place_of(tracker: Tracker, uri: str) -> Place:
    if found := _LOGGED.fullmatch(uri):
        if (model := unless_missing(tracker.client.get_logged_model, found[1])) is None:
            raise InputError(f"There is no logged model {found[1]}. It may have been deleted.")
        return _of_logged(model)
    if found := _IN_RUN.fullmatch(uri):
        return _in_run(tracker, found[1], found[2])
    if found := _VERSION.fullmatch(uri):
        version = _version(tracker, *found.groups())
        return _of_version(tracker, version)._replace(version=f"{version.name}/{version.version}")
    if is_model_uri(uri):
        raise InputError(
            f"{uri!r} names no model. Write models:/NAME@ALIAS, models:/NAME/VERSION or "
            "runs:/ID/model."
        )
    return Place(uri)


def _of_logged(model: Any) -> Place:
    return Place(model.artifact_location, model.source_run_id, model.tags.get(tags.SAVED))


def _in_run(tracker: Tracker, run_id: str, path: str) -> Place:
    if (run := tracker.get(run_id)) is None:
        raise InputError(f"There is no run {run_id}.")
    if path == FOLDER and MODEL in run.tags:
        return place_of(tracker, run.tags[MODEL])
    in_folder = Place(f"{run.artifact_uri}/{path}", run.id)
    if path == FOLDER and tags.SAVED in run.tags:
        return in_folder._replace(form=run.tags[tags.SAVED])
    named = f"name = '{path}'" if re.fullmatch(r"[\w -]+", path) else None
    models = paged(tracker.client.search_logged_models, [run.experiment_id], named)
    own = (_of_logged(m) for m in models if (m.source_run_id, m.name) == (run.id, path))
    return next(own, in_folder)


def _version(tracker: Tracker, name: str, number: str | None, alias: str | None) -> Any:
    client = tracker.client
    if (model := unless_missing(client.get_registered_model, name)) is None:
        names = [each.name for each in client.search_registered_models()]
        hint = suggest(name, names) if names else "Make one with `evaltrack register`."
        raise InputError(f"There is no registered model {name!r} that you may read. {hint}")
    if alias == "latest":
        if not model.latest_versions:
            why = "Unity Catalog has no `latest`" if tracker.has_unity_catalog else "It has none"
            raise InputError(
                f"The latest version of {name!r} is unknown. {why}: give a version or an alias."
            )
        number = str(max(int(each.version) for each in model.latest_versions))
    elif alias is not None:
        if alias not in model.aliases:
            known = f"It has {examples(model.aliases)}." if model.aliases else "It has none."
            raise InputError(f"The registered model {name!r} has no alias {alias!r}. {known}")
        number = str(model.aliases[alias])
    if (version := unless_missing(client.get_model_version, name, number)) is None:
        raise InputError(f"The registered model {name!r} has no version {number}.")
    return version


def _of_version(tracker: Tracker, version: Any) -> Place:
    location = tracker.client.get_model_version_download_uri(version.name, version.version)
    if tags.SAVED in version.tags:
        return Place(location, version.run_id, version.tags[tags.SAVED])
    # Someone may have registered one of our models by MLflow's own means.
    if found := _LOGGED.fullmatch(version.source):
        model = unless_missing(tracker.client.get_logged_model, found[1])
        return _of_logged(model) if model else Place(location)
    if is_model_uri(location):
        return place_of(tracker, location)
    if version.run_id and (run := tracker.get(version.run_id)) and tags.SAVED in run.tags:
        own = [*map(_of_logged, logged_models(tracker, run)), _in_run(tracker, run.id, FOLDER)]
        return next((each for each in own if each.location == location), Place(location))
    return Place(location)


def logged_models(tracker: Tracker, run: StoredRun) -> list[Any]:
    """The models that evaltrack has saved, or begun to save, for this run."""
    own = f"tags.`{RUN}` = '{run.id}'"
    return list(paged(tracker.client.search_logged_models, [run.experiment_id], own))


def unless_missing(get: Callable[..., Any], *keys: Any) -> Any:
    """A server that denies all by default gives the same answer for what does not exist."""
    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST" or is_denied(error):
            return None
        raise


def paged(search: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    token = None
    while True:
        page = search(*arguments, **options, page_token=token)
        yield from page
        if not (token := page.token):
            return


def require_saved(tracker: Tracker, run: StoredRun) -> None:
    if run.is_baseline:
        raise InputError(f"The run {run} is a baseline, which is never saved.")
    if tags.SAVED not in run.tags and run.is_import:
        raise InputError(
            f"The run {run} holds results that were made elsewhere, and no model. For the shares "
            "of a column that a machine has coded, use `evaltrack estimate`."
        )
    if tags.SAVED not in run.tags:
        spends = "" if tags.LOOKED in run.tags else " (which opens a sealed held-out set)"
        raise InputError(
            f"The run {run} has no saved model: by default only a study's best one is "
            f"saved. Name that one, or save this one{spends}: "
            f"evaltrack finalize {run.id[:8]}{tracker.address.flags}"
        )
