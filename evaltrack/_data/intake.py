"""Type new rows with the reader that typed the training rows. Saved models carry this module."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from evaltrack._data import texts
from evaltrack._data.cells import Cells, is_text, to_column
from evaltrack._data.columns import Column, ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.names import distinct_names, pair_columns


@dataclass(frozen=True)
class Intake:
    """What training settled, so that a row is read alike whichever rows come with it."""

    kinds: dict[str, Kind]
    spelling: Spelling
    categories: dict[str, list[str]]  # those seen; of very many, only true and false
    blank_means: dict[str, str]
    floats: list[str]  # the number columns that were not all whole
    named_by_number: bool

    def columns(self, X: Any) -> pd.DataFrame:
        """The feature columns, found by name; by position where the rows have no names."""
        table = pd.DataFrame(X, dtype=object if isinstance(X, list | tuple) else None)
        wanted, names = list(self.kinds), distinct_names(table.columns)
        by_name = self.named_by_number and isinstance(X, pd.DataFrame)
        unnamed = not by_name and all(isinstance(name, int) for name in table.columns)
        if (unnamed or isinstance(X, pd.Series)) and len(names) == len(wanted):
            names = wanted
        elif unnamed and "0" in names and "0" not in wanted:
            names = [str(name + 1) for name in table.columns]  # as --no-header does
        paired = pair_columns(wanted, names)
        if missing := [name for name in wanted if name not in paired]:
            raise ValueError(f"The rows lack columns that the model needs: {missing[:10]}.")
        positions = pd.Index(names).get_indexer(list(paired.values()))
        return table.iloc[:, positions].set_axis(wanted, axis=1).reset_index(drop=True)

    def typed(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` holds some or all of `columns`."""
        cells = Cells("the rows", {name: to_column(column) for name, column in table.items()})
        reader = ColumnReader(cells, self.spelling, self.spelling.saw_comma)
        floats, read = set(self.floats), {}
        for name, written in cells.columns.items():
            if self.kinds[name] == "category":
                column = Column("category", self._category(name, written))
            else:
                column = without_infinities(reader.read_as(name, self.kinds[name]))
            read[name] = Column("number", column.values.astype(float)) if name in floats else column
        return to_frame(read)

    def _category(self, name: str, written: pa.ChunkedArray) -> pa.ChunkedArray:
        """Undo what pandas or a spreadsheet made of a category: True of true, and 7 of 007."""
        seen = set(self.categories[name])
        truths = texts.TRUTH | {w.lower(): w for w in sorted(seen) if w.lower() in texts.TRUTH}
        codes = {} if is_text(written) else _codes(self.categories[name])

        def as_seen(word: str) -> str:
            if word in seen:
                return word
            return truths.get(word.lower()) or codes.get(_number(word), word)

        words = texts.map_distinct(texts.without_point_zero(texts.canonical_text(written)), as_seen)
        return words.fill_null(self.blank_means[name]) if name in self.blank_means else words


def _codes(words: list[str]) -> dict[Any, str]:
    """By the number that each spells, where no other spells it too."""
    counts = Counter(map(_number, words))
    return {n: word for word in words if (n := _number(word)) is not None and counts[n] == 1}


def _number(word: str) -> float | None:
    try:
        return int(word) if word.isdigit() else float(word)
    except ValueError:
        return None
