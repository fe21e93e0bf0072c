"""Which of the rows that a model is given it was trained on."""

import contextlib
import os
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._commands.refit import same_dataset
from evaltrack._data.cells import to_column
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.row_keys import row_hashes, row_keys
from evaltrack._data.texts import canonical_text, without_point_zero
from evaltrack._errors import InputError
from evaltrack._options.commands import FinalizeOptions
from evaltrack._record.record import Record

_BEYOND_CHANCE = 3  # times the matches that new rows would have by coincidence


def seen_rows(record: Record, on_all: bool, features: Any, written: pd.DataFrame) -> np.ndarray:
    """`features` is typed as in training, or None; `written` may hold the ids."""
    known, kinds = record.splits.rows, record.data.kinds
    trained = np.arange(len(known)) if on_all else record.splits.training
    seen = np.zeros(len(written), bool)
    names = distinct_names(written.columns)
    column = pair_columns([record.data.roles.get("id", "")], names)
    if known.ids is not None and column:
        cells = written.iloc[:, names.index(next(iter(column.values())))]
        seen |= pd.Index(without_point_zero(canonical_text(to_column(cells))).to_pylist()).isin(
            known.ids[trained]
        )
    if features is None:
        return seen
    if known.keys is not None:
        keys = row_keys(features, kinds)
        seen |= np.isin(keys[:, 0], known.keys[trained, 0]) | np.isin(
            keys[:, 1], known.keys[trained, 1]
        )
    # The keys hide single rows, so only the data itself shows those that are scattered.
    if os.path.isfile(record.data.source or ""):  # noqa: PTH113 - a name may be too long for Path
        with contextlib.suppress(InputError):
            hashes = row_hashes(same_dataset(record, FinalizeOptions(), {}).table, kinds)
            matches = np.isin(row_hashes(features, kinds), hashes[trained])
            # The copies within the data show how often two rows are alike anyway.
            by_chance = 2 * (len(hashes) - len(np.unique(hashes)) + 1) / len(hashes)
            if matches.mean() > _BEYOND_CHANCE * by_chance:
                seen |= matches
    return seen
