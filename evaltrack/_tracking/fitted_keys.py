"""The key of one fitted model. Its runs of `score` have it, under whatever name it was given."""

import contextlib
import dataclasses
import os
import re
from pathlib import Path

from evaltrack._digest import digest
from evaltrack._errors import InputError
from evaltrack._tracking import tags
from evaltrack._tracking.registry import MODEL, is_model_uri, place_of, run_behind
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:/")


def is_outside_store(reference: str) -> bool:
    """Whether it is a model's folder, here or at an address such as s3://."""
    is_address = _ELSEWHERE.match(reference) and not reference.startswith("tag:")
    is_folder = os.path.isfile(Path(reference, "MLmodel"))  # noqa: PTH113 (it takes a long name)
    return not is_model_uri(reference) and bool(is_address or is_folder)


def identify(tracker: Tracker, location: str) -> tuple[str, StoredRun | None]:
    """The key of the model at a URI or in a folder, and its run if this store has one.

    A folder may be overwritten, so it counts by its MLmodel file, which has a unique id.
    """
    if is_model_uri(location):
        run = run_behind(tracker, location)
        return key_of_saved(run) if run else digest(
            "model", place_of(tracker, location).location
        ), run
    from evaltrack._tracking.saved_models import description_file

    description, run = description_file(tracker, location), None
    if found := re.search(rb"(?m)^model_id: (m-\w+)", description):
        with contextlib.suppress(InputError):  # it is from another store
            run = run_behind(tracker, f"models:/{found[1].decode()}")
    if run is None:
        return digest("model", description), None
    return key_of_saved(run), dataclasses.replace(run, tags=run.tags | {MODEL: location})


def key_of_saved(run: StoredRun) -> str:
    return digest("fitted", run.id, run.tags.get(tags.SAVED))
