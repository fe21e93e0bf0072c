"""Learning curves: how the folds' combine into one, and what that says of more rows.

Each fold's training rows are put in a random order whose prefixes keep the class shares. A model is
fitted on the first i, and scored on all the training rows (`train`), on those i (`seen`) and on the
fold's test rows (`test`). The last point is the fold's own model. A size that is too small for the
model leaves a gap. A tuned model keeps the values that its fold chose.

With `--folds 0` the test rows are the held-out set, and under leave-one-out the curve has ten folds
of its own. `--active-learning` adds a curve that starts from the same rows, and then takes those
with the smallest margin between their two best classes.

**The forecast** is the score that the same study would show with twice and four times the training
rows. In the JSON, each model's `more_data` lists `rows`, `value`, `low` and `high` for the two
sizes. It needs no data, so `compare` gives it for earlier runs too. With `--folds 0` it starts from
the held-out score. With `--group` the curve adds rows of the same groups, so new groups may help
more.

The forecast assumes that the score's distance from perfect falls by a power law, whose exponent is
fitted to the curve and multiplied by 1.2. It falls no further than to the score on the rows that
were fitted on. The range joins the uncertainty of today's score with half of the forecast gain. It
was set by trial, and is no confidence interval. For a metric with no known best value, the best
that the model reached stands in; that case is not measured below.

Where there is no forecast, `more_data` is null, and `more_data_reason` and the report say why. The
curve says too little with fewer than 50 training rows, or without three sizes that span a doubling.
There is also none with `--time`, for a baseline, for imported predictions, or when `compare` ranks
by another metric or on fewer rows than the study did.

**How well it works.**

```text
python benchmarks/more_data.py FILE... --cache FOLDER
```

It runs two quick models on four random quarters of each of 15 data sets, of at most 6,000 rows, and
compares the forecast at four times with the cross-validated score on the whole. The script names
the data. The seeds are not those that the rule was tuned on, and four of the data sets played no
part in it. Errors are means, as shares of the whole's distance from a perfect score.

| Cases | Count | The range holds | Error | Error of "no change" | Ratio |
|---|---|---|---|---|---|
| Error rate or RMSE | 120 | 92% | 12% | 37% | 0.33 |
| Of those, on the four other data sets | 32 | 91% | 9% | 24% | 0.39 |
| Macro F1, kappa, log loss, ROC AUC, R² or MAE | 60 | 98% | 17% | 73% | 0.24 |

The gain comes from curves that are still falling. On four tables whose curves are nearly flat or
erratic (adult, bank, credit-g and house prices), the forecast is no better than "no change": its
ratio is 0.95 to 1.3. The range held least often on adult, in 5 of 8 cases.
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
