"""A key for each model of a study. Two models with the same key have the same record."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from evaltrack._dependencies import Dependencies, contents
from evaltrack._digest import digest
from evaltrack._models.model import Model
from evaltrack._runners.study import Study

# These change no fit, or count below by their effect. Any other option counts as it is given.
_NOT_AS_GIVEN = {
    *("alpha", "test", "rope", "by", "tag", "save", "final", "max_fits"),
    *("model", "candidates", "race", "no_race", "metric", "costs", "test_data"),
    *("held_out", "folds", "validation", "repeats", "no_stratify", "splits_from", "curve_points"),
}


class Recipe(NamedTuple):
    key: str | None
    doubt: str | None = None  # why there is no key


def recipes(study: Study, options: Mapping[str, Any]) -> list[Recipe]:
    dataset, splits, scoring = study.dataset, study.splits, study.scoring
    rows, metric = splits.rows, scoring.metric
    try:
        features, their_code = contents(_as_typed(dataset.features))
    except Exception:  # rows may be any objects
        return [Recipe(None, "its rows cannot be examined")] * len(study.models)
    others = Dependencies([getattr(metric, "measure", None), their_code])
    shared = digest(
        {name: value for name, value in options.items() if name not in _NOT_AS_GIVEN},
        *(dataset.fingerprint, list(dataset.kinds.items()), features),
        *(rows.target, repr(rows.native_labels.tolist()), dataset.keys),
        *(rows.weights, rows.groups, rows.times),
        *(splits.fingerprint, splits.design.name, splits.stratified, splits.test_file),
        *(metric.fingerprint, scoring.positive, scoring.costs, study.curve_points),
        repr(sorted(study.config.items())),
        None if others.doubt else others.fingerprint,
    )

    def recipe(model: Model) -> Recipe:
        own = Dependencies([each.estimator for each in model.candidates], model.packages)
        if own.doubt or others.doubt:
            return Recipe(None, own.doubt or f"as to the metric or the data, {others.doubt}")
        values = [each.values for each in model.candidates]
        return Recipe(digest(shared, model.config, model.encoded, values, own.fingerprint))

    return [recipe(model) for model in study.models]


def _as_typed(features: Any) -> Any:
    """What the data's fingerprint overlooks and a model may not: types, and exact spellings."""
    if isinstance(features, pd.DataFrame):
        columns = [[name, _as_typed(column)] for name, column in features.items()]
        return [features.index.to_numpy(), columns]
    dtype = getattr(features, "dtype", None)
    if getattr(dtype, "kind", "O") in "biufM":
        return [type(features).__name__, str(dtype)]  # the fingerprint has these values
    return [dtype, features.tolist()] if isinstance(features, pd.Series) else features
