"""ROC AUC and average precision: of the positive class, or the mean of each against the rest."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._metrics.metric import Metric, divided
from evaltrack._metrics.scored import EVERY_UNIT, REPLICATES, Scored, Units

_MOST_THRESHOLDS = 100
# The positives at each falling threshold, the negatives above it and at it, and all negatives.
Steps = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Places(NamedTuple):
    """Where each of one unit's rows lies among the positives' scores: all that ranking needs.

    The thresholds are the positives' distinct scores, from the highest down. A row's place is 3t
    for a negative just above threshold t, 3t + 1 for a negative at it, and 3t + 2 for a positive at
    it. The bins are the stretch above each threshold, and then the threshold.
    """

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


def roc_area(steps: Steps) -> np.ndarray:
    positives, above, tied, negatives = steps
    outranked = (positives * (negatives - above - tied / 2)).sum(axis=0)
    return divided(outranked, positives.sum(axis=0) * negatives)


def mean_precision(steps: Steps) -> np.ndarray:
    positives, above, tied, negatives = steps
    found = np.cumsum(positives, axis=0)
    precision = divided(found, found + above + tied, 0)
    return divided((positives * precision).sum(axis=0), positives.sum(axis=0) * (negatives > 0))


def roc_pull(
    positives: np.ndarray, negatives: np.ndarray, area: float
) -> tuple[np.ndarray, np.ndarray]:
    """How one positive, and one negative, at each falling score moves the area (DeLong 1988)."""
    up, down = positives.sum(), negatives.sum()
    outranks = 1 - (negatives.cumsum() - negatives / 2) / down
    return (outranks - area) / up, ((positives.cumsum() - positives / 2) / up - area) / down


def precision_pull(
    positives: np.ndarray, negatives: np.ndarray, area: float
) -> tuple[np.ndarray, np.ndarray]:
    """A row also changes the precision at every positive that it outranks."""
    alarms = (positives + negatives).cumsum()
    precision, share = divided(positives.cumsum(), alarms, 0), divided(positives, alarms, 0)
    raised, lowered = ((share * side)[::-1].cumsum()[::-1] for side in (1 - precision, precision))
    return (precision - area + raised) / positives.sum(), -lowered / positives.sum()


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingMetric(Metric):
    """An area under a curve of thresholds, such as ROC AUC."""

    area: Callable[[Steps], np.ndarray]
    pull: Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, np.ndarray]]

    either_side: bool = False  # which of two classes is positive makes no difference

    resamples, most_units = REPLICATES, EVERY_UNIT

    def value(self, scored: Scored) -> float:
        return float(self.by_unit(scored, scored.whole)[0])

    def by_unit(self, scored: Scored, units: Units) -> np.ndarray:
        per_class = [self._areas(scored, code, units) for code in self._classes(scored)]
        return np.array([_mean([each[n] for each in per_class]) for n in range(units.count)])

    def _areas(self, scored: Scored, code: int, units: Units) -> np.ndarray:
        def area(up: np.ndarray, down: np.ndarray) -> np.ndarray:
            reached = down.cumsum()
            return self.area((up[1::2], reached[:-1:2], down[1::2], reached[-1]))

        def compute() -> np.ndarray:
            within = places_within(scored, code, units)
            return np.array([area(*places.totals(scored.weighted())) for places in within])

        return scored.once((self.area, code, units), compute)

    def _resampled(self, scored: Scored, units: Units, draws: np.ndarray) -> np.ndarray:
        # Whole numbers this small are exact in single precision, which is twice as quick.
        draws = draws.astype(np.float32 if len(scored) < 2**22 else float)
        per_class = []
        for code in self._classes(scored):
            table = _bins_by_units(scored, code, units)
            counts = np.column_stack([table.sum(axis=1), table @ draws]).astype(float)
            negatives, positives = np.split(counts, 2)
            above = np.cumsum(negatives, axis=0) - negatives
            binned = self.area((positives, above, negatives, negatives.sum(axis=0)))
            # Shifted by what merging the bins has changed.
            per_class.append(binned[1:] + self._areas(scored, code, scored.whole)[0] - binned[0])
        return np.broadcast_to(_mean(per_class), draws.shape[1])

    def influences(self, scored: Scored, units: Units, folds: Units | None = None) -> np.ndarray:
        """Ranks count within each fold (LeDell, Petersen and van der Laan 2015)."""
        folds, moved, classes = folds or scored.whole, np.zeros(len(scored)), 0
        for code in self._classes(scored):
            areas = self._areas(scored, code, folds)
            counted = np.flatnonzero(np.isfinite(areas))
            classes += bool(len(counted))
            for number in counted:
                places = places_within(scored, code, folds)[number]
                pulls = self.pull(*places.totals(scored.weighted()), areas[counted].mean())
                moved[places.rows] += places.spread(*pulls) / len(counted)
        return units.total(scored.weighted(moved)) / (classes or np.nan)

    def _classes(self, scored: Scored) -> Iterator[int]:
        if not self.lacking(scored):
            yield from np.unique(scored.y_true) if self.positive is None else [self.positive]

    @property
    def fingerprint(self) -> str:
        return digest(self.key, None if self.either_side else self.positive, None)

    def adapted(self, rows: Rows, positive: int | None, costs: np.ndarray | None) -> Self:
        either_side = self.area is roc_area and len(rows.labels) == 2
        return dataclasses.replace(self, positive=positive, either_side=either_side)


def _bins_by_units(scored: Scored, code: int, units: Units) -> sparse.csr_array:
    """The negatives' bins, then the positives'.

    Only a score's place among the positives' scores matters, so the bins lie between those. Past
    100 they are merged.
    """
    falling, is_positive = -np.asarray(scored.predicted.y_score)[:, code], scored.y_true == code
    thresholds = np.unique(falling[is_positive])
    thresholds = thresholds[:: -(-len(thresholds) // _MOST_THRESHOLDS) or 1]
    places, count = np.searchsorted(thresholds, falling), 2 * len(thresholds) + 1
    bins = 2 * places + (np.append(thresholds, np.nan)[places] == falling) + count * is_positive
    cells = scored.weighted(np.ones(len(scored), np.float32)), (bins, units.of_row)
    return sparse.csr_array(cells, shape=(2 * count, units.count))


def _mean(per_class: list[np.ndarray]) -> np.ndarray:
    return divided(np.nansum(per_class, axis=0), np.isfinite(per_class).sum(axis=0))


_RANKS: dict[str, Any] = {"task": "classification", "needs": "scores", "about_positive": True}
ROC_AUC = RankingMetric("roc_auc", "ROC AUC", True, 0, 1, area=roc_area, pull=roc_pull, **_RANKS)
AVERAGE_PRECISION = RankingMetric(
    "average_precision",
    "average precision",
    True,
    0,
    1,
    area=mean_precision,
    pull=precision_pull,
    **_RANKS,
)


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
