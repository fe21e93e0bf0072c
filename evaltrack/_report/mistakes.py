"""The chosen model's wrong rows, so that they can be found in the data and read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._report import wording
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.numbers import number
from evaltrack._report.tables import Table

_MOST_CONFUSIONS = 8
_ROWS_EACH = 5
_WORST_ROWS = 15
_EXCERPT = 160
_MOST_FEATURES = 12


@dataclass(frozen=True)
class Mistakes:
    """`rows` has `row`, `id` if there is one, `actual` and `predicted`.

    The largest confusion comes first; for regression, the largest error.
    """

    model: str
    among: str  # the rows that were scored
    rows: pd.DataFrame
    has_classes: bool


@dataclass(frozen=True)
class OwnCopy:
    """What only the user's own file may show. The tracker's copy is made without it."""

    features: pd.DataFrame | None = None  # by row number
    texts: tuple[str, ...] = ()  # its columns of free text
    lacking: str | None = None  # why there are no features
    csv: str | None = None  # the name of the file of all mistakes

    def with_excerpts(self, table: Table, rows: pd.Series) -> Table:
        if self.features is None:
            return table
        columns = list(self.texts or self.features.columns[:_MOST_FEATURES])
        found = self.features.loc[rows, columns].itertuples(index=False, name=None)
        excerpts = (self._excerpt(dict(zip(columns, cells, strict=True))) for cells in found)
        lines = [[*line, text] for line, text in zip(table.lines, excerpts, strict=True)]
        return Table([*table.header, "excerpt"], lines)

    def _excerpt(self, cells: dict[str, object]) -> str:
        parts = (
            f"{name}: " * (not self.texts)
            + (f"{cell:.15g}" if isinstance(cell, float) else str(cell))
            for name, cell in cells.items()
            if not pd.isna(cell)
        )
        text = " ".join("; ".join(parts).split())
        return text if len(text) <= _EXCERPT else text[:_EXCERPT].rsplit(" ", 1)[0] + " …"


def find_mistakes(board: Leaderboard) -> Mistakes | None:
    """Out of fold where there are folds: reading the held-out mistakes would spend those rows."""
    model = board.chosen
    if model is None or (assessment := model.assessment) is None:
        return None
    scored = assessment.cv.first if assessment.cv else assessment.held_out
    if scored is None:
        return None
    rows, said = scored.rows, scored.predicted.values
    wrong = np.flatnonzero(said != rows.actual)
    if rows.has_classes:
        cells = rows.actual[wrong].astype(np.intp) * (len(rows.labels) + 1) + said[wrong] + 1
        sizes = np.bincount(cells, None if rows.weights is None else rows.weights[wrong])
        wrong = wrong[np.lexsort((cells, -sizes[cells]))]
    else:
        wrong = wrong[np.argsort(-np.abs(said - rows.actual)[wrong], kind="stable")]
    table = {"row": rows.file_rows[wrong]} | ({} if rows.ids is None else {"id": rows.ids[wrong]})
    table |= {"actual": rows.shown(rows.actual[wrong]), "predicted": rows.shown(said[wrong])}
    among = wording.rows_once(assessment.record.splits, assessment.cv is not None)
    return Mistakes(
        board.name(model), f"{len(rows):,} {among}", pd.DataFrame(table), rows.has_classes
    )


def mistake_tables(found: Mistakes, own: OwnCopy | None) -> list[tuple[str, Table]]:
    """A caption and a table for each of the largest confusions."""
    if not found.has_classes:
        return [("The largest errors", row_table(found.rows.head(_WORST_ROWS), own))]
    tables = []
    for (actual, said), rows in found.rows.groupby(["actual", "predicted"], sort=False):
        taken = f"taken for '{said}'" if said else "with no answer"
        shown = rows.head(_ROWS_EACH).drop(columns=["actual", "predicted"])
        caption = f"'{actual}' {taken}: {len(shown)} of {len(rows):,}"
        tables.append((caption, row_table(shown, own)))
        if len(tables) == _MOST_CONFUSIONS:
            break
    return tables


def row_table(rows: pd.DataFrame, own: OwnCopy | None) -> Table:
    lines = [
        [
            number(cell) if isinstance(cell, float) else str(cell) or wording.NO_ANSWER
            for cell in line
        ]
        for line in rows.itertuples(index=False)
    ]
    table = Table(list(rows.columns), lines)
    return own.with_excerpts(table, rows["row"]) if own else table
