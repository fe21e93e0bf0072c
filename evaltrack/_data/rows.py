"""What is known of the labelled rows, apart from their features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pandas as pd

from evaltrack._data.labels import label_number, ordered_labels

NO_ANSWER = -1  # among predicted classes: an answer that is empty, or none of them


class Selection(IntEnum):
    """How a row came to be labelled. Records store these numbers."""

    GIVEN = 0  # nothing is known of it, so it is taken as drawn at random
    SAMPLED = 1  # by `predict --sample`
    CHOSEN = 2  # by a model; this and the next two only train
    MARKED = 3  # by --train-only
    SCREENED = 4  # left after a review removed others; or perhaps handed out, but not traceable


@dataclass(frozen=True, eq=False)
class Segments:
    """A column cut into named parts, with the part of each row."""

    by: str  # the column's name
    names: tuple[str, ...]
    codes: np.ndarray  # for each row, a position in `names`

    def __getitem__(self, positions: np.ndarray | slice) -> "Segments":
        return replace(self, codes=self.codes[positions])


@dataclass(frozen=True, eq=False)
class Rows:
    """The labelled rows without their features. Every array has one entry for each row."""

    target: str  # the column's name
    labels: tuple[str, ...]  # the classes, in order
    native_labels: np.ndarray  # the same as the data has them: whole numbers stay numbers
    y_true: np.ndarray  # positions in `labels` (int32), or the numbers themselves (float64)
    numbers: np.ndarray  # each row's place in the data as read, counting rows with no target
    groups: np.ndarray | None = None  # codes 0, 1, 2… in order of first appearance
    times: np.ndarray | None = None  # dense ranks: equal times share one
    ids: np.ndarray | None = None  # unique canonical texts
    weights: np.ndarray | None = None  # as given; None if they are all the same
    keys: np.ndarray | None = None  # by which its features are recognised; see row_keys
    segments: tuple[Segments, ...] = ()  # by each column that --by names
    ready: np.ndarray | None = None  # with a gap: the first of `times` that knows its label
    empty_rows: tuple[int, ...] = ()  # of the file, which `numbers` does not count
    selection: np.ndarray | None = None  # of `Selection`; None if all are GIVEN
    revised: np.ndarray | None = None  # the labels after a review. `y_true` then has those before
    is_blank: np.ndarray | None = None  # whether it has no feature; None if all have some
    are_items: bool = False  # then `target` names their score, and `y_true` is 0

    def __len__(self) -> int:
        return len(self.y_true)

    def __getitem__(self, positions: np.ndarray | slice) -> "Rows":
        names = ["y_true", "numbers", "groups", "times", "ids", "weights", "keys", "ready"]
        names += ("selection", "revised", "is_blank")
        known = {name: array for name in names if (array := getattr(self, name)) is not None}
        taken = {name: array[positions] for name, array in known.items()}
        return replace(self, **taken, segments=tuple(each[positions] for each in self.segments))

    def renumbered(self, positions: np.ndarray) -> "Rows":
        """Some of the rows, with the codes of groups and times that they would have alone."""
        some = self[positions]
        groups = None if some.groups is None else pd.factorize(some.groups)[0]
        times = None if some.times is None else pd.factorize(some.times, sort=True)[0]
        return replace(some, groups=groups, times=times)

    @property
    def file_rows(self) -> np.ndarray:
        """Each row's place among the file's rows of data, as people and pandas count them."""
        return file_rows(self.numbers, self.empty_rows)

    @property
    def latest(self) -> np.ndarray:
        """The labels as the data has them, for the final fit. All else goes by `y_true`."""
        return self.y_true if self.revised is None else self.revised

    @property
    def train_only(self) -> np.ndarray:
        """Whether each row is no random one, and so is never scored."""
        if self.selection is None:
            return np.zeros(len(self), bool)
        return self.selection >= Selection.CHOSEN

    @property
    def history(self) -> dict[str, int]:
        """How many rows are of each `Selection`, and how many labels a review has changed."""
        codes = np.zeros(len(self), int) if self.selection is None else self.selection
        counts = {each.name.lower(): int(np.sum(codes == each)) for each in Selection}
        return counts | {"revised": int(np.sum(self.latest != self.y_true))}

    def with_history_of(self, then: "Rows") -> "Rows":
        """For the same rows, read again."""
        return replace(self, y_true=then.y_true, selection=then.selection, revised=then.revised)

    @property
    def has_classes(self) -> bool:
        return bool(self.labels)

    @property
    def are_plain(self) -> bool:
        """Whether each counts once, and on its own."""
        return self.groups is None and self.weights is None

    @property
    def task(self) -> str:
        return "items" if self.are_items else "classification" if self.has_classes else "regression"

    @property
    def noun(self) -> str:
        return "item" if self.are_items else "row"

    def native(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the data has them, in an array of their own."""
        if not self.has_classes:
            return values.copy()
        labels = self.native_labels
        if (values == NO_ANSWER).any():
            no_label = "" if labels.dtype == object else min(labels.min(), 0) - 1
            labels = np.append(labels, no_label)
        return labels[values]

    def shown(self, values: np.ndarray) -> np.ndarray:
        """Actual or predicted values as the record has them: labels are text."""
        return np.array([*self.labels, ""], object)[values] if self.has_classes else values

    @property
    def relative_weights(self) -> np.ndarray | None:
        """With a mean of 1, so that their unit changes nothing."""
        return None if self.weights is None else self.weights / (self.weights.mean() or 1)

    @property
    def rounded_weights(self) -> np.ndarray | None:
        """The same without the last digits, in which two units would still differ."""
        weights = self.relative_weights
        return None if weights is None else weights.astype(np.float32).astype(float)

    def mean(self, values: np.ndarray) -> float:
        return float(np.mean(values if self.weights is None else values * self.relative_weights))

    def variance(self, values: np.ndarray) -> float:
        return self.mean((values - self.mean(values)) ** 2)

    def class_totals(self) -> np.ndarray:
        return np.bincount(self.y_true, self.relative_weights, len(self.labels))


def file_rows(positions: np.ndarray, empty_rows: Sequence[int]) -> np.ndarray:
    """The places in the file of the rows that were read at these positions."""
    read_before = np.array(empty_rows, np.int64) - np.arange(len(empty_rows))
    return np.asarray(positions + np.searchsorted(read_before, positions, side="right"))


def with_classes(rows: Rows, more: Iterable[str]) -> Rows:
    """The same rows, among classes that none of them has too."""
    labels = tuple(ordered_labels({*rows.labels, *more}))
    if labels == rows.labels:
        return rows
    places = pd.Index(labels).get_indexer(rows.labels).astype(np.int32)
    native = np.array(labels, object)
    native[places] = rows.native_labels
    if rows.native_labels.dtype.kind in "if" and None not in map(label_number, labels):
        native = np.asarray(pd.to_numeric(native))
    elif rows.native_labels.dtype == bool and labels == ("False", "True"):
        native = np.array([False, True])
    else:
        native = native.astype(str).astype(object)
    return replace(rows, labels=labels, native_labels=native, y_true=places[rows.y_true])
