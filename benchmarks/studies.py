"""Studies fitted by evaltrack's own code, without a tracker, and kept on disk."""

import dataclasses
import pickle
from pathlib import Path
from typing import Any

import pandas as pd

from evaltrack._data.side_tables import read_table
from evaltrack._options.declare import build
from evaltrack._options.reading import ReadOptions
from evaltrack._options.study import RunOptions
from evaltrack._record.record import Record
from evaltrack._runners.workers import Workers
from evaltrack._studies.prepare import prepare
from evaltrack._studies.refit import fitting


def read(file: Path) -> pd.DataFrame:
    no_header = file.name in ("adult.data", "oil-spill.csv")
    return read_table(file, ReadOptions(no_header=no_header)).frame


def study(kept: Path, table: pd.DataFrame, **given: Any) -> list[Record]:
    """The models' records. They are fitted only if `kept` does not exist."""
    if not kept.exists():
        options = build(RunOptions, {"jobs": 1, "save": "none", "sealed": True} | given)
        prepared = prepare(table, None, None, options)
        models = tuple(model for model in prepared.study.models if not model.baseline)
        with fitting(dataclasses.replace(prepared.study, models=models), Workers()) as fits:
            records = [
                dataclasses.replace(prepared.blank_record(each.model), **each.record_fields())
                for each in fits
            ]
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(records))
    return pickle.loads(kept.read_bytes())
