"""The tests for two models. Each formula stands as on paper, and every p is two-sided."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from evaltrack._metrics.estimate import corrected_error, spread, t_quantile


@dataclass(frozen=True)
class TStatistic:
    t: float  # NaN, with p, where the differences are one constant other than 0
    df: int
    p: float


@dataclass(frozen=True)
class Evidence:
    """What one test says of the difference a − b."""

    test: str
    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    error: float = math.nan  # the scale of the Student posterior
    df: float = math.nan


def _two_sided(t: float, df: float) -> float:
    return float(2 * special.stdtr(df, -abs(t)))


def t_test(a: np.ndarray, b: np.ndarray, test_ratio: float = 0.0) -> TStatistic | None:
    """The paired t-test on the folds that both have; with `test_ratio`, the corrected one."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2:
        return None
    differences, df = (a - b)[both], int(both.sum()) - 1
    magnitude = float(np.abs(a[both]).max())
    error = corrected_error(spread(differences, magnitude), df + 1, test_ratio)
    if not error:
        all_zero = abs(differences.mean()) <= 1e-12 * magnitude
        return TStatistic(0.0, df, 1.0) if all_zero else TStatistic(math.nan, df, math.nan)
    t = float(differences.mean()) / error
    return TStatistic(t, df, _two_sided(t, df))


def student(test: str, difference: float, error: float, df: float, alpha: float) -> Evidence:
    half = t_quantile(df, 1 - alpha / 2) * error
    p = _two_sided(difference / error, df)
    return Evidence(test, difference, difference - half, difference + half, p, error, df)


def sign_test(wins: int, losses: int) -> float:
    """The exact binomial test of wins against losses."""
    if wins == losses:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))


def mcnemar(only_a: int, only_b: int, rows: int, alpha: float) -> Evidence:
    """The exact test of two proportions, from the rows that count for one model only.

    The interval is Bonett and Price's (2012), widened to the exact conditional one, so that it
    never excludes 0 where the test does not.
    """
    a, b = (only_a + 1) / (rows + 2), (only_b + 1) / (rows + 2)
    error = math.sqrt((a + b - (a - b) ** 2) / (rows + 2))
    half = float(special.ndtri(1 - alpha / 2)) * error
    discordant = only_a + only_b
    # Clopper and Pearson's limits for a's share of the discordant rows.
    least = special.betaincinv(only_a, only_b + 1, alpha / 2) if only_a else 0.0
    most = special.betaincinv(only_a + 1, only_b, 1 - alpha / 2) if only_b else 1.0
    low = min(a - b - half, (2 * least - 1) * discordant / rows)
    high = max(a - b + half, (2 * most - 1) * discordant / rows)
    difference, p = (only_a - only_b) / rows, sign_test(only_a, only_b)
    return Evidence("mcnemar", difference, max(low, -1.0), min(high, 1.0), p, error, rows - 1)


def paired_bootstrap(difference: float, deviation: float, units: int, alpha: float) -> Evidence:
    """Student's t with the bootstrap's standard error, over `units` rows or groups.

    Unlike a share of replicates, its p can be as small as Holm's correction needs.
    """
    error = deviation * math.sqrt(units / (units - 1))
    return student("bootstrap", difference, error, units - 1, alpha)


def no_variation(test: str, difference: float, units: int, unseen: float) -> Evidence:
    """No variance is not certainty: `unseen` is how far rows not yet seen could move it."""
    p = sign_test(units, 0) if abs(difference) > 1e-12 * unseen else 1.0
    if not unseen or units < 2:
        return Evidence(test, difference, p=p)
    error = unseen / t_quantile(units - 1, 0.975)
    return Evidence(test, difference, difference - unseen, difference + unseen, p, error, units - 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values. An undefined p is no test, and stays undefined."""
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values, kind="stable")[: np.isfinite(p_values).sum()]
    factors = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * p_values[order]), 1)
    return adjusted


def posterior(evidence: Evidence, region: float) -> tuple[float, float, float]:
    """P(below −region), P(inside) and P(above), after Benavoli et al. (2017)."""
    below, above = (
        float(special.stdtr(evidence.df, (side * evidence.difference - region) / evidence.error))
        for side in (-1, 1)
    )
    return below, max(0.0, 1 - below - above), above


def detectable(evidence: Evidence, alpha: float) -> float:
    """The smallest difference that this test would detect 80% of the time."""
    return (t_quantile(evidence.df, 1 - alpha / 2) + t_quantile(evidence.df, 0.8)) * evidence.error
