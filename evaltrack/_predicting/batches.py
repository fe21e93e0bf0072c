"""Answer a large table a part at a time, where that cannot change an answer."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._models.saved import SavedModel
from evaltrack._progress import Progress
from evaltrack._record import legacy

_BATCH = 20_000  # rows
# Their estimators treat each row alone; scikit-learn tests its own for that.
_ROW_BY_ROW = {"evaltrack", "sklearn", "catboost", "lightgbm", "xgboost"}


def in_batches(model: SavedModel, rows: Any) -> Predictions:
    """A text's features take many times its size, so parts need far less memory."""

    def answer(part: Any) -> Predictions:
        return legacy.predictions_of(model.answer(part))

    is_large = isinstance(rows, pd.DataFrame) and len(rows) > _BATCH
    # An encoder has batches of its own.
    if not is_large or getattr(model, "encoder", None) or not _is_typed(model, rows):
        return answer(rows)
    parts = [answer(rows.iloc[:_BATCH])]  # which also loads its steps
    if not (steps := getattr(model, "_fitted", None)) or not _is_row_by_row(steps):
        return answer(rows)
    with Progress(len(rows), what="rows") as progress:
        progress.advance(_BATCH)
        for start in range(_BATCH, len(rows), _BATCH):
            parts.append(answer(rows.iloc[start : start + _BATCH]))
            progress.advance(len(parts[-1].y_pred))
    return dataclasses.replace(joined(parts), threshold=parts[0].threshold)


def _is_typed(model: SavedModel, rows: pd.DataFrame) -> bool:
    """Only a whole column shows what its 03/04/2020 or its 1,250 means."""
    if not legacy.has_intake(model):
        return False
    types = model.intake.columns(rows.iloc[:0]).dtypes
    written = (name for name, kind in model.kinds.items() if kind in ("number", "date"))
    return all(types[name].kind != "O" for name in written)


def _is_row_by_row(steps: list[Any]) -> bool:
    """Whether no step, however deep, hands the table to the user's own code.

    That may read other rows, as in a customer's last order, and no trial on some rows would tell.
    """
    waiting: list[Any] = [steps]
    seen = set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float | np.generic) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple | dict):
            waiting += part.values() if isinstance(part, dict) else part
        elif type(part).__module__.partition(".")[0] in _ROW_BY_ROW:
            attributes = getattr(part, "__dict__", {})
            if not isinstance(attributes.get("func"), np.ufunc | None):  # a FunctionTransformer's
                return False
            waiting += attributes.values()
        elif hasattr(part, "transform") or hasattr(part, "predict"):
            return False
    return True
