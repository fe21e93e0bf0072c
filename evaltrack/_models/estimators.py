"""Ask and copy estimators of any make: scikit-learn's, other libraries' and duck-typed ones.

Saved models carry this module with them.
"""

import contextlib
import copy
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from evaltrack._definition import is_catboost

WEIGHTS = "sample_weight"
# These hand the arguments of `fit` on to the estimator that they hold.
_HANDING_ON = ("SearchCV", "TransformedTargetRegressor", "RFE")
_PLAIN = {
    "sklearn.compose": "ColumnTransformer",
    "sklearn.feature_extraction": "DictVectorizer FeatureHasher",
    "sklearn.feature_extraction.text": (
        "CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer"
    ),
    "sklearn.feature_selection": (
        "GenericUnivariateSelect SelectFdr SelectFpr SelectFwe SelectKBest SelectPercentile "
        "VarianceThreshold"
    ),
    "sklearn.impute": "MissingIndicator SimpleImputer",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": (
        "Binarizer FunctionTransformer KernelCenterer MaxAbsScaler MinMaxScaler Normalizer "
        "OneHotEncoder OrdinalEncoder PowerTransformer QuantileTransformer RobustScaler "
        "StandardScaler"
    ),
}
_MODULE_OF = {name: module for module, names in _PLAIN.items() for name in names.split()}


def parameters_of(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def parts_of(estimator: Any) -> list[Any]:
    """The estimator, and all those inside it."""
    parts = (estimator, *parameters_of(estimator).values())
    return [part for part in parts if hasattr(part, "fit") and not isinstance(part, type)]


def steps_of(estimator: Any) -> list[Any]:
    """A plain pipeline's steps. A subclass may resample rows, so it stays whole."""
    if type(estimator) is not Pipeline:
        return [estimator]
    return [step for _, step in estimator.steps if step is not None and not isinstance(step, str)]


def tags_of(estimator: Any) -> Tags | None:
    try:
        return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    except AttributeError:  # a mixin without BaseEstimator, or a duck-typed part
        return None


def is_pairwise(estimator: Any) -> bool:
    tags = tags_of(steps_of(estimator)[0])
    return tags is not None and bool(tags.input_tags.pairwise)


def fresh_copy(estimator: Any) -> Any:
    """An unfitted copy: a warm start must not carry one fold's rows into the next."""
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    # `clone` refuses CatBoost as soon as an argument is a list or a dict, as `cat_features` is.
    if is_catboost(estimator):
        return type(estimator)(**estimator.get_params())
    if isinstance(estimator, Pipeline) and any(map(is_catboost, parts_of(estimator))):
        fresh = copy.copy(estimator)
        fresh.steps = [(name, fresh_copy(step)) for name, step in estimator.steps]
        return fresh
    return clone(estimator)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy in which each unset `random_state` has a seed of its own; the outermost has `seed`."""
    unset = [
        key
        for key, value in parameters_of(estimator).items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    fresh = fresh_copy(estimator)
    if unset and hasattr(fresh, "set_params"):
        unset.sort(key=lambda key: key.count("__"))
        # Not seed + 1 and so on, which the next --seed would share. LightGBM takes only 31 bits.
        others = np.random.SeedSequence(seed).generate_state(len(unset) - 1) >> 1
        fresh.set_params(**dict(zip(unset, [seed, *others.tolist()], strict=True)))
    return fresh


def requests(estimator: Any, name: str) -> bool:
    """Whether some part has asked for it, under scikit-learn's metadata routing."""
    with contextlib.suppress(NotImplementedError):  # AdaBoost routes nothing
        return bool(get_routing_for_object(estimator).consumes("fit", [name]))
    return False


def weights_argument(estimator: Any) -> str | None:
    """The argument of `fit` by which the rows' weights reach the final estimator."""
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


def fit_with_groups(step: Any, method: str, X: Any, y: Any, groups: np.ndarray, more: dict) -> Any:
    """Call `fit` or `fit_transform`, where the user has not turned on metadata routing.

    Without it only searches take `groups`, so a step is handed its splitter's splits.
    """
    splitting = [part for part in parts_of(step) if _splits_by_group(part)]
    if not splitting:
        return getattr(step, method)(X, y, **more)
    if len(splitting) == 1 and splitting[0] is step:
        splitter = step.cv
        step.cv = list(splitter.split(X, y, groups))
        try:
            return getattr(step, method)(X, y, **more)
        finally:
            step.cv = splitter
    if more:
        raise ValueError(
            "A group splitter inside another estimator gets both groups and weights only by "
            "metadata routing. Turn it on with sklearn.set_config, and request sample_weight."
        )
    with sklearn.config_context(enable_metadata_routing=True):
        return getattr(step, method)(X, y, groups=groups)


def _splits_by_group(part: Any) -> bool:
    return any("Group" in kind.__name__ for kind in type(getattr(part, "cv", None)).__mro__)


class AnyLabels:
    """A stand-in by which XGBoost, which takes only the classes 0 to k − 1, learns any labels.

    It has the classifier's parameters, so that a search's grid still applies. Only XGBoost's own
    classifiers get codes, so that the parts around them can still name labels.
    """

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


@dataclass
class TrainingColumns:
    """A first step for a precomputed kernel, which keeps the columns of the training rows."""

    positions: np.ndarray

    def fit(self, X: Any, y: Any = None) -> "TrainingColumns":
        return self

    def transform(self, X: Any) -> Any:
        return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, self.positions]


def is_plain(step: Any) -> bool:
    """Whether its `fit_transform` is `fit` and then `transform`, so that its output can be reused.

    That is not so for all: TargetEncoder cross-fits, and many decompositions approximate.
    """
    return all(_is_plain_class(type(part)) for part in parts_of(step))


def _is_plain_class(kind: type) -> bool:
    # Nothing is imported: a class that is in use has loaded its module.
    module = sys.modules.get(_MODULE_OF.get(kind.__name__, ""))
    return getattr(module, kind.__name__, None) is kind or kind.__module__.startswith("evaltrack.")
