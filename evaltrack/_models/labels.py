"""Let XGBoost, which takes only the classes 0 to k − 1, learn from any labels.

Only its own classifiers are given codes, so that the parts around them can still name labels.
Saved models carry this module with them.
"""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score


class AnyLabels:
    """Stands in for a classifier, with its parameters, so that a search's grid still applies."""

    def __init__(self, estimator: Any) -> None:
        self.wrapped = estimator

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not name.startswith("__sklearn"):
            raise AttributeError(name)
        return getattr(self.wrapped, name)

    def __sklearn_clone__(self) -> "AnyLabels":
        return AnyLabels(clone(self.wrapped))

    def set_params(self, **parameters: Any) -> "AnyLabels":
        self.wrapped.set_params(**parameters)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **more: Any) -> "AnyLabels":
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.wrapped.fit(X, codes, **weights, **more)
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[self.wrapped.predict(X)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


def taking_any_labels(value: Any) -> Any:
    """`value`, changed in place, with a stand-in for each such classifier, however deep it is."""
    # A subclass that deals with labels itself has its own `classes_`.
    classes = getattr(type(value), "classes_", None)
    if isinstance(classes, property) and classes.fget.__module__.startswith("xgboost."):
        return AnyLabels(value)
    if type(value) in (list, tuple):
        items = [taking_any_labels(item) for item in value]
        return (
            value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
        )
    if type(value) is dict:
        return value | changed if (changed := _changed(value)) else value
    if hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        for name, item in _changed(getattr(value, "__dict__", {})).items():
            setattr(value, name, item)
    return value


def _changed(items: dict[Any, Any]) -> dict[Any, Any]:
    return {key: new for key, old in items.items() if (new := taking_any_labels(old)) is not old}
