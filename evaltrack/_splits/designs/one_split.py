"""A single split: validation rows, or the held-out set alone."""

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._options.study import SplitOptions
from evaltrack._splits.growth import Growth
from evaltrack._splits.structure import Fold, Structure, random_stream
from evaltrack._splits.table import Design, Splits

UNTRAINED = "scored with no training"


class Validation(Design):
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
