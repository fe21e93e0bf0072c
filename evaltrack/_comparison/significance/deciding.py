"""What a test must do to give the verdict, so that --test can name it."""

from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest
from evaltrack._comparison.significance.fixed_models import fixed_models_test
from evaltrack._errors import InputError
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


@dataclass(frozen=True)
class ScoreDesign:
    """What is known of the splits behind a table of scores."""

    test_ratio: float
    repeats: int = 1  # as far as the table shows them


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

    def on_held_out(
        self, a: Scored, b: Scored, gap: float, metric: Metric, alpha: float
    ) -> Evidence:
        return fixed_models_test(a, b, Basis.HELD_OUT, gap, metric, alpha)

    def on_scores(self, a: np.ndarray, b: np.ndarray, table: ScoreDesign, alpha: float) -> Evidence:
        """From one score for each split, with no rows behind them."""
        raise InputError(f"--test {self.option} needs predictions, which bare scores do not have.")

    def warning_for(self, winner: Evidence, splits: Splits, timed: bool) -> Notice | None:
        return self.warning(winner.on, splits, timed)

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


class IntervalTest(DecidingTest):
    """One that gives each model's own 95% interval too."""

    def interval_method(self, splits: Splits) -> str:
        """A sentence for a methods section."""
        units = "rows" if splits.rows.groups is None else "groups"
        wilson = ", or Wilson's (Wilson, 1927) for a proportion of one set of rows"
        plain = splits.rows.are_plain and splits.rows.has_classes and splits.rows.times is None
        return (
            f"A model's 95% intervals are t intervals from the variation among the {units}"
            f"{', enlarged in cross-validation for the variation of training' * bool(splits.folds)}"
            f"{wilson * plain}."
        )

    def interval_on_folds(
        self, cv: CrossValidation, metric: Metric, value: float
    ) -> tuple[float, float]:
        raise NotImplementedError

    def interval_on_rows(self, scored: Scored, metric: Metric, value: float) -> tuple[float, float]:
        raise NotImplementedError
