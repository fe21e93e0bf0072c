"""Estimators whose X has a column for each row: a precomputed kernel, or distances.

Saved models carry this module with them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass
class TrainingColumns:
    """A first step, which keeps the columns that stand for the training rows."""

    positions: np.ndarray

    def fit(self, X: Any, y: Any = None) -> "TrainingColumns":
        return self

    def transform(self, X: Any) -> Any:
        return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, self.positions]
