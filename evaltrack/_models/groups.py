"""How the group splitters inside an estimator get the rows' groups."""

from typing import Any

import numpy as np
import sklearn

from evaltrack._models.estimators import parts_of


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
