"""The sheet of `predict`: the rows as they were written, with the model's answers.

An empty row of a file stays empty, unless it is among the last.

In a CSV file, text that a spreadsheet would run as a formula gets a leading `'`. An `.xlsx` file
keeps text, and a workbook's dates and times, exactly. In it, whole numbers of more than 15 digits,
dates before March 1900 and times with a zone are text, and an error such as `#DIV/0!` is empty. A
table that Excel cannot hold is refused, such as one with a cell of over 32,767 characters, where an
emoji counts as two.

A table of over 20,000 rows is answered in batches, with a progress bar, where that cannot change an
answer. A model with a step of your own code gets the whole table, since that step may read other
rows.
"""

from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.rows import file_rows
from evaltrack._data.sheets import added_columns
from evaltrack._messages import note
from evaltrack._predicting.coder import Coder
from evaltrack._record.parquet import SCORE


def _answers(coder: Coder, native_labels: np.ndarray, confident: np.ndarray | None) -> pd.DataFrame:
    """The columns that the rows gain."""
    predicted, rows, written = coder.asked.predicted, coder.record.splits.rows, coder.asked.written
    if coder.options.sample:  # people must code these blind
        return pd.DataFrame(index=written.index)
    added = {"predicted": native_labels[predicted.y_pred] if rows.has_classes else predicted.y_pred}
    if predicted.y_score is not None:
        added |= {
            SCORE + label: s for label, s in zip(rows.labels, predicted.y_score.T, strict=True)
        }
        if not predicted.probabilities:
            note("The scores are margins, not probabilities: the higher, the surer.")
    answers = pd.DataFrame(added)
    if (is_blank := coder.asked.is_blank).any():
        answers = _with_room_for_gaps(answers).mask(pd.Series(is_blank), axis=0)
    if confident is not None:
        answers["confident"] = confident
    if not coder.options.next and (seen := coder.matches.seen(coder.form == "all")).any():
        answers["seen"] = seen
        note(
            f"{seen.sum():,} of these {len(seen):,} rows trained the model, and are marked in "
            "`seen`. How often it gets those right says nothing of new rows."
        )
    if rows.has_classes and not coder.options.next:
        codes = pd.Series(coder.known.codes, dtype=object)
        if coder.options.questions or 0 < coder.known.is_coded.mean() < 1:
            final = codes.where(codes.notna(), answers["predicted"])
            answers["final"] = final if final.isna().any() else final.infer_objects()
    prefix = ""
    while any(prefix + name in written for name in answers):
        prefix += "new_"
    return answers.add_prefix(prefix)


def labelled_rows(
    data: Any,
    coder: Coder,
    native_labels: np.ndarray,
    confident: np.ndarray | None,
    only: np.ndarray | None,
) -> pd.DataFrame:
    """All the rows of `data` with their answers, or `only` those at some positions."""
    asked = coder.asked
    table = pd.concat([asked.written, _answers(coder, native_labels, confident)], axis=1)
    if coder.options.sample:  # the file may be an earlier sheet
        table = table.drop(columns=added_columns(table.columns, coder.record.splits.rows.labels))
    places = file_rows(np.arange(len(table)), asked.empty_rows)
    table = table.set_axis(data.index if isinstance(data, pd.DataFrame | pd.Series) else places)
    if only is not None:
        return table.take(only)
    if asked.empty_rows:  # so that it lines up with the file
        return _with_room_for_gaps(table).reindex(range(table.index[-1] + 1))
    return table


def _with_room_for_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """Beside a gap, pandas would make floats of whole numbers."""
    return table.astype({name: object for name, kind in table.dtypes.items() if kind.kind in "biu"})
