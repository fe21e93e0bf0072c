"""An estimator as text, for a run's parameters and a methods section."""

import contextlib
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator

from evaltrack._models.estimators import parameters_of, steps_of
from evaltrack._secrets import MASK, without

_LONGEST_CODE = 4000


def plain_parameters(
    estimator: Any, tuned: Mapping[str, Any], secrets: Collection[str]
) -> dict[str, str]:
    """The last step's numbers and words."""
    last = steps_of(estimator)[-1]
    varied = {key.rpartition("__")[2] for key in tuned}
    plain = {
        key: "tuned" if key in varied else _shown(value, secrets)
        for key, value in parameters_of(last).items()
        if "__" not in key and (key in varied or (np.isscalar(value) and value != "deprecated"))
    }
    return {"estimator": type(last).__name__, **plain}


def _shown(value: object, secrets: Collection[str]) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return MASK if text in secrets else without(secrets, str(value))


def as_code(estimator: Any, secrets: Collection[str]) -> str:
    """Every step, with all that differs from its defaults."""
    text = type(estimator).__name__
    with config_context(print_changed_only=True), contextlib.suppress(Exception):  # a user's repr
        is_cut_short = type(estimator).__repr__ is BaseEstimator.__repr__
        text = estimator.__repr__(N_CHAR_MAX=10**6) if is_cut_short else repr(estimator)
    text = " ".join(without(secrets, text).split())
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:_LONGEST_CODE]
