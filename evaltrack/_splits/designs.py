"""The designs: k folds, a single split, leave-one-out, and the caller's own splits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._options.study import DEFAULT_FOLDS, SplitOptions
from evaltrack._splits.structure import Fold, Growth, Structure, dealt_folds, random_stream
from evaltrack._splits.table import Design, Splits
from evaltrack._words import counted

UNTRAINED = "scored with no training"


class KFold(Design):
    """k folds, dealt at random."""

    name = "k-fold"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return True

    def folds(self, dataset: Dataset, training: np.ndarray, options: SplitOptions) -> list[Fold]:
        count = DEFAULT_FOLDS if options.folds is None else options.folds
        structure = Structure.of(dataset.rows, not options.no_stratify)
        structure.require_folds(training, count, count)
        if count == len(training) and options.repeats > 1:
            raise InputError("A fold for every row is leave-one-out, which has no --repeats.")
        folds = []
        for repeat in range(options.repeats):
            rng = random_stream(options.seed, "folds", repeat)
            folds += structure.folds(training, count, rng, repeat)
        return folds

    def grown_folds(self, earlier: Splits, growth: Growth, training: np.ndarray) -> list[Fold]:
        folds = []
        for repeat in range(earlier.repeats):
            places = growth.dealt(earlier.fold_of_rows(repeat), earlier.folds_per_repeat, training)
            folds += dealt_folds(training, places, repeat)
        return folds

    def summary(self, splits: Splits) -> str:
        kind = "stratified " if splits.keeps_class_shares else ""
        return (
            f"{splits.folds_per_repeat} {kind if splits.rows.groups is None else 'grouped '}folds"
        )

    def method(self, splits: Splits) -> str:
        kind = "stratified " if splits.keeps_class_shares else ""
        return f"{kind}{splits.folds_per_repeat}-fold cross-validation"


class TimeFolds(KFold):
    """Folds in time order, each trained on the past."""

    name = "time"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return rows.times is not None

    def grown_folds(self, earlier: Splits, growth: Growth, training: np.ndarray) -> list[Fold]:
        if growth.structure.periods is None:
            raise InputError("--splits-from needs --time to place new rows, as in that run.")
        return growth.structure.time_folds(
            training, growth.carried(earlier.fold_of_rows(), training)
        )

    def summary(self, splits: Splits) -> str:
        return f"{splits.folds_per_repeat} folds in time order"

    def method(self, splits: Splits) -> str:
        return f"{self.summary(splits)}, each training on all earlier rows"


class Validation(Design):
    """One split, into training and validation rows."""

    name = "validation"
    tunes_on_test_rows = True
    score_title = "validation"
    rows_title = "validation rows"
    tuning_method = "on the validation rows, whose score is therefore optimistic"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return bool(options.validation)

    def folds(self, dataset: Dataset, training: np.ndarray, options: SplitOptions) -> list[Fold]:
        structure = Structure.of(dataset.rows, not options.no_stratify)
        amount = options.validation or 0
        whole = int(np.sum(~dataset.rows.train_only)) - dataset.test_rows
        rng = random_stream(options.seed, "folds")
        test = structure.set_aside_for("--validation", amount, whole, training, rng)
        return [structure.one_fold(training, test)]

    def grown_folds(self, earlier: Splits, growth: Growth, training: np.ndarray) -> list[Fold]:
        share = len(earlier.tested) / len(earlier.testable)
        test = growth.set_aside(earlier.fold_of_rows() == 0, share, training)
        return [growth.structure.one_fold(training, test)]

    def summary(self, splits: Splits) -> str:
        return f"{len(splits.tested):,} validation rows"

    def method(self, splits: Splits) -> str:
        return f"one validation split of {len(splits.tested):,} rows"


class Holdout(Design):
    """The held-out set alone, with no folds."""

    name = "holdout"
    tuning_method = "by cross-validation within the training rows"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return bool(options.folds == 0)

    def grown_folds(self, earlier: Splits, growth: Growth, training: np.ndarray) -> list[Fold]:
        return []

    def summary(self, splits: Splits) -> str:
        return "no folds"


class Given(Holdout):
    """For predictions that already exist: every row is scored, and none trains."""

    name = "given"

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return False

    def summary(self, splits: Splits) -> str:
        return UNTRAINED


class Items(Given):
    """For a score of each item, with no target and no predictions behind it."""

    name = "items"

    def summary(self, splits: Splits) -> str:
        return "scored item by item"


class Logged(Design):
    """The folds of a training loop of the user's own. No record stores it."""

    name = "logged"

    def summary(self, splits: Splits) -> str:
        return counted(splits.folds_per_repeat, "logged fold")


class LoggedRows(Logged):
    """The same, where each fold tests one row."""

    scores_each_fold = False


class LeaveOneOut(Design):
    """A fold for every row, or for every group."""

    name = "loo"
    scores_each_fold = False

    def is_asked_for(self, options: SplitOptions, rows: Rows) -> bool:
        return bool(options.folds == "loo")

    def folds(self, dataset: Dataset, training: np.ndarray, options: SplitOptions) -> list[Fold]:
        structure = Structure.of(dataset.rows)
        structure.require_folds(training, 2, options.folds)
        return dealt_folds(training, structure.units(training))

    def grown_folds(self, earlier: Splits, growth: Growth, training: np.ndarray) -> list[Fold]:
        before, units = growth.before[training], growth.structure.units(training)
        known_first = np.where(before < 0, len(earlier.rows) + training, before)
        return dealt_folds(training, known_first if growth.structure.groups is None else units)

    def summary(self, splits: Splits) -> str:
        return "leave-one-out" if splits.rows.groups is None else "leave-one-group-out"

    def method(self, splits: Splits) -> str:
        return f"{self.summary(splits)} cross-validation"


class Custom(Design):
    """The caller's own splits: a scikit-learn splitter, or a list of them."""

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
