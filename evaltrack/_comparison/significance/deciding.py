"""What a test must do to give the verdict, so that --test can name it."""

import numpy as np

from evaltrack._comparison.significance.evidence import Evidence, SignificanceTest
from evaltrack._errors import InputError
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


class DecidingTest(SignificanceTest):
    """A test that can give the verdict. `gap` is a's value minus b's."""

    option: str  # its name for --test

    def needs(self, splits: Splits, metric: Metric) -> str | None:
        """The design that it needs, if this is not one."""
        return None

    def on_folds(
        self, a: CrossValidation, b: CrossValidation, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        raise NotImplementedError

    def on_one_split(self, found: Evidence, held_out: Evidence | None, alpha: float) -> Evidence:
        """What decides between two models, where `on_folds` had one fit of each."""
        return found

    def on_scores(self, a: np.ndarray, b: np.ndarray, test_ratio: float, alpha: float) -> Evidence:
        """From one score for each split, with no rows behind them."""
        raise InputError(f"--test {self.option} needs predictions, which bare scores do not have.")

    def winner_warning(self, splits: Splits, timed: bool) -> Notice | None:
        """For a design in which it misses its level."""
        if splits.rows.groups is None:
            return None
        return Caution.GROUPED_FOLDS(
            "On grouped rows, unstable learners win by luck somewhat more often than the test "
            "claims. Distrust a p just below the level.",
        )

    def eagerness(self, repeated: bool, on_folds: bool) -> str | None:
        """Why it names too many false winners here, if it is known to."""
        return None

    def warnings(self, repeated: bool, on_folds: bool) -> list[Notice]:
        reason = self.eagerness(repeated, on_folds)
        message = f"--test {self.option} names false winners more often than it claims: {reason}."
        return [Caution.EAGER_TEST(f"{message} Leave out --test.")] if reason else []

    def require_fit(self, splits: Splits, metric: Metric) -> None:
        if needed := self.needs(splits, metric):
            raise InputError(
                f"--test {self.option} needs {needed}. This is {metric.name} on "
                f"{splits.describe()}."
            )
