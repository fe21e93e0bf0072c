"""`predict`: label new rows with a run's saved model."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import pandas as pd

from evaltrack._data.new_rows import read_new_rows
from evaltrack._data.sources import is_named, is_sparse
from evaltrack._errors import InputError, RunError
from evaltrack._messages import note
from evaltrack._options.commands import PredictOptions
from evaltrack._options.conflicts import refuse_overwriting
from evaltrack._record.files import read_facts
from evaltrack._record.parquet import SCORE
from evaltrack._spreadsheet import csv_bytes, xlsx_bytes
from evaltrack._tracking import tags
from evaltrack._tracking.address import locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import called, finder_for
from evaltrack._tracking.saved_models import load_model

_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_575, 32_767


def predict_rows(reference: str, data: Any, options: PredictOptions) -> pd.DataFrame:
    with connected(locate(options.tracking_uri)) as tracker:
        run = finder_for(tracker, options.experiment).one(reference)
        if run.data.tags.get(tags.BASELINE) == "true":
            raise InputError(f"The run {called(run)} is a baseline, which is never saved.")
        if tags.SAVED not in run.data.tags:
            raise InputError(
                f"The run {called(run)} has no saved model: by default only a study's best one is "
                "saved. Name that one, or run the study again with --save all."
            )
        facts = read_facts(functools.partial(tracker.fetch, run))
        trained_on = facts["data"]["source"], facts["options"].get("test_data")
        refuse_overwriting(options.output, data, *trained_on)
        inherited = {key: facts["options"].get(key) for key in ("decimal", "date_order")}
        options = dataclasses.replace(
            options, **{key: value for key, value in inherited.items() if not getattr(options, key)}
        )
        if is_sparse(data):
            written, features = pd.DataFrame(index=range(data.shape[0])), data
        else:
            written, features = read_new_rows(data, facts["data"]["kinds"], options)
        note(f"Loading the saved model of {called(run)}, which runs its code.")
        model = load_model(tracker, run)
    try:
        said = model.answer(data if model.takes == "frame" and not is_named(data) else features)
    except Exception as error:
        raise RunError(
            f"The model failed on these rows: {type(error).__name__}: {error}"
        ) from error

    labels = facts["labels"]
    added = {"predicted": model.labels[said.values] if labels else said.values}
    if said.scores is not None:
        added |= {SCORE + label: s for label, s in zip(labels, said.scores.T, strict=True)}
        if not said.probabilities:
            note("The scores are margins, not probabilities: the higher, the surer.")
    prefix = ""
    while any(prefix + name in written for name in added):
        prefix += "new_"
    table = pd.concat([written, pd.DataFrame(added).add_prefix(prefix)], axis=1)
    if options.output:
        output = Path(options.output)
        output.write_bytes(
            _workbook(table) if output.suffix.lower() == ".xlsx" else csv_bytes(table)
        )
    return table


def _workbook(table: pd.DataFrame) -> bytes:
    texts = (cell for _, column in table.items() if column.dtype.kind == "O" for cell in column)
    if len(table) > _EXCEL_ROWS or any(len(str(cell)) > _EXCEL_CHARACTERS for cell in texts):
        raise InputError("Excel cannot hold so many rows, or so long a text. Write a .csv file.")
    return xlsx_bytes(table)
