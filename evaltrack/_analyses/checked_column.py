"""How often a machine's column is right, on the rows that people have checked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evaltrack._analyses.analysis import Analysis, Charts
from evaltrack._analyses.corpus import no_class_notices
from evaltrack._analyses.details import class_table
from evaltrack._comparison.intervals import interval_on_rows
from evaltrack._corpus.checked_column import CheckedColumn
from evaltrack._data.codes import EMPTY
from evaltrack._display.blocks import Block, Group, Heading
from evaltrack._display.colours import NEUTRAL
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import Digits, share
from evaltrack._display.text import shortened, visible
from evaltrack._errors import examples
from evaltrack._metrics.counts import KAPPA, per_class
from evaltrack._metrics.estimate import Estimate, within_range
from evaltrack._metrics.losses import ACCURACY
from evaltrack._metrics.metric import Metric
from evaltrack._metrics.ordinal import ordinal_metrics
from evaltrack._metrics.scored import Scored
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted, listed


class ColumnAccuracy(Analysis):
    """Its accuracy and kappa, and its confusions."""

    def __init__(self, column: CheckedColumn) -> None:
        self.column, corpus = column, column.corpus
        self.scored = Scored(column.checked.rows, column.checked.predicted)
        of_steps = ordinal_metrics(np.arange(len(corpus.labels))) if corpus.scale else {}
        self.estimates = {own: self._estimate(own) for own in (ACCURACY, KAPPA, *of_steps.values())}
        self.blank = int(np.sum(corpus.answers == EMPTY))

    def _estimate(self, metric: Metric) -> Estimate:
        if np.isnan(value := metric.value(self.scored)):
            return Estimate(value)
        limits = interval_on_rows(self.scored, metric, value)
        return Estimate(value, *within_range(metric, value, *limits))

    def document(self) -> dict[str, Any]:
        scores = per_class(self.scored)
        classes = [
            {"label": label} | {key: own[code] for key, own in scores.items()}
            for code, label in enumerate(self.scored.rows.labels)
        ]
        found = {metric.name: own.document() for metric, own in self.estimates.items()}
        return {"rows": len(self.column.sheet), "blank": self.blank, **found, "classes": classes}

    def notices(self) -> Iterator[Notice]:
        column = self.column
        yield from no_class_notices(column.predicted, column.corpus.answers, column.said)
        if self.blank:
            yield Caution.INVALID_ANSWERS(
                f"{column.predicted!r} is empty in {counted(self.blank, 'row')}. They count as "
                "wrong, and the shares take them in."
            )
        if unseen := column.codebook.unseen:
            yield Caution.UNSEEN_LABELS(
                f"Only {column.predicted!r} gave {examples(unseen)}, which count as classes. If "
                "one stands for no answer, give it to --missing."
            )
        if column.skipped:
            yield Caution.SKIPPED_ROWS(
                f"People passed over {counted(column.skipped, 'row')} of the sample."
            )
        if column.is_checked.all():
            yield Caution.ALL_CHECKED(
                f"{column.target!r} has a code in every row, so nothing is corrected. Leave it "
                "empty wherever no person gave the code."
            )
        if column.are_bunched:
            yield Caution.BUNCHED_SAMPLE(
                "The coded rows stand together in the file. Its order looks random, and the "
                "estimates hold only if it is, or if you moved them there."
            )
        if column.corpus.distrust:
            yield Caution.NEVER_WRONG(
                f"{column.predicted!r} is never wrong, as if its mistakes had been corrected in "
                "place. So the estimates use people's codes alone. Those must have been given "
                "without sight of its answers."
            )

    def conclusions(self) -> Iterator[str]:
        own = self.estimates[ACCURACY]
        yield (
            f"{visible(self.column.machine)} agrees with people on {share(own.value)} of the "
            f"{len(self.scored):,} coded rows (95% interval {share(own.low)} to {share(own.high)})."
        )
        others = [f"{m.title} {Digits(3).estimate(e)}" for m, e in self.estimates.items()][1:]
        yield f"It has {listed(others)}."

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        table = class_table({"": self.scored}).shown("Classes, worst first", "figures long")
        yield from (Heading("Where it goes wrong"), Group([*self.pictured(""), table]))

    def charts(self) -> Charts:
        from evaltrack._figures.mistakes import confusion_chart

        title = f"Confusion: {shortened(self.column.machine, 36)}"
        yield "confusion", confusion_chart(title, "coded rows", self.scored, NEUTRAL)

    def methods(self) -> Iterator[str]:
        column, own, corpus = self.column, self.estimates[ACCURACY], self.column.corpus
        order = f", in the order {listed(corpus.scale, 50)}" * bool(corpus.scale)
        yield (
            f"A machine ({column.machine}) coded the {len(column.sheet):,} rows of "
            f"{column.sheet.name} in {len(corpus.labels):,} classes{order}, and people coded a "
            f"random {len(self.scored):,} ({column.target}). On those its accuracy was "
            f"{Digits(3)(own.value)} (95% interval {Digits(3).interval(own.low, own.high)}; "
            f"Wilson, 1927), and Cohen's kappa {Digits(3)(self.estimates[KAPPA].value)} (Cohen, "
            "1960)."
        )
        if column.ties:
            yield f"In {column.ties:,} coded rows people tied, and a code was drawn by lot."
        if column.groups is not None:
            yield f"Rows of one group ({column.options.group}) were not taken as independent."
