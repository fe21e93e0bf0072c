"""Systems that answer with probabilities or margins: columns of a table, or a caller's arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import in_pandas, spell
from evaltrack._data.labels import label_number
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError, examples
from evaltrack._external.answers import TRUTHS, as_numbers, class_of
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions, as_class_scores
from evaltrack._metrics.scoring import Scoring
from evaltrack.stats._arrays import check_same_index

_STRAY_NUMBERS = 2  # among answers that are classes, so few are mistakes, and no scores


def from_arrays(given: Mapping[Any, Any], y: Any) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """A table of a caller's arrays; and those with a column for each class, by their systems."""
    systems = {str(name).strip(): in_pandas(own) for name, own in given.items()}
    if not systems or len(systems) < len(given):
        raise InputError("--predictions needs at least one system, and a different name for each.")
    check_same_index({**{repr(name): own for name, own in systems.items()}, "the target": y})
    columns, by_class = {}, {}
    for name, own in systems.items():
        array = np.asarray(own, dtype=object if isinstance(own, list | tuple) else None)
        if array.ndim == 2 and array.shape[1] > 1:
            by_class[name] = _by_class(name, own, systems.get(y) if isinstance(y, str) else y)
            array = by_class[name].idxmax(axis=1).to_numpy()
        elif array.ndim not in (1, 2):
            raise InputError(f"{name!r} needs an answer for each row, or a score for each class.")
        columns[name] = array.ravel()
    if len({len(own) for own in columns.values()}) > 1:
        sizes = ", ".join(f"{name!r} has {len(own):,}" for name, own in columns.items())
        raise InputError(f"The systems must answer the same rows, but {sizes}.")
    return pd.DataFrame(columns), by_class


def _by_class(name: str, scores: Any, y: Any) -> pd.DataFrame:
    """Columns without the classes' names are in sorted order, as those of `predict_proba` are."""
    classes = pd.Series(np.asarray(y, dtype=object).ravel()).dropna().drop_duplicates()
    try:
        table, classes = pd.DataFrame(scores, dtype=float), sorted(classes)
    except (TypeError, ValueError):
        raise InputError(f"{name!r} needs numbers, and a target whose classes sort.") from None
    if table.shape[1] != len(classes):
        raise InputError(
            f"{name!r} has {table.shape[1]:,} columns of scores, and the target has "
            f"{len(classes):,} classes. Give one for each class that occurs, in sorted order."
        )
    if not np.isfinite(table.to_numpy()).all():
        raise InputError(f"Some scores of {name!r} are missing or infinite.")
    if set(table.columns) == set(classes):
        return table
    if not table.columns.equals(pd.RangeIndex(len(classes))):
        raise InputError(f"The columns of {name!r} are not the classes, {examples(classes)}.")
    return table.set_axis(classes, axis=1)


def score_columns(table: pd.DataFrame, rows: Rows, are_needed: bool, beside: bool) -> pd.DataFrame:
    """Of two classes: the systems whose answers are scores, as numbers.

    Zeros and ones count too if the metric needs scores, and others, here or `beside`, give them.
    """
    known, found = {float(each) for each in rows.labels if label_number(each) is not None}, {}
    certain = {}  # as a full tree's probabilities are
    for name, column in table.items() if len(rows.labels) == 2 else ():
        numbers = as_numbers(column.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True), False)
        others = numbers[numbers.notna() & ~numbers.isin(known)]
        is_mostly = len(others) == numbers.count() or others.nunique() > _STRAY_NUMBERS
        is_rating = known and not _is_yes_or_no(rows) and not numbers.dropna().between(0, 1).all()
        if numbers.count() < column.count() or is_rating:
            continue
        if (others % 1 != 0).any() and is_mostly:
            found[name] = numbers
        elif _is_yes_or_no(rows) and numbers.isin([0, 1]).all():
            certain[name] = numbers
    found |= certain if are_needed and (found or beside) else {}
    return pd.DataFrame(found, index=table.index)


def of_one_class(
    name: str, numbers: pd.Series, rows: Rows, scoring: Scoring, is_named: bool
) -> Predictions:
    """The scores are of the class that --positive names, and else of the later one."""
    values, side = numbers.to_numpy(float), int(scoring.positive or 0) if is_named else 1
    if np.isnan(values).any():
        raise InputError(f"Some scores of {name!r} are missing. Fill them in, or add --blank skip.")
    if not is_named and scoring.positive != 1 and not _is_yes_or_no(rows):
        raise InputError(
            f"{name!r} holds scores, but for which of {examples(rows.labels)}? Name that class "
            "with --positive."
        )
    are_chances = bool(((values >= 0) & (values <= 1)).all())
    if not are_chances and not (scoring.metric.needs == "scores" and min(values) < 0 < max(values)):
        raise InputError(
            f"{name!r} holds numbers from {min(values):.3g} to {max(values):.3g}, which are no "
            "classes. Probabilities lie between 0 and 1. Margins lie on both sides of 0, and need "
            "--metric roc_auc or average_precision."
        )
    kind = "probabilities" if are_chances else "margins"
    note(f"Taking the answers of {name!r} as {kind} of {rows.labels[side]!r}.")
    scores = np.column_stack([are_chances - values, values])[:, :: 1 if side else -1]
    return Predictions(scores.argmax(axis=1).astype(np.int32), scores, are_chances)


def _is_yes_or_no(rows: Rows) -> bool:
    return tuple(each.lower() for each in rows.labels) in {
        *((no.lower(), yes.lower()) for no, yes in TRUTHS),
        *(("no", "yes"), ("-1", "1")),
    }


def of_each_class(name: str, table: pd.DataFrame, rows: Rows) -> Predictions:
    codes = [class_of(str(spell(each)), rows.labels) for each in table.columns]
    if len(codes) != len(rows.labels) or set(codes) != set(range(len(codes))):
        raise InputError(f"The scores of {name!r} are not for the classes {examples(rows.labels)}.")
    scores, are_chances = as_class_scores(table.to_numpy()[:, np.argsort(np.array(codes))])
    return Predictions(scores.argmax(axis=1).astype(np.int32), scores, are_chances)
