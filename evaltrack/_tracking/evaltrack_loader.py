"""Copied into each saved model, because MLflow's loader for scikit-learn drops `params`."""

from pathlib import Path
from typing import Any

import mlflow.sklearn


def _load_pyfunc(path: str) -> Any:
    return mlflow.sklearn.load_model(Path(path).resolve().as_uri())
