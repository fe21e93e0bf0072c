"""How an experiment looks in the MLflow UI: saved views make its runs table a leaderboard."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evaltrack._tracking import tags

VIEW_TAG = "mlflow.sharedViewState."  # and then the view's key
ALL_RUNS = "folds"
# Without it, the UI may open on its pages for generative models, with no runs in sight.
_WORKFLOW = "workflowType=machine_learning"
_ATTRIBUTE_WIDTHS = {"User": 100, "Version": 100, "Dataset": 150}  # Version is the git commit


@dataclass(frozen=True)
class View:
    """A leaderboard of runs that can be ranked together."""

    key: str
    name: str  # for the menu, which is narrow
    title: str  # Markdown, for the experiment's description
    metric_name: str
    higher_is_better: bool
    parts: tuple[str, ...]  # of `cv` and `held_out`; the first one ranks


def runs_url(base: str, experiment_id: str, view_key: str | None = None) -> str:
    view = f"&viewStateShareKey={view_key}" if view_key else ""
    return f"{base}/#/experiments/{experiment_id}/runs?{_WORKFLOW}{view}"


def run_url(base: str, experiment_id: str, run_id: str) -> str:
    return f"{base}/#/experiments/{experiment_id}/runs/{run_id}?{_WORKFLOW}"


def saved_views(experiment_tags: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By key. What the UI's older forms of a view hold is not needed here."""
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


def ranked_view(view: View, now: int) -> dict[str, Any]:
    scores = [
        f"{part}/{view.metric_name}{end}" for part in view.parts for end in ("", "_low", "_high")
    ]
    # The UI nests runs only in date order, so the ranked view leaves the folds to their models.
    ranked = {
        "orderByKey": f"metrics.`{scores[0]}`",
        "orderByAsc": not view.higher_is_better,
        "searchFilter": f"tags.`{tags.VIEW}` = '{view.key}'",
    }
    state = ranked | _columns(scores) | _charts(view.metric_name, scores[0], "cv" in view.parts)
    # The UI ignores `title`, which the experiment's description is made from.
    return {"name": view.name, "createdAt": now, "state": json.dumps(state), "title": view.title}


def all_runs(view: View, before: Mapping[str, Any]) -> dict[str, Any]:
    """Newest first, so nothing is ranked. It gains a column for the folds' scores in `view`."""
    metrics = list(dict.fromkeys([*before.get("metrics", ()), view.metric_name]))[-8:]
    state = json.dumps(_columns(metrics))
    return {"name": "All runs and their folds", "createdAt": 0, "state": state, "metrics": metrics}


def _columns(metric_keys: list[str]) -> dict[str, Any]:
    widths = {f"metrics.`{key}`": 36 + 7 * len(key) for key in metric_keys}
    widths |= {f"attributes.`{name}`": width for name, width in _ATTRIBUTE_WIDTHS.items()}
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
