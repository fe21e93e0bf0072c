"""Which models could be best, and what each takes in time and space.

These are keys of each model in the JSON, and metrics of its run:

- `fit_seconds`: The mean over the folds. It includes the features, calibration and an embedding's
  encoder, but not the search for tuned values.
- `predict_seconds`: For 1,000 rows, features included. It is timed once, on training rows. A model
  that takes over half a second for 50 rows gets only those.
- `saved_bytes`: The size of the fitted model, without the code that is saved with it. It is `null`
  with `--save none`.

Among the models that could be best, the summary names one that is far cheaper: it fits or predicts
at least 3 times and 0.1 s faster than the leader, and is not as much slower at the other.

Times are by the clock, so compare only those of one machine. Baselines, imported predictions and
older runs have none, and a reused model keeps those of its first run.
"""

from collections.abc import Iterator
from typing import Any

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._display.blocks import Block, Group, Heading, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import duration, file_size
from evaltrack._display.tables import without_empty_columns
from evaltrack._record.record import TIMED_ROWS


class BestSet(OfModels):
    """The models that could be best, and each one's score against its time."""

    def about_model(self, entry: Entry) -> dict[str, Any]:
        kept = self.comparison.could_be_best.get(entry.name)
        return {"could_be_best": kept, **vars(entry.footprint)}

    @property
    def _timed(self) -> list[Entry]:
        return [model for model in self.board.models if model.footprint.fit_seconds]

    def charts(self) -> Charts:
        from evaltrack._figures.scores import time_chart

        if len(self._timed) > 1:
            yield "score-against-time", time_chart(self.board, self._timed)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        board = self.board
        if not self._timed:
            return
        header = ["model", board.metric.title, "could be best", "to fit"]
        header += [f"to predict {TIMED_ROWS:,} rows", "saved size"]
        lines = [
            [
                board.name(model),
                board.digits(estimate.value) if (estimate := board.estimate(model)) else "",
                ("yes" if model in board.contenders else "no") if len(board.models) > 1 else "",
                duration(model.footprint.fit_seconds),
                duration(model.footprint.predict_seconds),
                file_size(model.footprint.saved_bytes),
            ]
            for model in board.models
        ]
        yield Heading("What does each model cost?")
        yield aside(
            "Times are by the clock, on the machine that ran each model. They include its "
            "features, and leave out the search for tuned values."
        )
        table = without_empty_columns(Table(header, lines))
        yield Group([*self.pictured(""), table.shown("", "figures")])

    def methods(self) -> Iterator[str]:
        if self.board.has_field and self.comparison.pairs:
            yield (
                "A model was ruled out as the best if it lost a pair, or by multiple comparisons "
                "with the best (Hsu, 1984; Lei, 2020); the truly best model stays with a chance of "
                f"at least {1 - self.comparison.alpha:g}."
            )
