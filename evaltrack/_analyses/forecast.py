"""Would more rows help? The learning curves, and their forecast."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Entry
from evaltrack._display import wording
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.text import visible
from evaltrack._metrics.curves import Forecast, by_size, forecast
from evaltrack._splits.table import Splits
from evaltrack._words import listed

_MOST_FORECASTS = 10
_SLIGHT = 0.25  # a gain below this share of the width of today's interval would go unnoticed


class MoreData(OfModels):
    """The leading models' learning curves, and each model's forecast."""

    @cached_property
    def forecasts(self) -> dict[str, Forecast]:
        return {entry.name: forecast_of(entry.assessment) for entry in self.comparison.entries}

    def about_model(self, entry: Entry) -> dict[str, Any]:
        found, keys = self.forecasts[entry.name], ("rows", "value", "low", "high")
        steps = [{key: getattr(step, key) for key in keys} for step in found.steps]
        return {"more_data": steps or None, "more_data_reason": found.reason}

    def summary(self) -> Iterator[str]:
        if self._answer[0] == "Yes":
            yield f"More labels should help: {self._answer[1]}."

    @cached_property
    def _answer(self) -> tuple[str, str]:
        """A word, and the chosen model's furthest forecast. Yes if even its worse end is a gain."""
        board, model, metric = self.board, self.board.chosen, self.board.metric
        now = model and (board.estimate(model) or board.estimate(model, "held_out"))
        if not (model and now and (steps := self.forecasts[model.name].steps)):
            return "", ""
        step, digits = steps[-1], board.digits
        least, gain = (
            min(metric.sign * (end - now.value) for end in ends)
            for ends in ((step.low, step.high), (step.value,))
        )
        is_slight = gain < _SLIGHT * (now.high - now.low)
        more = step.rows - step.rows // step.times
        return "Yes" if least > 0 else "Probably not" if is_slight else "Perhaps", (
            f"with {step.times} times the rows ({more:,} more), {visible(metric.title)} may go "
            f"from {digits(now.value)} to about {digits(step.value)} "
            f"({digits.interval(step.low, step.high)})"
        )

    def charts(self) -> Charts:
        from evaltrack._figures.gallery import learning_curves, own_learning_curve

        board = self.board
        baseline = board.baseline.assessment if board.baseline else None
        yield "learning-curves", learning_curves(board, baseline)
        for model, assessment in board.detailed:
            if model is board.chosen or assessment.record.active_curve is not None:
                name, colour, ahead = (
                    board.name(model),
                    board.colour(model),
                    self.forecasts[model.name].steps,
                )
                chart = own_learning_curve(name, assessment, baseline, colour, ahead)
                yield f"learning-curve-{board.file_name(model)}", chart

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if not self.pictures:
            return
        models = [
            model
            for model in self.board.chosen_first
            if model.assessment and model.assessment.record.curve is not None
        ][:_MOST_FORECASTS]
        yield Heading("Would more rows help?")
        word, ahead = self._answer
        if word:
            yield Paragraph(f"{word}. For {self.board.name(models[0])}, {ahead}.")
        else:
            yield Paragraph("Only if a solid line below is still improving: there is no forecast.")
        yield aside(
            "The solid lines are the ones to go by: they score rows that the model never saw. The "
            "dotted line scores only the rows that it was fitted on, so a wide gap between the two "
            "means overfitting. The dashed line scores all of the fold's training rows, and meets "
            "the dotted one when all of them are fitted on."
        )
        yield from (Group(self.pictured("")), self._table(models))
        yield from map(aside, self._remarks(models))

    def _table(self, models: list[Entry]) -> Table:
        board, header, lines = self.board, ["model", "now"], []
        for model in models:
            if steps := self.forecasts[model.name].steps:
                curve = model.assessment and model.assessment.record.curve
                assert curve is not None
                size = by_size(curve)["size"].mean().iloc[-1]  # where the figure's line ends
                times = {"now": 1} | {f"{step.times}× the rows": step.times for step in steps}
                header[1:] = [f"{name} ({n * size:,.0f} in each fit)" for name, n in times.items()]
                now = board.estimate(model) or board.estimate(model, "held_out")
                ahead = (board.digits.with_interval(s.value, s.low, s.high) for s in steps)
                lines.append([board.name(model), board.digits(now.value if now else None), *ahead])
        return Table(header, lines, f"Forecast of the {wording.measure(board.metric)}", "figures")

    def _remarks(self, models: list[Entry]) -> Iterator[str]:
        """What the forecasts assume, and why a model with a curve has none."""
        by_reason: dict[str | None, list[str]] = {}
        for model in models:
            reason = self.forecasts[model.name].reason
            by_reason.setdefault(reason, []).append(self.board.name(model))
        if by_reason.pop(None, None):
            yield (
                "The forecast extends each curve, for more rows of the same kind, labelled as well "
                "as these. Its range is a guide, and no confidence interval."
            )
            if self.comparison.splits and self.comparison.splits.rows.groups is not None:
                yield "The curves add rows of the same groups, so new groups may help more."
        for reason, names in by_reason.items():
            yield f"There is no forecast for {listed(names)}: {reason}."


def forecast_of(assessment: Assessment | None) -> Forecast:
    """The model's forecast, where its record allows one."""
    if assessment is None or (curve := assessment.record.curve) is None:
        return Forecast(reason="there is no learning curve")
    record, metric = assessment.record, assessment.scoring.metric
    if record.baseline:
        return Forecast(reason="baselines get no forecast")
    if assessment.scoring.measure != record.scoring.measure:
        then = record.scoring.metric.name
        return Forecast(reason=f"the curve was recorded for {then}, as its study scored it")
    if record.splits.rows.times is not None:
        return Forecast(reason="with --time, further rows would be older or newer than these")
    if not _ends_at(curve, record.splits):
        return Forecast(reason="only some of the study's rows are compared here")
    now = assessment.estimate("cv", metric) or assessment.estimate("held_out", metric)
    if now is None or not now.defined:
        return Forecast(reason="the score is undefined")
    return forecast(curve, metric, now, len(record.splits.training))


def _ends_at(curve: pd.DataFrame, splits: Splits) -> bool:
    if not splits.design.scores_each_fold:  # the curve has larger folds of its own
        return bool(curve["size"].max() < len(splits.training))
    whole = max(map(splits.train_size, splits.folds), default=len(splits.training))
    return bool(curve["size"].max() == whole)
