"""Type new rows with the reader that typed the training rows. Saved models carry this module."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from evaltrack._data import texts
from evaltrack._data.cells import Cells, in_pandas, to_column
from evaltrack._data.codes import Codes
from evaltrack._data.columns import Column, ColumnReader, to_frame, without_infinities
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.look_alikes import KnownWords
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._errors import InputError


@dataclass(frozen=True)
class Intake:
    """What training settled, so that a row is read alike whichever rows come with it."""

    kinds: dict[str, Kind]
    spelling: Spelling
    categories: dict[str, list[str]]  # those seen; of very many, only true and false
    blank_means: dict[str, str]
    floats: list[str]  # the number columns that were not all whole
    named_by_number: bool
    codes: dict[str, Codes] = field(default_factory=dict)  # of each category
    known: dict[str, KnownWords] = field(default_factory=dict)  # the same

    def columns(self, X: Any) -> pd.DataFrame:
        """The feature columns, found by name; by position where the rows have no names."""
        X = in_pandas(X)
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
            raise InputError(f"The rows lack columns that the model needs: {missing[:10]}.")
        positions = pd.Index(names).get_indexer(list(paired.values()))
        return table.iloc[:, positions].set_axis(wanted, axis=1)

    def typed(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` holds some or all of `columns`."""
        return self.read(table)[0]

    def read(self, table: pd.DataFrame) -> tuple[pd.DataFrame, Spelling]:
        """The typed rows, and how they were written."""
        given = {name: self.codes.get(name, Codes()).restored(own) for name, own in table.items()}
        cells = Cells("the rows", {name: to_column(column) for name, column in given.items()})
        reader = ColumnReader(cells, self.spelling, self.spelling)
        floats, read = set(self.floats), {}
        for name in cells.columns:
            if self.kinds[name] == "category":
                column = Column("category", self._category(name, reader.written(name)))
            else:
                column = without_infinities(reader.read_as(name, self.kinds[name]))
            read[name] = Column("number", column.values.astype(float)) if name in floats else column
        return to_frame(read).set_axis(table.index), reader.spelling

    def _category(self, name: str, written: pa.ChunkedArray) -> pa.ChunkedArray:
        """Undo what pandas or a spreadsheet made of a category: True of true, a blank of NA."""
        seen, known = set(self.categories[name]), self.known.get(name, KnownWords())
        truths = texts.TRUTH | {w.lower(): w for w in sorted(seen) if w.lower() in texts.TRUTH}

        def as_seen(word: str) -> str | None:
            return word if word in seen else known.known(truths.get(word.lower(), word))

        words = texts.map_distinct(texts.without_point_zero(texts.canonical_text(written)), as_seen)
        return words.fill_null(self.blank_means[name]) if name in self.blank_means else words
