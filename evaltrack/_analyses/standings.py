"""What stands beside the leaderboard: its figures, the costs and the other metrics."""

from collections.abc import Iterator

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.assessment import Assessment
from evaltrack._display import wording
from evaltrack._display.blocks import Block, Group, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.numbers import number
from evaltrack._display.tables import without_empty_columns
from evaltrack._metrics.metric import Metric


class Standings(OfModels):
    """The leaderboard's figures, and its further tables."""

    def charts(self) -> Charts:
        from evaltrack._figures.ranks import ranks_chart
        from evaltrack._figures.scores import folds_chart, leaderboard_chart

        if ranks := self.comparison.datasets:
            yield "critical-difference", ranks_chart(self.board, ranks)
        else:
            yield "leaderboard", leaderboard_chart(self.board)
            yield "folds", folds_chart(self.board)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield from (_costs(self.board), _out_of_bag(self.board), Group(self.pictured("")))
        if metrics := all_metrics(self.board):
            yield Group([metrics], summary="Every metric, for the leading models")


def all_metrics(board: Leaderboard) -> Table | None:
    """The leading models on each metric, without intervals, which would each need a bootstrap."""
    shown = [*board.detailed]
    if board.baseline and board.baseline.assessment:
        shown.append((board.baseline, board.baseline.assessment))
    if not shown or board.comparison.has_items:
        return None

    def value(assessment: Assessment, metric: Metric) -> str:
        if board.ranked_on == "cv":
            return number(assessment.cv.value(metric)) if assessment.cv else ""
        return number(metric.value(assessment.held_out)) if assessment.held_out else ""

    lines = [
        [metric.title, "higher" if metric.higher_is_better else "lower"]
        + [value(assessment, metric) for _, assessment in shown]
        for metric in shown[0][1].scoring.metrics.values()
    ]
    header = ["metric", "better", *(board.name(entry) for entry, _ in shown)]
    caption = f"On the {wording.scored_rows(shown[0][1])}"
    return without_empty_columns(Table(header, lines)).shown(caption)


def _costs(board: Leaderboard) -> Table | None:
    scoring, splits = board.scoring, board.comparison.splits
    if scoring is None or scoring.costs is None or splits is None:
        return None
    labels = splits.rows.labels
    lines = [
        [label, *(f"{cost:,.10g}" for cost in line)]
        for label, line in zip(labels, scoring.costs, strict=True)
    ]
    return Table(
        ["actual", *(f"taken for {label}" for label in labels)],
        lines,
        "The cost of one row",
        "long",
    )


def _out_of_bag(board: Leaderboard) -> Table:
    lines = [
        [
            board.name(entry),
            found.metric.title,
            *map(number, (found.value, found.apparent, found.left_out)),
            f"{found.resamples:,}",
        ]
        for entry in board.comparison.entries
        if entry.assessment and (found := entry.assessment.out_of_bag)
    ]
    header = ["model", "metric", ".632+", "on fitted rows", "on left-out rows", "resamples"]
    return Table(header, lines, "The .632+ bootstrap estimate, from the training rows alone")
