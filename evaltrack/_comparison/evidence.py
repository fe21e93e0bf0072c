"""Which test a pair of models gets, and what it finds."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison import significance
from evaltrack._comparison.significance import Evidence, TStatistic
from evaltrack._metrics.estimate import (
    corrected_error,
    expanded_percentiles,
    mean_of_defined,
    spread,
)
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.sample import Refits, Sample
from evaltrack._metrics.table import Metric
from evaltrack._record.assessment import Assessment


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
    on: str | None = None  # "folds", "out-of-fold rows", "held-out rows" or "data sets"
    best_value: float = math.nan
    paired_t: TStatistic | None = None
    corrected_t: TStatistic | None = None
    held_out: Evidence | None = None
    refits: RefitDifference | None = None


def _possible(evidence: Evidence, metric: Metric) -> Evidence:
    """The interval, cut to the differences that the metric's range allows."""
    widest = metric.high - metric.low
    low, high = np.clip([evidence.low, evidence.high], -widest, widest).tolist()
    return dataclasses.replace(evidence, low=low, high=high)


def weigh_predictions(a: Assessment, b: Assessment, metric: Metric, alpha: float) -> Findings:
    """On the folds if both have them, else on the held-out rows."""
    findings = Findings()
    if a.cv is not None and b.cv is not None:
        findings = weigh_folds(a.cv, b.cv, metric, alpha)
    if a.held_out is not None and b.held_out is not None:
        values = a.held_out.value(metric), b.held_out.value(metric)
        held_out = row_test(a.held_out, b.held_out, values[0] - values[1], metric, alpha)
        if a.cv is None or b.cv is None:
            on = "held-out rows" if held_out else None
            findings = Findings(held_out, on, metric.best_of(*values))
        findings = dataclasses.replace(findings, held_out=held_out)
    if a.bootstrap is not None and b.bootstrap is not None:
        refits = refit_difference(a.bootstrap, b.bootstrap, metric, alpha)
        findings = dataclasses.replace(findings, refits=refits)
    return findings


def weigh_folds(a: CrossValidation, b: CrossValidation, metric: Metric, alpha: float) -> Findings:
    values = a.value(metric), b.value(metric)
    if math.isnan(sum(values)):
        return Findings()
    splits, best = a.splits, metric.best_of(*values)
    differences = a.evidence(metric) - b.evidence(metric)
    difference = values[0] - values[1]
    if metric.form != "pooled" and splits.has_fold_spread:
        difference = mean_of_defined(differences)  # over the folds that both have
    error, df = a.fold_error(differences, metric, max(map(abs, values)))
    decisive: Evidence | None
    if error:
        decisive = _possible(significance.student("fold", difference, error, df, alpha), metric)
    else:
        # Nadeau and Bengio's allowance for the training sample, with each row counted once.
        inflation = 1 + splits.test_ratio * len(splits.folds) * len(a.rows) / len(splits.tested)
        decisive = row_test(a.rows, b.rows, difference, metric, alpha, inflation)
    on = "folds" if error else "out-of-fold rows" if decisive else None
    folds = a.fold_values(metric), b.fold_values(metric)
    paired, corrected = (significance.t_test(*folds, ratio) for ratio in (0, splits.test_ratio))
    return Findings(decisive, on, best, paired, corrected)


def row_test(
    a: Sample, b: Sample, difference: float, metric: Metric, alpha: float, inflation: float = 1
) -> Evidence | None:
    """Compares the fitted models on the rows that they scored, so it sees no training variation.

    `inflation` multiplies the bootstrap's variance to allow for that. McNemar's test stays exact.
    """
    if math.isnan(difference):
        return None
    if metric.name in ("error_rate", "accuracy") and a.groups is None:
        return _possible(_mcnemar(a, b, metric, alpha), metric)
    return _possible(_paired_bootstrap(a, b, difference, metric, alpha, inflation), metric)


def _mcnemar(a: Sample, b: Sample, metric: Metric, alpha: float) -> Evidence:
    counts_a, counts_b = (
        (sample.predicted.values == sample.actual) == metric.higher_is_better for sample in (a, b)
    )
    only_a, only_b = int((counts_a & ~counts_b).sum()), int((counts_b & ~counts_a).sum())
    if not only_a + only_b:
        return significance.no_variation("mcnemar", 0.0, len(a), a.unseen_effect(metric, 0))
    return significance.mcnemar(only_a, only_b, len(a), alpha)


def _paired_bootstrap(
    a: Sample, b: Sample, difference: float, metric: Metric, alpha: float, inflation: float
) -> Evidence:
    replicates = a.replicates(metric) - b.replicates(metric)
    replicates, units = replicates[np.isfinite(replicates)], a.resampling.count
    if len(a.scoring.labels) == 2:
        # F on five positives is as uncertain as a mean of five, however many negatives there are.
        units = min(units, a.witnesses(metric))
    if units < 2 or len(replicates) < 2:
        return Evidence("bootstrap", difference)
    magnitude = max(abs(a.value(metric)), abs(b.value(metric)))
    if deviation := spread(replicates, magnitude):
        return significance.paired_bootstrap(
            difference, deviation * math.sqrt(inflation), units, alpha
        )
    unseen = a.unseen_effect(metric, magnitude)
    return significance.no_variation("bootstrap", difference, a.witnesses(metric), unseen)


def refit_difference(a: Refits, b: Refits, metric: Metric, alpha: float) -> RefitDifference | None:
    shared = min(len(a.samples), len(b.samples))
    a, b = (
        side if len(side.samples) == shared else Refits(side.samples[:shared]) for side in (a, b)
    )
    differences = a.replicates(metric) - b.replicates(metric)
    resampled = a.resampled(metric) - b.resampled(metric)
    differences, resampled = (each[np.isfinite(each)] for each in (differences, resampled))
    if not len(differences):
        return None
    mean, first = float(differences.mean()), a.samples[0]
    low = high = math.nan
    if first.resampling.count > 1 and len(resampled) > 1:
        low, high = limits = expanded_percentiles(resampled, first.resampling.count, alpha)
        magnitude = abs(mean_of_defined(a.replicates(metric)))
        if not spread(limits, magnitude):
            unseen = first.unseen_effect(metric, magnitude) or math.nan
            low, high = mean - unseen, mean + unseen
    interval = _possible(Evidence("bootstrap", mean, low, high), metric)
    a_wins = float(np.mean(metric.sign * differences > 0))
    return RefitDifference(mean, interval.low, interval.high, a_wins)


def weigh_scores(
    a: np.ndarray, b: np.ndarray, metric: Metric, test_ratio: float, alpha: float
) -> Findings:
    """Per-fold scores with no rows behind them: the corrected t-test decides."""
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return Findings()
    a, b = a[both], b[both]
    difference = float((a - b).mean())
    paired, corrected = (significance.t_test(a, b, ratio) for ratio in (0, test_ratio))
    decisive = Evidence("corrected_t", difference, p=corrected.p if corrected else math.nan)
    if corrected and (deviation := spread(a - b, float(np.abs(a).max()))):
        error = corrected_error(deviation, len(a), test_ratio)
        decisive = significance.student("corrected_t", difference, error, corrected.df, alpha)
    best = metric.best_of(float(a.mean()), float(b.mean()))
    return Findings(_possible(decisive, metric), "folds", best, paired, corrected)
