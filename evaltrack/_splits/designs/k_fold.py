"""k folds: dealt at random, or in time order."""

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._options.study import DEFAULT_FOLDS, SplitOptions
from evaltrack._splits.growth import Growth
from evaltrack._splits.structure import Fold, Structure, dealt_folds, random_stream
from evaltrack._splits.table import Design, Splits


class KFold(Design):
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
