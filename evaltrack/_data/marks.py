"""The values that `--missing` names, such as -200. Saved models carry this module."""

import contextlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evaltrack._data import texts
from evaltrack._data.names import fold_name


class Marks:
    """Those of one column. Each is given as VALUE, for every column, or as COL=VALUE."""

    def __init__(self, name: str, given: Iterable[str]) -> None:
        self.words: list[str] = []
        self.numbers: list[float] = []
        for each in given:
            column, _, value = each.partition("=")
            word = (value if value and fold_name(column) == fold_name(name) else each).strip()
            self.words += [word, word.replace("−", "-"), word.replace("-", "−")]
            with contextlib.suppress(ValueError):
                self.numbers.append(float(word.replace("−", "-")))

    def found_in(self, column: pa.ChunkedArray) -> np.ndarray:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return np.isin(column.to_numpy(), self.numbers)
        whole = [f"{number:.0f}" for number in self.numbers if number.is_integer()]
        cells = texts.without_point_zero(texts.trimmed(column))
        return np.asarray(pc.is_in(cells, pa.array([*self.words, *whole], cells.type)).to_numpy())
