"""The one number to quote, and a score in everyday words."""

import math
from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.assessment import Part
from evaltrack._comparison.comparison import Entry
from evaltrack._display import wording
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.numbers import Digits
from evaltrack._display.text import shortened, visible
from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.items import ItemScore
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.table import built_in_metrics
from evaltrack._splits.table import Splits
from evaltrack._words import counted

# What a model does, by the metrics that are a share of rows.
_SHARES = {
    "error_rate": "is wrong on {value} of {rows}",
    "accuracy": "is right on {value} of {rows}",
}
_IN_BRIEF = {"error_rate": "wrong on", "accuracy": "right on"}
_PASSES = "passes {value} of {rows}, by '{title}'"
_OF_POSITIVE = {
    "precision": "is right {value} of the time when it answers {positive} for {rows}",
    "recall": "finds {value} of the {positive} cases among {rows}",
}
_AMOUNTS = {
    "mae": "is off by {value} on average on {rows}",
    "rmse": "has a typical error (RMSE) of {value} on {rows}",
    "cost": "costs {value} on average on {rows}",
}


@dataclass(frozen=True)
class Quote:
    """A model's score on one part of the rows."""

    board: Leaderboard
    model: Entry
    part: Part
    estimate: Estimate
    splits: Splits

    @classmethod
    def of(cls, board: Leaderboard) -> "Quote | None":
        """The chosen model's: held out if it can be, and for the form that is saved.

        There is none while that is sealed, nor for a model that a baseline has beaten.
        """
        model, against = board.chosen, board.against_baseline
        if model is None or model.assessment is None or awaits_finalizing(board, model):
            return None
        gate = board.comparison.gate
        if gate and not gate.passed and model.name == board.comparison.pairs[0].a:
            return None  # it lost to a baseline
        if against and against.outcome == "worse" and not (board.finalized or board.metric.caution):
            return None
        record = model.assessment.record
        for part in (board.held_out_part, board.ranked_on):
            if (estimate := board.estimate(model, part)) and estimate.defined:
                return cls(board, model, part, estimate, record.splits)
        return None

    @property
    def is_optimistic(self) -> bool:
        """Whether the same rows chose the winner, and luck may have had a part in that."""
        board = self.board
        if board.comparison.gate:  # it names its two models beforehand
            return False
        return board.ranked_on in (self.part, "held_out") and len(board.contenders) > 1

    @property
    def _share(self) -> str | None:
        metric = self.board.metric
        if isinstance(metric, ItemScore) and metric.is_pass_fail and metric.higher_is_better:
            return _PASSES
        known = _SHARES | (_OF_POSITIVE if metric.positive is not None else {})
        return known.get(metric.name) if _is_built_in(metric) else None

    def of_other(self, entry: Entry) -> Estimate | None:
        """Another's score in the same column of the table."""
        own = self.board.estimate(entry, self.part)
        return own or (self.board.estimate(entry, "held_out") if self.part != "cv" else None)

    def beside(self, value: float) -> str:
        """Another score, to stand in brackets beside the quoted one."""
        what = _IN_BRIEF.get(self.board.metric.name) if self._share else None
        return f"{what or visible(self.board.metric.title)} {self._written(value)}"

    def _written(self, value: float) -> str:
        """A value of this metric, in the form that the quoted one has."""
        return f"{self._points(value)}%" if self._share else self.board.digits(value)

    def _points(self, share: float) -> str:
        own = self.estimate
        width = 100 * (own.high - own.low)
        decimals = min(max(0, 1 - math.floor(math.log10(width))), 4) if width > 0 else 1
        if not decimals and any(round(1000 * x) % 10 == 5 for x in (own.value, own.low, own.high)):
            decimals = 1  # beside 0.125 in the table, both 12% and 13% would look wrong
        while share < 1 and round(100 * share, decimals) == 100 and decimals < 8:
            decimals += 1
        return Digits(decimals)(100 * share)

    @property
    def _new_rows(self) -> str:
        rows = self.splits.tested_rows if self.part == "cv" else self.splits.held_out_rows
        if rows.groups is None:
            return "new rows"
        return f"new rows, going by {counted(len(np.unique(rows.groups)), 'group')}"

    @property
    def predicate(self) -> str:
        """What follows the model's name: `is wrong on 19% of new rows (95% interval …)`."""
        metric, rows, own = self.board.metric, self.splits.rows, self.estimate
        these = f"these {len(rows):,} {rows.noun}s"
        template, scale = self._share, ""
        if template is None and _is_built_in(metric):
            template = _AMOUNTS.get(metric.name)
        if template is None:
            template = "scores {value} in {title} on {rows}"
            if rows.are_items:
                template = "averages {value} on {rows}, by '{title}'"
            if _is_built_in(metric) and math.isfinite(metric.best):
                scale = f", where {metric.best:g} is perfect"
        text = template.format(
            value=self._written(own.value),
            rows=(self._new_rows if wording.has_training(self.splits) else these)
            + ", by weight" * (rows.weights is not None and metric.takes_weights),
            title=visible(metric.title),
            positive=metric.positive is not None
            and f"'{shortened(rows.labels[metric.positive], 30)}'",
        )
        if math.isnan(own.low + own.high):
            units = "times" if rows.times is not None else "groups" * (rows.groups is not None)
            return text + scale + f", with too few {units} for an interval" * bool(units)
        low = self._points(own.low) if self._share else self._written(own.low)
        return f"{text} (95% interval {low} to {self._written(own.high)}){scale}"


def _is_built_in(metric: Metric) -> bool:
    """An item's score or a user's function may have the name of one, and mean something else."""
    return type(metric) is type(built_in_metrics().get(metric.name))


def awaits_finalizing(board: Leaderboard, model: Entry) -> bool:
    """Once a model is chosen, finalizing another would spend the held-out set."""
    is_sealed = model.assessment is not None and model.assessment.record.sealed
    return is_sealed and board.comparison.finalized is None
