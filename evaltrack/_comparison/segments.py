"""Each model's score in each segment, where the best one is weak, and where it loses.

The scores are on the metric and the rows that rank the models: out of fold, or else held out. A
sealed held-out set stays sealed. A later `compare` or `finalize` shows the segments again.

For each segment, the JSON's `segments` has `by`, `value` and `rows`. Under `models` it has each
model's `value`, `low` and `high` by name. `pairs` has the best two in the usual form, `weak` says
whether the best model is weak there, and `elsewhere` is that model's mean score in the column's
other segments.

`compare --by` refits nothing and changes no run, so give `--by` again next time. A column that one
of the runs recorded needs no data. For any other, the data must have the runs' fingerprint, with
the same columns and the rows in the same order. Without `--data` it is read from where it was,
unless that would run code.

**Limits.**

- A segment that is not named may be too small to tell. Read its interval, which takes the fitted
  models as fixed and is not adjusted for the number of segments.
- Within a segment the folds are pooled and the repeats averaged, so the scores need not average to
  the leaderboard's. AUC and R² are often lower in every segment than overall.
- With `--group` or `--time`, a segment's interval is wide if it has few groups or times. With only
  one it has none and is not tested, unless `--by` names that very column: then its rows count.
- A segment that lacks a class which the metric needs is not tested. Nor is one of under five rows
  by R², or by your own metric; it has no interval, and is not in the others' `elsewhere`.
- Your own metric, or a scorer, is called about 65 times for each model in each segment.
- `by` takes column names, not arrays. It does not go with `--scores`, `--foreign` or several data
  sets.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from evaltrack._comparison.assessment import Assessment, Part
from evaltrack._comparison.intervals import interval_on_rows
from evaltrack._comparison.significance.evidence import Basis, Evidence
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._comparison.verdict import Findings, Pair, default_region, judge_family
from evaltrack._comparison.weakness import Standing, informative_units, size_effects, weakness
from evaltrack._data.rows import Rows, Segments
from evaltrack._errors import examples
from evaltrack._metrics.estimate import Estimate, mean_of_defined, within_range
from evaltrack._metrics.folds import influences_on_rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scored import Scored
from evaltrack._options.groups import VerdictOptions
from evaltrack.stats._best import holm
from evaltrack.stats._result import student
from evaltrack.stats._rows import FEW_ROWS, Variation, over_seeds

_FEWEST_ROWS = 5
_REPEATS_FOR_SPREAD = 3  # more would narrow it a little, at the cost of as many passes


def segment_places(
    column: Segments, rows: Rows, repeats: np.ndarray | None
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each segment that has rows, with their positions in each repeat, in the same order."""
    order = np.argsort(column.codes.astype(np.min_scalar_type(len(column.names))), kind="stable")
    ends = np.cumsum(np.bincount(column.codes, minlength=len(column.names)))
    for name, own in zip(column.names, np.split(order, ends[:-1]), strict=True):
        if not len(own):
            continue
        if repeats is None or not repeats[-1]:
            yield name, [own]
        else:
            parts = np.split(own, np.flatnonzero(np.diff(repeats[own])) + 1)
            yield name, [part[np.argsort(rows.numbers[part])] for part in parts]


class InSegment:
    """The folds are pooled, since few of a segment's rows fall in each. Repeats are averaged."""

    def __init__(self, metric: Metric, repeats: list[Scored]) -> None:
        self.metric, self.first, self._few = metric, repeats[0], repeats[:_REPEATS_FOR_SPREAD]
        self._values = np.array([metric.value(each) for each in repeats])
        self.value = mean_of_defined(self._values)
        # On so few rows R² can be anything, and they show nothing of its spread.
        is_wild = math.isinf(metric.low) and not metric.is_row_mean
        self._is_too_small = is_wild and len(self.first) < _FEWEST_ROWS

    def estimate(self) -> Estimate:
        """The interval takes the fits as fixed."""
        if math.isnan(self.value):
            return Estimate(self.value, reason=self.metric.why_undefined(self.first))
        if self._is_too_small:
            return Estimate(self.value)
        reaches = [
            np.subtract(interval_on_rows(scored, self.metric, value), value)
            for scored, value in zip(self._few, self._values, strict=False)
            if math.isfinite(value)
        ]
        limits = self.value + np.mean(reaches or [(math.nan, math.nan)], axis=0)
        return Estimate(self.value, *within_range(self.metric, self.value, *limits))

    @cached_property
    def _influences(self) -> np.ndarray:
        if math.isnan(self.value):
            return np.empty(0)
        return np.asarray(np.mean([influences_on_rows(self.metric, s) for s in self._few], axis=0))

    @cached_property
    def _units(self) -> float:
        return 0 if self._is_too_small else informative_units(self.metric, self.first)

    def standing(self) -> tuple[float, ...]:
        """A line of a `Standing`."""
        rows = self.first.rows
        variance, df = Variation(self._influences, in_time=rows.times is not None).variance()
        weight = len(rows) if rows.weights is None else rows.weights.sum()
        return self.value, variance, min(df, max(self._units - 1, 1)), self._units, weight

    def against(self, other: "InSegment", on_folds: bool, alpha: float) -> Findings:
        metric, gap = self.metric, self.value - other.value
        if math.isnan(gap):
            return Findings()
        if on_folds:
            evidence = self._on_folds(other, gap, alpha)
        else:
            evidence = RowsTest().on_held_out(self.first, other.first, gap, metric, alpha)
        if not self._units:  # such as F1 with no positive row
            evidence = Evidence(evidence.test, evidence.on, gap)
        return Findings(evidence.possible_for(metric), metric.best_of(self.value, other.value))

    def _on_folds(self, other: "InSegment", gap: float, alpha: float) -> Evidence:
        """The rows test with F = V, as a fold has too few of a segment's rows for a spread."""
        test, on = RowsTest(), Basis.OUT_OF_FOLD
        if self._units < 1.5:
            return Evidence(test, on, gap)
        in_time = self.first.rows.times is not None
        seeds = [own for x in (self, other) for own in over_seeds(x.metric.by_seed(x.first))]
        d = Variation(self._influences - other._influences, np.empty(0), 1, in_time, tuple(seeds))
        variance, df = d.variance(FEW_ROWS * self.metric.reach(self.value) / self._units)
        df = max(1, min(df, self._units - 1))
        return test.evidence(on, student(gap, math.sqrt(variance), df, alpha))


@dataclass(frozen=True, eq=False)
class SegmentScores:
    """The models' scores on the rows that have one value of a column."""

    by: str
    name: str
    rows: int  # those that were scored, each counted once
    estimates: dict[str, Estimate]  # by model, best first
    best: str | None = None  # the model that the next three are about
    elsewhere: float = math.nan  # its mean score in the column's other segments
    p_weak: float = math.nan  # one-sided, and not adjusted
    is_weak: bool = False
    pair: Pair | None = None  # the best model and the runner-up

    @property
    def changes_winner(self) -> bool:
        return bool(self.pair and self.pair.verdict == "b_better" and not self.pair.negligible)

    @property
    def was_tested(self) -> bool:
        return not math.isnan(self.p_weak)

    @property
    def title(self) -> str:
        return f"{examples([self.by])} is {examples([self.name])}"


def score_segments(
    ranked: Mapping[str, Assessment], options: VerdictOptions
) -> tuple[SegmentScores, ...]:
    """The segments of the rows that ranked the models. Each of two tests gets half the level."""
    first = next(iter(ranked.values()), None)
    if first is None or not first.record.splits.rows.segments:
        return ()
    metric, splits = first.scoring.metric, first.record.splits
    models = [name for name, each in ranked.items() if not each.record.baseline]
    part: Part = "cv" if any(ranked[name].cv for name in models or ranked) else "held_out"
    estimates = {name: each.estimate(part, metric) for name, each in ranked.items()}
    scored = {
        name: each.cv.pooled if part == "cv" and each.cv else each.held_out
        for name, each in ranked.items()
        if estimates[name]
    }
    leading = [name for name in models if (own := estimates[name]) and own.defined][:2]
    has_one_fit = part == "cv" and len(splits.folds) == 1
    judge = _Judge(metric, {k: v for k, v in scored.items() if v}, leading, options, has_one_fit)
    if not judge.scored:
        return ()
    repeats = splits.fold_numbers[0] if part == "cv" else None
    roles = first.record.data.roles
    found = [
        each
        for column in next(iter(judge.scored.values())).rows.segments
        for each in judge.column(column, repeats, roles)
    ]
    return judge.verdicts(found)


@dataclass(frozen=True)
class _Judge:
    metric: Metric
    scored: dict[str, Scored]  # all on the same rows
    leading: list[str]  # the best two models, if there are so many
    options: VerdictOptions
    has_one_fit: bool  # of each model, on a validation split, which cannot show its own luck

    def column(
        self, column: Segments, repeats: np.ndarray | None, roles: Mapping[str, str]
    ) -> Iterator[tuple[SegmentScores, Findings]]:
        """`repeats` is None for held-out rows."""
        rows = next(iter(self.scored.values())).rows
        rows = replace(rows, segments=(), ids=None, keys=None)
        segments, findings, standings = [], [], []
        for name, places in segment_places(column, rows, repeats):
            own = rows[places[0]]
            # Asked about one group or one day, the answer rests on its rows.
            if (
                column.by == roles.get("group")
                and own.groups is not None
                and not np.ptp(own.groups)
            ):
                own = replace(own, groups=None)
            if column.by == roles.get("time") and own.times is not None and not np.ptp(own.times):
                own = replace(own, times=None)
            size = len(pd.unique(own.numbers))
            if own.groups is None and size < len(own):  # a splitter may test a row again
                own = replace(own, groups=own.numbers)
            within = {
                model: InSegment(self.metric, [Scored(own, each.predicted[at]) for at in places])
                for model, each in self.scored.items()
            }
            estimates = {model: each.estimate() for model, each in within.items()}
            segments.append(SegmentScores(column.by, name, size, estimates))
            leading = [within[model] for model in self.leading]
            standings += [each.standing() for each in leading[:1]]
            findings.append(
                leading[0].against(leading[1], repeats is not None, self.options.alpha)
                if len(leading) > 1 and not self.has_one_fit
                else Findings()
            )
        if standings:
            segments = self._with_weakness(segments, Standing(*np.array(standings).T))
        return zip(segments, findings, strict=True)

    def _with_weakness(
        self, segments: list[SegmentScores], standing: Standing
    ) -> list[SegmentScores]:
        metric, best = self.metric, self.leading[0]
        elsewhere, p = weakness(metric, standing)
        if not metric.is_row_mean and (p < self.options.alpha / 2 / len(p)).any():
            scored = self.scored[best]
            once = scored[np.unique(scored.rows.numbers, return_index=True)[1]]
            effects = size_effects(metric, once, np.array([each.rows for each in segments]))
            values = np.clip(standing.values - effects, metric.low, metric.high)
            p = np.maximum(p, weakness(metric, replace(standing, values=values))[1])
        return [
            replace(each, best=best, elsewhere=float(others), p_weak=float(own))
            for each, others, own in zip(segments, elsewhere, p, strict=True)
        ]

    def verdicts(self, found: list[tuple[SegmentScores, Findings]]) -> tuple[SegmentScores, ...]:
        """The segments of all columns are one family."""
        metric, alpha, rope = self.metric, self.options.alpha, self.options.rope
        segments = [each for each, _ in found]
        if len(self.leading) > 1:
            family = [(self.leading[0], self.leading[1], findings) for _, findings in found]
            pairs = judge_family(family, metric, alpha, rope, None)
            segments = [replace(each, pair=own) for each, own in zip(segments, pairs, strict=True)]

        def matters(each: SegmentScores) -> bool:
            region = default_region(metric, each.elsewhere) if rope is None else rope
            return abs(each.estimates[self.leading[0]].value - each.elsewhere) > region

        adjusted = holm(np.array([each.p_weak for each in segments]))
        return tuple(
            replace(each, is_weak=bool(p < alpha / 2 and matters(each)))
            for each, p in zip(segments, adjusted, strict=True)
        )
