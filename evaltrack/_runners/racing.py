"""Drop a candidate once the inner folds show that it cannot win by enough to matter.

The idea is Kuhn's (2014). His test needs several folds before it can start. This one reads the
spread from the rows, so it starts after the first.

In a full search every candidate runs all five inner folds, and its `score` is that on the outer
folds. In a race every candidate runs the first inner fold, and only the survivors go on. A `score`
is then that on the inner folds, averaged over the outer ones. A candidate that was dropped gets the
winner's score, less its gap on the folds that it ran. `inner_fits`, in `tuning.csv` and the JSON,
says how many it ran.

Either way the best `score` gives the final values. It made the choice, so it is optimistic, and is
logged apart as `tuning/M`. The race never sees a fold's test rows, so the nested score stays honest
whatever it drops.

**The rule.** After k of K inner folds, say that a candidate is behind the leader by d, with the
standard error s. That error comes from each row's or group's influence on the gap, as in the rows
test, plus one more row on which the two might differ. The candidate's lead after all K folds is
taken to be normal around −d, with the deviation s √(1 − k/K). What it can still gain is the mean of
max(0, that lead). It is dropped if that is under 5% of the standard error that the leader's own
score will have. So a twin of the leader is dropped too.

A race drops nobody until it has scored 100 rows in at least 10 groups or times. With `--time` it
starts on the latest inner fold. If its leader fails on a later fold, the rivals come back.

**What it costs.** `python benchmarks/racing.py DATA_FOLDER` lets both searches choose among the
same 20 candidates, and scores both choices on the fold's test rows. These are means over ten folds
and two seeds that the rule was not set on.

| Data | Model | Metric | Full search | Race | Race − full (± its SE) | Inner fits |
|---|---|---|---|---|---|---|
| telco-churn.csv | tree | error_rate | 0.2072 | 0.2073 | +0.00014 ± 0.002 | 34% |
| bank.csv | tree | f1 | 0.4572 | 0.4481 | −0.0091 ± 0.02 | 36% |
| titanic-train.csv | tree | error_rate | 0.206 | 0.2026 | −0.0034 ± 0.003 | 37% |
| credit-g.arff | logistic | roc_auc | 0.7922 | 0.7919 | −0.00029 ± 0.0005 | 49% |
| soybean.arff | tree | f1_macro | 0.9417 | 0.9417 | 0 | 29% |
| house-prices.csv | ridge | rmse | 31,690 | 31,680 | −0.88 ± 0.9 | 86% |
| winequality-red.csv | tree | rmse | 0.6718 | 0.6706 | −0.0012 ± 0.002 | 39% |
| NYTimes.csv | naive-bayes | error_rate | 0.4372 | 0.437 | −0.00016 ± 0.002 | 30% |

No gap exceeds about one standard error, but this check would miss a loss of 0.002 in an error rate.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from evaltrack._metrics.folds import CrossValidation, influences_on_folds
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scored import Units
from evaltrack._splits.table import Splits

_NEGLIGIBLE = 0.05  # of the standard error of the leader's score on all the inner folds
_LEAST_ROWS = 100
_LEAST_UNITS = 10  # groups, or stretches of time

Tried = dict[tuple[int, int], Predictions | None]  # by fold and candidate; None where it failed


class _Standing(NamedTuple):
    score: float
    influences: np.ndarray | None  # None while the rows are too few to show the spread


def best_of(scores: Sequence[float], metric: Metric) -> int:
    """Ties go to the candidate that is listed first, as does a metric that none has."""
    utility = [float(f"{metric.sign * score:.12g}") for score in scores]
    return int(np.nan_to_num(utility, nan=-np.inf).argmax())


def expected_gain(behind: float, spread: float) -> float:
    """The mean of max(0, lead), where the final lead is normal around −`behind`."""
    if spread == 0:
        return 0.0
    z = behind / spread
    return spread * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) - behind * float(ndtr(-z))


class Race:
    """A search that drops candidates.

    It is replayed from `tried` at each question. So if a leader fails, its rivals return.
    """

    def __init__(self, inner: Splits, metric: Metric, candidates: int, tried: Tried) -> None:
        self._inner, self._metric, self._tried = inner, metric, tried
        self._everyone, self._length = range(candidates), len(inner.folds)
        self._standings: dict[tuple[int, int], _Standing] = {}

    @property
    def starters(self) -> list[int]:
        failed = {choice for (_, choice), predicted in self._tried.items() if predicted is None}
        return [choice for choice in self._everyone if choice not in failed]

    def wanted(self) -> dict[int, list[int]]:
        return self._replay()[0]

    @property
    def winner(self) -> int:
        return self._leader(*self._replay()[1:])

    def folds_run(self) -> list[int]:
        folds = range(self._length)
        return [sum((fold, choice) in self._tried for fold in folds) for choice in self._everyone]

    def scores(self) -> list[float]:
        """A dropped candidate has the winner's score, less its gap on the folds that it ran."""
        winner, starters, run = self.winner, self.starters, self.folds_run()

        def score(choice: int, laps: int) -> float:
            return self._standing(choice, laps).score

        return [
            score(c, run[c])
            + (score(winner, run[winner]) - score(winner, min(run[c], run[winner])))
            if c in starters
            else math.nan
            for c in self._everyone
        ]

    def _replay(self) -> tuple[dict[int, list[int]], list[int], int]:
        """The trials that are due, who is still running, and how many folds those have run."""
        running = self.starters
        for laps in range(self._length):
            if laps:
                running = self._survivors(running, laps)
            # The last fold first: in time order, it has the most to train on.
            fold = self._length - 1 - laps
            if due := [choice for choice in running if (fold, choice) not in self._tried]:
                return {fold: due}, running, laps
        return {}, running, self._length

    def _leader(self, running: list[int], laps: int) -> int:
        return running[best_of([self._standing(c, laps).score for c in running], self._metric)]

    def _survivors(self, running: list[int], laps: int) -> list[int]:
        if len(running) < 2:
            return running
        leader, done = self._leader(running, laps), laps / self._length
        best = self._standing(leader, laps)

        def may_win(own: _Standing) -> bool:
            if best.influences is None or own.influences is None:
                return True
            variance = np.sum(best.influences**2)
            # Two that have agreed so far may yet differ, as if in one more row.
            unseen = max(np.max(best.influences**2), np.max(own.influences**2))
            of_gap = np.sum((best.influences - own.influences) ** 2) + unseen
            behind = self._metric.sign * (best.score - own.score)
            gain = expected_gain(behind, math.sqrt(of_gap * (1 - done)))
            # A leader without a fault so far has no variance to measure by.
            scale = math.sqrt((variance or of_gap) * done)
            return not gain < _NEGLIGIBLE * scale

        return [c for c in running if c == leader or may_win(self._standing(c, laps))]

    def _standing(self, choice: int, laps: int) -> _Standing:
        if (choice, laps) not in self._standings:
            folds = range(self._length - laps, self._length)
            splits = dataclasses.replace(self._inner, folds=self._inner.folds[-laps:])
            predicted = [each for fold in folds if (each := self._tried[fold, choice])]
            cv = CrossValidation(splits, joined(predicted))
            score, rows = cv.value(self._metric), cv.pooled.rows
            can_tell = (
                laps < self._length
                and math.isfinite(score)
                and len(rows) >= _LEAST_ROWS
                and Units.independent(rows, in_time=True).count >= _LEAST_UNITS
            )
            influences = influences_on_folds(self._metric, cv) if can_tell else None
            self._standings[choice, laps] = _Standing(score, influences)
        return self._standings[choice, laps]
