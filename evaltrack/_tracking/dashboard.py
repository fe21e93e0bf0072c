"""How an experiment looks in the MLflow UI."""


def runs_url(base: str, experiment_id: str) -> str:
    """Without the query, the UI may open on a view with no runs in sight."""
    return f"{base}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"


def experiment_tags(metric_name: str, higher_is_better: bool, ranked_on: str) -> dict[str, str]:
    """Tags that the experiment gets after each study. `ranked_on` is `cv` or `held_out`."""
    return {"mlflow.experimentKind": "custom_model_development"}
