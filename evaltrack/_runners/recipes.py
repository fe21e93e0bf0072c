"""A key for each model of a study: all that is known beforehand to shape its record.

The key is in the tag `evaltrack.recipe`. `--reuse` fits a model again after a change to any of
these:

- the model: its settings and candidates, and your own code, with the modules that it imports and
  their constants;
- the data: any cell, the order of the rows or columns, or a column's type or role;
- the splits: the design, the seed, groups, times and weights;
- the scoring: the metric and its code, the positive class, costs, `--decide` and `--calibrate`;
- what is recorded: curves, bootstraps and `--sealed`;
- the software: the source of evaltrack, `sklearn.set_config`, and the versions of Python, NumPy,
  SciPy, pandas, scikit-learn, PyArrow and each other library that the model uses.

These change nothing: the model's name, comments in your code, where the files are, `--jobs`,
`--tag`, `--by`, `--save`, `--final`, and the verdict's `--alpha`, `--test` and `--rope`.

Runs that are deleted, failed, unfinished, damaged or finalized are passed over. So are imports, and
the runs of other versions of evaltrack.

A reused model gets a run with a copy of the record, tagged `evaltrack.reused_from`. Its fold runs
stay with the original. If the model is to be saved, a preset's files are copied, or else only its
final form is fitted. Where the command would only repeat your newest study, that study is shown and
nothing is added.
"""

import contextlib
import functools
import importlib.metadata
import io
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evaltrack._digest import digest
from evaltrack._models.model import Model
from evaltrack._runners.study import Study

_ALWAYS = ("numpy", "scipy", "pandas", "sklearn", "pyarrow")
# These change no fit, or count below by their effect. Any other option counts as it is given.
_NOT_AS_GIVEN = {
    *("alpha", "test", "rope", "by", "tag", "save", "final", "max_fits"),
    *("model", "candidates", "race", "no_race", "metric", "costs", "test_data"),
    *("held_out", "folds", "validation", "repeats", "no_stratify", "splits_from", "curve_points"),
}


def recipes(study: Study, options: Mapping[str, Any]) -> list[str | None]:
    """Each model's recipe; None where the rows cannot be hashed."""
    dataset, splits, scoring = study.dataset, study.splits, study.scoring
    rows, metric = splits.rows, scoring.metric
    try:
        features = _hash(_as_typed(dataset.features))
    except Exception:  # rows may be any objects
        return [None] * len(study.models)
    shared = digest(
        {name: value for name, value in options.items() if name not in _NOT_AS_GIVEN},
        *(dataset.fingerprint, list(dataset.kinds.items()), features),
        *(rows.target, repr(rows.native_labels.tolist()), dataset.keys),
        *(rows.weights, rows.groups, rows.times, rows.ready, rows.selection),
        *(splits.fingerprint, splits.design.name, splits.stratified, splits.test_file),
        *(metric.fingerprint, scoring.positive, scoring.costs, study.curve_points),
        repr(sorted(study.config.items())),
        *(sys.version.split()[0], _own_source()),
    )

    def recipe(model: Model) -> str:
        values = [each.values for each in model.candidates]
        versions = {name: _version(name) for name in {*_ALWAYS, *model.packages}}
        return digest(shared, model.config, model.encoded, values, versions)

    return [recipe(model) for model in study.models]


def _version(package: str) -> str:
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, OSError):  # it has no record
        return importlib.metadata.version(package)
    return ""


@functools.cache
def _own_source() -> str:
    """Between two releases, a checkout changes and its version does not."""
    return digest(*(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _hash(value: Any) -> str:
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.fast = True  # or the bytes would depend on which equal strings are one object
    pickler.dump(value)
    return digest(stream.getvalue())


def _as_typed(features: Any) -> Any:
    """What the data's fingerprint overlooks and a model may not: types, and exact spellings."""
    if isinstance(features, pd.DataFrame):
        columns = [[name, _as_typed(column)] for name, column in features.items()]
        return [features.index.to_numpy(), columns]
    dtype = getattr(features, "dtype", None)
    if getattr(dtype, "kind", "O") in "biufM":
        return [type(features).__name__, str(dtype)]  # the fingerprint has these values
    return [dtype, features.tolist()] if isinstance(features, pd.Series) else features
