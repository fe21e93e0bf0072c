"""Learning curves: how the folds' combine into one, and what that says of more rows.

benchmarks/more_data.py checks the forecast.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import Metric

TIMES = (2, 4)
_TOO_LITTLE = "the curve says too little"
_LEAST_SIZES = 3
_LEAST_ROWS = 50
_STEEPENING = 1.2  # real curves start flatter than a power law
# The range's parts: shares of the score's own interval, and of the forecast gain.
_OF_INTERVAL, _OF_GAIN = 0.8, 0.5


def by_size(curve: pd.DataFrame) -> Any:
    """The points grouped by size. The folds' whole training sets, which differ, are one group."""
    is_last = ~curve.duplicated(["repeat", "fold"], keep="last")
    kept = curve[is_last | (curve["size"] < curve["size"][is_last].mean() - 0.5)]
    return kept.groupby(np.where(is_last[kept.index], np.inf, kept["size"]))


class Step(NamedTuple):
    """The forecast score with several times the rows, and its range."""

    times: int
    rows: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Forecast:
    """A model's forecast steps, or the reason why there are none."""

    steps: tuple[Step, ...] = ()
    reason: str | None = None


def forecast(curve: pd.DataFrame, metric: Metric, now: Estimate, rows: int) -> Forecast:
    """The forecast from the score `now`, with `rows` training rows, at which the curve ends.

    Its distance from perfect falls by a power law, towards that on the rows that were fitted on.
    """
    means = by_size(curve)[["size", "test", "seen"]].mean()
    size, test, seen = means[np.isfinite(means["test"])].to_numpy(float).T
    if len(size) < _LEAST_SIZES or size[-1] < 2 * size[0]:
        return Forecast(reason=f"{_TOO_LITTLE} without three sizes that span a doubling")
    if rows < _LEAST_ROWS:
        return Forecast(reason=f"{_TOO_LITTLE} with fewer than {_LEAST_ROWS} training rows")
    if not math.isfinite(now.value + now.low + now.high):
        return Forecast(reason="the score has no interval")
    worse_end, better_end = (now.low, now.high)[:: metric.sign]
    perfect = metric.best
    if math.isinf(perfect):  # the best that was ever reached stands in
        perfect = metric.best_of(better_end, *test, *seen[np.isfinite(seen)])
    gap, gaps = abs(perfect - now.value), np.abs(perfect - test)
    margins = _OF_INTERVAL * np.abs(np.array([worse_end, better_end]) - now.value)
    room = float(np.clip(1 - np.nan_to_num(abs(perfect - seen[-1])) / (gaps[-1] or 1), 0, 1))
    rate = _rate(size, gaps) if gap and gaps[-1] else 0

    def step(times: int) -> Step:
        left = 1 - room * (1 - times ** (-rate / room)) if room else 1
        gain = gap * (1 - left)
        down, up = np.hypot(margins * left, _OF_GAIN * gain)
        gains = np.array([gain - down, gain, min(gain + up, gap)])
        scores = np.clip(now.value + metric.sign * gains, metric.low, metric.high)
        low, value, high = sorted(scores.tolist())
        return Step(times, times * rows, value, low, high)

    return Forecast(tuple(map(step, TIMES)))


def _rate(sizes: np.ndarray, gaps: np.ndarray) -> float:
    """The power law's exponent. Larger sizes count for more, and more rows never hurt."""
    kept = gaps > 0
    if kept.sum() < 2:
        return 0
    slope = np.polyfit(np.log(sizes[kept]), np.log(gaps[kept]), 1, w=sizes[kept] ** 0.25)[0]
    return float(np.clip(-_STEEPENING * slope, 0, 1))
