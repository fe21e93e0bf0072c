"""Keep an experiment's saved views, and the list of them in its description."""

import json
import time
from typing import Any

from evaltrack._record import legacy
from evaltrack._tracking import dashboard, tags
from evaltrack._tracking.dashboard import ALL_RUNS, VIEW_TAG, View
from evaltrack._tracking.descriptions import is_stamped, rewritten, stamped
from evaltrack._tracking.tracker import Tracker

_KIND = "mlflow.experimentKind"
# Folded, the description shows one line above whichever view is open, so that is no verdict.
_HEADING = (
    "**Unfold this for each leaderboard and its latest verdict.** "
    "If a reload hides the scores, choose the view again from the menu above."
)
_MORE = "- The menu of views has more."
_ROUNDS = 3


def has_view(tracker: Tracker, experiment_id: str, key: str) -> bool:
    return VIEW_TAG + key in tracker.experiment_tags(experiment_id)


def save_view(
    tracker: Tracker, experiment_id: str, view: View, started: int, verdict: str | None = None
) -> None:
    """A view that exists stays as it is, but for its `verdict`, which is Markdown."""
    if verdict is None and has_view(tracker, experiment_id, view.key):
        return
    known = tracker.experiment_tags(experiment_id, fresh=True)
    saved = dashboard.saved_views(known)
    changed: dict[str, dict[str, Any]] = {}
    if view.key not in saved:
        changed[view.key] = dashboard.ranked_view(view, started)
        changed[ALL_RUNS] = dashboard.all_runs(view, saved.get(ALL_RUNS, {}))
    if verdict is not None:
        latest = {"verdict": verdict, "updatedAt": int(time.time() * 1000)}
        changed[view.key] = {"title": view.title} | (saved | changed)[view.key] | latest
    if closed := legacy.closed_view(saved.get(legacy.FIRST_VIEW, {}), started):
        changed[legacy.FIRST_VIEW] = closed
    wanted = {VIEW_TAG + key: json.dumps(each) for key, each in changed.items()}
    wanted[_KIND] = "custom_model_development"
    for tag, text in wanted.items():
        if known.get(tag) != text:
            tracker.client.set_experiment_tag(experiment_id, tag, text)
    _describe(tracker, experiment_id)


def _describe(tracker: Tracker, experiment_id: str) -> None:
    """Another study may write at the same moment, so this reads back what it wrote."""
    for _ in range(_ROUNDS):
        known = tracker.experiment_tags(experiment_id, fresh=True)
        text = description(experiment_id, known)
        if text == known.get(tags.NOTE):
            return
        tracker.client.set_experiment_tag(experiment_id, tags.NOTE, text)


def description(experiment_id: str, experiment_tags: dict[str, str]) -> str:
    """The leaderboards, last used first. What people wrote is kept."""
    old = legacy.restamped(experiment_tags.get(tags.NOTE, ""), stamped)
    old = old if is_stamped(old) else f"{old}\n\n{stamped('')}"
    views = [item for item in dashboard.saved_views(experiment_tags).items() if "title" in item[1]]
    views.sort(key=lambda item: -item[1].get("updatedAt", item[1]["createdAt"]))
    lines = [
        f"- [{view['title']}]({dashboard.runs_url('', experiment_id, key).removeprefix('/')}). "
        f"{view.get('verdict', 'No verdict yet.')}"
        for key, view in views
    ]
    for count in range(len(lines), 0, -1):
        listed = "\n".join([_HEADING, "", *lines[:count], *[_MORE] * (count < len(lines))])
        if listed in (text := rewritten(old, listed)):
            return text
    return rewritten(old, "")
