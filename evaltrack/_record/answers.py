"""Read the answers of systems that evaltrack did not train, from their columns in a table."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from evaltrack._data.cells import spell
from evaltrack._data.dataset import Dataset
from evaltrack._data.labels import label_number, label_stem, match_label
from evaltrack._data.look_alikes import distinct_words
from evaltrack._data.numbers import MISSING
from evaltrack._data.rows import NO_ANSWER, Rows, with_classes
from evaltrack._data.target_checks import ask_about
from evaltrack._errors import InputError, Notice, examples
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.reading import DataOptions
from evaltrack._words import counted

_MOST_ADDED = 50  # more new numbers are amounts, and no ratings


def blank_answers(dataset: Dataset) -> pd.DataFrame:
    """Where each system has no answer: an empty cell, or a mark such as NA that is no class."""
    labels, table = dataset.rows.labels, dataset.table
    marks = {
        name: [w for w in distinct_words(own) if w.lower() in MISSING and w not in labels]
        for name, own in table.items()
    }
    return pd.DataFrame(table.isna() | table.isin(marks))


def with_ratings(rows: Rows, table: pd.DataFrame, options: DataOptions) -> Rows:
    """Where the classes are numbers, one that only a system gave is a class too."""
    numbers = [label_number(label) for label in rows.labels]
    if not numbers or None in numbers or rows.labels == ("0", "1"):
        return rows
    added = {}
    for name, column in table.items():
        counts = Counter(column.dropna().map(label_stem if options.merge_labels else str))
        new = {
            w: n
            for w, n in counts.items()
            if label_number(w) is not None and match_label(w, rows.labels) is None
        }
        if len(new) < len(counts):  # otherwise it is no system
            for word in new:
                if word.startswith("-") and not rows.labels[0].startswith("-"):
                    ask_about(
                        f"The column {name!r}", str(name), word, new[word], options.not_missing
                    )
                added[label_number(word)] = str(spell(float(word)))
    return rows if len(added) > _MOST_ADDED else with_classes(rows, added.values())


def read_answers(
    table: pd.DataFrame, blank: pd.DataFrame, rows: Rows, merge_labels: bool
) -> Iterator[tuple[str, Predictions, list[Notice]]]:
    for name, column in table.mask(blank).items():
        if rows.has_classes:
            yield name, *_classes(name, column, rows, merge_labels)
        else:
            yield name, _numbers(name, column, rows), []


def _classes(
    name: str, column: pd.Series, rows: Rows, merge: bool
) -> tuple[Predictions, list[Notice]]:
    of_row, spellings = pd.factorize(column)
    by_stem = {label_stem(label): code for code, label in enumerate(rows.labels)}
    exact = [match_label(cell, rows.labels) for cell in spellings]
    alike = [
        by_stem.get(label_stem(cell)) if code is None else code
        for cell, code in zip(spellings, exact, strict=True)
    ]
    codes = [NO_ANSWER if code is None else code for code in (alike if merge else exact)]
    said = np.array([*codes, NO_ANSWER], np.int32)[of_row]
    is_missing, empty = said == NO_ANSWER, int((of_row < 0).sum())
    if is_missing.all():
        hint = "Give --merge-labels" if alike != exact else "If it is no system, give it to --drop"
        raise InputError(
            f"The column {name!r} holds none of the classes ({examples(rows.labels)}), but "
            f"{examples(spellings, 3) or 'nothing'}. {hint}."
        )
    if not is_missing.any():
        return Predictions(said), []
    unknown = [cell for cell, code in zip(spellings, codes, strict=True) if code == NO_ANSWER]
    # An answer that is no class may repeat the document that was asked about.
    message, private = (
        f"Of the answers of {name!r}, {empty:,} are empty and {is_missing.sum() - empty:,} are no "
        f"class{quoted}. They count as wrong."
        + " Some differ from a class only in case or punctuation: see --merge-labels."
        * (alike != exact and not merge)
        for quoted in ("", f" ({examples(unknown, 3)})" * bool(unknown))
    )
    if len(rows.labels) == 2:  # where there is only one way to be wrong
        said[is_missing] = 1 - rows.actual[is_missing]
    return Predictions(said), [Notice("invalid-answers", message, private)]


def _numbers(name: str, column: pd.Series, rows: Rows) -> Predictions:
    if column.dtype.kind not in "if":
        raise InputError(
            f"The column {name!r} does not hold numbers. If it is no system, give it to --drop."
        )
    if len(empty := rows.file_rows[column.isna().to_numpy()]):
        raise InputError(
            f"{name!r} has no number in {counted(len(empty), 'row')}, first in data row "
            f"{empty[0] + 1:,}. No error can be put on that: fill them in, or give --blank skip."
        )
    return Predictions(column.to_numpy(float))
