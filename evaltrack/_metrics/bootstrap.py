"""Estimates from refits on resampled training rows: the refit bootstrap, and .632+.

There are three bootstraps. All draw whole groups, and give every model the same draws.

**The test-row bootstrap** resamples the scored rows 1,000 times, or 200 for your own metric. It
refits nothing, so `compare` always has it. It shows how much the test sample matters. Two shortcuts
bound its cost. Past 2,000 rows or groups, they are dealt at random into 2,000 blocks, which are
drawn whole. Past 100 distinct scores among the positives, the replicates of AUC and average
precision use binned scores. The values themselves are exact.

**The refit bootstrap** (`--bootstrap B`) draws the training rows with replacement B times, refits,
and scores the held-out set. It shows how much the training sample matters. Tuned values stay at the
final ones, because copies of a row would straddle inner folds. The refits all share one held-out
set and its luck, so their spread is not a confidence interval. The `low` and `high` of `bootstrap`
therefore resample the held-out rows as well.

While the study is sealed, each refit is scored on the training rows that its draw left out, so that
the utility plot can help you choose. `low` and `high` are then the mean ± t(B − 1) standard
deviations. With `--time` those rows may lie in the past, so the bootstrap waits for `finalize`.

**The .632+ estimate** (`--out-of-bag B`; Efron and Tibshirani 1997) also refits B times, and scores
the rows that each draw left out. It estimates the error rate or the squared error, whichever metric
ranks, from training rows alone. It has no interval, and is refused with `--time`. A model's
`out_of_bag` holds, under `error_rate` or `mse`:

| Key | Meaning |
|---|---|
| `value` | The estimate |
| `apparent` | The loss of the fit on all the training rows, on those rows |
| `left_out` | Each row's mean loss under the refits that lack it, averaged |
| `no_information` | The loss if the predictions were dealt to the rows at random |
| `resamples` | B |
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack._metrics.estimate import (
    Estimate,
    bootstrap_interval,
    mean_of_defined,
    unseen_effect,
    within_range,
)
from evaltrack._metrics.losses import ERROR_RATE, MSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import REPLICATES, Scored
from evaltrack.stats._result import spread, t_quantile


def refit_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    return np.array([metric.value(scored) for scored in refits])


def _resampled_values(metric: Metric, refits: Sequence[Scored]) -> np.ndarray:
    """The metric with the held-out rows resampled too, as an interval needs."""
    step = min(len(refits), REPLICATES)
    parts = (metric.replicates(each, slice(n % step, None, step)) for n, each in enumerate(refits))
    return refits[0].once((metric, "refits", len(refits)), lambda: np.concatenate(list(parts)))


def refit_interval(
    metric: Metric, a: Sequence[Scored], b: Sequence[Scored] = (), alpha: float = 0.05
) -> tuple[float, float]:
    """The interval of a's mean value, or of its lead over b."""
    own = refit_values(metric, a)
    values = own - refit_values(metric, b) if b else own
    mean, magnitude = mean_of_defined(values), mean_of_defined(own)
    if all(np.array_equal(each.rows.numbers, a[0].rows.numbers) for each in a):
        resampled = _resampled_values(metric, a) - (_resampled_values(metric, b) if b else 0)
        return bootstrap_interval(metric, a[0], resampled, mean, magnitude, alpha)
    # Each refit has rows of its own, so their spread holds the luck of the rows already.
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return math.nan, math.nan
    half = t_quantile(len(values) - 1, 1 - alpha / 2) * spread(values, abs(magnitude))
    half = half or unseen_effect(metric, a[0], magnitude) or math.nan
    return mean - half, mean + half


def estimate_on_refits(metric: Metric, refits: Sequence[Scored]) -> Estimate:
    values = refit_values(metric, refits)
    mean = mean_of_defined(values)
    if math.isnan(mean):
        return Estimate(mean, reason=metric.why_undefined(refits[0]))
    limits = within_range(metric, mean, *refit_interval(metric, refits))
    return Estimate(mean, *limits, replicates=values)


@dataclass(frozen=True)
class OutOfBag:
    """The .632+ estimate of a loss (Efron and Tibshirani 1997), with its parts."""

    metric: Metric  # the error rate, or the squared error
    value: float  # the .632+ estimate
    apparent: float  # of the fit on all the training rows, on those rows
    left_out: float  # each row's mean loss under the refits that lack it, averaged
    no_information: float  # if the predictions were dealt to the rows at random
    resamples: int


def point_632_plus(apparent: float, left_out: float, no_information: float) -> float:
    capped = min(left_out, no_information)
    overfitting = (capped - apparent) / (no_information - apparent) if capped > apparent else 0.0
    plain = 0.368 * apparent + 0.632 * left_out
    return plain + (capped - apparent) * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)


def out_of_bag_estimate(fitted: Scored, refits: Sequence[Scored]) -> OutOfBag:
    """The estimate from the fit on all training rows, and the refits on those they left out."""
    rows, y_pred = fitted.rows, fitted.y_pred
    metric, weights = ERROR_RATE if rows.has_classes else MSE, rows.relative_weights
    places = np.searchsorted(rows.numbers, np.concatenate([each.rows.numbers for each in refits]))
    losses = np.concatenate([metric.of_rows(each) for each in refits])
    totals, times = (np.bincount(places, each, len(rows)) for each in (losses, None))
    seen = times > 0
    left_out = np.average(totals[seen] / times[seen], weights=rows[seen].relative_weights)
    if rows.has_classes:
        shares = [
            np.bincount(side, weights, len(rows.labels)) / len(rows)
            for side in (rows.y_true, y_pred)
        ]
        by_chance = 1 - shares[0] @ shares[1]
    else:
        means = [np.average(side, weights=weights) for side in (rows.y_true, y_pred)]
        spreads = (rows.y_true - means[0]) ** 2 + (y_pred - means[1]) ** 2
        by_chance = np.average(spreads, weights=weights) + (means[0] - means[1]) ** 2
    parts = metric.value(fitted), float(left_out), float(by_chance)
    return OutOfBag(metric, point_632_plus(*parts), *parts, len(refits))
