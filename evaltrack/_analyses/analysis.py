"""What an analysis is."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from evaltrack._comparison.comparison import Entry
from evaltrack._display.blocks import Block, Picture
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._warnings import Notice

if TYPE_CHECKING:
    from evaltrack._figures.chart import Chart

Charts = Iterator[tuple[str, "Chart | None"]]


class Analysis:
    """One question and its answer. Each method gives nothing unless a subclass has something.

    A subclass keeps what it computes in a `cached_property`, which these methods share.
    """

    def document(self) -> dict[str, Any]:
        """Its keys of the JSON."""
        return {}

    def about_model(self, entry: Entry) -> dict[str, Any]:
        """Its keys in one model's part of the JSON."""
        return {}

    def notices(self) -> Iterable[Notice]:
        return ()

    def conclusions(self) -> Iterable[str]:
        """Sentences that go with the verdict, wherever that is shown."""
        return ()

    def summary(self) -> Iterable[str]:
        """Further paragraphs for the terminal, which has no sections."""
        return ()

    def commands(self) -> Iterable[tuple[str, str]]:
        """What the summary suggests doing next: a label and a command for each."""
        return ()

    def section(self, own: OwnCopy | None) -> Iterable[Block]:
        """Its part of the page. Without `own` it is the tracker's copy, with no feature's value."""
        return ()

    def methods(self) -> Iterable[str]:
        """Its sentences of the methods section."""
        return ()

    def files(self) -> dict[str, pd.DataFrame]:
        """Tables to be kept as CSV files, by their names."""
        return {}

    def charts(self) -> Charts:
        """Its figures by name, newly drawn. It imports them itself, since matplotlib is slow."""
        return iter(())

    def figures(self) -> "dict[str, Chart]":
        from evaltrack._figures.chart import styled

        with styled():
            return {name: chart for name, chart in self.charts() if chart is not None}

    @cached_property
    def pictures(self) -> dict[str, Picture]:
        """The figures as SVG, which the user's page, the tracker's and the run share."""
        from evaltrack._figures.chart import styled

        with styled():  # once for all, which is quicker
            return {name: chart.picture() for name, chart in self.figures().items()}

    def pictured(self, *starts: str) -> list[Picture]:
        """The pictures whose names begin so."""
        return [picture for name, picture in self.pictures.items() if name.startswith(starts)]


class OfModels(Analysis):
    """An analysis of the models in a comparison."""

    def __init__(self, board: Leaderboard) -> None:
        self.board, self.comparison = board, board.comparison
