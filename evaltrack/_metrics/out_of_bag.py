"""The .632+ bootstrap estimate of a loss (Efron and Tibshirani 1997)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack._metrics.losses import ERROR_RATE, MSE
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored


@dataclass(frozen=True)
class OutOfBag:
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
    """`fitted` has all the training rows, and each of `refits` those that its draw left out."""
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
