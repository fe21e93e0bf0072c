"""Single rows, to be found in the data and read: the wrong ones, and those in dispute.

The report lists five rows behind each of the eight largest confusions, or the 15 largest errors of
a regression. They are out-of-fold rows, from the first repeat; without folds, the held-out rows.

The CSV file of all mistakes takes the place of an earlier list with the same columns, which is kept
if you changed it. If its name belongs to an input or any other file, it ends in `-mistakes-2.csv`.
"""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._display import wording
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table
from evaltrack._display.excerpts import OwnCopy, numbered_rows, row_table
from evaltrack._display.numbers import number
from evaltrack._metrics.scored import Scored
from evaltrack._words import counted

_MOST_CONFUSIONS = 8
_ROWS_EACH = 5
_WORST_ROWS = 15
_FURTHEST_ROWS = 100
_LISTED_ROWS = 1000
_MOST_ROWS = 10
_MOST_CLASSES = 5


class Mistakes(OfModels):
    """The chosen model's wrong rows.

    They are out of fold if there are folds: reading the held-out mistakes would spend those rows.
    """

    @cached_property
    def _scored(self) -> Scored | None:
        own = self.board.chosen.assessment if self.board.chosen else None
        return (
            None
            if own is None or self.comparison.has_items
            else own.cv.first
            if own.cv
            else own.held_out
        )

    @cached_property
    def rows(self) -> pd.DataFrame | None:
        """The largest confusion comes first; for regression, the largest error."""
        if self._scored is None:
            return None
        rows, y_pred = self._scored.rows, self._scored.y_pred
        wrong = np.flatnonzero(y_pred != rows.y_true)
        if rows.has_classes:
            cells = rows.y_true[wrong].astype(np.intp) * (len(rows.labels) + 1) + y_pred[wrong] + 1
            sizes = np.bincount(cells, None if rows.weights is None else rows.weights[wrong])
            wrong = wrong[np.lexsort((cells, -sizes[cells]))]
        else:
            wrong = wrong[np.argsort(-np.abs(y_pred - rows.y_true)[wrong], kind="stable")]
        return numbered_rows(rows, wrong, predicted=y_pred)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        model, scored, wrong = self.board.chosen, self._scored, self.rows
        if not (model and model.assessment and scored) or wrong is None or wrong.empty:
            return
        kind = wording.rows_once(model.assessment.record.splits, model.assessment.cv is not None)
        among = f"the {len(scored):,} {kind}."
        text = f"These are its largest errors on {among}"
        if scored.rows.has_classes:
            text = f"It is wrong on {len(wrong):,} of {among}"
            text += " These are the rows behind its largest confusions."
        text += " Rows count from 0, after the header."
        if own is None:
            text += " This copy keeps to row numbers and ids. With --report FILE it has excerpts, "
            text += "and a CSV file of all the mistakes beside it."
        else:
            text += f" All of them are in {own.csv}, beside this report." * bool(own.csv)
            text += f" There are no excerpts, because {own.lacking}." * bool(own.lacking)
        yield Heading(f"The rows that {self.board.name(model)} gets wrong")
        yield Paragraph(text, file=own.csv if own else None)
        parts = _confusions(wrong) if scored.rows.has_classes else [_largest_errors(wrong)]
        tables = [row_table(rows, own, caption, "mistakes") for caption, rows in parts]
        yield from tables if own and not own.lacking else [Group(tables)]


def _largest_errors(wrong: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    return "The largest errors", wrong.head(_WORST_ROWS)


def _confusions(wrong: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
    """A caption and a few rows for each of the largest confusions."""
    groups = wrong.groupby(["actual", "predicted"], sort=False)
    for (y_true, predicted), rows in itertools.islice(groups, _MOST_CONFUSIONS):
        taken = f"taken for '{predicted}'" if predicted else "with no answer"
        shown = rows.head(_ROWS_EACH).drop(columns=["actual", "predicted"])
        yield f"'{y_true}' {taken}: {len(shown)} of {len(rows):,}", shown


class _Dispute(NamedTuple):
    a: Entry
    b: Entry
    on_folds: bool
    rows: pd.DataFrame  # for regression, only those on which the two lie furthest apart
    classes: pd.DataFrame | None  # `label`, `rows`, `only_a_right`, `only_b_right`, by a's lead


class Disagreement(OfModels):
    """Where the two best models differ, on out-of-fold rows or else on held-out rows."""

    @cached_property
    def found(self) -> _Dispute | None:
        models = [(c, c.assessment) for c in self.comparison.models if c.assessment]
        if len(models) < 2 or self.comparison.has_items:
            return None
        (first, one), (second, other) = models[:2]
        a, b = one.held_out, other.held_out
        if one.cv and other.cv:
            a, b = one.cv.first, other.cv.first
        if not (a and b):
            return None
        rows, y_a, y_b = a.rows, a.y_pred, b.y_pred
        chosen, classes = np.flatnonzero(y_a != y_b), None
        if rows.has_classes:
            sizes, only_a, only_b = (
                np.bincount(rows.y_true[among], minlength=len(rows.labels))
                for among in (..., *((y_a != y_b) & (y == rows.y_true) for y in (y_a, y_b)))
            )
            counts = {"rows": sizes, "only_a_right": only_a, "only_b_right": only_b}
            order = np.argsort(only_b - only_a, kind="stable")
            classes = pd.DataFrame({"label": rows.labels, **counts}).iloc[order]
        else:
            chosen = chosen[np.argsort(-np.abs(y_a - y_b)[chosen])[:_FURTHEST_ROWS]]
        table = numbered_rows(rows, chosen, predicted_a=y_a, predicted_b=y_b)
        return _Dispute(first, second, bool(one.cv and other.cv), table, classes)

    def document(self) -> dict[str, Any]:
        found = self.found
        keys = found and {
            "a": found.a.name,
            "b": found.b.name,
            "count": len(found.rows),
            "rows": found.rows.head(_LISTED_ROWS).to_dict("records"),
            "classes": None if found.classes is None else found.classes.to_dict("records"),
        }
        return {"disagreement": keys}

    def files(self) -> dict[str, pd.DataFrame]:
        if (found := self.found) is None:
            return {}
        names = {"predicted_a": found.a.name, "predicted_b": found.b.name}
        columns = {key: f"predicted by {name}" for key, name in names.items()}
        return {"disagreements.csv": found.rows.rename(columns=columns)}

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if (found := self.found) is None:
            return
        text = self._sentence(found)
        if not found.rows.empty:
            text += f" Below, A is {found.a.name} and B is {found.b.name}."
            if self.comparison.provenance.run_id:
                text += " The run in MLflow has the list, as disagreements.csv."
        yield from (Heading("Where the two best disagree"), Paragraph(text))
        rows = found.rows.head(_MOST_ROWS).rename(columns={"predicted_a": "A", "predicted_b": "B"})
        if found.classes is None:
            tables = [row_table(rows, own, "Furthest apart")]
        else:
            tables = [_leads(found.classes), row_table(rows, own, "The first rows in dispute")]
        yield Group(
            [each.noted(f"A is {found.a.name} and B is {found.b.name}.") for each in tables]
        )

    def _sentence(self, found: _Dispute) -> str:
        a, b = self.board.name(found.a), self.board.name(found.b)
        assert self.comparison.splits is not None
        among = f"On the {wording.rows_once(self.comparison.splits, found.on_folds)},"
        if found.rows.empty:
            return f"{among} {a} and {b} agree on every row."
        if found.classes is None:
            gap = (found.rows["predicted_a"] - found.rows["predicted_b"]).abs().max()
            return f"{among} the predictions of {a} and {b} lie up to {number(gap)} apart."
        only_a, only_b = (found.classes[side].sum() for side in ("only_a_right", "only_b_right"))
        rows = counted(len(found.rows), "row")
        return f"{among} they disagree on {rows}: {a} gets {only_a:,} right and {b} {only_b:,}."


def _leads(classes: pd.DataFrame) -> Table:
    """The classes where each of the two leads by most."""
    lead = classes["only_a_right"] - classes["only_b_right"]
    ends = classes[lead > 0].head(_MOST_CLASSES), classes[lead < 0].tail(_MOST_CLASSES)
    lines = [
        [label, *(f"{count:,}" for count in counts)]
        for end in ends
        for label, *counts in end.itertuples(index=False)
    ]
    header = ["class", "rows", "only A is right", "only B is right"]
    return Table(header, lines, "Classes where each leads")
