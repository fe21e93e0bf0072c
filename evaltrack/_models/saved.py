"""A final model as MLflow stores it. It carries its code, and runs without evaltrack."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evaltrack._data.intake import Intake
from evaltrack._data.names import OBJECTS
from evaltrack._data.own_types import OwnType
from evaltrack._metrics.predictions import Predictions
from evaltrack._models.answers import answer, certain, vote
from evaltrack._models.credentials import Credentials
from evaltrack._models.embedding.encoder import column_vectors
from evaltrack._models.encoding import Encoded, encode


@dataclass
class SavedModel:
    members: list[bytes] = field(repr=False)  # the steps of the refit, or of each fold model
    labels: np.ndarray
    intake: Intake = field(repr=False)
    # "encoded" or "typed" by evaltrack; else the caller's own "frame", one "column", a "matrix",
    # some columns of one ("part"), or "objects"
    takes: str
    costs: np.ndarray | None = None  # where they make the decisions
    probabilities: bool = False
    own_types: dict[str, OwnType] = field(default_factory=dict, repr=False)
    empty: Any = field(default=None, repr=False)  # the caller's X, without its rows
    encoder: Any = field(default=None, repr=False)  # an Encoder, for `embedding`
    threshold: float | None = None  # the refit's, where it was tuned
    _credentials: Credentials = field(default_factory=Credentials, repr=False)
    _fitted: list[list[Any]] = field(default_factory=list, repr=False)

    @property
    def kinds(self) -> dict[str, Any]:
        return self.intake.kinds

    def predict(self, X: Any, params: Any = None) -> Any:
        """Labels as the training data had them, or numbers; on request, with probabilities."""
        said = self.answer(X)
        values = self.labels[said.values] if len(self.labels) else said.values
        if not (params and params.get("probabilities")):
            return values
        if said.scores is None or not said.probabilities:
            raise ValueError("This model gives no probabilities.")
        scores = {f"score:{label}": s for label, s in zip(self.labels, said.scores.T, strict=True)}
        return pd.DataFrame({"predicted": values, **scores})

    def answer(self, X: Any) -> Predictions:
        rows = self._prepared(X)
        count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
        rows = self._encoded(rows) if self.takes == "encoded" else rows
        with self._credentials.required():
            self._fitted = self._fitted or list(map(self._credentials.loads, self.members))
            said = vote((self._ask(steps, rows, count) for steps in self._fitted), len(self.labels))
        return said if self.costs is None else said.at_least_cost(self.costs)

    def _encoded(self, rows: Any) -> Encoded:
        if self.encoder is None:
            return encode(rows, self.kinds)
        vectors = column_vectors(rows, self.kinds, self.encoder.vectors)
        return encode(rows, self.kinds, {self.encoder.key: vectors})

    def _ask(self, steps: list[Any], rows: Any, count: int) -> Predictions:
        if isinstance(steps[0], int):
            return certain(steps[0], count, len(self.labels), self.probabilities)
        rows = rows.copy() if hasattr(rows, "copy") else rows
        for step in steps[:-1]:
            rows = step.transform(rows)
        return answer(steps[-1], rows, count, self.labels)

    def _prepared(self, X: Any) -> Any:
        if sparse.issparse(X):
            return X.tocsr()
        if not self.kinds:
            return sparse.csr_matrix(np.asarray(X))
        if self.takes in ("encoded", "typed"):
            return self.intake.typed(self.intake.columns(X))
        is_table = isinstance(X, pd.DataFrame | dict)
        if OBJECTS in self.kinds and is_table:
            raise ValueError("The model takes a list or an array of rows, as in training.")
        if self.takes in ("objects", "matrix") and not is_table:
            return self._contained(X)
        table = self.intake.columns(X)
        table = pd.concat(
            [own.restored(table[name], self.intake) for name, own in self.own_types.items()], axis=1
        )
        if self.takes == "frame":
            return table.set_axis(self.empty.columns, axis=1)
        if self.takes == "column":
            return self._contained(table.iloc[:, 0])
        is_list = isinstance(self.empty, list)
        return table.to_numpy(object).tolist() if is_list else self._contained(table.to_numpy())

    def _contained(self, rows: Any) -> Any:
        """In a list, a Series or an array, as the caller's X was."""
        if isinstance(self.empty, list):
            return list(rows)
        if isinstance(self.empty, pd.Series):
            return pd.Series(
                rows if isinstance(rows, pd.Series) else list(rows), name=self.empty.name
            )
        # Only these casts lose nothing that the training rows had.
        return np.asarray(rows, self.empty.dtype if self.empty.dtype.kind in "fO" else None)
