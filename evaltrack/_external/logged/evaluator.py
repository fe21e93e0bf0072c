"""The evaluator `evaltrack` of `mlflow.models.evaluate`. MLflow imports this, so it is light."""

import inspect
from typing import Any

from evaltrack._errors import InputError, suggest

_SETTINGS = ("name", "ids", "probabilities", "fold", "repeat", "groups", "by")


class Evaluator:
    """Logs the evaluated predictions as `log_predictions` does, whose keywords are its config."""

    @classmethod
    def can_evaluate(cls, **_: Any) -> bool:
        """Only if it was named. MLflow does not pass that on, so its own argument must tell."""
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            is_mlflows = frame.f_globals.get("__name__", "").startswith("mlflow.")
            if is_mlflows and frame.f_code.co_name == "evaluate" and "evaluators" in frame.f_locals:
                return frame.f_locals["evaluators"] is not None
        return False

    def evaluate(
        self, *, model_type: str, dataset: Any, run_id: str, evaluator_config: Any, **given: Any
    ) -> Any:
        from evaltrack._external.logged.arrays import log_arrays
        from evaltrack._tracking.logged import empty_evaluation

        settings, model = dict(evaluator_config or {}), given.get("model")
        for key in settings.keys() - _SETTINGS:
            raise InputError(f"The evaluator has no setting {key!r}. {suggest(key, _SETTINGS)}")
        if model_type not in ("classifier", "regressor") or dataset.labels_data is None:
            raise InputError("The evaluator needs `targets`, and a classifier or a regressor.")
        rows, predicted = dataset.features_data, dataset.predictions_data
        named = {k: v for k in ("ids", "groups", "fold") if isinstance(v := settings.get(k), str)}
        for key, name in named.items():
            if name not in getattr(rows, "columns", ()):
                raise InputError(
                    f"The evaluated features have no column {name!r}. Give `{key}` as an array."
                )
            settings[key] = rows[name].to_numpy()
        if model is not None:
            own = _estimator(model)
            if named and hasattr(own, "feature_names_in_"):
                rows = rows.drop(columns=[*set(named.values()) - set(own.feature_names_in_)])
            predicted = model.predict(rows.copy())
            columns = getattr(predicted, "columns", ())
            if (column := given.get("predictions") or "predicted") in columns:
                predicted = predicted[column]
            if model_type == "classifier" and "probabilities" not in settings:
                settings["probabilities"] = _probabilities(own, rows)
        log_arrays(dataset.labels_data, predicted, run_id=run_id, **settings)
        return empty_evaluation()


def _estimator(model: Any) -> Any:
    """What is behind a pyfunc model, if its flavour tells."""
    try:
        return model.get_raw_model()
    except (AttributeError, NotImplementedError):
        return None


def _probabilities(own: Any, rows: Any) -> Any:
    """Those of a scikit-learn classifier."""
    import pandas as pd

    if not (hasattr(own, "predict_proba") and hasattr(own, "classes_")):
        return None
    rows = rows[list(own.feature_names_in_)] if hasattr(own, "feature_names_in_") else rows
    return pd.DataFrame(own.predict_proba(rows), columns=own.classes_).set_axis(
        getattr(rows, "index", range(len(rows)))
    )
