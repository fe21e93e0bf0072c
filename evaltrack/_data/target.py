"""Turn the target column into classes or numbers, and refuse labels that are none.

A target means classification if it has words, at most 50 different whole numbers, or numbers of
which some have zeros in front (`000`, `416.2`). Other numbers mean regression, unless they could be
codes. evaltrack asks for `--task` in two such cases:

- There are over 50 whole numbers, and the data has a text feature or five rows or more to a value.
- Three quarters of the numbers are whole, and the data has both of those.

Labels are ordered by value when all are numbers, and else by text. `1.0` is the label `1`, but
`007` is not `7`. A target with a value of its own in nearly every row is refused as an identifier.

Labels that differ only in case, trailing punctuation, or quotes or `**` around them stay apart,
with the warning `similar-labels`. If the test data spells a label one way and the data another,
that is an error. `--merge-labels` merges them into the commonest spelling. Other labels that only
the test data has give `unseen-labels`.

**Marks for missing.** Where all other labels are numbers, `NA` and its like mean no target.
Otherwise `run`, `--test-data`, `score` and `--predictions` stop and ask about a value that may mean
"not labelled yet":

- a word for missing, such as `NA`, `nan`, `NULL`, `#N/A`, `?`, `.` or `unlabelled`, or `None` among
  labels in lower case;
- the only negative value, if two rows or more have it and the highest value is not its opposite: so
  −1 beside 0 to 5, but not among −1, 0 and 1;
- up to three negative values that lie further below the rest than the rest are spread, such as −200
  among temperatures;
- in test rows, a negative label that the model does not know, or that every row has;
- in `--test-data`, one value in every row, where that is beyond chance.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack import _limits
from evaltrack._data import texts
from evaltrack._data.cells import is_text, spell
from evaltrack._data.columns import Column, ColumnReader, has_leading_zeros
from evaltrack._data.labels import (
    label_number,
    label_stem,
    match_label,
    ordered_labels,
    plain_labels,
)
from evaltrack._data.numbers import MISSING, without_missing
from evaltrack._data.roles import read_codes
from evaltrack._data.texts import Marks
from evaltrack._errors import InputError, examples
from evaltrack._options.reading import DataOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

MOST_INFERRED_CLASSES = 50
_MOSTLY = 0.75
_LARGEST_AMOUNT = 1e75  # the variance of squared errors must still fit in a float
_NOT_YET = MISSING | {"todo", "tbd", "??", "???"}


def read_target(reader: ColumnReader, name: str, options: DataOptions) -> Column:
    task = options.task
    if task == "regression":
        return reader.read_as(name, "number")
    if name in reader.cells.codes:  # its value labels name the classes, even if some have none
        column = reader.read_as(name, "text")
        if task or pc.count_distinct(column.values).as_py() <= MOST_INFERRED_CLASSES:
            return column
    column = reader.infer(name)
    if column.ambiguity and column.could_be == "number" and task is None:
        raise InputError(f"{column.ambiguity} If these are classes, give --task classification.")
    if column.kind != "number" or (column.note and task):
        return reader.read_as(name, "text")
    if not is_text(cells := reader.written(name, as_numbers=True)):
        return read_codes(reader, name) if task else column
    cells = texts.trimmed(cells)
    real = Marks(name, options.not_missing).found_in(cells) if options.not_missing else None
    if real is not None and column.missing()[real].any():
        return reader.read_as(name, "text")
    if has_leading_zeros(cells):  # 000 and 416.2 are codes
        return Column("text", without_missing(reader.read_as(name, "text").values))
    return read_codes(reader, name) if task else column


def canonical_labels(column: Column, train_rows: int) -> Column:
    """1.0 is the label 1. TRUE and FALSE are True and False, if there are no other labels."""
    labels = texts.without_point_zero(column.values)
    if texts.all_match(labels, "(?i:true|false)"):
        capitalised = pc.utf8_capitalize(labels)
        # Two spellings in one file are for the user to merge.
        if len(pc.unique(capitalised[:train_rows])) == len(pc.unique(labels[:train_rows])):
            labels = capitalised
    return Column("category", labels)


def infer_task(name: str, column: Column, declared_number: bool, has_text: bool) -> str:
    """Classification or regression, by the target's labelled rows."""
    if column.kind != "number":
        return "classification"
    rows, distinct = len(column.values), np.unique(column.values)
    whole = np.mean(column.values == np.floor(column.values))
    if has_text and not declared_number and _MOSTLY <= whole < 1 and rows >= 5 * len(distinct):
        odd = spell(distinct[distinct != np.floor(distinct)][0])
        raise InputError(
            f"The target {name!r} has whole numbers and a few such as {odd}, which could be codes "
            "or amounts. Give --task classification or --task regression."
        )
    if declared_number or whole < 1:
        return "regression"
    if len(distinct) <= MOST_INFERRED_CLASSES:
        return "classification"
    if len(distinct) == rows and distinct[-1] - distinct[0] == rows - 1:
        raise InputError(
            f"The target {name!r} looks like an identifier: it numbers the {rows:,} rows. "
            "Choose another --target, or give --task regression."
        )
    if has_text or rows >= 5 * len(distinct):
        raise InputError(
            f"The target {name!r} has {len(distinct):,} different whole numbers, which could be "
            "codes or amounts. Give --task classification or --task regression."
        )
    return "regression"


def number_target(name: str, column: Column) -> np.ndarray:
    values = column.values.astype(np.float64)
    if np.abs(values).max() > _LARGEST_AMOUNT:
        raise InputError(
            f"The target {name!r} reaches {np.abs(values).max():g}, too large to compute errors "
            "with. If that marks a missing value, empty the cell."
        )
    if values.min() == values.max():
        raise InputError(f"The target {name!r} is {spell(values[0])} in every row.")
    return values


def class_target(
    name: str, column: Column, test_rows: int, merge: bool
) -> tuple[tuple[str, ...], np.ndarray, list[str], list[Notice]]:
    """The labels, each row's position among them, notes on what was merged, and warnings."""
    codes, distinct = texts.factorized(column.arrow())
    spellings = [str(spell(value)) for value in distinct.to_pylist()]
    train_rows = len(codes) - test_rows
    in_train = np.bincount(codes[:train_rows], minlength=len(spellings))
    in_test = np.bincount(codes[train_rows:], minlength=len(spellings))

    by_stem = defaultdict(list)
    for code in sorted(range(len(spellings)), key=lambda code: (-in_train[code], spellings[code])):
        by_stem[label_stem(spellings[code])].append(code)
    alike = [group for group in by_stem.values() if len(group) > 1]
    listed = "; ".join(examples(spellings[code] for code in group) for group in alike[:5])
    notes, notices = [], []
    if alike and merge:
        notes.append(f"Merged labels, each into the first: {listed}.")
        for first, *others in alike:
            for code in others:
                spellings[code] = spellings[first]
    elif any(in_test[group].any() and not (in_test * in_train)[group].any() for group in alike):
        raise InputError(
            "The test data's labels differ from the data's in letter case or trailing punctuation, "
            f"such as a full stop: {listed}. Give --merge-labels to treat them as the same."
        )
    elif alike:
        message = (
            f"Some labels differ only in case or trailing punctuation, and count as separate "
            f"classes: {listed}. If they are the same, give --merge-labels."
        )
        notices.append(Caution.SIMILAR_LABELS(message))

    labels = tuple(ordered_labels(set(spellings)))
    values = pd.Index(labels).get_indexer(spellings).astype(np.int32)[codes]
    return labels, values, notes, notices


def native_labels(labels: tuple[str, ...], cells: pa.ChunkedArray, as_text: bool) -> np.ndarray:
    """The labels as the data has them. `as_text` is for a caller who gave strings."""
    if pa.types.is_boolean(cells.type) and set(labels) <= {"True", "False"}:
        return np.array([label == "True" for label in labels])
    if as_text or set(labels) == {"True", "False"}:
        written = pc.unique(cells).drop_null()
        column = Column("text", texts.canonical_text(pa.chunked_array([written])))
        canonical = canonical_labels(column, len(written)).values
        first = dict(zip(canonical.to_pylist()[::-1], written.to_pylist()[::-1], strict=True))
        return np.array([first.get(label, label) for label in labels], dtype=object)
    return plain_labels(labels)


def refuse_identifier(name: str, column: Column) -> None:
    classes, rows = pc.count_distinct(column.arrow()).as_py(), len(column.values)
    are_numbers = column.kind == "number"
    fix = "Choose another --target" + (", or give --task regression." if are_numbers else ".")
    if classes == rows > 2 or classes > max(MOST_INFERRED_CLASSES, 0.9 * rows):
        raise InputError(
            f"The target {name!r} has {classes:,} different values in {rows:,} rows, so it looks "
            f"like an identifier, not classes. {fix}"
        )
    if classes > _limits.CLASSES:
        raise InputError(
            f"The target {name!r} has {classes:,} classes; the limit is {_limits.CLASSES:,}. {fix}"
        )


def check_classes(
    name: str, labels: tuple[str, ...], values: np.ndarray, train_rows: int
) -> list[Notice]:
    trained = np.unique(values[:train_rows])
    known = [labels[code] for code in trained]
    tested = values[train_rows:]
    unseen = tested[~np.isin(tested, trained)]
    new = examples(labels[code] for code in np.unique(unseen))
    if len(trained) < 2:
        raise InputError(
            f"The target {name!r} has only one class, {examples(known)}: "
            "there is nothing to tell apart."
        )
    if not len(unseen):
        return []
    padded = {int(label): label for label in known if label.isdecimal()}
    for label in (labels[code] for code in np.unique(unseen)):
        if label.isdecimal() and int(label) in padded:
            raise InputError(
                f"The test data has the label {label!r}, and the data {padded[int(label)]!r}. A "
                "spreadsheet drops the zeros in front of a code: save that column as text."
            )
    if len(unseen) == len(tested):
        raise InputError(
            f"The test data's labels ({new}) are none of the data's ({examples(known)}). "
            "Label both alike."
        )
    message = (
        f"{len(unseen):,} of the test rows have a label that the data lacks ({new}), so every "
        "model gets them wrong. Check the spelling."
    )
    return [Caution.UNSEEN_LABELS(message)]


_NOT_YET |= {no + done for no in ("un", "not ") for done in ("labeled", "labelled", "coded")}
_SEPARATOR = re.compile(r"\s*[,;|]\s*|(?<=\d) (?=\d)")
_IMPLAUSIBLE = 1e-3
_MOST_MARKS = 3  # of one column, such as -97, -98 and -99


def value_counts(column: Column) -> Counter[str]:
    """The count of each spelling in the column; of amounts, only of those that could be a mark."""
    found = pc.value_counts(column.arrow().drop_null())
    values, counts = found.field("values"), found.field("counts")
    if column.kind == "number" and len(values) > texts.SAMPLE:
        order = pc.sort_indices(values)
        ends = pa.concat_arrays([order[: _MOST_MARKS + 1], order[-2:]])
        values, counts = values.take(ends), counts.take(ends)
    return Counter(
        dict(zip(map(str, map(spell, values.to_pylist())), counts.to_pylist(), strict=True))
    )


def refuse_marks(
    name: str,
    source: str,
    counts: Counter[str],
    real: Collection[str],
    classes: Collection[str] = (),
) -> None:
    """Refuse a label that may mean "none". `real` is --not-missing; the models know `classes`."""
    for value in marks_in(counts, classes):
        ask_about(f"The target {name!r} of {source}", name, value, counts[value], real)


def marks_in(counts: Counter[str], classes: Collection[str] = ()) -> Iterator[str]:
    """The values that may stand for an empty cell."""
    is_constant, far = len(counts) == 1, _far_below(counts)
    for value in counts:
        number = label_number(value.replace("−", "-"))
        if number is None:
            is_mark = value not in classes and _is_word_mark(value, counts)
        elif number >= 0:
            is_mark = False
        elif is_constant or classes:
            is_mark = is_constant or value not in classes
        else:
            is_mark = number in far or _is_lone_negative(value, counts)
        if is_mark:
            yield value


def refuse_placeholder(
    name: str, source: str, counts: Counter[str], trained: Counter[str], real: Collection[str]
) -> None:
    """Competitions fill the target of their test files with one value."""
    if len(counts) == 1:
        ((value, rows),) = counts.items()
        if ((trained[value] + 1) / (trained.total() + 1)) ** rows < _IMPLAUSIBLE:
            ask_about(f"The target {name!r} of {source}", name, value, rows, real)


def ask_about(subject: str, name: str, value: str, rows: int, real: Collection[str]) -> None:
    if not Marks(name, real).found_in(pa.chunked_array([[value]])).any():
        # The same number may be real in another column.
        mark = shlex.quote(value if label_number(value) is None else f"{name}={value}")
        raise InputError(
            f"{subject} is {value!r} in {counted(rows, 'row')}. If that "
            f"means that they have no label, give --missing {mark}. If it is a real value, give "
            f"--not-missing {shlex.quote(value)}."
        )


def is_no_label(value: str, classes: Collection[str]) -> bool:
    """Whether a cell beside a study's classes is a mark for "not labelled yet"."""
    is_negative = (label_number(value.replace("−", "-")) or 0) < 0
    return match_label(value, list(classes)) is None and (is_negative or value.lower() in _NOT_YET)


def _far_below(counts: Counter[str]) -> list[Decimal]:
    """A few whole negative values that are further from the others than those are wide."""
    numbers = sorted(n for each in counts if (n := label_number(each)) is not None)
    for count, (last, first) in enumerate(pairwise(numbers[:-1][: _MOST_MARKS + 1]), 1):
        if last >= 0 or last != int(last):
            break
        if first - last > numbers[-1] - first:
            return numbers[:count]
    return []


def _is_word_mark(value: str, labels: Collection[str]) -> bool:
    if value.strip("-–—") == "" and "+" in labels:
        return False
    if value.lower() != "none":
        return value.lower() in _NOT_YET
    # It is a common class too. Python's None stands out among labels in lower case.
    return value == "None" and all(each == each.lower() for each in labels if each != value)


def _is_lone_negative(value: str, counts: Counter[str]) -> bool:
    """Such as -1 beside 0 to 5. A scale from -1 to 1 has its opposite at the top."""
    others = [label_number(each.replace("−", "-")) for each in counts if each != value]
    numbers = [each for each in others if each is not None]
    if len(others) < 2 or counts[value] < 2 or min(numbers, default=0) < 0:
        return False
    return max(numbers, default=0) != abs(float(value.replace("−", "-")))


def check_one_label_each(reader: ColumnReader, name: str, options: DataOptions) -> list[Notice]:
    if options.task == "regression" or not (several := several_labels(reader, name)):
        return []
    found, hint = f"The target {name!r} {several[0]}", several[1]
    if options.task:
        return [Caution.SEVERAL_LABELS(f"{found} Each combination counts as a class of its own.")]
    raise InputError(
        f"{found} Several labels in a cell are not supported: keep one for each row, or give "
        f"--task classification to make each combination a class.{hint}"
    )


def several_labels(reader: ColumnReader, name: str) -> tuple[str, str] | None:
    """What the column has, and a hint, if parts of its cells also stand alone, as of 3,17."""
    if not is_text(reader.cells.columns[name]):
        return None
    options, cells = reader.options, texts.trimmed(reader.written(name))
    if name in reader.cells.declared or not texts.any_match(cells, r"[,;|]|\d \d"):
        return None
    counts = value_counts(Column("category", cells))
    parts = {cell: _SEPARATOR.split(cell) for cell in counts if _SEPARATOR.search(cell)}
    several = [cell for cell, own in parts.items() if all(each in counts for each in own)]
    alone = counts.total() - sum(counts[cell] for cell in parts)
    are_decimals = all(re.fullmatch(r"-?\d+,\d+", cell) for cell in parts)
    if are_decimals and reader.cells.delimiter == ",":  # which those who write them avoid
        several = list(parts)
    # Among decimals, few numbers are whole.
    if 2 * len(several) < len(parts) or 5 * alone < counts.total():
        return None
    if are_decimals and (
        options.decimal == "comma" or (not options.decimal and reader.shows_commas)
    ):
        return None
    example = max(several, key=counts.__getitem__)
    rows = counted(counts.total() - alone, "row")
    hint = " If these are decimals, give --decimal comma." * are_decimals
    return f"has several labels in {rows}, such as {example!r}.", hint
