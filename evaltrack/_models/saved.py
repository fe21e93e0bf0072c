"""A final model as MLflow stores it. It carries its code, and runs without evaltrack."""

import pickle
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evaltrack._data.names import fold_name
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.answers import answer, certain, vote
from evaltrack._models.encoding import encode

# What pandas reads as missing, though in a category it may be a word.
MISSING_WORDS = ("NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "#N/A", "<NA>")
_NO_NUMBER = {word.casefold() for word in MISSING_WORDS} | {"", "?", "-", "."}


@dataclass
class SavedModel:
    members: list[bytes] = field(repr=False)  # the steps of the refit, or of each fold model
    labels: np.ndarray
    kinds: dict[str, Any]
    takes: str  # "encoded", "typed" (a table read from a file), "frame", "texts" or "matrix"
    costs: np.ndarray | None = None  # where they make the decisions
    blank_means: dict[str, str] = field(default_factory=dict)
    probabilities: bool = False
    columns: list[Any] = field(default_factory=list)  # the names in the caller's own DataFrame
    _fitted: list[list[Any]] = field(default_factory=list, repr=False)

    def predict(self, X: Any, params: Any = None) -> np.ndarray:
        """Labels as the training data had them, or numbers."""
        values = self.answer(X).values
        return self.labels[values] if len(self.labels) else values

    def answer(self, X: Any) -> Predictions:
        self._fitted = self._fitted or [pickle.loads(member) for member in self.members]
        rows = self._prepared(X)
        count = X.shape[0] if sparse.issparse(X) else len(self._table(X))
        said = vote((self._ask(steps, rows, count) for steps in self._fitted), len(self.labels))
        return said if self.costs is None else said.at_least_cost(self.costs)

    def _ask(self, steps: list[Any], rows: Any, count: int) -> Predictions:
        if isinstance(steps[0], int):
            return certain(steps[0], count, len(self.labels), self.probabilities)
        rows = rows.copy() if hasattr(rows, "copy") else rows
        for step in steps[:-1]:
            rows = step.transform(rows)
        return answer(steps[-1], rows, count, self.labels)

    def _prepared(self, X: Any) -> Any:
        if sparse.issparse(X):
            return encode(X, self.kinds) if self.takes == "encoded" else X
        if self.takes == "matrix":
            return np.asarray(X)
        table = self._table(X)
        if self.takes == "texts":
            return table.iloc[:, 0].tolist()
        if self.takes == "frame":
            return table.set_axis(self.columns, axis=1)
        typed = pd.DataFrame({name: self._typed(table[name], name) for name in self.kinds})
        return typed if self.takes == "typed" else encode(typed, self.kinds)

    def _table(self, X: Any) -> pd.DataFrame:
        """The feature columns, found by name; by position where the rows have no names."""
        table = pd.DataFrame(X).reset_index(drop=True)
        given = {fold_name(str(name)): name for name in table.columns}
        named_by_number = isinstance(X, pd.DataFrame) and any(
            isinstance(name, int) for name in self.columns
        )
        if not named_by_number and all(isinstance(name, int) for name in table.columns):
            if table.shape[1] == len(self.kinds) or self.takes == "matrix":
                return table.set_axis(list(self.kinds) or table.columns, axis=1)
            if 0 in table.columns and "0" not in self.kinds:
                given = {str(name + 1): name for name in table.columns}  # as --no-header does
        missing = [name for name in self.kinds if fold_name(name) not in given]
        if missing:
            raise ValueError(f"The rows lack columns that the model needs: {missing[:10]}.")
        columns = [given[fold_name(name)] for name in self.kinds]
        return table[columns].set_axis(list(self.kinds), axis=1)

    def _typed(self, column: pd.Series, name: str) -> pd.Series:
        kind = self.kinds[name]
        if column.dtype.kind in {"number": "biuf", "date": "M"}.get(kind, ""):
            return column
        text = column.astype(object).map(_text, na_action="ignore")
        if kind in ("category", "text"):
            text = text.where(text != "")
            return text.fillna(self.blank_means[name]) if name in self.blank_means else text
        text = text.where(~text.map(lambda cell: str(cell).casefold()).isin(_NO_NUMBER))
        try:
            if kind == "number":
                return pd.to_numeric(text)
            return pd.to_datetime(text, format="ISO8601", utc=True).dt.tz_localize(None)
        except ValueError as error:
            raise ValueError(
                f"Column {name!r} needs plain numbers or ISO dates, as in training ({error}). "
                "Convert it, or use `evaltrack predict`, which reads other spellings."
            ) from None


def _text(cell: Any) -> str:
    """pandas reads the codes 1, 2 and a blank as 1.0, 2.0 and NaN."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
