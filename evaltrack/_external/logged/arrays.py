"""`log_predictions`: a caller's arrays, checked and written into a run.

Each call of `log_predictions` writes `evaltrack/KEY.parquet` into your run. It has `actual` and
`predicted`, and where given `id`, `fold`, `group`, `score:<label>` and `by:<column>`. The tag
`evaltrack.logged.part.KEY` holds the `name`, `repeat` and `fold` as JSON. The other
`evaltrack.logged` tags are for searches.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import in_pandas, spell
from evaltrack._data.labels import label_number, ordered_labels
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import as_class_scores
from evaltrack._models.spec import check_name
from evaltrack._record.logged import BY, Logged
from evaltrack._record.parquet import SCORE
from evaltrack._tracking.logged import SEVERAL_FOLDS, write_logged
from evaltrack.stats._arrays import check_same_index

_LONGEST_NAME = 200


def log_arrays(
    y_true: Any,
    y_pred: Any,
    *,
    name: Any = None,
    ids: Any = None,
    probabilities: Any = None,
    fold: Any = None,
    repeat: Any = None,
    groups: Any = None,
    by: Any = None,
    run_id: str | None = None,
) -> str:
    """The run's id."""
    if name is not None:
        if not isinstance(name, str) or len(name) > _LONGEST_NAME:
            raise InputError(f"`name` needs a text of at most {_LONGEST_NAME} characters.")
        check_name(name := name.strip())
    if np.ndim(repeat):
        raise InputError("`repeat` is one seed or number. Make a call for each.")
    if not isinstance(by := {} if by is None else in_pandas(by), Mapping | pd.DataFrame):
        raise InputError("`by` needs a DataFrame, or a dict with an array for each column.")
    has_folds = np.ndim(fold) > 0
    about = {"id": ids, "group": groups, "fold": fold if has_folds else None}
    about |= {f"{BY}{key}": own for key, own in by.items()}
    arrays = {"y_true": y_true, "y_pred": y_pred, "probabilities": probabilities, **about}
    check_same_index({f"`{key}`": own for key, own in arrays.items()})
    logged = _answers(y_true, y_pred, probabilities)
    for key, own in about.items():
        if own is not None:
            called = {"id": "ids", "group": "groups"}.get(key, key)
            cells = _column(called, own, len(logged.lines), may_lack=key.startswith(BY))
            logged.lines[key] = cells.map(spell).astype("string")
    if ids is not None and (twice := logged.lines.filter(["id", "fold"]).duplicated()).any():
        raise InputError(
            f"`ids` repeats {examples(logged.lines['id'][twice].unique())}. Each row needs an id "
            "of its own; for rows that belong together, give `groups`."
        )
    place = SEVERAL_FOLDS if has_folds else _label(fold)
    return write_logged(logged, name, _label(repeat), place, run_id)


def _label(value: Any) -> str | None:
    return None if value is None else spell(np.asarray(value).item())


def _array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a tensor
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    try:
        array = np.asarray(in_pandas(values))
    except ValueError:
        raise InputError("Join the batches into one array, with a line for each row.") from None
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _column(called: str, values: Any, rows: int | None, may_lack: bool = False) -> pd.Series:
    array = _array(values)
    if array.ndim != 1 or len(array) != (rows or len(array)) or not len(array):
        each = f"each of the {rows:,} rows" if rows else "each row"
        raise InputError(f"`{called}` needs one value for {each}, but its shape is {array.shape}.")
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, object).ravel()  # or a gap would have become the word nan
    column = pd.Series(array).infer_objects()
    is_bad = column.isna() | (np.isinf(column) if column.dtype.kind == "f" else False)
    if is_bad.any() and not may_lack:
        raise InputError(
            f"`{called}` is missing or infinite in {is_bad.sum():,} of the rows, first at position "
            f"{is_bad.argmax():,}."
        )
    return column


def _plain(column: pd.Series) -> pd.Series:
    """Numbers, with True as 1; or else text."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    words = column.map(spell).str.strip()
    known = {word: label_number(word) for word in words.unique()}
    return words if None in known.values() else words.map(known).astype(float)


def _answers(y_true: Any, y_pred: Any, probabilities: Any) -> Logged:
    actual = _plain(_column("y_true", y_true, None))
    predicted = None
    if y_pred is not None and _array(y_pred).ndim != 2:
        predicted = _plain(_column("y_pred", y_pred, len(actual)))
        are_chances = predicted.dtype == float and predicted.between(0, 1).all()
        if are_chances and (predicted % 1).any() and actual.isin([0, 1]).all():
            y_pred, predicted = predicted, None
    if predicted is None:
        if (y_pred is None) == (probabilities is None):
            raise InputError("Give each row's class or number as `y_pred`, or `probabilities`.")
        probabilities = y_pred if probabilities is None else probabilities
    elif (actual.dtype == float) != (predicted.dtype == float):
        if not set(actual.map(spell)) & set(predicted.map(spell)):
            raise InputError(
                f"`y_true` holds {examples(actual.map(spell).unique(), 3)}, and `y_pred` "
                f"{examples(predicted.map(spell).unique(), 3)}. Give both in the same labels."
            )
        actual, predicted = actual.map(spell), predicted.map(spell)
    if probabilities is None:
        return Logged(pd.DataFrame({"actual": actual, "predicted": predicted}))
    scores, are_probabilities = _scores(probabilities, actual, predicted)
    if predicted is None:
        predicted = scores.idxmax(axis=1).astype(float if actual.dtype == float else object)
    lines = pd.DataFrame({"actual": actual, "predicted": predicted}).join(scores.add_prefix(SCORE))
    return Logged(lines, are_probabilities)


def _scores(
    given: Any, actual: pd.Series, predicted: pd.Series | None
) -> tuple[pd.DataFrame, bool]:
    """A column for each class. Unless they are named, the classes are in sorted order."""
    try:
        scores = _array(given).astype(float)
    except (TypeError, ValueError):
        raise InputError("`probabilities` needs numbers.") from None
    if scores.ndim not in (1, 2) or len(scores) != len(actual) or not np.isfinite(scores).all():
        raise InputError(
            f"`probabilities` needs finite numbers for each of the {len(actual):,} rows. Its shape "
            f"is {scores.shape}."
        )
    answers = None if predicted is None else predicted.map(spell)
    seen = ordered_labels({*actual.map(spell), *(() if answers is None else answers)})
    is_one_column = scores.ndim == 1
    if is_one_column:
        are_chances = bool(((scores >= 0) & (scores <= 1)).all())
        scores = np.column_stack([are_chances - scores, scores])
    else:
        scores, are_chances = as_class_scores(scores)
    table = pd.DataFrame(scores, columns=_classes(given, scores.shape[1], seen))
    if answers is None or answers.nunique() < 2:
        return table, are_chances
    # A class is predicted where its own score is high, whatever the threshold.
    lifts = [
        table[own][answers == own].mean() - table[own][answers != own].mean()
        for own in set(answers)
    ]
    is_binary = table.shape[1] == 2
    if is_one_column and min(lifts) < 0:
        return table.set_axis(table.columns[::-1], axis=1)[table.columns], are_chances
    if min(lifts) < 0 if is_binary else (table.idxmax(axis=1) == answers).mean() < 0.5:
        raise InputError(
            f"Taken as those of {examples(table.columns)}, the columns of `probabilities` "
            "contradict `y_pred`. Give a DataFrame with the classes as its columns."
        )
    return table, are_chances


def _classes(given: Any, count: int, seen: list[str]) -> list[str]:
    if isinstance(given, pd.DataFrame) and given.shape[1] == count:
        named = _plain(pd.Series(given.columns.tolist())).map(spell).tolist()
        if set(seen) <= set(named) and len(set(named)) == count:
            return list(named)
        if not given.columns.equals(pd.RangeIndex(count)):
            raise InputError(
                f"The columns of `probabilities` are not the classes, {examples(seen)}."
            )
    numbered = list(map(str, range(count)))
    if len(seen) != count and not set(seen) <= set(numbered):
        raise InputError(
            f"`probabilities` is for {count:,} classes, and these rows have {len(seen):,}: "
            f"{examples(seen)}. Give a DataFrame with the classes as its columns."
        )
    return seen if len(seen) == count else numbered
