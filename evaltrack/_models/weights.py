"""How an estimator is given the rows' weights, if it can be."""

import contextlib
from typing import Any

import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

WEIGHTS = "sample_weight"
# These hand the arguments of `fit` on to the estimator that they hold.
_HANDING_ON = ("SearchCV", "TransformedTargetRegressor", "RFE")


def requests(estimator: Any, name: str) -> bool:
    """Whether some part has asked for it, under scikit-learn's metadata routing."""
    with contextlib.suppress(NotImplementedError):  # AdaBoost routes nothing
        return bool(get_routing_for_object(estimator).consumes("fit", [name]))
    return False


def weights_argument(estimator: Any) -> str | None:
    """The argument of `fit` by which they reach the final estimator."""
    inner = getattr(estimator, "estimator", None)
    inner = getattr(estimator, "regressor", None) if inner is None else inner
    members = getattr(estimator, "estimators", None)
    if sklearn.get_config()["enable_metadata_routing"]:
        if requests(estimator, WEIGHTS):
            return WEIGHTS
        if isinstance(estimator, Pipeline) or inner is not None or members:
            return None
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        return None if resamples or not (key := weights_argument(last)) else f"{name}__{key}"
    if inner is not None and type(estimator).__name__.endswith(_HANDING_ON):
        return weights_argument(inner)
    if isinstance(members, list):  # a vote, or a stack
        parts = [part for _, part in members if not isinstance(part, str)]
        parts += [last] if (last := getattr(estimator, "final_estimator", None)) is not None else []
    elif inner is not None and isinstance(estimator, CalibratedClassifierCV):
        parts = [inner]
    else:
        return WEIGHTS if has_fit_parameter(estimator, WEIGHTS) else None
    return WEIGHTS if all(weights_argument(part) == WEIGHTS for part in parts) else None
