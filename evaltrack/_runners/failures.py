"""Say why a model failed: a line for the summary, and then the traceback."""

import re
import traceback

import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import examples
from evaltrack._models.estimators import parts_of
from evaltrack._models.model import Model
from evaltrack._models.table_features import TableFeatures

# How the libraries complain of a cell that is no number.
_NO_NUMBER = re.compile(r"(?i)not convert|dtype|contains NaN|real number|Timestamp|cat_features")


def explained(error: BaseException, model: Model, dataset: Dataset) -> str:
    reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    if _NO_NUMBER.search(str(error)) and (raw := _raw_columns(model, dataset)):
        # First, because the summary cuts long lines.
        reason = (
            f"It was given raw columns ({examples(raw, 2)}). To turn them into numbers, begin its "
            f"pipeline with evaltrack.features(). {reason}"
        )
    return f"{reason}\n\n{''.join(traceback.format_exception(error))}"


def _raw_columns(model: Model, dataset: Dataset) -> list[str]:
    if model.baseline or model.encoded:
        return []
    if any(isinstance(part, TableFeatures) for part in parts_of(model.candidates[0].estimator)):
        return []
    return [
        name
        for name, kind in dataset.kinds.items()
        if kind != "number" or pd.isna(dataset.table[name]).any()
    ]
