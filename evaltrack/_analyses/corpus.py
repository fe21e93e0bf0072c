"""What the analyses of a corpus share."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import Analysis
from evaltrack._data.rows import NO_ANSWER
from evaltrack._display.blocks import Table, in_columns
from evaltrack._display.text import short_names
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice

if TYPE_CHECKING:  # they import scikit-learn and scipy.stats, which a comparison does without
    from evaltrack._corpus.checked import Checked
    from evaltrack._predicting.coder import Coder

_WIDTH = 100


class OfCorpus(Analysis):
    """An analysis of the rows that `predict` was given."""

    def __init__(self, coder: "Coder") -> None:
        self.coder, self.options = coder, coder.options


def scale_notices(checked: "Checked") -> Iterator[Notice]:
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


def no_class_notices(name: str, answers: np.ndarray, words: pd.Series) -> Iterator[Notice]:
    """Of a machine's column, whose `words` are `answers` among the classes."""
    if (is_none := answers == NO_ANSWER).any():
        yield Caution.INVALID_ANSWERS(
            f"Of the answers of {name!r}, {is_none.sum():,} are no class "
            f"({examples(words[is_none].unique(), 3)}). They count as wrong."
        )
