"""The codes that people have given to rows of a corpus, in its own columns or in the study."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.cells import to_column
from evaltrack._data.copies import plain_cells
from evaltrack._data.labels import label_stem, match_label
from evaltrack._data.marks import Marks
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.rows import Rows
from evaltrack._data.target_checks import is_no_label
from evaltrack._data.texts import trimmed
from evaltrack._record.record import Record


class TypedCodes(NamedTuple):
    """Those in the corpus itself."""

    codes: np.ndarray  # as the study spells them, or as typed if it has no such class; else None
    classes: np.ndarray  # their positions among its classes, or -1


class KnownCodes(NamedTuple):
    is_coded: np.ndarray  # so that nobody need code the row again
    codes: np.ndarray  # None where there is none


def typed_codes(record: Record, written: pd.DataFrame, missing: tuple[str, ...]) -> TypedCodes:
    """From the target's column, or from a `final` that someone has typed over."""
    rows, names = record.splits.rows, distinct_names(written.columns)
    paired = pair_columns([rows.target, "final", "predicted"], names)
    columns = {
        key: trimmed(to_column(written.iloc[:, names.index(n)])) for key, n in paired.items()
    }
    cells = np.full(len(written), "", object)
    if {"final", "predicted"} <= columns.keys():
        final, predicted = (plain_cells(columns[key]) for key in ("final", "predicted"))
        cells = np.where(final != predicted, final, cells)
    if (own := columns.get(rows.target)) is not None:
        words = np.where(Marks(paired[rows.target], missing).found_in(own), "", plain_cells(own))
        if len(set(words)) > 1 or len(words) == 1:  # else it is a placeholder
            cells = np.where(words != "", words, cells)
    places, distinct = pd.factorize(cells)
    stems = {label_stem(label): n for n, label in enumerate(rows.labels)}
    codes, classes = np.full(len(distinct), None, object), np.full(len(distinct), -1)
    for place, word in enumerate(distinct):
        code = match_label(word, rows.labels)
        if code is None and record.options.get("merge_labels"):
            code = stems.get(label_stem(word))
        if code is not None:
            codes[place], classes[place] = rows.native_labels.tolist()[code], code
        elif word and not is_no_label(word, rows.labels):
            codes[place] = word
    return TypedCodes(codes[places], classes[places])


def known_codes(rows: Rows, typed: TypedCodes, originals: np.ndarray) -> KnownCodes:
    """`originals` are places among the study's `rows`. The corpus's own code is the newer one."""
    in_study, is_typed = originals >= 0, pd.notna(typed.codes)
    codes = np.where(in_study, rows.native(rows.latest).astype(object)[originals], typed.codes)
    # A full column would leave nothing to do, so it may be the truth of a trial.
    is_coded = in_study | (is_typed & (not is_typed.all()))
    is_stale = in_study & (typed.classes == rows.actual[originals])  # a review may have changed it
    return KnownCodes(is_coded, np.where(is_typed & ~is_stale, typed.codes, codes))
