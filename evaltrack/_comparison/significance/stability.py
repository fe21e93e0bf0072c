"""What the folds' scores on their own training rows show of a learner's stability.

The rows' variance V takes the fits as fixed. It misses how each row moves the fits that it
trains, and two signs of that cost no extra fit: optimism, and how the fits differ on all the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.units import Units

_LEAST_INSTABILITY = 0.1
_MOST_EXCESS = 6  # times V. Past it the fits differ by chance, which the folds' spread counts


@dataclass(frozen=True)
class Stability:
    """Of one learner, or of the difference of two. NaN stands for what is not known."""

    optimism: float = math.nan  # squared; of a pair, the sum of the two
    fits: np.ndarray | None = None  # each fit's score on all the rows, centred
    scale: float = math.nan  # from the variance of `fits` to the jackknife's

    @classmethod
    def of(cls, cv: CrossValidation, metric: Metric) -> "Stability":
        return cv.pooled.once((metric, "stability"), lambda: _measured(cv, metric))

    def __sub__(self, other: "Stability") -> "Stability":
        if self.fits is None or other.fits is None:
            return Stability()
        return Stability(self.optimism + other.optimism, self.fits - other.fits, self.scale)

    @property
    def fit_variance(self) -> float:
        """The jackknife's variance of a fit's true score, over training samples."""
        defined = np.empty(0) if self.fits is None else self.fits[np.isfinite(self.fits)]
        return float(self.scale * defined.var(ddof=1)) if len(defined) > 1 else math.nan

    def instability(self, v: float) -> float:
        """How much of the allowance for unstable learners is due: all of it, unless shown not."""
        if not v > 0:
            return 1
        # It covaries with the rows' own variation, so it counts by its square root.
        instability = (
            _LEAST_INSTABILITY + math.sqrt(self.fit_variance / v) + self.optimism / (4 * v)
        )
        return instability if instability < 1 else 1

    def excess(self, v: float) -> float:
        """The variance that even the whole allowance leaves out, as naive Bayes has."""
        excess = self.fit_variance - v
        return min(excess, _MOST_EXCESS * v) if excess > 0 else 0


def _measured(cv: CrossValidation, metric: Metric) -> Stability:
    splits, train = cv.splits, cv.train_values(metric)
    # A jackknife needs fits that each train on all the rows that they do not test.
    is_jackknife = splits.has_fold_spread and all(f.listed_train is None for f in splits.folds)
    if train is None or not is_jackknife or splits.rows.times is not None:
        return Stability()
    if len(train) != len(splits.folds) or not np.isfinite(train).all():
        return Stability()
    weights = splits.rows.weights if splits.rows.weights is not None else np.ones(len(splits.rows))
    share = Units.of_sizes(splits.fold_sizes).total(weights[splits.tested])
    share = share / weights[splits.training].sum()
    # A pseudo-value has its fold's size in it already.
    tested = 1 / splits.folds_per_repeat if metric.pooled else share
    value, ratio = cv.value(metric), splits.test_ratio
    fits = tested * (cv.fold_pseudo_values(metric) - value) + (1 - share) * (train - train.mean())
    optimism = float(value - train.mean())
    return Stability(optimism * optimism, fits, 1 / (ratio * (1 + ratio)))
