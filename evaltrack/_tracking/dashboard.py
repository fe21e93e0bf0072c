"""How an experiment looks in the MLflow UI: saved views make its runs table a leaderboard."""

import json
from typing import Any

from evaltrack._tracking import tags

_LEADERBOARD = "leaderboard"
LEADERBOARD_TAG = f"mlflow.sharedViewState.{_LEADERBOARD}"
_ATTRIBUTE_WIDTHS = {"Dataset": 150, "User": 100, "Version": 100}  # Version is the git commit


def runs_url(base: str, experiment_id: str) -> str:
    """Without the workflow type, the UI may open on a page with no runs in sight."""
    query = f"workflowType=machine_learning&viewStateShareKey={_LEADERBOARD}"
    return f"{base}/#/experiments/{experiment_id}/runs?{query}"


def experiment_tags(metric_name: str, higher_is_better: bool, ranked_on: str) -> dict[str, str]:
    """Tags that the experiment gets after each study. `ranked_on` is `cv` or `held_out`."""
    scores = [f"{part}/{metric_name}" for part in dict.fromkeys([ranked_on, "held_out"])]
    charts = _charts(metric_name, scores[0], has_folds=ranked_on == "cv")
    # The UI nests runs only in date order, so the ranked view leaves the folds to their models.
    ranked = {
        "orderByKey": f"metrics.`{scores[0]}`",
        "orderByAsc": not higher_is_better,
        "searchFilter": f"tags.`{tags.KIND}` != 'fold'",
    }
    return {
        "mlflow.experimentKind": "custom_model_development",
        **_view(_LEADERBOARD, "Leaderboard", ranked | _columns(scores) | charts),
        **_view("folds", "Models and their folds", _columns([*scores, metric_name]) | charts),
    }


def _view(key: str, name: str, state: dict[str, Any]) -> dict[str, str]:
    envelope = {"name": name, "createdAt": 0, "state": json.dumps(state)}
    return {f"mlflow.sharedViewState.{key}": json.dumps(envelope)}


def _columns(metric_keys: list[str]) -> dict[str, Any]:
    widths = {f"metrics.`{key}`": 50 + 7 * len(key) for key in metric_keys}
    widths |= {f"attributes.`{name}`": width for name, width in _ATTRIBUTE_WIDTHS.items()}
    return {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}


def _charts(metric_name: str, ranking_key: str, has_folds: bool) -> dict[str, Any]:
    """A first section with the charts that matter. The UI adds the other metrics below it."""
    series = [f"by_fold/{metric_name}"] * has_folds + [f"by_size/test/{metric_name}"]
    # Left unsaid, the UI smooths the lines, and shows values that were never measured.
    line = {"type": "LINE", "xAxisKey": "step", "lineSmoothness": 0, "displayPoints": True}
    charts: dict[str, Any] = {ranking_key: {"type": "BAR"}, **dict.fromkeys(series, line)}
    section = {"uuid": _LEADERBOARD, "name": "Leaderboard", "display": True, "isReordered": True}
    return {
        "isAccordionReordered": True,
        "compareRunSections": [section],
        "compareRunCharts": [
            {"uuid": key, "metricKey": key, "metricSectionId": _LEADERBOARD, **chart}
            for key, chart in charts.items()
        ],
    }
