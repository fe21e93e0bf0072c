"""The key of one fitted model. Its runs of `score` have it, under whatever name it was given."""

import os
import re
from pathlib import Path

from evaltrack._digest import digest
from evaltrack._tracking import tags
from evaltrack._tracking.registry import is_model_uri, place_of
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]+:/")


def is_outside_store(reference: str) -> bool:
    """Whether it is a model's folder, here or at an address such as s3://."""
    is_address = _ELSEWHERE.match(reference) and not reference.startswith("tag:")
    is_folder = os.path.isfile(Path(reference, "MLmodel"))  # noqa: PTH113 (it takes a long name)
    return not is_model_uri(reference) and bool(is_address or is_folder)


def key_of_saved(run: StoredRun) -> str:
    return digest("fitted", run.id, run.tags.get(tags.SAVED))


def key_of_foreign(tracker: Tracker, reference: str) -> str:
    """A folder may be overwritten, so it counts by its MLmodel file, which has a unique id."""
    if is_model_uri(reference):
        return digest("model", place_of(tracker, reference).location)
    from evaltrack._tracking.saved_models import description_file

    return digest("model", description_file(tracker, reference))
