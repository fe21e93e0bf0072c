"""All that the tests find on one pair of models."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.significance.deciding import DecidingTest, ScoreDesign
from evaltrack._comparison.significance.evidence import Evidence
from evaltrack._comparison.significance.t_tests import TStatistic, t_test
from evaltrack._comparison.significance.table import intervals_for
from evaltrack._metrics.estimate import mean_of_defined
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.refits import refit_interval, refit_values
from evaltrack._metrics.scored import Scored


@dataclass(frozen=True)
class RefitDifference:
    """The refit bootstrap of a − b. Its interval resamples the held-out rows too."""

    difference: float
    low: float
    high: float
    a_wins: float  # the share of replicates, which is no p-value


@dataclass(frozen=True)
class Findings:
    """`decisive` gives the verdict; it is None where the two have no score in common."""

    decisive: Evidence | None = None
    best_value: float = math.nan
    paired_t: TStatistic | None = None
    corrected_t: TStatistic | None = None
    held_out: Evidence | None = None
    refits: RefitDifference | None = None


def weigh_predictions(a: Assessment, b: Assessment, metric: Metric, alpha: float) -> Findings:
    """On the folds if both have them, else on the held-out rows."""
    findings, held_out = Findings(), None
    test = intervals_for(a.test)  # a classic test for folds has no form for one set of rows
    if a.held_out and b.held_out:
        values = metric.value(a.held_out), metric.value(b.held_out)
        if math.isfinite(gap := values[0] - values[1]):
            held_out = test.on_held_out(a.held_out, b.held_out, gap, metric, alpha).possible_for(
                metric
            )
        findings = Findings(held_out, metric.best_of(*values))
    if a.cv and b.cv:
        findings, values = Findings(), (a.cv.value(metric), b.cv.value(metric))
        if math.isfinite(gap := values[0] - values[1]):
            folds = a.cv.fold_values(metric), b.cv.fold_values(metric)
            if not a.cv.is_pooled(metric):
                gap = mean_of_defined(folds[0] - folds[1])  # over the folds that both have
            decisive = a.test.on_folds(a.cv, b.cv, gap, metric, alpha).possible_for(metric)
            classic = t_test(*folds), t_test(*folds, a.cv.splits.test_ratio)
            findings = Findings(decisive, metric.best_of(*values), *classic)
    alike = a.refits_left_out == b.refits_left_out
    refits = refit_difference(a.bootstrap, b.bootstrap, metric, alpha) if alike else None
    return dataclasses.replace(findings, held_out=held_out, refits=refits)


def refit_difference(
    a: Sequence[Scored], b: Sequence[Scored], metric: Metric, alpha: float
) -> RefitDifference | None:
    a, b = a[: len(b)], b[: len(a)]
    differences = refit_values(metric, a) - refit_values(metric, b)
    differences = differences[np.isfinite(differences)]
    if not len(differences):
        return None
    mean, limits = float(differences.mean()), refit_interval(metric, a, b, alpha)
    low, high = np.clip(limits, metric.low - metric.high, metric.high - metric.low).tolist()
    return RefitDifference(mean, low, high, float(np.mean(metric.sign * differences > 0)))


def weigh_scores(
    a: np.ndarray,
    b: np.ndarray,
    metric: Metric,
    test: DecidingTest,
    table: ScoreDesign,
    alpha: float,
) -> Findings:
    """Per-fold scores with no rows behind them."""
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return Findings()
    a, b = a[both], b[both]
    paired, corrected = t_test(a, b), t_test(a, b, table.test_ratio)
    decisive = test.on_scores(a, b, table, alpha).possible_for(metric)
    return Findings(decisive, metric.best_of(float(a.mean()), float(b.mean())), paired, corrected)
