"""What the analyses of a corpus share."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from evaltrack._analyses.analysis import Analysis
from evaltrack._corpus.checked import Checked
from evaltrack._display.blocks import Table, in_columns
from evaltrack._display.text import short_names
from evaltrack._history.handout import Purpose
from evaltrack._warnings import Caution, Notice

if TYPE_CHECKING:  # it imports scikit-learn, which a comparison does without
    from evaltrack._predicting.coder import Coder

_WIDTH = 100


class OfCorpus(Analysis):
    """An analysis of the rows that `predict` was given."""

    def __init__(self, coder: "Coder") -> None:
        self.coder, self.options = coder, coder.options

    def sheets(self) -> dict[Purpose, np.ndarray]:
        """The rows that people may now code, of which a later study must know."""
        return {}


def scale_notices(checked: Checked) -> Iterator[Notice]:
    if not checked.same_scale:
        yield Caution.OTHER_SETTINGS(
            "The folds' models were not set as the saved one is, so what is known of its mistakes "
            "is rough. For firmer figures, run the study again with its values fixed."
        )


def for_terminal(text: str, table: Table | None = None) -> str:
    """The text in lines, beneath the table if there is one. Paths and flags stay whole."""
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    if table:
        columns = zip(*filter(None, (table.header, *table.lines)), strict=True)
        rows = list(zip(*(short_names(column, 40) for column in columns), strict=True))
        lines[:0] = [table.caption, *(f"  {line}" for line in in_columns(rows))]
    return "\n".join(lines)
