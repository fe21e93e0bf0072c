"""Read the answers of systems that evaltrack did not train, from their columns in a table.

All the rows count as held out, so the verdict is about these systems as they stand.

- A blank, or `NA`, can mean two things. `--blank wrong` says that the system was asked and gave no
  answer. `--blank skip` says that it was not asked, and leaves the row out for all
  (`skipped-rows`). With neither, blanks count as wrong. But evaltrack asks if skipping them would
  move a score by its margin of error, or by half of that and past another system's score.
- An answer that is none of the classes counts as wrong (`invalid-answers`). With two classes it
  counts as the wrong one of the two. With more, it has the highest cost of its true class.
  `--merge-labels` forgives case, trailing punctuation, and quotes or `**` around an answer.
- Where the classes are numbers other than 0 and 1 alone, a number that only a system gave is a
  class too (`unseen-labels`). One far off the scale, such as −1 or 99 for a rating, is asked about.
- In a regression, and for your own metric if it measures how far off an answer is, every answer
  must be a number or be skipped.
- With two classes, a system may give probabilities, which `--decide` and metrics such as `roc_auc`
  need. They are read as those of 1, `True` or `yes`, or of the class that `--positive` names. With
  other labels they are read as those of the later one in sorted order, if that is the rarer.
  Otherwise evaltrack asks. Margins are taken for `roc_auc` and `average_precision`.
- The baselines learn from the very rows that score them, which can only flatter them.

In Python a system gives classes, numbers, the probability of one of two classes, or a column of
scores for each class. The columns are in sorted order, unless a DataFrame names them. Logits go
through the softmax. `True` and `False` match 1 and 0.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evaltrack._data.cells import spell
from evaltrack._data.dataset import Dataset
from evaltrack._data.labels import distinct_words, label_number, label_stem, match_label
from evaltrack._data.numbers import MISSING
from evaltrack._data.rows import NO_ANSWER, Rows, with_classes
from evaltrack._data.target import ask_about
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

TRUTHS = (("0", "1"), ("False", "True"))
_MOST_MARKS = 3
_SHORTEST_SCALE = 5
_MOST_ADDED = 50  # more new numbers are amounts, and no ratings


def blank_answers(dataset: Dataset) -> pd.DataFrame:
    """Where each system has no answer: an empty cell, or a mark such as NA that is no class."""
    stems, table = set(map(label_stem, dataset.rows.labels)), dataset.table
    marks = {
        name: [w for w in distinct_words(own) if w.lower() in MISSING - stems]
        for name, own in table.items()
    }
    return pd.DataFrame(table.isna() | table.isin(marks))


def refuse_marked_answers(rows: Rows, table: pd.DataFrame, options: DataOptions) -> None:
    """A number far off the targets' scale, as -1 or 99 for a rating, may stand for no answer."""
    targets = rows.y_true if not rows.has_classes else _ratings(rows.labels)
    if not len(targets):
        return
    low, high = np.min(targets), np.max(targets)
    reach = max(high - low, _SHORTEST_SCALE)
    for name, column in table.items():
        numbers = as_numbers(column, options.merge_labels).dropna()
        is_off = (numbers < low - reach) | (numbers > high + reach) | ((numbers < 0) & (low >= 0))
        counts = numbers[is_off & (numbers % 1 == 0)].value_counts()
        if 0 < len(counts) <= _MOST_MARKS and is_off.sum() == counts.sum() < len(numbers):
            for number, count in counts.items():
                if rows.has_classes or count > 1:
                    ask_about(
                        f"The column {name!r}", name, str(spell(number)), count, options.not_missing
                    )


def with_ratings(rows: Rows, table: pd.DataFrame, merge_labels: bool) -> Rows:
    """Where the classes are numbers, one that only a system gave is a class too."""
    known, added = set(_ratings(rows.labels)), set()
    if rows.labels == ("0", "1") or not known:
        return rows
    for _, column in table.items():
        given = set(as_numbers(column, merge_labels).dropna())
        added |= given - known if given & known else set()  # otherwise it is no system
    return rows if len(added) > _MOST_ADDED else with_classes(rows, (str(spell(n)) for n in added))


def _ratings(labels: Sequence[str]) -> list[float]:
    return list(map(float, labels)) if None not in map(label_number, labels) else []


def as_numbers(column: pd.Series, merge_labels: bool) -> pd.Series:
    """NaN where an answer is no number."""
    if column.dtype.kind in "if":
        return column.astype(float)
    words = {w: label_number(label_stem(w) if merge_labels else w) for w in distinct_words(column)}
    numbers = {word: float(number) for word, number in words.items() if number is not None}
    return column.map(numbers).astype(float).replace([np.inf, -np.inf], np.nan)


def read_answers(
    table: pd.DataFrame, blank: pd.DataFrame, rows: Rows, merge_labels: bool
) -> Iterator[tuple[str, Predictions, list[Notice]]]:
    for name, column in table.mask(blank).items():
        if rows.has_classes:
            yield name, *_classes(name, column, rows, merge_labels)
        else:
            yield name, _numbers(name, column, rows, merge_labels), []


def class_of(answer: str, labels: tuple[str, ...]) -> int | None:
    """True is 1, and 1 is True."""
    if labels in TRUTHS:
        return next(
            (code for pair in TRUTHS if (code := match_label(answer, pair)) is not None), None
        )
    return match_label(answer, labels)


def _classes(
    name: str, column: pd.Series, rows: Rows, merge: bool
) -> tuple[Predictions, list[Notice]]:
    of_row, spellings = pd.factorize(column)
    by_stem = {label_stem(label): code for code, label in enumerate(rows.labels)}
    exact = [class_of(cell, rows.labels) for cell in spellings]
    alike = [
        by_stem.get(stem := label_stem(cell), class_of(stem, rows.labels)) if code is None else code
        for cell, code in zip(spellings, exact, strict=True)
    ]
    codes = [NO_ANSWER if code is None else code for code in (alike if merge else exact)]
    y_pred = np.array([*codes, NO_ANSWER], np.int32)[of_row]
    is_missing, empty = y_pred == NO_ANSWER, int((of_row < 0).sum())
    if is_missing.all():
        hint = "Give --merge-labels" if alike != exact else "If it is no system, give it to --drop"
        raise InputError(
            f"The column {name!r} holds none of the classes ({examples(rows.labels)}), but "
            f"{examples(spellings, 3) or 'nothing'}. {hint}."
        )
    if not is_missing.any():
        return Predictions(y_pred), []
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
        y_pred[is_missing] = 1 - rows.y_true[is_missing]
    return Predictions(y_pred), [Caution.INVALID_ANSWERS(message, private)]


def _numbers(name: str, column: pd.Series, rows: Rows, merge: bool) -> Predictions:
    numbers = as_numbers(column, merge)
    if as_numbers(column, True).isna().all():
        raise InputError(
            f"The column {name!r} does not hold numbers. If it is no system, give it to --drop."
        )
    if len(lacking := rows.file_rows[numbers.isna().to_numpy()]):
        words = column[numbers.isna()].dropna().unique()
        fix = "fill them in, or give --blank skip"
        if as_numbers(column, True).count() > numbers.count():
            fix = "give --merge-labels"
        elif len(words):
            fix = "fill them in, or give such words to --missing and add --blank skip"
        raise InputError(
            f"{name!r} has no number in {counted(len(lacking), 'row')}, first in data row "
            f"{lacking[0] + 1:,}{f' ({examples(words, 3)})' * bool(len(words))}. No error can be "
            f"put on that: {fix}."
        )
    return Predictions(numbers.to_numpy(float))
