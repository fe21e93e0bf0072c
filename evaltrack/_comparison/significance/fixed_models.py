"""Row tests: McNemar's and the paired bootstrap. They compare fitted models, not learners."""

import math

import numpy as np
from scipy import special

from evaltrack._comparison.significance.evidence import Basis, Evidence, SignificanceTest, sign_test
from evaltrack._metrics.estimate import spread, units_behind, unseen_effect
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


class FixedModelsTest(SignificanceTest):
    """A test on one set of rows, which takes the two fitted models as given."""

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        return f"{self.title} on the {on.shown(splits)}, which {self._scope(on)}"

    def limit(self, on: Basis) -> str:
        return f"A row test {self._scope(on)}."

    def _scope(self, on: Basis) -> str:
        return "compares these fitted models, and ignores training variation"

    def _misses_level(self, on: Basis, splits: Splits) -> bool:
        return on is Basis.HELD_OUT

    def warning(self, on: Basis, splits: Splits, timed: bool) -> Notice | None:
        if timed:
            return Caution.ROW_TEST(
                "A verdict rests on a row test, which takes rows as independent. Rows that are "
                "close in time seldom are, and then equal models are told apart far more often "
                "than it claims. Confirm with --folds 5.",
            )
        if not self._misses_level(on, splits):
            return super().warning(on, splits, timed)
        return Caution.ROW_TEST(
            "A verdict rests on a row test, which compares these fitted models and ignores "
            "training variation: unstable learners win by luck more often than it claims. "
            "Confirm with --folds 10.",
        )


class McNemar(FixedModelsTest):
    name, title = "mcnemar", "McNemar's test"

    def _misses_level(self, on: Basis, splits: Splits) -> bool:
        """Being exact, it has a margin to spare, until the tested rows rival the training rows."""
        if on is Basis.HELD_OUT:
            return len(splits.held_out) > len(splits.training) / 2
        return len(splits.folds) > 1 or splits.test_ratio > 1 / 2


def mcnemar(a: np.ndarray, b: np.ndarray, alpha: float, on: Basis = Basis.HELD_OUT) -> Evidence:
    """The exact test of two proportions, from whether each row counts for a and for b.

    The interval is Bonett and Price's (2012), widened to the exact conditional one, so that it
    never excludes 0 where the test does not.
    """
    only_a, only_b, rows = int((a & ~b).sum()), int((b & ~a).sum()), len(a)
    discordant = only_a + only_b
    if not discordant:
        return McNemar().without_variation(on, 0.0, rows, 3 / rows)
    centre = (only_a - only_b) / (rows + 2)
    error = math.sqrt(((discordant + 2) / (rows + 2) - centre**2) / (rows + 2))
    half = float(special.ndtri(1 - alpha / 2)) * error
    # Clopper and Pearson's limits for a's share of the discordant rows.
    least = special.betaincinv(only_a, only_b + 1, alpha / 2) if only_a else 0.0
    most = special.betaincinv(only_a + 1, only_b, 1 - alpha / 2) if only_b else 1.0
    low = max(-1, min(centre - half, (2 * least - 1) * discordant / rows))
    high = min(1, max(centre + half, (2 * most - 1) * discordant / rows))
    difference, p = (only_a - only_b) / rows, sign_test(only_a, only_b)
    return Evidence(McNemar(), on, difference, low, high, p, error, rows - 1)


class PairedBootstrap(FixedModelsTest):
    """Student's t with the bootstrap's standard error, so that p can be as small as Holm needs."""

    name, title = "bootstrap", "paired bootstrap"

    def _scope(self, on: Basis) -> str:
        if on is Basis.HELD_OUT:
            return super()._scope(on)
        return "cannot see training variation, so its variance is widened for it"

    def of(
        self,
        a: Scored,
        b: Scored,
        on: Basis,
        gap: float,
        metric: Metric,
        alpha: float,
        wider: float,
    ) -> Evidence:
        replicates = metric.replicates(a) - metric.replicates(b)
        replicates, units = replicates[np.isfinite(replicates)], a.units.count
        if len(a.rows.labels) == 2:
            # F on five positives is as uncertain as a mean of five, however many negatives.
            units = min(units, units_behind(metric, a))
        if units < 2 or len(replicates) < 2:
            return Evidence(self, on, gap)
        magnitude = max(abs(metric.value(a)), abs(metric.value(b)))
        if deviation := spread(replicates, magnitude):
            error = deviation * math.sqrt(wider * units / (units - 1))
            return self.student(on, gap, error, units - 1, alpha)
        unseen = unseen_effect(metric, a, magnitude)
        return self.without_variation(on, gap, units_behind(metric, a), unseen)


def fixed_models_test(
    a: Scored, b: Scored, on: Basis, gap: float, metric: Metric, alpha: float, wider: float = 1
) -> Evidence:
    """McNemar's exact test, or else the paired bootstrap, whose variance `wider` multiplies."""
    counted_a, counted_b = metric.counted_rows(a), metric.counted_rows(b)
    if counted_a is None or counted_b is None or not a.rows.are_plain:
        return PairedBootstrap().of(a, b, on, gap, metric, alpha, wider).possible_for(metric)
    return mcnemar(counted_a, counted_b, alpha, on)
