"""Ask a run's saved model about new rows."""

import dataclasses
from typing import Any

import pandas as pd

from evaltrack._data.look_alikes import unseen_look_alikes
from evaltrack._data.names import OBJECTS, distinct_names, pair_columns
from evaltrack._data.new_rows import as_written, read_new_rows
from evaltrack._data.sources import is_named, is_sparse, read_source
from evaltrack._errors import InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.embedding.cache import with_cache
from evaltrack._models.saved import SavedModel
from evaltrack._options.reading import ReadOptions
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker


def require_saved(tracker: Tracker, run: StoredRun) -> None:
    if run.is_baseline:
        raise InputError(f"The run {run} is a baseline, which is never saved.")
    if tags.SAVED not in run.tags:
        spends = "" if tags.LOOKED in run.tags else " (which opens a sealed held-out set)"
        raise InputError(
            f"The run {run} has no saved model: by default only a study's best one is "
            f"saved. Name that one, or save this one{spends}: "
            f"evaltrack finalize {run.id[:8]}{tracker.address.flags}"
        )


def ask(
    model: SavedModel, data: Any, options: ReadOptions, record: Record | None
) -> tuple[pd.DataFrame, Any, Predictions]:
    """The rows as written, their features as a study types them, and the model's answer."""
    options = read_as_then(options, record)
    if is_sparse(data):
        written, rows = pd.DataFrame(index=range(data.shape[0])), data
    elif not model.kinds:
        raise InputError("The model was trained on a sparse matrix, so give it one in Python.")
    elif hasattr(model, "intake"):
        written, rows = _rows(model, data, options)
    else:
        written, rows = _rows_for_first_release(model, data, options)
    try:
        said = with_cache(model).answer(rows)
    except Exception as error:
        raise RunError(
            f"The model failed on these rows: {type(error).__name__}: {error}"
        ) from error
    return written, _typed(model, rows), said


def read_as_then(options: ReadOptions, record: Record | None) -> ReadOptions:
    """Numbers and dates are read as the study read them, unless the options say otherwise."""
    then = record.options if record else {}
    inherited: dict[str, Any] = {
        key: getattr(options, key) or then.get(key) for key in ("decimal", "date_order")
    }
    return dataclasses.replace(options, **inherited)


def _typed(model: SavedModel, rows: Any) -> Any:
    """The features as the study's table had them, where they are a table at all."""
    if is_sparse(rows):
        return rows
    is_table = hasattr(model, "intake") and model.takes != "objects" and OBJECTS not in model.kinds
    return model.intake.typed(model.intake.columns(rows)) if is_table else None


def _rows(model: SavedModel, data: Any, options: ReadOptions) -> tuple[pd.DataFrame, Any]:
    """The rows as the user wrote them, and as the model is to get them."""
    intake = model.intake
    is_table = is_named(data) or isinstance(data, pd.DataFrame)
    if model.takes == "objects" and is_table:
        raise InputError(
            "The model was trained on rows that are no table. Give it a list or an "
            "array of such rows."
        )
    # Lists may be tokens, and so have another length than those in training.
    is_lists = model.takes == "matrix" and isinstance(model.empty, list)
    if model.takes == "objects" or (is_lists and not is_table):
        return as_written(read_source(data, options)), data
    written, rows = read_new_rows(data, intake.kinds, options, intake.spelling.saw_comma)
    if model.own_types and not is_named(data):
        return written, data
    if odd := [name for name, own in model.own_types.items() if not own.fits_in_file]:
        raise InputError(
            f"The model was trained on Python objects in {examples(odd)}, which a file does not "
            "hold. Give it the rows in the same form, in Python."
        )
    # Numbers and dates depend on the file and its options. Words are for the model to read.
    cells = _features_in(written, model)
    for name, kind in intake.kinds.items():
        own = model.own_types.get(name)
        if kind == "category" or (own and own.holds == "string"):
            rows[name] = cells[name].mask(cells[name].isin([""]))
    if warning := unseen_look_alikes(
        intake.typed(rows[list(intake.categories)]), intake.categories
    ):
        note(warning)
    return written, rows


def _rows_for_first_release(
    model: Any, data: Any, options: ReadOptions
) -> tuple[pd.DataFrame, Any]:
    """Those models take the column t for T, unless they get their columns by position."""
    written, rows = read_new_rows(data, model.kinds, options)
    if model.takes == "frame" and not is_named(data):
        rows = _features_in(written, model)
    by_name = any(isinstance(name, int) for name in model.columns)
    return written, rows if by_name else rows.set_axis(range(rows.shape[1]), axis=1)


def _features_in(written: pd.DataFrame, model: SavedModel) -> pd.DataFrame:
    names = distinct_names(written.columns)
    paired = pair_columns(list(model.kinds), names)
    return written.set_axis(names, axis=1)[list(paired.values())].set_axis(list(paired), axis=1)
