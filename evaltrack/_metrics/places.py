"""Where each row's score lies among the positives' scores, which is all that ranking metrics need.

The thresholds are the positives' distinct scores, from the highest down. A row's place is 3t for a
negative just above threshold t, 3t + 1 for a negative at it, and 3t + 2 for a positive at it.
"""

from typing import NamedTuple

import numpy as np

from evaltrack._metrics.scored import Scored
from evaltrack._metrics.units import Units


class Places(NamedTuple):
    """Of one unit's rows. Its bins are the stretch above each threshold, and then the threshold."""

    rows: np.ndarray | slice
    of_row: np.ndarray
    thresholds: int

    def totals(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The positives, and the negatives, in each bin. The last is below all thresholds."""
        own = None if weights is None else weights[self.rows]
        cells = np.bincount(self.of_row, own, 3 * self.thresholds + 1)
        positives, negatives = np.zeros((2, 2 * self.thresholds + 1))
        negatives[::2], negatives[1::2], positives[1::2] = cells[::3], cells[1::3], cells[2::3]
        return positives, negatives

    def spread(self, of_positive: np.ndarray, of_negative: np.ndarray) -> np.ndarray:
        """For each row, what its side has in its bin."""
        cells = np.empty(3 * self.thresholds + 1)
        cells[::3], cells[1::3], cells[2::3] = (
            of_negative[::2],
            of_negative[1::2],
            of_positive[1::2],
        )
        return cells.take(self.of_row)


def places_within(scored: Scored, code: int, units: Units) -> list[Places]:
    """One sort serves the values and the influences of both ranking metrics."""

    def compute() -> list[Places]:
        falling, is_positive = -np.asarray(scored.predicted.y_score)[:, code], scored.y_true == code
        members = scored.once((places_within, units), units.members)
        return [Places(rows, *_placed(falling[rows], is_positive[rows])) for rows in members]

    return scored.once((places_within, code, units), compute)


def _placed(falling: np.ndarray, is_positive: np.ndarray) -> tuple[np.ndarray, int]:
    order = np.argsort(falling)
    ordered, is_positive = falling[order], is_positive[order]
    own = ordered[is_positive]
    # Places in the order, unlike the scores, are equal where the scores are NaN.
    starts = np.searchsorted(ordered, own)
    is_first = np.diff(starts, prepend=-1) > 0
    count = int(is_first.sum())
    edges = np.zeros(2 * count + 2, np.intp)
    edges[1:-1:2], edges[-1] = starts[is_first], len(order)
    edges[2:-1:2] = np.searchsorted(ordered, own[is_first], "right")
    places = np.empty(len(order), np.min_scalar_type(3 * count))
    of_bin = (3 * np.arange(2 * count + 1) // 2).astype(places.dtype)
    places[order] = np.repeat(of_bin, np.diff(edges)) + is_positive
    return places, count
