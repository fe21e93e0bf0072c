"""Get 007 back from the 7 that pandas or a spreadsheet made of it. Saved models carry this."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from evaltrack._data.cells import spell
from evaltrack._errors import InputError, examples


@dataclass(frozen=True)
class Codes:
    """How a column of words wrote those that look like numbers."""

    width: int = 0  # where all are padded to one, so that unseen codes are restored too
    odd: dict[float, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, words: Iterable[str]) -> "Codes":
        by_number = defaultdict(list)
        for word in words:
            if (number := _number(word)) is not None:
                by_number[number].append(word)
        odd = {number: own for number, own in by_number.items() if own != [spell(number)]}
        widths = {len(word) * word.isdigit() for own in by_number.values() for word in own}
        return cls(max(widths)) if odd and len(widths) == 1 and max(widths) else cls(0, odd)

    def restored(self, column: pd.Series) -> pd.Series:
        if not (self.width or self.odd) or pd.api.types.infer_dtype(column) == "string":
            return column
        cells = [self._written(cell, column.name) for cell in column.astype(object)]
        return pd.Series(cells, column.index, object, column.name)

    def _written(self, cell: Any, name: Any) -> str | None:
        word = spell(cell)
        if word is None or isinstance(cell, str) or (number := _number(word)) is None:
            return word
        words = self.odd.get(number, [word.zfill(self.width) if word.isdigit() else word])
        if len(words) > 1:
            raise InputError(
                f"Column {name!r} has the number {word}, which could be any of {examples(words)}. "
                "Give its codes as text; to a served model, as JSON."
            )
        return words[0]


def _number(word: str) -> float | None:
    try:
        if word.isdigit():
            return int(word)
        return float(word) if math.isfinite(float(word)) else None
    except ValueError:
        return None
