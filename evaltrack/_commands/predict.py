"""`predict`: label new rows with a run's saved model."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.seen_rows import seen_rows
from evaltrack._data.look_alikes import unseen_look_alikes
from evaltrack._data.names import OBJECTS, distinct_names, pair_columns
from evaltrack._data.new_rows import as_written, read_new_rows
from evaltrack._data.sources import is_named, is_sparse, read_source
from evaltrack._errors import InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._models.saved import SavedModel
from evaltrack._options.commands import PredictOptions
from evaltrack._record.parquet import SCORE
from evaltrack._spreadsheet import csv_bytes, xlsx_bytes
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import finder_for
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.saved_models import load_model


def predict_rows(reference: str, data: Any, options: PredictOptions) -> pd.DataFrame:
    with connected(locate(options.tracking_uri)) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        if run.is_baseline:
            raise InputError(f"The run {run} is a baseline, which is never saved.")
        if tags.SAVED not in run.tags:
            raise InputError(
                f"The run {run} has no saved model: by default only a study's best one is "
                f"saved. Name that one, or save this one: evaltrack finalize {run.id[:8]}"
                f"{tracker.address.flags}"
            )
        record = load_record(tracker, run)
        labels, then = record.splits.rows.labels, record.options
        check_outputs(options, data, *record.inputs)
        inherited: dict[str, Any] = {key: then.get(key) for key in ("decimal", "date_order")}
        options = dataclasses.replace(
            options, **{key: value for key, value in inherited.items() if not getattr(options, key)}
        )
        note(f"Loading the saved model of {run}, which runs its code.")
        model = load_model(tracker, run)
    if is_sparse(data):
        written, rows = pd.DataFrame(index=range(data.shape[0])), data
    elif not model.kinds:
        raise InputError("The model was trained on a sparse matrix: give evaltrack.predict one.")
    elif hasattr(model, "intake"):
        written, rows = _rows(model, data, options)
    else:
        written, rows = _rows_for_first_release(model, data, options)
    try:
        said = model.answer(rows)
    except Exception as error:
        raise RunError(
            f"The model failed on these rows: {type(error).__name__}: {error}"
        ) from error

    added = {"predicted": model.labels[said.values] if labels else said.values}
    if said.scores is not None:
        added |= {SCORE + label: s for label, s in zip(labels, said.scores.T, strict=True)}
        if not said.probabilities:
            note("The scores are margins, not probabilities: the higher, the surer.")
    seen = seen_rows(record, run.tags[tags.SAVED] == "all", _typed(model, rows), written)
    if seen.any():
        added["seen"] = seen
        note(
            f"{seen.sum():,} of these {len(seen):,} rows trained the model, and are marked in "
            "`seen`. How often it gets those right says nothing of new rows."
        )
    prefix = ""
    while any(prefix + name in written for name in added):
        prefix += "new_"
    table = pd.concat([written, pd.DataFrame(added).add_prefix(prefix)], axis=1)
    if options.output:
        output = Path(options.output)
        write = xlsx_bytes if output.suffix.lower() == ".xlsx" else csv_bytes
        output.write_bytes(write(table))
    return table


def _typed(model: SavedModel, rows: Any) -> Any:
    """The features as the study's table had them, where they are a table at all."""
    if is_sparse(rows):
        return rows
    is_table = hasattr(model, "intake") and model.takes != "objects" and OBJECTS not in model.kinds
    return model.intake.typed(model.intake.columns(rows)) if is_table else None


def _rows(model: SavedModel, data: Any, options: PredictOptions) -> tuple[pd.DataFrame, Any]:
    """The rows as the user wrote them, and as the model is to get them."""
    intake = model.intake
    is_table = is_named(data) or isinstance(data, pd.DataFrame)
    if model.takes == "objects" and is_table:
        raise InputError(
            "The model was trained on rows that are no table. Give evaltrack.predict a list or an "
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
            "hold. Give evaltrack.predict the rows in the same form."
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
    model: Any, data: Any, options: PredictOptions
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
