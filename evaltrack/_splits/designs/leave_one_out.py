"""A fold for every row, or for every group."""

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._options.study import SplitOptions
from evaltrack._splits.growth import Growth
from evaltrack._splits.structure import Fold, Structure, dealt_folds
from evaltrack._splits.table import Design, Splits


class LeaveOneOut(Design):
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
