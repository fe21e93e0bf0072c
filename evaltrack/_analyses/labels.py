"""Which labels to check: how many the models dispute, and how fast the doubt falls."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.doubts import DOUBTFUL, Doubts, find_doubts
from evaltrack._display.blocks import Block, Code, Group, Heading, Paragraph, Table
from evaltrack._display.colours import MUTED, NEUTRAL
from evaltrack._display.excerpts import OwnCopy, row_table
from evaltrack._display.numbers import chance, percent
from evaltrack._metrics.folds import CrossValidation
from evaltrack._warnings import Caution

_MOST_ROWS = 10_000  # beyond which a sample stands in, so that no report waits for it
_LEAST_DOUBTFUL, _LEAST_SHARE = 10, 0.02  # below these, the summary is silent
_MOST_POINTS = 120
_MOST_LISTED = 10
FLATTERS = Caution.REVIEW_FLATTERS(
    "Labels that you correct in sight of the models' answers would flatter them. So a later study "
    "in this tracker fits its final model to your corrections, and scores by the labels as "
    "they were before any review. Correct a doubtful row, and do not delete it.",
)


class LabelsToCheck(OfModels):
    """The cross-validated labels that all the models together dispute."""

    @property
    def _folded(self) -> list[CrossValidation]:
        return [own.cv for c in self.comparison.models if (own := c.assessment) and own.cv]

    @cached_property
    def found(self) -> Doubts | None:
        if not (folded := self._folded):
            return None
        splits = folded[0].splits
        alike = [cv for cv in folded if cv.splits.fingerprint == splits.fingerprint]
        return find_doubts(splits, [cv.pooled.predicted for cv in alike], _MOST_ROWS)

    def document(self) -> dict[str, Any]:
        found = self.found
        keys = found and {
            "rows": found.rows,
            "examined": len(found.doubt),
            "doubtful": found.doubtful,
        }
        return {"labels_to_check": keys}

    def summary(self) -> list[str]:
        if (found := self.found) is None:
            return []
        is_much = (found.doubtful or 0) >= max(_LEAST_DOUBTFUL, _LEAST_SHARE * found.rows)
        return [_disputed(found)] if is_much else []

    def commands(self) -> list[tuple[str, str]]:
        command = self._review_command() if self.summary() else None
        return [("Review", command)] if command else []

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if (found := self.found) is None:
            return
        if not found.has_classes:
            text = "A value that all the models miss by far may be a slip in the data."
        elif found.doubtful:
            text = f"{_disputed(found)} Such a label may be wrong, or right for an unusual row."
        else:
            text = "The models clearly dispute no label. These are the least likely ones."
        if found.is_sample:
            text += f" This part rests on a random {len(found.doubt):,} of the rows."
        yield from (Heading("Labels to check"), Paragraph(text), self._first(found, own))
        yield Group(self.pictured(""))
        if command := self._review_command():
            yield Paragraph(
                "To correct labels, write the whole list with this command first. Corrections "
                "made in sight of the models' answers would flatter them, and a later study can "
                "allow for that only if it knows of the review."
            )
            yield Code(command)

    def _first(self, found: Doubts, own: OwnCopy | None) -> Table:
        rows, at = self._folded[0].splits.rows, found.positions[:_MOST_LISTED]
        table = {"row": rows.file_rows[at]} | ({} if rows.ids is None else {"id": rows.ids[at]})
        table["its label"] = rows.shown(rows.latest[at])
        table["the models suggest"] = rows.shown(found.suggested[:_MOST_LISTED])
        if found.has_classes:
            table["doubt"] = np.array([chance(each) for each in found.doubt[:_MOST_LISTED]])
        return row_table(pd.DataFrame(table), own, "The most doubtful labels")

    def charts(self) -> Charts:
        from evaltrack._figures.chart import use_log_x, xy_chart

        if (found := self.found) is None or len(found.doubt) < 2:
            return
        what = "doubt" if found.has_classes else "size of the residual"
        subtitle = "All rows, the most doubtful first. "
        subtitle += "Reading on pays less once the line has fallen."
        chart, axes = xy_chart("Labels to check", subtitle, "place in the list (log scale)", what)
        places = np.unique(np.geomspace(1, len(found.doubt), _MOST_POINTS).round().astype(int))
        use_log_x(axes)
        axes.plot(places * found.rows / len(found.doubt), found.doubt[places - 1], color=NEUTRAL)
        if found.has_classes:
            axes.axhline(DOUBTFUL, color=MUTED, linestyle=":", linewidth=1)
            axes.set_ylim(-0.03, 1.03)
        yield "labels-to-check", chart

    def _review_command(self) -> str | None:
        flags = self.comparison.provenance.store_flags
        for model in self.board.chosen_first:
            origin = model.assessment.record.origin if model.assessment else None
            if origin and origin.study_id is None:
                continue  # someone else's run, which has no data to review
            if model.run_id and model.assessment and model.assessment.cv:
                return f"evaltrack review {model.run_id[:8]} --output review.xlsx{flags}"
        return None


def _disputed(found: Doubts) -> str:
    count = found.doubtful or 0
    about = f"about {float(f'{count:.2g}'):,.0f}" if found.is_sample else f"{count:,}"
    share = percent(count / found.rows)
    return f"The models clearly dispute {about} of {found.rows:,} labels ({share})."
