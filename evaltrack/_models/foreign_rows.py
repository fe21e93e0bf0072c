"""Hand new rows to an MLflow model that evaltrack did not make, in the form that it takes."""

import re
import shlex
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import spell, to_column
from evaltrack._data.dataset import Dataset
from evaltrack._data.look_alikes import GAP_WORDS, distinct_words
from evaltrack._data.marks import Marks
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._errors import InputError, examples
from evaltrack._models.estimators import parts_of, tags_of
from evaltrack._options.groups import ScoreOptions


def ask_foreign(
    model: Any,
    estimator: Any,
    name: str,
    dataset: Dataset,
    written: pd.DataFrame,
    options: ScoreOptions,
) -> tuple[Any, Any]:
    """The rows as it takes them, and its output. `estimator` is what MLflow's `model` wraps."""
    schema = model.metadata.get_input_schema()
    if _takes_texts(estimator):  # MLflow would hand it a table, whose names it would read
        rows = _texts(schema, name, dataset, written)
        return rows, estimator.predict(rows)
    return _predicted(model, _input(schema, estimator, name, dataset, written), name, options)


def _takes_texts(estimator: Any) -> bool:
    """Whether it has a vectorizer, and was not fitted on columns."""
    if estimator is None or hasattr(estimator, "n_features_in_"):
        return False
    takes = [tags.input_tags for part in parts_of(estimator) if (tags := tags_of(part))]
    return any(each.string and not each.two_d_array for each in takes)


def _texts(schema: Any, name: str, dataset: Dataset, written: pd.DataFrame) -> pd.Series:
    declared = schema.input_names() if schema is not None and schema.has_input_names() else []
    names = list(pair_columns(list(map(str, declared)), list(dataset.kinds)).values())
    names = names or [each for each, kind in dataset.kinds.items() if kind == "text"]
    if len(names := names or list(dataset.kinds)) != 1:
        raise InputError(
            f"{name!r} reads one column of text, which could be any of {examples(names)}. Give "
            "the others to --drop."
        )
    cells = written.iloc[:, distinct_names(written.columns).index(names[0])].astype(object)
    return _indexed(cells.map(lambda cell: spell(cell) or ""), dataset)


def _indexed(rows: Any, dataset: Dataset) -> Any:
    return rows.set_axis(dataset.features.index) if hasattr(dataset.features, "iloc") else rows


def _fitted_names(estimator: Any) -> list[Any]:
    """By scikit-learn's name for them, or that of XGBoost, CatBoost or LightGBM."""
    for attribute in ("feature_names_in_", "feature_names", "feature_names_", "feature_name"):
        names = getattr(estimator, attribute, None)
        if (names := names() if callable(names) else names) is not None:
            are_made_up = all(
                re.fullmatch(rf"(Column_|f)?{n}", str(own)) for n, own in enumerate(names)
            )
            return [] if are_made_up and attribute != "feature_names_in_" else list(names)
    return []


def _input(schema: Any, estimator: Any, name: str, dataset: Dataset, written: pd.DataFrame) -> Any:
    """The columns that its signature or its fit names, in their types; else all the features."""
    table = dataset.features
    if not isinstance(table, pd.DataFrame):
        return table
    if schema is not None and schema.is_tensor_spec():
        return table.to_numpy(schema.numpy_types()[0])
    types: dict[str, Any] = dict.fromkeys(_fitted_names(estimator))
    if schema is not None and schema.has_input_names():
        types = dict(zip(schema.input_names(), schema.input_types(), strict=True))
    if not types:
        return table
    written = written.set_axis(distinct_names(written.columns), axis=1)
    offered = [each for each in written.columns if each != dataset.rows.target]
    paired = pair_columns([str(each) for each in types], offered)
    if missing := [each for each in types if str(each) not in paired]:
        raise InputError(f"The data lacks columns that {name!r} needs: {examples(missing)}.")
    columns = {}
    for wanted, kind in types.items():
        own, kind_name = paired[str(wanted)], getattr(kind, "name", None)
        is_marked = Marks(own, dataset.spelling.missing).found_in(to_column(written[own]))
        cells = written[own].mask(written[own].isin([""]) | is_marked)
        is_words = kind_name == "string" or dataset.kinds.get(own) in ("category", "text")
        if kind_name == "boolean" and cells.dtype != bool:
            column = cells.astype(str).str.lower().map({"true": True, "false": False})
        elif kind_name in ("double", "float", "long", "integer"):
            column = table[own] if dataset.kinds.get(own) == "number" else pd.to_numeric(cells)
            is_lossless = kind_name in ("double", "float") or (column % 1 == 0).all()
            column = column.astype(kind.to_numpy()) if is_lossless else column
        else:
            column = cells if is_words or own not in table else table[own]
        columns[wanted] = column.reset_index(drop=True)
    return _indexed(pd.DataFrame(columns), dataset)


def _predicted(model: Any, rows: Any, name: str, options: ScoreOptions) -> tuple[Any, Any]:
    """The rows that it takes, and its answer. If pandas read its data, then NA was a gap there."""
    is_table = isinstance(rows, pd.DataFrame)
    found = {word for _, own in rows.items() for word in distinct_words(own)} if is_table else set()
    words = [each for each in GAP_WORDS if each in found and each not in options.not_missing]
    if not words:
        return rows, model.predict(rows)
    readings, gapped = [], rows.mask(rows.isin(words))
    for each in (rows, gapped):
        try:
            readings.append((each, model.predict(each)))
        except Exception:
            if each is gapped and not readings:
                raise
    if not np.array_equal(readings[0][1], readings[-1][1]):
        as_gaps, as_words = (
            " ".join(f"{flag} {shlex.quote(word)}" for word in words)
            for flag in ("--missing", "--not-missing")
        )
        raise InputError(
            f"The answers of {name!r} depend on whether {examples(words)} is a gap or a word. If "
            f"its data was read by pandas, give {as_gaps}. Otherwise give {as_words}."
        )
    return readings[0]
