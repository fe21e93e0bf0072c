"""The codes that people have given to rows of a corpus, in its own column or in the study."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._commands.seen_rows import Matches
from evaltrack._data.cells import to_column
from evaltrack._data.labels import match_label
from evaltrack._data.marks import Marks
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.rows import Rows
from evaltrack._data.target_checks import is_no_label
from evaltrack._data.texts import encode, trimmed


class KnownCodes(NamedTuple):
    is_coded: np.ndarray  # so that nobody need code the row again
    codes: np.ndarray  # as the study spells them; None where there is none


def known_codes(
    rows: Rows, written: pd.DataFrame, matches: Matches, missing: tuple[str, ...]
) -> KnownCodes:
    """`rows` are the study's. The corpus's own code is the newer one."""
    originals, names = matches.originals(), distinct_names(written.columns)
    is_coded = originals >= 0
    codes = np.where(is_coded, rows.native(rows.latest).astype(object)[originals], np.array(None))
    for name in pair_columns([rows.target], names).values():
        places, distinct = encode(column := trimmed(to_column(written.iloc[:, names.index(name)])))
        words = distinct.to_pylist()
        is_label = [not is_no_label(word, rows.labels) for word in words]
        filled = np.array([*is_label, False])[places] & ~Marks(name, missing).found_in(column)
        if filled.all() and len(words) == 1:
            break  # a placeholder
        matched = (match_label(word, rows.labels) for word in words)
        native = rows.native_labels.tolist()
        own = [word if n is None else native[n] for word, n in zip(words, matched, strict=True)]
        codes[filled] = np.array(own, object)[places[filled]]
        # A full column would leave nothing to do, so it may be the truth of a trial.
        is_coded |= filled & (not filled.all())
    return KnownCodes(is_coded, codes)
