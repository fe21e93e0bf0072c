"""What is known of the labelled rows, apart from their features."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Rows:
    """Every array has one entry for each row."""

    target: str  # the column's name
    labels: tuple[str, ...]  # the classes, in order
    native_labels: np.ndarray  # the same as the data has them: whole numbers stay numbers
    actual: np.ndarray  # positions in `labels` (int32), or the numbers themselves (float64)
    numbers: np.ndarray  # each row's place in the data as read, counting rows with no target
    groups: np.ndarray | None = None  # codes 0, 1, 2… in order of first appearance
    times: np.ndarray | None = None  # dense ranks: equal times share one
    ids: np.ndarray | None = None  # unique canonical texts

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, positions: np.ndarray | slice) -> "Rows":
        names = ("actual", "numbers", "groups", "times", "ids")
        known = {name: array for name in names if (array := getattr(self, name)) is not None}
        return replace(self, **{name: array[positions] for name, array in known.items()})

    @property
    def has_classes(self) -> bool:
        return bool(self.labels)

    @property
    def task(self) -> str:
        return "classification" if self.has_classes else "regression"

    def native(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the data has them, in an array of their own."""
        return self.native_labels[values] if self.has_classes else values.copy()

    def shown(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the record has them: labels are text."""
        return np.array(self.labels, object)[values] if self.has_classes else values

    def class_totals(self) -> np.ndarray:
        return np.bincount(self.actual, minlength=len(self.labels))
