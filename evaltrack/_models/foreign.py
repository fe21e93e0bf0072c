"""Ask an MLflow model that evaltrack did not make."""

import contextlib
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions


def foreign_answer(
    model: Any, name: str, dataset: Dataset, written: pd.DataFrame
) -> tuple[Predictions, list[Any]]:
    """What it says of the labelled rows, which `written` holds, and the classes that it knows."""
    estimator = None
    with contextlib.suppress(NotImplementedError):
        estimator = model.get_raw_model()
    rows = _input(model.metadata.get_input_schema(), estimator, name, dataset, written)
    said = np.asarray(model.predict(rows))
    if said.size != len(dataset):
        raise InputError(
            f"{name!r} answers {len(dataset):,} rows with an array of shape {said.shape}. It "
            "must give one label or number for each row."
        )
    said = said.ravel()
    if pd.isna(said).any():
        raise InputError(f"{name!r} gives no answer for {pd.isna(said).sum():,} rows.")
    if not dataset.rows.has_classes:
        numbers = np.asarray(pd.to_numeric(said, errors="coerce"), float)
        if not np.isfinite(numbers).all():
            raise InputError(
                f"The target holds numbers, and {name!r} answers {examples(said[:3])}. See --task."
            )
        return Predictions(numbers), []
    classes = pd.Index(getattr(estimator, "classes_", []))
    if (
        estimator is not None
        and hasattr(estimator, "predict_proba")
        and (classes.get_indexer(said) >= 0).all()
    ):
        scores = np.asarray(estimator.predict_proba(rows), np.float64)
        return Predictions(classes.get_indexer(said), scores, True), list(classes)
    codes, answers = pd.factorize(said)
    return Predictions(codes), list(answers)


def _input(schema: Any, estimator: Any, name: str, dataset: Dataset, written: pd.DataFrame) -> Any:
    """The columns that its signature or its fit names, in their types; else all the features."""
    table = dataset.features
    if not isinstance(table, pd.DataFrame):
        return table
    if schema is not None and schema.is_tensor_spec():
        return table.to_numpy(schema.numpy_types()[0])
    types: dict[str, Any] = dict.fromkeys(getattr(estimator, "feature_names_in_", ()))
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
        cells = written[own].mask(written[own].isin([""]))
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
    return pd.DataFrame(columns)
