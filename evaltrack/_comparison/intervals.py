"""One model's 95% interval: the rows test's standard error, on a scale that suits the metric.

It comes from the model's own losses, whichever test decides. On held-out rows it describes the
fitted model only.

- A metric between 0 and 1 gets Wilson's interval, as if on value × (1 − value)/se² rows. A
  proportion of independent, unweighted held-out rows gets the ordinary Wilson interval.
- A loss with no upper limit, or 1 − R², gets value × exp(±t · se/value). The t of the upper end
  grows with the skew of the losses (Hall 1992). A few held-out rows miss a heavy tail, so their
  variance is taken as at least what the folds' rows suggest.
- Any other metric gets value ± t · se.

Two constants, neither of them tuned, bound these. One model's AUC is worth at most 4 trials for
each row of the rarer class (Newcombe 2006). The allowance for skew stops at 5.57 times a mean loss,
which is Poisson's upper limit if one row held all of it.

Intervals are cut to the metric's range, and never shrink to a point. Where nothing varies, as for a
perfect model, they allow for what n rows could have missed: Wilson's interval for a share, and else
3/n from the value (the rule of three). n counts rows or groups: for a metric that is pooled or
ranks scores, only those of the rarest class. An unbounded loss moves by 3/n of its value, and has
no interval if that is 0. A constant's kappa and MCC are 0 on any rows, and have `null` for an
interval.
"""

import math

import numpy as np
from scipy import special

from evaltrack._comparison.significance.classic import CorrectedTTest
from evaltrack._metrics.estimate import most_df, units_behind, unseen_effect, wilson
from evaltrack._metrics.folds import CrossValidation, variation_on_folds, variation_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._splits.table import Splits
from evaltrack.stats._result import ROUNDING, t_quantile
from evaltrack.stats._rows import Variation

Limits = tuple[float, float]
# The most that AUC's variance is worth, for each row of the rarer class (Newcombe 2006). A few
# that all happen to rank well would otherwise look sure.
_TRIALS_A_ROW = 4
# Poisson's upper limit for a count of one: how much commoner a row that holds all the loss may be.
_ONE_ROW = float(special.gammaincinv(2, 0.975))


def interval_on_folds(cv: CrossValidation, metric: Metric, value: float) -> Limits:
    return _interval(metric, cv.first, value, variation_on_folds(metric, cv))


def interval_on_rows(
    scored: Scored, metric: Metric, value: float, cv: CrossValidation | None = None
) -> Limits:
    """`cv` has the same model's folds. A few rows miss a loss's tail, which those may have seen."""
    rows = scored.rows
    if rows.are_plain and rows.times is None and (proportion := metric.proportion(scored)):
        return wilson(*proportion)
    least = 0.0
    if cv is not None and _is_unbounded_loss(metric):
        on_folds = variation_on_folds(metric, cv)
        least = Variation(on_folds.influences, in_time=on_folds.in_time).variance()[0]
        least *= len(cv.first) / len(scored)
    return _interval(metric, scored, value, variation_on_rows(metric, scored), least)


def interval_of_scores(folds: np.ndarray, test_ratio: float) -> Limits:
    """The corrected t-test's, where there are no rows to go by."""
    found = CorrectedTTest().on_scores(folds, np.zeros(len(folds)), test_ratio, 0.05)
    return found.low, found.high


def _is_unbounded_loss(metric: Metric) -> bool:
    return math.isfinite(metric.best) and math.isinf(metric.high - metric.low)


def _interval(
    metric: Metric, scored: Scored, value: float, variation: Variation, least: float = 0
) -> Limits:
    """Wilson's for a share, on the log scale for a loss, and else Student's."""
    variance, df = variation.variance(metric.unseen)
    if not variance >= 0:
        return math.nan, math.nan
    variance, units = float(np.fmax(variance, least)), units_behind(metric, scored)
    t, error = t_quantile(min(df, most_df(metric, scored)), 0.975), math.sqrt(variance)
    varies = error > ROUNDING * abs(value)
    if metric.on_unit_scale and metric.low == 0:
        binomial = value * (1 - value)
        trials = binomial / variance if varies and binomial > ROUNDING else units
        if metric.needs == "scores" and metric.positive is not None:
            trials = min(trials, _TRIALS_A_ROW * units)
        return wilson(value * trials, trials, t)
    if not varies:
        unseen = unseen_effect(metric, scored, value) or math.nan
        return value - unseen, value + unseen
    if _is_unbounded_loss(metric) and (loss := metric.sign * (metric.best - value)) > 0:
        skewed = _past_the_skew(t, -metric.sign * variation.influences)
        down = min(t * error / loss, 50)  # or it would overflow
        up = max(down, min(skewed * error / loss, math.log(_ONE_ROW) / metric.root))
        low, high = sorted(metric.best - metric.sign * loss * math.exp(x) for x in (-down, up))
        return low, high
    return value - t * error, value + t * error


def _past_the_skew(t: float, influences: np.ndarray) -> float:
    """How many standard errors a mean may lie above its estimate, by Hall's (1992) transformation.

    A sample that lacks the tail's rows has both too small a mean and too small a spread.
    """
    scaled = influences / (np.abs(influences).max() or 1)
    squares = scaled * scaled
    skew = float((squares * scaled).sum() / (squares.sum() ** 1.5 or 1))  # of the mean
    return -3 / skew * (math.cbrt(1 - skew * (t + skew / 6)) - 1) if skew > ROUNDING else t


def interval_method(splits: Splits, metric: Metric) -> str:
    """A sentence for a methods section."""
    units = f"{splits.rows.noun}s" if splits.rows.groups is None else "groups"
    scale = ""
    if metric.on_unit_scale and metric.low == 0:
        scale = ", in the form of Wilson's interval (Wilson, 1927)"
    elif _is_unbounded_loss(metric):
        scale = ", on the log scale and allowing for the losses' skew (Hall, 1992)"
    folds = ", plus in cross-validation that over the folds" * splits.has_fold_spread
    return f"A model's 95% intervals come from the variance over the {units}{folds}{scale}."
