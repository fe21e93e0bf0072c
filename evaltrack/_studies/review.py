"""The sheet of `review`: a study's cross-validated rows, with the most doubtful label first."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.labels import FLATTERS
from evaltrack._comparison.doubts import DOUBTFUL, Doubts, find_doubts
from evaltrack._data.dataset import Dataset
from evaltrack._data.sheets import REVIEW_COLUMNS
from evaltrack._data.side_tables import as_written
from evaltrack._data.sources import is_named, read_source
from evaltrack._display.text import visible
from evaltrack._errors import InputError
from evaltrack._history.following import remember_study
from evaltrack._history.handout import Handout, RowSet
from evaltrack._history.identities import identities
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.groups import SourceOptions
from evaltrack._record.record import Record
from evaltrack._record.source import reading_of, same_dataset
from evaltrack._splits.table import Splits
from evaltrack._stored.past import record_handout
from evaltrack._stored.selection import runs_on_splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._words import counted, listed

_TOP = 0.1  # of the sheet: its most doubtful part


def review_sheet(
    tracker: Tracker, run: StoredRun, record: Record, options: SourceOptions
) -> tuple[pd.DataFrame, dict[str, Any], str]:
    """The sheet, its JSON and its summary. The tracker is told which rows it hands out."""
    if not record.splits.folds:
        raise InputError(
            f"The run {run} has no cross-validated rows, and held-out rows are not reviewed. "
            "Run a study with --folds."
        )
    others = [each for each in _models_beside(tracker, run) if each.id != run.id]
    answers: dict[str, Predictions] = {}
    for each in [record] * (not record.baseline) + load_records(tracker, others):
        if each.cv is not None:
            answers[_free(each.name, " (model)", {*REVIEW_COLUMNS, *answers})] = each.cv
    if not answers:
        raise InputError(
            f"The study of {run} has only baselines, or no model with out-of-fold predictions. "
            "Name a model's run."
        )
    written, dataset = _own_columns(record, options)
    found, rows = find_doubts(record.splits, list(answers.values())), dataset.rows
    record_handout(tracker, run, _handout(run, dataset, found))
    table = _table(record.splits.of_rows(rows), found, answers, written)
    if isinstance(options.data, pd.DataFrame | pd.Series):
        table = table.set_axis(options.data.index[rows.numbers[found.positions]])
    facts = {"models": list(answers), "doubtful": found.doubtful, "warnings": [FLATTERS.document()]}
    note(str(FLATTERS))
    return table, facts, _summary(record.splits, found, list(answers))


def _handout(run: StoredRun, dataset: Dataset, found: Doubts) -> Handout:
    remember_study(dataset)
    rows, ids = identities(dataset.table, dataset.kinds), dataset.rows[found.positions].ids
    top = np.sort(found.positions[: math.ceil(_TOP * found.rows)])
    in_sheet = RowSet.of(rows.at(found.positions), ids)
    return Handout("review", run.id, dataset.kinds, in_sheet, len(dataset), top)


def _models_beside(tracker: Tracker, run: StoredRun) -> list[StoredRun]:
    """Those of its study. An import's study compares all that are on its splits."""
    study = tracker.get(run.tags.get(tags.STUDY, ""))
    if study and (like_id := study.params.get("study.like")):
        like = tracker.get(like_id) or run
        experiments = list({run.experiment_id, like.experiment_id})
        runs = runs_on_splits(Finder(tracker, experiments), run).runs
    else:
        own = {tags.KIND: "model", tags.STUDY: run.tags.get(tags.STUDY, "")}
        runs = sorted(tracker.search([run.experiment_id], own), key=lambda each: each.name)
    if faulty := [f"{each} is {each.defect}" for each in runs if each.defect]:
        note(f"Left out: {listed(faulty, 5)}.")
    return [each for each in runs if not (each.defect or each.is_baseline)]


def _own_columns(record: Record, options: SourceOptions) -> tuple[pd.DataFrame, Dataset]:
    """Every row as written, and the labelled ones, once the data is known to be the study's."""
    data = record.data.source if options.data is None else options.data
    try:
        dataset = same_dataset(record, options)
    except InputError as error:
        if options.data is not None or not is_named(data) or "--data" in str(error):
            raise
        raise InputError(f"{error} If the study's data has moved, give --data.") from None
    if isinstance(data, pd.DataFrame):
        return data.reset_index(drop=True), dataset
    return as_written(read_source(data, reading_of(record))), dataset


def _table(
    splits: Splits, found: Doubts, answers: dict[str, Predictions], written: pd.DataFrame
) -> pd.DataFrame:
    rows = splits.rows[found.positions]
    first = splits.first_tests
    places = first[np.searchsorted(splits.tested[first], found.positions)]
    values = (rows.file_rows, rows.native(rows.y_true), rows.native(found.suggested), found.doubt)
    columns: dict[str, Any] = dict(zip(REVIEW_COLUMNS, values, strict=True))
    columns |= {name: rows.native(predicted.y_pred[places]) for name, predicted in answers.items()}
    for name, cells in written.items():
        own = _free(name, " (data)", {*columns, *written}) if name in columns else name
        columns[own] = cells.iloc[rows.numbers].reset_index(drop=True)
    return pd.DataFrame(columns)


def _free(name: Any, ending: str, taken: Collection[Any]) -> str:
    return _free(f"{name}{ending}", ending, taken) if name in taken else name


def _summary(splits: Splits, found: Doubts, models: list[str]) -> str:
    by = f"by {listed([visible(name) for name in models], 5)}"
    if found.doubtful is None:
        lines = [f"Ranked {counted(found.rows, 'row')} by the residual of the prediction {by}."]
    else:
        lines = [
            f"Ranked {counted(found.rows, 'label')} {by}. "
            f"With a doubt above {DOUBTFUL}: {found.doubtful:,}."
        ]
    left_out = {
        "held out": len(splits.held_out),
        "that no fold tested": len(splits.rows) - len(splits.held_out) - found.rows,
    }
    if parts := [f"{counted(n, 'row')} {why}" for why, n in left_out.items() if n]:
        lines.append(f"Not in the sheet: {listed(parts)}.")
    return "\n".join(lines)
