"""Ask a run's saved model about new rows."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Spelling
from evaltrack._data.drift import find_drift, profile_of
from evaltrack._data.labels import KnownWords
from evaltrack._data.names import OBJECTS, fold_name
from evaltrack._data.profile import Profile, Shift, refusal, unreadable_rows
from evaltrack._data.rows import Rows
from evaltrack._data.side_tables import NewRows, as_written, features_in, read_new_rows
from evaltrack._data.sources import is_named, is_sparse, read_source
from evaltrack._errors import InputError, RunError, examples
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.embedding.encoder import with_cache
from evaltrack._models.saved import SavedModel
from evaltrack._options.coding import PredictOptions
from evaltrack._options.groups import ScoreOptions
from evaltrack._options.reading import ReadOptions
from evaltrack._predicting.batches import in_batches
from evaltrack._predicting.seen_rows import Matches, StudyFile, study_file
from evaltrack._record import legacy
from evaltrack._record.record import Record

Reading = TypeVar("Reading", bound=ReadOptions)


@dataclass(frozen=True)
class Asked:
    """New rows, and what a model makes of them."""

    written: pd.DataFrame  # as the user wrote them
    typed: Any  # their features as the study's table had them; None if they are no table
    predicted: Predictions
    drift: list[Shift]
    empty_rows: tuple[int, ...]  # of the file; the others leave them out
    file: StudyFile | None
    with_ids: pd.DataFrame  # `written` and a named index, without the columns of --drop
    is_blank: np.ndarray  # the rows in which the model has nothing to read

    def matches(self, record: Record, labelled: Rows | None = None) -> Matches:
        return Matches(record, self.file, self.typed, self.with_ids, self.predicted, labelled)


def ask(
    model: SavedModel, data: Any, options: PredictOptions | ScoreOptions, record: Record | None
) -> Asked:
    reading = read_as_then(options, record, getattr(model, "intake", None))
    if is_sparse(data):
        new = NewRows(pd.DataFrame(index=range(data.shape[0])), data)
    elif not model.kinds:
        raise InputError("The model was trained on a sparse matrix, so give it one in Python.")
    elif legacy.has_intake(model):
        new = _rows(model, data, reading)
    else:
        new = legacy.rows_without_intake(model, data, reading)
    typed, file = _typed(model, new.features), study_file(record) if record else None
    drift: list[Shift] = []
    is_blank, profile = np.zeros(len(new.written), bool), None
    if isinstance(typed, pd.DataFrame):
        profile = _profile(model, record, file)
        had_empty = record is None or record.splits.rows.is_blank is not None
        is_blank = unreadable_rows(typed, model.kinds, profile, had_empty)
    if profile:
        # A whole file shows its own order of dates, which one request cannot.
        drift = profile.changes(typed, dataclasses.replace(new.spelling, date_orders={}))
        if drift and not options.allow_changes:
            raise refusal(drift, "give --allow-changes")
        changed = {each.column for each in drift}
        drift += [each for each in find_drift(profile, typed) if each.column not in changed]
    try:
        model = with_cache(model)
        model.allow_changes = True  # they have been checked
        predicted = in_batches(model, new.features)
    except Exception as error:
        raise RunError(
            f"The model failed on these rows: {type(error).__name__}: {error}"
        ) from error
    dropped = set(map(fold_name, getattr(options, "drop", ())))
    with_ids = new.written.loc[:, [fold_name(name) not in dropped for name in new.written.columns]]
    if isinstance(data, pd.DataFrame | pd.Series):
        with_ids = pd.concat([with_ids, data.index.to_frame(index=False)], axis=1)
    return Asked(new.written, typed, predicted, drift, new.empty_rows, file, with_ids, is_blank)


def read_as_then(options: Reading, record: Record | None, intake: Any = None) -> Reading:
    """Numbers, dates and gaps are read as the study read them, unless the options say otherwise."""
    then = record.options if record else vars(intake.spelling) if intake else {}
    inherited: dict[str, Any] = {
        key: getattr(options, key) or then.get(key) for key in ("decimal", "date_order")
    }
    missing = tuple(dict.fromkeys([*then.get("missing", ()), *options.missing]))
    return dataclasses.replace(options, missing=missing, **inherited)


def _profile(model: SavedModel, record: Record | None, file: StudyFile | None) -> Profile | None:
    if legacy.has_profile(model):
        return model.profile
    if record is None or file is None:
        note("An earlier release saved this model, so nothing checks what these columns mean.")
        return None
    is_there = file.places >= 0
    held_out = record.splits.is_held_out[is_there]
    return profile_of(file.dataset, file.places[is_there], held_out, model.intake.blank_means)


def _typed(model: SavedModel, rows: Any) -> Any:
    if is_sparse(rows):
        return rows
    is_table = legacy.has_intake(model) and model.takes != "objects" and OBJECTS not in model.kinds
    return model.intake.typed(model.intake.columns(rows)) if is_table else None


def _rows(model: SavedModel, data: Any, options: ReadOptions) -> NewRows:
    """Their `features` are as the model is to get them."""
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
        return NewRows(as_written(read_source(data, options)), data)
    trained = Spelling(**vars(intake.spelling))
    if isinstance(data, pd.DataFrame) and all(isinstance(name, int) for name in data.columns):
        # pandas counts unnamed columns from 0, and --no-header from 1.
        try:
            named = intake.columns(data)
        except ValueError as error:
            raise InputError(str(error)) from None
        new = read_new_rows(named, intake.kinds, options, trained)
        cells, new = new.written, dataclasses.replace(new, written=data.reset_index(drop=True))
    else:
        new = read_new_rows(data, intake.kinds, options, trained)
        cells = features_in(new.written, model.kinds)
    if model.own_types and not is_named(data) and not new.marked:
        return dataclasses.replace(new, features=data)
    odd = [name for name, own in model.own_types.items() if not own.fits_in_file]
    if odd and is_named(data):
        raise InputError(
            f"The model was trained on Python objects in {examples(odd)}, which a file does not "
            "hold. Give it the rows in the same form, in Python."
        )
    # Numbers and dates depend on the file and its options. Words are for the model to read.
    rows = new.features
    for name, kind in intake.kinds.items():
        own = model.own_types.get(name)
        if kind == "category" or name in odd or (own and own.holds == "string"):
            is_marked = rows[name].isna() & (name in new.marked)
            rows[name] = cells[name].mask(cells[name].isin([""]) | is_marked)
        if not legacy.has_profile(model) and name in intake.categories:
            rows[name] = KnownWords.of(intake.categories[name]).respelt(rows[name])
    index = data.index if isinstance(data, pd.DataFrame | pd.Series) else np.arange(len(rows))
    return dataclasses.replace(new, features=rows.set_axis(index))
