"""What evaltrack says of one study, set beside the truth; and the figures over many studies."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.best import contenders
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.intervals import interval_of_scores
from evaltrack._comparison.verdict import Findings, weigh_predictions, weigh_scores
from evaltrack._data.rows import Rows
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.scoring import Scoring
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.table import Splits
from evaltrack.stats._result import t_quantile

ALPHA = 0.05
_SHOWS = 2.8016  # standard deviations: the gap that their true spread shows 80% of the time
_MOST_PAIRS = 10  # of a study. The best set needs them all, but the pairs' figures do not.
Line = dict[str, Any]


@dataclass(frozen=True)
class Model:
    name: str
    assessment: Assessment
    truth: float  # of the fits that were scored
    refit: float  # of the fit that would be saved


def scoring_of(rows: Rows, metric: Metric) -> Scoring:
    """With the ranking metric alone, to be quick."""
    scoring = Scoring.of(rows, metric, 1 if len(rows.labels) == 2 else None)
    return Scoring(**vars(scoring) | {"metrics": {metric.name: scoring.metric}})


def assessment_of(splits: Splits, scoring: Scoring, **parts: Any) -> Assessment:
    facts = DataFacts("drawn", None, "", {}, {}, {})
    known = {"name": "", "config": "", "data": facts, "options": {}}
    return Assessment(Record(splits=splits, scoring=scoring, **known, **parts))


def findings(models: list[Model], part: str, as_scores: bool = False) -> Iterator[Line]:
    """A line for each pair, for each model, and for the set that could be best."""
    first = models[0].assessment
    metric, splits = first.scoring.metric, first.record.splits
    entries = [Entry(model.name, assessment=model.assessment) for model in models]

    @functools.cache
    def weigh(a: Entry, b: Entry) -> Findings:
        if as_scores:
            scores = (side.assessment.cv.fold_values(metric) for side in (a, b))
            return weigh_scores(*scores, metric, first.test, splits.test_ratio, ALPHA)
        if part == "held_out":
            sides = (_held_out_only(side.assessment) for side in (a, b))
            return weigh_predictions(*sides, metric, ALPHA)
        return weigh_predictions(a.assessment, b.assessment, metric, ALPHA)

    pairs = itertools.combinations(zip(models, entries, strict=True), 2)
    for (a, one), (b, other) in itertools.islice(pairs, _MOST_PAIRS):
        found = weigh(one, other)
        if (evidence := found.decisive) and math.isfinite(evidence.low):
            corrected, truth = found.corrected_t, a.truth - b.truth
            has_winner = evidence.deciding_p < ALPHA
            yield {
                "kind": "pair",
                "of": f"{a.name} − {b.name}",
                "error": evidence.difference - truth,
                "low": evidence.low - truth,
                "high": evidence.high - truth,
                "reach_95": t_quantile(evidence.df, 0.95) * evidence.error,
                "can_decide": evidence.can_decide,
                "t_low": corrected.low - truth if corrected else math.nan,
                "t_high": corrected.high - truth if corrected else math.nan,
                "winner": has_winner,
                "wrong_winner": has_winner and evidence.difference * truth <= 0,
                "wrong_refit": has_winner and evidence.difference * (a.refit - b.refit) <= 0,
            }
    for model in models[:5]:
        own = model.assessment.estimate(part, metric)
        low, high = own.low, own.high
        if as_scores:
            low, high = interval_of_scores(own.folds, splits.test_ratio)
        if math.isfinite(low):
            errors = np.subtract([own.value, low, high], model.truth)
            ends = dict(zip(("error", "low", "high"), errors, strict=True))
            yield {"kind": "model", "of": model.name, **ends}
    if not as_scores and len(models) > 1:
        if part == "held_out":
            entries = [Entry(e.name, assessment=_held_out_only(e.assessment)) for e in entries]
        kept = contenders(entries, (), weigh, metric, ALPHA)
        best = max(models, key=lambda model: metric.sign * model.truth)
        stays = kept.get(best.name, True)
        yield {"kind": "best", "of": f"{len(models)} models", "stays": stays}


@functools.lru_cache(maxsize=64)
def _held_out_only(assessment: Assessment) -> Assessment:
    record = assessment.record
    return assessment_of(record.splits, record.scoring, held_out=record.held_out)


def figures(lines: pd.DataFrame) -> dict[str, float]:
    """Of one pair, model or best set over all the trials; in per cent, but for the width."""
    kind, found = lines["kind"].iloc[0], {"trials": len(lines)}
    if kind == "best":
        return found | {"best_stays": _per_cent(lines["stays"])}
    covers, spread = (lines["low"] <= 0) & (lines["high"] >= 0), lines["error"].std()
    if kind == "model":
        width = (lines["high"] - lines["low"]).median() / (3.92 * spread)
        return found | {"coverage": _per_cent(covers), "width": round(width, 2)}

    def power(low: pd.Series, high: pd.Series) -> float:
        """Had the true gap been that large, in either direction."""
        return _per_cent(pd.concat([low > -_SHOWS * spread, high < _SHOWS * spread]))

    named = {key: _per_cent(lines[key]) for key in ("winner", "wrong_winner", "wrong_refit")}
    # With the true gap at one end of a wide region, `equivalent` is a one-sided miss.
    beyond = (lines["error"].abs() > lines["reach_95"]) & lines["can_decide"].astype(bool)
    return found | {
        "miss": _per_cent(~covers),
        **named,
        "false_equivalent": _per_cent(beyond) / 2,
        "power": power(
            lines["low"].where(lines["can_decide"]), lines["high"].where(lines["can_decide"])
        ),
        "t_power": power(lines["t_low"], lines["t_high"]) if lines["t_low"].any() else math.nan,
    }


def _per_cent(outcomes: pd.Series) -> float:
    return round(100 * float(outcomes.astype(bool).mean()), 1)
