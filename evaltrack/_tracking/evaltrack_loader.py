"""Copied into each saved model, because MLflow's loader for scikit-learn drops `params`."""

from pathlib import Path
from typing import Any

import mlflow.sklearn
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import BAD_REQUEST


class RefusedRows(MlflowException, ValueError):
    """MLflow's server tells its caller the message of no other kind of error."""


class _Served:
    def __init__(self, model: Any) -> None:
        self._model = model

    def get_raw_model(self) -> Any:
        return self._model

    def predict(self, data: Any, params: Any = None) -> Any:
        try:
            return self._model.predict(data, params)
        except ValueError as error:
            if type(error).__name__ != "InputError":  # the model has its own copy of that class
                raise
            raise RefusedRows(str(error), BAD_REQUEST) from None


def _load_pyfunc(path: str) -> Any:
    return _Served(mlflow.sklearn.load_model(Path(path).resolve().as_uri()))
