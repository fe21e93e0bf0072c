"""How an experiment looks in the MLflow UI: saved views make its runs table a leaderboard."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evaltrack._record import legacy
from evaltrack._tracking import tags
from evaltrack._tracking.descriptions import is_stamped, rewritten, stamped
from evaltrack._tracking.tracker import Tracker

VIEW_TAG = "mlflow.sharedViewState."  # and then the view's key
ALL_RUNS = "folds"
# Without it, the UI may open on its pages for generative models, with no runs in sight.
_WORKFLOW = "workflowType=machine_learning"
_LAYOUT = 2  # of a leaderboard's columns; a view with an earlier one is made anew
_SCORE_WIDTH = 350  # pixels: ten digits and their interval
_NUMBER_WIDTH = 220  # any float. The UI neither rounds one, nor shows the size of one that it cuts.
_USER = {"attributes.`User`": 100}
_SOURCE = {"attributes.`Version`": 100, "attributes.`Dataset`": 150}  # Version is the git commit
_KIND = "mlflow.experimentKind"
# Folded, the description shows one line above whichever view is open, so that is no verdict.
_HEADING = (
    "**Unfold this for each leaderboard and its latest verdict.** "
    "No scores? Choose one in the menu above. No Models on the left? Press Model training."
)
_MORE = "- The menu of views has more."
_ROUNDS = 3


@dataclass(frozen=True)
class View:
    """A leaderboard of runs that can be ranked together."""

    key: str
    name: str  # for the menu, which adds the day of its first study
    title: str  # Markdown, for the experiment's description
    metric_name: str
    higher_is_better: bool
    parts: tuple[str, ...]  # of `cv` and `held_out`; the first one ranks
    is_own: bool = True  # otherwise the experiment is another tool's, and keeps its kind

    @property
    def ranking_key(self) -> str:
        return f"{self.parts[0]}/{self.metric_name}"


def runs_url(base: str, experiment_id: str, view_key: str | None = None) -> str:
    view = f"&viewStateShareKey={view_key}" if view_key else ""
    return f"{base}/#/experiments/{experiment_id}/runs?{_WORKFLOW}{view}"


def run_url(base: str, experiment_id: str, run_id: str) -> str:
    return f"{base}/#/experiments/{experiment_id}/runs/{run_id}?{_WORKFLOW}"


def board_link(tracker: Tracker, experiment_id: str, key: str) -> str | None:
    """For a description: the link to that leaderboard, if it is saved."""
    return runs_url("", experiment_id, key)[1:] if has_view(tracker, experiment_id, key) else None


def saved_views(experiment_tags: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """The experiment's views by key. What the UI's older forms of one hold is not needed here."""
    return {
        tag.removeprefix(VIEW_TAG): _parsed(text)
        for tag, text in experiment_tags.items()
        if tag.startswith(VIEW_TAG)
    }


def _parsed(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


def ranked_view(view: View, created: int, has_older_runs: bool) -> dict[str, Any]:
    """The exact score sorts the lines, and tags show it rounded.

    The UI cannot sort by a tag's column. Their names are the same on every leaderboard, so a
    browser that keeps one's columns shows each its own score. Older runs lack those tags.
    """
    # The UI nests runs only in date order, so the ranked view leaves the folds to their models.
    ranked = {
        "orderByKey": f"metrics.`{view.ranking_key}`",
        "orderByAsc": not view.higher_is_better,
        "searchFilter": f"tags.`{tags.VIEW}` = '{view.key}' AND attributes.status != 'KILLED'",
    }
    exact = _numbers([view.ranking_key])
    widths = (exact if has_older_runs else {}) | {f"tags.`{tags.SCORE}`": _SCORE_WIDTH} | _USER
    widths |= {f"tags.`{tags.COLUMNS}`": 200, f"tags.`{tags.COULD_BE_BEST}`": 260}
    widths |= {f"tags.`{tags.HELD_OUT_SCORE}`": _SCORE_WIDTH} if len(view.parts) > 1 else {}
    widths |= _numbers(["fit_seconds"]) | _SOURCE | exact
    charts = _charts(view.metric_name, view.ranking_key, "cv" in view.parts)
    day = time.strftime("%d %b %Y", time.gmtime(created / 1000))
    return {
        "name": f"{view.name}, since {day}",
        "createdAt": created,
        "state": json.dumps(ranked | _columns(widths) | charts),
        # The UI ignores these two. The experiment's description is made from `title`.
        "title": f"{view.title}, since {day}",
        "layout": _LAYOUT,
    }


def all_runs(view: View, before: Mapping[str, Any]) -> dict[str, Any]:
    """Newest first, so nothing is ranked. It gains a column for the folds' scores in `view`."""
    metrics = list(dict.fromkeys([*before.get("metrics", ()), view.metric_name]))[-8:]
    state = json.dumps(_columns(_numbers(metrics) | _USER | _SOURCE))
    return {"name": "All runs and their folds", "createdAt": 0, "state": state, "metrics": metrics}


def _numbers(metric_keys: Iterable[str]) -> dict[str, int]:
    return {f"metrics.`{key}`": _NUMBER_WIDTH for key in metric_keys}


def _columns(widths: dict[str, int]) -> dict[str, Any]:
    return {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}


def _charts(metric_name: str, ranking_key: str, has_folds: bool) -> dict[str, Any]:
    """A first section with the charts that matter. The UI adds the other metrics below it."""
    series = [f"by_fold/{metric_name}"] * has_folds + [f"by_size/test/{metric_name}"]
    # Left unsaid, the UI smooths the lines, and shows values that were never measured.
    line = {"type": "LINE", "xAxisKey": "step", "lineSmoothness": 0, "displayPoints": True}
    charts: dict[str, Any] = {ranking_key: {"type": "BAR"}, **dict.fromkeys(series, line)}
    section = {"uuid": "leaderboard", "name": "Leaderboard", "display": True, "isReordered": True}
    return {
        "isAccordionReordered": True,
        "compareRunSections": [section],
        "compareRunCharts": [
            {"uuid": key, "metricKey": key, "metricSectionId": section["uuid"], **chart}
            for key, chart in charts.items()
        ],
    }


def has_view(tracker: Tracker, experiment_id: str, key: str) -> bool:
    return VIEW_TAG + key in tracker.experiment_tags(experiment_id)


def save_view(
    tracker: Tracker, experiment_id: str, view: View, started: int, verdict: str | None = None
) -> None:
    """A view in today's layout stays as it is, but for its `verdict`, which is Markdown."""
    if verdict is None and has_view(tracker, experiment_id, view.key):
        return
    known = tracker.experiment_tags(experiment_id, fresh=True)
    saved = saved_views(known)
    changed: dict[str, dict[str, Any]] = {}
    if view.key not in saved:
        changed[view.key] = ranked_view(view, started, legacy.FIRST_VIEW in saved)
        if view.is_own:
            changed[ALL_RUNS] = all_runs(view, saved.get(ALL_RUNS, {}))
    elif saved[view.key].get("layout", 0) < _LAYOUT:
        first = saved[view.key].get("createdAt", started)
        changed[view.key] = saved[view.key] | ranked_view(view, first, has_older_runs=True)
    if verdict is not None:
        latest = {"verdict": verdict, "updatedAt": int(time.time() * 1000)}
        changed[view.key] = {"title": view.title} | (saved | changed)[view.key] | latest
    if closed := legacy.closed_view(saved.get(legacy.FIRST_VIEW, {}), started):
        changed[legacy.FIRST_VIEW] = closed
    wanted = {VIEW_TAG + key: json.dumps(each) for key, each in changed.items()}
    wanted |= {_KIND: "custom_model_development"} if view.is_own else {}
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
    views = [item for item in saved_views(experiment_tags).items() if "title" in item[1]]
    views.sort(key=lambda item: -item[1].get("updatedAt", item[1]["createdAt"]))
    lines = [
        f"- [{view['title']}]({runs_url('', experiment_id, key).removeprefix('/')}). "
        f"{view.get('verdict', 'No verdict yet.')}"
        for key, view in views
    ]
    for count in range(len(lines), 0, -1):
        listed = "\n".join([_HEADING, "", *lines[:count], *[_MORE] * (count < len(lines))])
        if listed in (text := rewritten(old, listed)):
            return text
    return rewritten(old, "")
