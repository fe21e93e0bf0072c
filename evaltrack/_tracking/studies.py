"""A line about each study, from tags, parameters and metrics alone."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from evaltrack._messages import note
from evaltrack._tracking import tags
from evaltrack._tracking.registry import paged
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker

COLUMNS = (
    *("run_id", "experiment", "started", "user", "data", "design", "best", "best_run_id"),
    *("metric", "part", "score", "sealed", "unfinished", "registered"),
)
_IDS = 100  # in one filter


def study_lines(
    tracker: Tracker, experiment_ids: Sequence[str], limit: int | None
) -> list[dict[str, Any]]:
    found = tracker.search(experiment_ids, {tags.KIND: "study"}, page=limit or 1000)
    studies = list(itertools.islice(found, limit))
    best = _by_id(tracker, {study.tags.get(tags.BEST, "") for study in studies})
    versions = _versions(tracker)
    return [_line(tracker, s, best.get(s.tags.get(tags.BEST, "")), versions) for s in studies]


def _line(
    tracker: Tracker,
    study: StoredRun,
    best: StoredRun | None,
    versions: dict[str, list[str]] | None,
) -> dict[str, Any]:
    metric = study.tags.get(tags.METRIC)
    parts = {key.partition("/")[0] for key in best.metrics} if best else set()
    part = next((part for part in ("cv", "held_out") if part in parts), None)
    # An import is ranked among other studies' runs, whose scores may mean something else.
    own = best.metrics if best and best.tags.get(tags.STUDY) == study.id else {}
    return {
        "run_id": study.id,
        "experiment": tracker.experiment_name(study.experiment_id),
        "started": datetime.fromtimestamp(study.started // 1000, UTC).isoformat(),
        "user": study.tags.get(tags.USER),
        "data": study.tags.get(tags.DATASET),
        "design": best.params.get("study.design") if best else None,
        "best": best and best.name,
        "best_run_id": best and best.id,
        "metric": metric,
        "part": part,
        "score": own.get(f"{part}/{tags.metric_key(metric or '')}"),
        "sealed": study.params.get("study.sealed") == "True" and "held_out" not in parts,
        "unfinished": study.defect is not None,
        "registered": None if versions is None else versions.get(study.id, []),
    }


def _by_id(tracker: Tracker, run_ids: set[str]) -> dict[str, StoredRun]:
    ids = sorted(filter(str.isalnum, run_ids))
    found: dict[str, StoredRun] = {}
    for start in range(0, len(ids), _IDS):
        among = f"attributes.run_id IN ({', '.join(map(repr, ids[start : start + _IDS]))})"
        found |= {run.id: run for run in tracker.search(tracker.experiment_ids(), {}, among)}
    return found


def _versions(tracker: Tracker) -> dict[str, list[str]] | None:
    """The URIs of the versions and aliases of each study's models."""
    if tracker.has_unity_catalog:  # its searches give no tags or aliases
        note("Unity Catalog is not searched, so no study is shown as registered.")
        return None
    try:
        versions = [v for v in paged(tracker.client.search_model_versions) if v.run_id]
        aliases = {m.name: m.aliases for m in paged(tracker.client.search_registered_models)}
    except FAILURES:
        note("The model registry cannot be read, so no study is shown as registered.")
        return None
    study_of = {v.run_id: v.tags[tags.STUDY] for v in versions if tags.STUDY in v.tags}
    by_hand = _by_id(tracker, {version.run_id for version in versions} - study_of.keys())
    study_of |= {run.id: run.tags.get(tags.STUDY) for run in by_hand.values()}
    found: dict[str, list[str]] = defaultdict(list)
    for version in sorted(versions, key=lambda each: (each.name, int(each.version))):
        known = aliases.get(version.name, {})
        own = [f"@{alias}" for alias in sorted(known) if int(known[alias]) == int(version.version)]
        uris = [f"models:/{version.name}{end}" for end in (f"/{version.version}", *own)]
        found[study_of.get(version.run_id, "")] += uris
    return found
