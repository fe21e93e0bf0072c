"""Where the leading models go wrong, class by class; and how good their scores are.

Precision, recall and F1 are given on the out-of-fold rows and on the held-out rows. The 95%
intervals are Wilson's; F1's is transformed from that of Jaccard's index. With groups, weights or
repeats they use the number of plain rows that would vary as much. They take the fitted models as
fixed, so they leave out the variation of training that the leaderboard's cross-validated intervals
include. Their coverage has not been simulated.
"""

from collections.abc import Iterator

import numpy as np

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Entry
from evaltrack._display import numbers, wording
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import percent
from evaltrack._display.wording import commonest_confusions
from evaltrack._metrics.counts import class_intervals, per_class
from evaltrack._metrics.scored import Scored


class ModelDetails(OfModels):
    """Each leading model's confusions or residuals, its classes, its costs and its tuning."""

    def charts(self) -> Charts:
        from evaltrack._figures.gallery import own_charts

        board = self.board
        for model, assessment in board.detailed:
            for kind, chart in own_charts(board.name(model), assessment, board.colour(model)):
                yield f"{kind.replace('_', '-')}-{board.file_name(model)}", chart

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        detailed, models = self.board.detailed, self.board.models
        if not detailed or self.comparison.has_items:
            return
        yield Heading("Where the models go wrong")
        if len(detailed) < len(models):
            yield aside(
                f"The leading {len(detailed)} of {len(models)} models. Each model's run in MLflow "
                "has its own figures."
            )
        style = "section whole" if detailed[0][1].record.splits.rows.has_classes else "section"
        yield Group([Group(list(self._of_model(*each)), style) for each in detailed])

    def _of_model(self, model: Entry, assessment: Assessment) -> Iterator[Block]:
        yield Heading(model.name, 3, self.board.colour(model))
        if tuning := assessment.record.tuning:
            yield Paragraph(f"Tuned: {wording.tuned_values(tuning)}.")
        kinds = ("confusion", "residuals", "cost-threshold", "tuning")
        file, scored = self.board.file_name(model), assessment.scored_rows
        row: list[Block] = [self.pictures.get(f"{kind}-{file}") for kind in kinds]
        if scored is None or not scored.rows.has_classes:
            yield Group(row)
            return
        rows = wording.scored_rows(assessment)
        row.insert(2, _confusions(scored).shown(f"Commonest confusions, on the {rows}"))
        yield Group(row)
        caption = f"Classes, worst first on the {rows}. The 95% intervals take the fitted models"
        yield classes(assessment, scored).shown(f"{caption} as fixed.", "figures long")


class ScoreQuality(OfModels):
    """The leading models' ROC, precision-recall and calibration curves."""

    def charts(self) -> Charts:
        from evaltrack._figures.gallery import leading_models
        from evaltrack._figures.thresholds import calibration_chart, ranking_charts

        if not (models := leading_models(self.board)):
            return
        rows, positive = wording.scored_rows(models[0][1]), models[0][1].scoring.positive
        alike = [
            (key, own.scored_rows)
            for key, own in models
            if own.scored_rows and wording.scored_rows(own) == rows
        ]
        yield from ranking_charts(alike, rows, positive).items()
        yield "calibration", calibration_chart(alike, rows, positive)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if self.pictures:
            yield from (Heading("How good are the scores?"), Group(self.pictured("")))


def classes(assessment: Assessment, ranking: Scored) -> Table:
    """Each class's scores, worst F1 first. The held-out rows have columns of their own."""
    parts = {"": ranking}
    if assessment.cv and assessment.held_out:
        parts["held-out "] = assessment.held_out
    return class_table(parts)


def class_table(parts: dict[str, Scored]) -> Table:
    """`parts` has the rows for each start of a column's name. Those for none set the order."""
    labels = parts[""].rows.labels
    columns = {"class": list(labels)}
    for prefix, scored in parts.items():
        scores, limits = per_class(scored), class_intervals(scored)
        _, once = np.unique(scored.rows.numbers, return_index=True)
        sizes = np.bincount(scored.y_true[once], minlength=len(labels))
        columns[f"{prefix}rows"] = [f"{size:,}" for size in sizes]
        for name, title in (("precision", "precision"), ("recall", "recall"), ("f1", "F1")):
            columns[prefix + title] = [
                numbers.Digits(3).with_interval(value, *ends).replace(" to ", "\N{EN DASH}")
                for value, ends in zip(scores[name], limits[name], strict=True)
            ]
    order = np.argsort(per_class(parts[""])["f1"], kind="stable")
    return Table(list(columns), [[cells[code] for cells in columns.values()] for code in order])


def _confusions(scored: Scored) -> Table:
    lines = [
        [y_true, predicted, numbers.count(count), percent(share)]
        for y_true, predicted, count, share in commonest_confusions(scored, 8)
    ]
    counted = "count" if scored.rows.weights is None else "weight"
    return Table(["actual", "taken for", counted, "of the class"], lines)
