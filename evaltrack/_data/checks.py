"""Checks for what flatters a result: copies across a split, a leak, an identifier.

- `duplicate-rows` is given when at least 1% of the tested rows have a copy among their training
  rows: in all features but identifiers, or in one free-text column. Matches that few distinct
  values would explain do not count.
- `target-leak` is given when one column alone avoids 95% of a constant's mistakes (99% in a small
  sample), or explains 99% of the variance of a numeric target's ranks. Held-out rows play no part.
- `id-column` is given when a feature differs in every row, and is a category, or whole numbers that
  count the rows or are named like an id.

The last two need 20 rows, and do not look into sparse matrices.
"""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import OBJECTS
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

_FEWEST_ROWS = 20
_ID_NAME = r"(?i:(?:^|[\W_])(?:id|key|index|uuid|no|nr)$|^unnamed: 0$|^id[\W_])|[a-z]I[dD]$"
_LEAST_SHARE = 0.01
_FEWEST_COPIES = 10
_TIMES_CHANCE = 10
_FEW_VALUES = 12
_SENTENCE_WORDS = 4
_MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000
# The share of a constant's mistakes, or of its squared error, that one column must remove.
# In a small sample a merely good column, like an iris's petal width, can get close by luck.
_GIVES_AWAY = 0.99
_GIVES_AWAY_AT_SCALE = 0.95
_MANY_MISTAKES = 120


def check_dataset(
    dataset: Dataset, held_out: np.ndarray, test_sets: Iterable[tuple[np.ndarray, np.ndarray]]
) -> list[Notice]:
    """The data's warnings. `test_sets` gives the training and test positions of each split."""
    identifiers = _identifiers(dataset)
    notices = duplicate_rows(dataset, test_sets, identifiers)
    notices += target_leaks(dataset, np.flatnonzero(~held_out))
    if identifiers:
        verb = "has" if len(identifiers) == 1 else "each have"
        message = (
            f"{examples(identifiers)} {verb} a different value in each of the "
            f"{len(dataset) - dataset.test_rows:,} rows, like an identifier. A model can only "
            "memorise it, or learn the order of the rows. Give it to --id or --drop."
        )
        notices.append(Caution.ID_COLUMN(message))
    return notices


def _identifiers(dataset: Dataset) -> list[str]:
    rows = len(dataset) - dataset.test_rows  # test data may number its rows afresh
    if rows < _FEWEST_ROWS:
        return []
    table = dataset.table.iloc[:rows] if dataset.test_rows and dataset.kinds else dataset.table
    return [
        name
        for name, kind in dataset.kinds.items()
        if kind in ("number", "category")
        and name not in (OBJECTS, *dataset.roles.values())
        and _is_identifier(name, table[name], kind)
    ]


def _is_identifier(name: str, column: pd.Series, kind: str) -> bool:
    if kind == "number" and column.dtype.kind != "i":
        return False
    if (len(column) > 1000 and not column.iloc[:1000].is_unique) or not column.is_unique:
        return False
    if kind == "category":
        return True
    # Amounts can be all different too: an identifier counts the rows, or is named like one.
    span = int(column.max()) - int(column.min())
    return span < 1.1 * len(column) or re.search(_ID_NAME, name) is not None


def duplicate_rows(
    dataset: Dataset,
    test_sets: Iterable[tuple[np.ndarray, np.ndarray]],
    identifiers: Collection[str],
) -> list[Notice]:
    candidates = list(_codings(dataset, identifiers))
    if not candidates:
        return []
    tested = np.zeros(len(dataset), bool)
    copied = np.zeros((len(candidates), len(dataset)), bool)
    sizes = [np.bincount(codes) for _, codes in candidates]
    for train, test in test_sets:
        tested[test] = True
        for (_, codes), size, marks in zip(candidates, sizes, copied, strict=True):
            shared = test[size[codes[test]] > 1]
            if len(shared):
                marks[shared[np.isin(codes[shared], codes[train], kind="table")]] = True
    for (what, _), count in zip(candidates, copied.sum(axis=1), strict=True):
        if count >= max(2, min(_FEWEST_COPIES, tested.sum() / 10), _LEAST_SHARE * tested.sum()):
            message = (
                f"{count:,} of the {tested.sum():,} tested rows have the same {what} as a row that "
                "the model was trained on, which flatters models that memorise. Remove the copies, "
                "or keep them together with --group."
            )
            return [Caution.DUPLICATE_ROWS(message)]
    return []


def _codings(dataset: Dataset, identifiers: Collection[str]) -> Iterable[tuple[str, np.ndarray]]:
    """Ways in which rows are copies beyond chance, each with a code that equal rows share."""
    if not dataset.kinds:
        codes, chance = _sparse_codes(dataset.table)
    else:
        names = [name for name in dataset.kinds if name not in identifiers]
        codes, chance = _row_codes(dataset, names)
    if _beyond_chance(codes, chance):
        yield "features", codes
    for name, kind in dataset.kinds.items():
        if kind == "text" and len(dataset.kinds) > 1:
            codes, chance = _row_codes(dataset, [name])
            if _beyond_chance(codes, chance):
                yield f"text in {name!r}", codes


def _beyond_chance(codes: np.ndarray, chance: float) -> bool:
    """`chance` is how likely two unrelated rows are to be equal."""
    rows = len(codes)
    repeated = np.mean(np.bincount(codes)[codes] > 1)
    return bool(repeated >= _LEAST_SHARE / 2 and repeated > _TIMES_CHANCE * chance * rows)


def _row_codes(dataset: Dataset, names: list[str]) -> tuple[np.ndarray, float]:
    """A code that equal rows share, and how likely two unrelated rows are to share one."""
    rows = len(dataset)
    codes, blank = np.zeros(rows, np.int64), np.ones(rows, bool)
    coded, has_documents = [], False
    for name in names:
        column = dataset.table[name]
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        codes, combinations = pd.factorize(codes * len(distinct) + own)
        if len(combinations) > rows * (1 - _LEAST_SHARE / 4):
            return np.arange(rows), 0.0
        blank &= column.isna().to_numpy()
        has_documents |= dataset.kinds[name] == "text" and _are_documents(column, len(distinct))
        coded.append(own.astype(np.int32))
    codes = np.where(blank, rows + np.arange(rows), codes)  # empty rows are no copies
    if has_documents:
        return codes, 0.0
    # Judged on one row of each kind, so that the copies do not explain themselves.
    _, first = np.unique(codes, return_index=True)
    coded = [own[first] for own in coded]
    if _near_copies(coded, enough=rows - len(first)):
        return codes, 1.0
    return codes, math.prod(float(np.sum((np.bincount(own) / len(own)) ** 2)) for own in coded)


def _near_copies(coded: list[np.ndarray], enough: int) -> bool:
    """Whether as many rows differ from another in just one answer as are equal to one.

    Answers that go together, like a party's votes, match far more often than independent ones
    would. But then they nearly match more often still, which true copies do not.
    """
    weights = np.random.default_rng(0).integers(2**62, size=len(coded))
    hashes = sum(weight * own for weight, own in zip(weights, coded, strict=True))
    near = 0
    for weight, own in zip(weights, coded, strict=True):
        if 0 < own.max(initial=0) < _FEW_VALUES:
            near += len(own) - len(pd.unique(hashes - weight * own))
            if near > enough:
                return True
    return False


def _are_documents(column: pd.Series, distinct: int) -> bool:
    """People do not write the same sentence by chance, unless they pick it from a list."""
    words = column.dropna().iloc[:1000].str.split().str.len().mean()
    return bool(words >= _SENTENCE_WORDS and distinct > min(50, column.count() / 3))


def _sparse_codes(matrix: Any) -> tuple[np.ndarray, float]:
    """As `_row_codes`. Equal rows, and no others, have equal sums under random weights."""
    rows, width = matrix.shape
    sums = np.asarray(matrix @ np.random.default_rng(0).random(width)).ravel()
    codes = np.where(
        sums == 0, rows + np.arange(rows), pd.factorize(sums, use_na_sentinel=False)[0]
    )
    distinct = matrix.tocsr()[np.unique(codes, return_index=True)[1]]
    filled = np.bincount(distinct.indices, minlength=width) / distinct.shape[0]
    same_value = (pd.Series(distinct.data).value_counts(normalize=True) ** 2).sum()
    return codes, float(np.prod(filled**2 * same_value + (1 - filled) ** 2))


def target_leaks(dataset: Dataset, rows: np.ndarray) -> list[Notice]:
    """Predict each of `rows` from its neighbour in the order of one column."""
    if len(rows) < _FEWEST_ROWS or not dataset.kinds:
        return []
    most = min(_MOST_ROWS, max(500, _MOST_CELLS // len(dataset.kinds)))
    # Shuffled, since neighbours in a file that is sorted by class would agree anyway.
    rows = np.random.default_rng(0).permutation(rows)[:most]
    target = dataset.rows.y_true[rows]
    is_classes = dataset.rows.has_classes
    mistakes = len(target) - np.bincount(target).max() if is_classes else 0
    if (is_classes and mistakes < 5) or target.min() == target.max():
        return []
    if not is_classes:  # ranks, so that one far-out value neither hides a leak nor makes one
        target = pd.Series(target).rank().to_numpy()
    found = {}
    for name, column in dataset.table.items():
        ordered = dataset.kinds[name] in ("number", "date")
        codes = pd.factorize(column.values.take(rows), sort=ordered, use_na_sentinel=False)[0]
        if not ordered:  # values seen once say only that they are rare
            codes = np.where(np.bincount(codes)[codes] > 1, codes, -1)
        guesses = target[_neighbours(codes)]
        if is_classes:
            # A row with the wrong label misleads its neighbour too, and so counts twice.
            explained = 1 - _wrong(guesses, target, codes) / 2 / mistakes
        else:
            explained = 1 - np.mean((guesses - target) ** 2) / 2 / target.var()
        if explained >= (_GIVES_AWAY_AT_SCALE if mistakes >= _MANY_MISTAKES else _GIVES_AWAY):
            found[name] = explained
    if not found:
        return []
    share = f"{min(found.values()):.1%}"
    effect = f"avoids {share} of a constant's mistakes" if is_classes else f"explains {share} of it"
    message = (
        f"The target is all but given away by {examples(found)}: on {len(rows):,} training rows, "
        f"one column alone {effect}. If it is known only once the target is, or only reflects "
        "the order of the rows, leave it out with --drop."
    )
    return [Caution.TARGET_LEAK(message)]


def _neighbours(codes: np.ndarray) -> np.ndarray:
    """For each row, another with the same value, or else the one with the next lower value."""
    order = np.argsort(codes, kind="stable")
    same = np.diff(codes[order]) == 0
    step = np.where(np.append(same, False) & ~np.append(False, same), 1, -1)
    step[0] = 1
    neighbours = np.empty_like(order)
    neighbours[order] = order[np.arange(len(order)) + step]
    return neighbours


def _wrong(guesses: np.ndarray, target: np.ndarray, codes: np.ndarray) -> int:
    # Where each class has a range of its own, the first row of a range is always guessed wrong.
    is_continuous = codes.max() >= len(codes) / 2
    borders = min(len(np.unique(target)) - 1, len(target) // 10) if is_continuous else 0
    return max(0, int(np.sum(guesses != target)) - borders)
