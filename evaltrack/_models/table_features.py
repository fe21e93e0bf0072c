"""`evaltrack.features()`: the presets' features, as a step of the user's own pipeline.

Saved models carry this module with them.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from evaltrack._data.cells import is_text
from evaltrack._data.columns import ColumnReader
from evaltrack._data.dataset import Kind, Spelling
from evaltrack._data.intake import Intake
from evaltrack._models.encoding import Encoded, encode
from evaltrack._models.features import Features


class TableFeatures(TransformerMixin, BaseEstimator):
    """A study sets `kinds` and `spelling`, so that each fold reads the columns as it did."""

    def __init__(
        self,
        dense: bool = False,
        kinds: dict[str, Kind] | None = None,
        spelling: Spelling | None = None,
    ) -> None:
        self.dense = dense
        self.kinds = kinds
        self.spelling = spelling

    def fit(self, X: Any, y: Any = None) -> "TableFeatures":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        self.intake_ = None if sparse.issparse(X) else self._intake(X)
        self.features_ = Features("dense" if self.dense else "any")
        matrix = self.features_.fit_transform(self._encoded(X))
        self.width_ = matrix.shape[1]
        return matrix

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.features_.transform(self._encoded(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`set_output` needs names. Terms and categories are hashed, so these are only numbers."""
        check_is_fitted(self)
        return np.array([f"feature{number}" for number in range(self.width_)], dtype=object)

    def _encoded(self, X: Any) -> Encoded:
        if self.intake_ is None:
            return encode(X, {})
        return encode(self.intake_.typed(self.intake_.columns(X)), self.intake_.kinds)

    def _intake(self, X: Any) -> Intake:
        # Imported here, so that saved models need not carry the readers of files.
        from evaltrack._data.sources import read_source
        from evaltrack._options.reading import ReadOptions

        cells, spelling = read_source(X, ReadOptions(), "X"), self.spelling or Spelling()
        reader = ColumnReader(cells, spelling, spelling)
        # An earlier step may have moved unnamed columns, or turned words into numbers.
        known = self.kinds if self.kinds and isinstance(X, pd.DataFrame) else {}
        kinds, categories = {}, {}
        for name, written in cells.columns.items():
            is_known = name in known and is_text(written)
            column = reader.read_as(name, known[name]) if is_known else reader.infer(name)
            kinds[name] = column.kind
            if column.kind == "category":
                categories[name] = pc.unique(column.values).drop_null().to_pylist()
        spelling = replace(
            spelling,
            saw_comma=spelling.saw_comma or reader.saw_comma,
            date_orders=spelling.date_orders | reader.date_orders,
        )
        by_number = any(isinstance(name, int) for name in getattr(X, "columns", ()))
        return Intake(kinds, spelling, categories, {}, [], by_number)
