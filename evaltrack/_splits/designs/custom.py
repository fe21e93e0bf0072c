"""The caller's own splits: a scikit-learn splitter, or a list of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._options.study import SplitOptions
from evaltrack._splits.structure import Fold, Structure
from evaltrack._splits.table import Design, Splits
from evaltrack._words import counted


class Custom(Design):
    name = "custom"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return not isinstance(options.folds, int | str | None)

    def folds(self, dataset: Dataset, training: np.ndarray, options: SplitOptions) -> list[Fold]:
        given, structure, cuts = options.folds, Structure.of(dataset.rows), []
        is_list = isinstance(given, tuple)
        called = "list of splits" if is_list else f"splitter {type(given).__name__}"
        try:
            for train, test in own_cuts(given, dataset, training):
                train, test = np.sort(train), np.unique(test)
                is_whole = structure.times is not None or structure.groups is not None
                if is_list and is_whole and not len(test):
                    continue  # its period or its group is held out
                _check_cut(structure, train, test)
                train = structure.before(train, test)
                is_rest = np.array_equal(train, Fold(0, 0, test).train(training))
                cuts.append((test, None if is_rest else train))
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(f"The {called} failed: {error}") from error
        if not cuts:
            raise InputError(f"The {called} gave no splits outside the held-out set. See held_out.")
        per_repeat = _folds_per_repeat([test for test, _ in cuts], training)
        return [Fold(*divmod(number, per_repeat), *cut) for number, cut in enumerate(cuts)]

    def summary(self, splits: Splits) -> str:
        return counted(splits.folds_per_repeat, "custom split")

    def method(self, splits: Splits) -> str:
        return counted(splits.folds_per_repeat, "user-supplied split")


def own_cuts(given: Any, dataset: Dataset, training: np.ndarray) -> Iterable[list[np.ndarray]]:
    return (_listed if isinstance(given, tuple) else _made)(given, dataset, training)


def _made(splitter: Any, dataset: Dataset, training: np.ndarray) -> Iterable[list[np.ndarray]]:
    """A splitter sees only the training rows. A PredefinedSplit may be about all of them."""
    if len(getattr(splitter, "test_fold", training)) != len(training):
        return _listed(splitter.split(), dataset, training)
    rows, table = dataset.rows[training], dataset.table
    if isinstance(dataset.features, pd.DataFrame | pd.Series):
        table = table.set_axis(dataset.features.index)
    features = table.iloc[training] if hasattr(table, "iloc") else table[training]
    cuts = splitter.split(features, rows.y_true, rows.groups)
    return ([training[side] for side in cut] for cut in cuts)


def _listed(cuts: Any, dataset: Dataset, training: np.ndarray) -> Iterable[list[np.ndarray]]:
    """Splits of all the rows as given. Held-out and unlabelled rows leave both sides."""
    numbers = dataset.rows.numbers[training]
    for train, test in cuts:
        sides = [np.arange(dataset.given_rows)[np.asarray(side)] for side in (train, test)]
        yield [training[np.searchsorted(numbers, side[np.isin(side, numbers)])] for side in sides]


def _check_cut(structure: Structure, train: np.ndarray, test: np.ndarray) -> None:
    if not (len(train) and len(test)):
        raise ValueError("one side of a split is empty.")
    if np.isin(test, train).any():
        raise ValueError("it trains on rows that it tests.")
    groups, periods = structure.groups, structure.periods
    if groups is not None and np.isin(groups[test], groups[train]).any():
        raise ValueError("it parts a group. Use a group splitter such as GroupKFold.")
    if periods is not None and periods[train].max() >= periods[test].min():
        raise ValueError(
            "it trains on rows that are not earlier than those it tests: they are out of order, "
            "or it cuts between rows of one time. A number of folds follows `time` by itself."
        )


def _folds_per_repeat(tests: list[np.ndarray], training: np.ndarray) -> int:
    """k where the splits are repeats of k folds; else they count as one long repeat."""
    count = int(np.searchsorted(np.cumsum([len(test) for test in tests]), len(training))) + 1
    regular = len(tests) % count == 0 and all(
        np.array_equal(np.sort(np.concatenate(tests[start : start + count])), training)
        for start in range(0, len(tests), count)
    )
    return count if regular else len(tests)
