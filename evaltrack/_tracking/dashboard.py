"""How an experiment looks in the MLflow UI: a saved view makes its runs table a leaderboard."""

import json
from typing import Any

_VIEW = "leaderboard"
_ATTRIBUTES = ("Dataset", "User", "Version")  # Version is the git commit


def runs_url(base: str, experiment_id: str) -> str:
    """Without the workflow type, the UI may open on a page with no runs in sight."""
    query = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"{base}/#/experiments/{experiment_id}/runs?{query}"


def experiment_tags(metric_name: str, higher_is_better: bool, ranked_on: str) -> dict[str, str]:
    """Tags that the experiment gets after each study. `ranked_on` is `cv` or `held_out`."""
    scores = [f"{part}/{metric_name}" for part in dict.fromkeys([ranked_on, "held_out"])]
    columns = [f"metrics.`{key}`" for key in scores]
    columns += [f"attributes.`{name}`" for name in _ATTRIBUTES]
    state = {
        "orderByKey": columns[0],
        "orderByAsc": not higher_is_better,
        "selectedColumns": columns,
        "columnOrder": columns,
        **_charts(metric_name, scores, has_folds=ranked_on == "cv"),
    }
    view = {"name": "Leaderboard", "createdAt": 0, "state": json.dumps(state)}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{_VIEW}": json.dumps(view),
    }


def _charts(metric_name: str, scores: list[str], has_folds: bool) -> dict[str, Any]:
    """A first section with the charts that matter. The UI adds the other metrics below it."""
    lines = {f"by_size/test/{metric_name}": "by training size"}
    if has_folds:
        lines = {f"by_fold/{metric_name}": "by fold", **lines}
    charts = [("BAR", scores[0], scores[0])]
    charts += [("LINE", key, f"{metric_name} {title}") for key, title in lines.items()]
    return {
        "compareRunSections": [
            {"uuid": _VIEW, "name": "Leaderboard", "display": True, "isReordered": True}
        ],
        "isAccordionReordered": True,
        "compareRunCharts": [
            {
                "uuid": f"{_VIEW}-{number}",
                "metricSectionId": _VIEW,
                "type": kind,
                "metricKey": key,
                "displayName": title,
                "runsCountToCompare": 10,
                **({"xAxisKey": "step", "displayPoints": True} if kind == "LINE" else {}),
            }
            for number, (kind, key, title) in enumerate(charts)
        ],
    }
