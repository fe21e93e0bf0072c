"""Tables of single rows, with excerpts from the data in the user's own copy of a page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._data.rows import Rows
from evaltrack._display import wording
from evaltrack._display.blocks import Table
from evaltrack._display.numbers import side_by_side

_EXCERPT, _LEAST_EXCERPT = 160, 60
_MOST_FEATURES = 12


@dataclass(frozen=True)
class OwnCopy:
    """What only the user's own file may show. The tracker's copy is made without it."""

    features: pd.DataFrame | None = None  # by row number
    texts: tuple[str, ...] = ()  # its columns of free text
    lacking: str | None = None  # why there are no excerpts
    csv: str | None = None  # the name of the file of all mistakes

    def with_excerpts(self, table: Table, rows: pd.Series) -> Table:
        if self.features is None or self.lacking:
            return table
        columns = list(self.texts or self.features.columns[:_MOST_FEATURES])
        found = self.features.loc[rows, columns].itertuples(index=False, name=None)
        excerpts = (self._excerpt(dict(zip(columns, cells, strict=True))) for cells in found)
        lines = [[*line, text] for line, text in zip(table.lines, excerpts, strict=True)]
        header = [*table.header, str(columns[0]) if len(columns) == 1 else "excerpt"]
        return Table(header, lines, table.caption, f"{table.style} excerpts")

    def _excerpt(self, cells: dict[str, object]) -> str:
        """Several texts share the room, so that a long one does not push out the rest."""
        room = max(_EXCERPT // len(cells), _LEAST_EXCERPT) if self.texts else _LEAST_EXCERPT
        parts = (
            f"{name}: " * (len(cells) > 1)
            + (f"{cell:.15g}" if isinstance(cell, float) else _cut(str(cell), room))
            for name, cell in cells.items()
            if not pd.isna(cell)
        )
        return _cut(" | ".join(parts), 2 * _EXCERPT)


def _cut(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + " …"


def _cells(line: tuple[object, ...]) -> list[str]:
    written = side_by_side([cell for cell in line if isinstance(cell, float)])
    return [written(c) if isinstance(c, float) else str(c) or wording.NO_ANSWER for c in line]


def row_table(rows: pd.DataFrame, own: OwnCopy | None, caption: str, style: str = "") -> Table:
    lines = list(map(_cells, rows.itertuples(index=False)))
    table = Table(list(rows.columns), lines, caption, style)
    return own.with_excerpts(table, rows["row"]) if own else table


def numbered_rows(rows: Rows, at: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """The rows at these positions: `row`, `id` if there is one, `actual`, and further labels."""
    table = {"row": rows.file_rows[at]} | ({} if rows.ids is None else {"id": rows.ids[at]})
    labels = {"actual": rows.y_true, **columns}
    return pd.DataFrame(table | {name: rows.shown(values[at]) for name, values in labels.items()})
