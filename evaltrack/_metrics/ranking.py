"""ROC AUC and average precision: of the positive class, or the mean of each against the rest."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._metrics.estimate import mean_of_defined
from evaltrack._metrics.metric import Metric, divided
from evaltrack._metrics.scored import EVERY_UNIT, REPLICATES, Scored, Units

_MOST_THRESHOLDS = 100
# The positives at each falling threshold, the negatives above it and at it, and all negatives.
Steps = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# Of a negative above each threshold or below all, a negative at each, and a positive at each.
Pulls = tuple[np.ndarray, np.ndarray, np.ndarray]


class Places(NamedTuple):
    """Where each of one unit's rows lies among the positives' scores: all that ranking needs.

    The thresholds are the positives' distinct scores, from the highest down. A row's place is 3t
    for a negative just above threshold t, 3t + 1 for a negative at it, and 3t + 2 for a positive at
    it. The last place is below all thresholds.
    """

    rows: np.ndarray | slice
    of_row: np.ndarray
    counted: np.ndarray  # the lines of `steps`. Unweighted, they fit in small whole numbers.
    negatives: float

    def steps(self) -> Steps:
        positives, above, tied = self.counted.astype(float)
        return positives, above, tied, np.asarray(self.negatives)

    def spread(self, pulls: Pulls) -> np.ndarray:
        """For each row, what its place has."""
        cells = np.empty(3 * self.counted.shape[1] + 1)
        cells[::3], cells[1::3], cells[2::3] = pulls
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


def roc_pull(steps: Steps, area: float) -> Pulls:
    """How one row at each place moves the area (DeLong 1988)."""
    positives, above, tied, negatives = steps
    found = np.append(0, positives.cumsum())
    between = (found / found[-1] - area) / negatives
    outranks = 1 - (above + tied / 2) / negatives
    return between, (between[:-1] + between[1:]) / 2, (outranks - area) / found[-1]


def precision_pull(steps: Steps, area: float) -> Pulls:
    """A row also changes the precision at every positive that it outranks."""
    positives, above, tied, _ = steps
    found = positives.cumsum()
    alarms = found + above + tied
    precision, share = divided(found, alarms, 0), divided(positives, alarms, 0)
    raised, lowered = ((share * side)[::-1].cumsum()[::-1] for side in (1 - precision, precision))
    lowered = -lowered / found[-1]
    return np.append(lowered, 0), lowered, (precision - area + raised) / found[-1]


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingMetric(Metric):
    """An area under a curve of thresholds, such as ROC AUC."""

    area: Callable[[Steps], np.ndarray]
    pull: Callable[[Steps, float], Pulls]

    either_side: bool = False  # which of two classes is positive makes no difference

    resamples, most_units = REPLICATES, EVERY_UNIT

    def value(self, scored: Scored) -> float:
        return float(self.by_unit(scored, scored.whole)[0])

    def by_unit(self, scored: Scored, units: Units) -> np.ndarray:
        per_class = [self._areas(scored, code, units) for code in self._classes(scored)]
        return np.array([_mean([each[n] for each in per_class]) for n in range(units.count)])

    def _areas(self, scored: Scored, code: int, units: Units) -> np.ndarray:
        def compute() -> np.ndarray:
            within = places_within(scored, code, units)
            return np.array([self.area(places.steps()) for places in within])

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
            area = mean_of_defined(areas)
            for number in counted:
                places = places_within(scored, code, folds)[number]
                pulls = self.pull(places.steps(), area)
                moved[places.rows] += places.spread(pulls) / len(counted)
        return units.total(scored.weighted(moved)) / (classes or np.nan)

    def _classes(self, scored: Scored) -> Iterator[int]:
        if self.lacking(scored):
            return
        if self.positive is None:
            yield from scored.once("classes", lambda: np.unique(scored.y_true))
        else:
            yield self.positive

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
        return [_placed(rows, falling, is_positive, scored.weighted()) for rows in members]

    return scored.once((places_within, code, units), compute)


def _placed(
    rows: np.ndarray | slice,
    falling: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray | None,
) -> Places:
    falling = falling[rows]
    order = falling.argsort()
    ordered, is_positive = falling.take(order), is_positive[rows].take(order)
    edges = _edges(ordered, is_positive.nonzero()[0])
    count = len(edges) // 2 - 1
    places = np.empty(len(order), np.min_scalar_type(3 * count))
    of_bin = (3 * np.arange(2 * count + 1) // 2).astype(places.dtype)
    places[order] = of_bin.repeat(edges[1:] - edges[:-1]) + is_positive
    cells = np.bincount(places, None if weights is None else weights[rows], 3 * count + 1)
    negatives, tied = cells[::3].copy(), cells[1::3]
    negatives[1:] += tied
    reached = negatives.cumsum()
    kind = np.min_scalar_type(len(order)) if weights is None else float
    counted = np.array([cells[2::3], reached[:-1], tied]).astype(kind)
    return Places(rows, places, counted, float(reached[-1]))


def _edges(ordered: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """0, where the rows at each threshold begin and end, and the number of rows."""
    is_new = np.ones(len(ordered) + 1, bool)
    # NaN comes last, and counts as one score.
    is_new[1:-1] = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])
    starts, ends = positives, positives + 1
    if not (is_new[starts].all() and is_new[ends].all()):  # only ties need a search
        own = ordered[positives]
        starts = ordered.searchsorted(own)
        is_first = np.diff(starts, prepend=-1) > 0
        starts, ends = starts[is_first], ordered.searchsorted(own[is_first], "right")
    edges = np.zeros(2 * len(starts) + 2, np.intp)
    edges[1:-1:2], edges[2:-1:2], edges[-1] = starts, ends, len(ordered)
    return edges
