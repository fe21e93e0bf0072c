"""Ask and copy estimators of any make: scikit-learn's, other libraries' and duck-typed ones."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from evaltrack._definition import is_catboost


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
