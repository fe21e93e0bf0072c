"""Give new rows the types of the X that a Python caller trained on. Saved models carry this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._data.cells import spell, to_column
from evaltrack._data.codes import Codes
from evaltrack._data.intake import Intake
from evaltrack._data.look_alikes import KnownWords, distinct_words
from evaltrack._data.marks import Marks

_NUMBERS = ("integer", "floating", "mixed-integer-float")
_RESTORED = (*_NUMBERS, "string", "boolean", "categorical", "datetime64", "empty")


@dataclass(frozen=True)
class OwnType:
    """One column of the caller's X."""

    dtype: Any
    holds: str  # as pandas' `infer_dtype` says
    blank: Any  # what stood for an empty cell among strings
    codes: Codes
    known: KnownWords

    @classmethod
    def of(cls, column: pd.Series, is_category: bool) -> "OwnType":
        holds = pd.api.types.infer_dtype(column)
        is_empty_text = holds == "string" and column.notna().all() and (column == "").any()
        codes = Codes.of(column.dropna().unique() if holds == "string" else ())
        has_words = is_category and holds in ("string", "categorical")
        known = KnownWords.of(distinct_words(column) if has_words else (), column.hasnans)
        return cls(column.dtype, holds, "" if is_empty_text else np.nan, codes, known)

    @property
    def fits_in_file(self) -> bool:
        return self.holds in _RESTORED

    def restored(self, column: pd.Series, intake: Intake) -> pd.Series:
        """A column of this type is left alone. Another may have come through a file or JSON."""
        if intake.spelling.missing:
            column = column.mask(
                Marks(column.name, intake.spelling.missing).found_in(to_column(column))
            )
        column = self.known.respelt(column)
        holds = pd.api.types.infer_dtype(column)
        if not self.fits_in_file or (holds == self.holds and column.dtype == self.dtype):
            return column.fillna("") if self.blank == "" else column
        if self.holds == "string":
            words = self.codes.restored(column).astype(object).map(spell).astype(object)
            return words.where(words.notna(), self.blank).astype(self.dtype)

        def typed(values: Any) -> pd.Series:
            return intake.typed(pd.DataFrame({column.name: values}))[column.name]

        values = typed(column)
        if self.holds == "categorical":
            known = self.dtype.categories
            meant = values.map(dict(zip(typed(known), known, strict=True))).astype(object)
            given = column.astype(object)
            given = given.where(given.isin(known) | meant.isna(), meant)
            new = given[values.notna() & ~given.isin(known)].unique()
            dtype = pd.CategoricalDtype([*known, *new], self.dtype.ordered)
            return given.where(values.notna() | given.isin(known)).astype(dtype)
        if self.holds == "boolean":
            if not values.dropna().isin(["True", "False"]).all():
                raise ValueError(f"Column {column.name!r} should hold True and False.")
            values = values.map({"True": True, "False": False})
        elif zone := getattr(self.dtype, "tz", None):
            return values.dt.tz_localize("UTC").dt.tz_convert(zone)
        # A cast must not cut off fractions, wrap around, or turn a gap into True.
        if self.dtype.kind in "biu":
            try:
                cast = values.astype(self.dtype)
            except (ValueError, TypeError):
                return values
            return cast if (cast == values).all() else values
        return values.astype(self.dtype)
