"""Find test rows that have a copy among the training rows."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._warnings import Caution, Notice

_LEAST_SHARE = 0.01
_FEWEST_COPIES = 10
_TIMES_CHANCE = 10
_FEW_VALUES = 12
_SENTENCE_WORDS = 4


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
