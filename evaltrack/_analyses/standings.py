"""What stands beside the leaderboard: its figures, the costs and the other metrics."""

from collections.abc import Iterator

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.assessment import PARTS, Assessment, Part
from evaltrack._display import tables, wording
from evaltrack._display.blocks import Block, Glossary, Group, Heading, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.leaderboard import BASELINES, Leaderboard
from evaltrack._display.numbers import number
from evaltrack._metrics.metric import Metric
from evaltrack._words import counted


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
        board, entries = self.board, self.comparison.entries
        yield from (_costs(board), Group(self.pictured("")))
        further = [part for part in PARTS[2:] if any(board.estimate(c, part) for c in entries)]
        if terms := dict(self._terms(further)):
            yield from (Heading("How the models were scored"), Glossary(terms))
        if further:
            table = tables.leaderboard(board, board.models, ["held_out", *further])
            table = Table(table.header[:-1], [line[:-1] for line in table.lines])
            caption = tables.leaderboard_caption(board)
            yield Group([table.shown(caption, "figures")], summary="Further scores")
        yield _out_of_bag(board)
        if metrics := all_metrics(board):
            yield Group([metrics], summary="Every metric, for the leading models")

    def _terms(self, further: list[Part]) -> Iterator[tuple[str, str]]:
        board, splits = self.board, self.comparison.splits
        if splits and len(splits.folds) > 1:
            yield (
                "cross-validated",
                "The rows were dealt into parts, called folds, and each fold was predicted by a "
                "model that had not trained on it. Those out-of-fold predictions rank the models.",
            )
        elif splits and splits.folds:
            yield "validation", "Rows that did not train the models, and that rank them."
        if splits and len(splits.held_out) and wording.has_training(splits):
            text = f"{counted(len(splits.held_out), 'row')} were set aside before any training."
            if looks := self.comparison.held_out_looks:
                text += (
                    f" So far they have scored {counted(looks, 'model')}, counting each change of "
                    "settings as one. The more such looks, the less they prove."
                )
            yield "held-out", text
        if "held_out_ensemble" in further:
            yield "fold ensemble", "The models of all the folds, answering together."
        if "bootstrap" in further:
            yield "refit bootstrap", "The model trained anew on many random draws of its rows."
        for entry in self.comparison.baselines:
            if entry.name in BASELINES:
                yield (
                    board.name(entry),
                    f"A baseline that any useful model must beat: {board.doing(entry)}. In MLflow, "
                    f"the JSON and --against its name is {entry.name}.",
                )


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
    return tables.without_empty_columns(Table(header, lines)).shown(caption)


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
