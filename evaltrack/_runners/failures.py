"""Say why a model failed: a line for the summary, and then the traceback."""

import re
import traceback
from typing import NamedTuple

import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import examples
from evaltrack._models.estimators import parts_of
from evaltrack._models.model import Model
from evaltrack._models.table_features import TableFeatures
from evaltrack._secrets import in_environment, without

# How the libraries complain of a cell that is no number.
_NO_NUMBER = re.compile(r"(?i)not convert|dtype|contains NaN|real number|Timestamp|cat_features")


class Failure(NamedTuple):
    """An error's message may quote a cell, so the tracker gets all but that."""

    traceback: str  # its first line sums it up
    private: str  # one line, with the message


def explained(error: BaseException, model: Model, dataset: Dataset) -> Failure:
    hint, kind = "", type(error).__name__
    if _NO_NUMBER.search(str(error)) and (raw := _raw_columns(model, dataset)):
        # First, because the summary cuts long lines.
        hint = (
            f"It was given raw columns ({examples(raw, 2)}). To turn them into numbers, begin its "
            "pipeline with evaltrack.features(). "
        )
    secrets = model.secrets | in_environment()
    return Failure(
        f"{hint}{kind}. Its message may quote the data, so it was shown only where the study ran."
        f"\n\n{without(secrets, _frames(error))}",
        f"{hint}{kind}: {' '.join(without(secrets, str(error)).split())[:300]}",
    )


def _frames(error: BaseException, depth: int = 0) -> str:
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    earlier = f"{_frames(cause, depth + 1)}\nThat led to:\n\n" if cause and depth < 10 else ""
    lines = "".join(traceback.format_tb(error.__traceback__))
    return f"{earlier}Traceback (most recent call last):\n{lines}{type(error).__name__}\n"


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
