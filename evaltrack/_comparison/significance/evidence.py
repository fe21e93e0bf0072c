"""What a test is, and what it finds."""

import dataclasses
import enum
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from evaltrack._metrics.metric import Metric
from evaltrack._splits.table import Splits
from evaltrack.stats._result import PairedResult


class Basis(enum.StrEnum):
    """What a test was made on. The values are the JSON's `tested_on`."""

    FOLDS = "folds"
    OUT_OF_FOLD = "out-of-fold rows"
    HELD_OUT = "held-out rows"
    DATASETS = "data sets"
    SEEDS = "seeds"

    def shown(self, splits: Splits | None) -> str:
        if splits and not len(splits.training):
            return "items" if splits.rows.are_items else "scored rows"
        return splits.design.rows_title if splits and self is Basis.OUT_OF_FOLD else self.value


@dataclass(frozen=True)
class Evidence:
    """What one test says of the difference a − b."""

    test: "SignificanceTest"
    on: Basis
    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    error: float = math.nan  # the scale of the Student posterior
    df: float = math.nan
    statistics: dict[str, float] = field(default_factory=dict)  # the test's own, by name
    differences: np.ndarray | None = None  # for a test whose posterior is not Student's
    can_decide: bool = True  # otherwise it describes one fit of each model, and gives no verdict

    @property
    def deciding_p(self) -> float:
        return self.p if self.can_decide else math.nan

    def possible_for(self, metric: Metric) -> "Evidence":
        """With the interval cut to the differences that the metric's range allows."""
        widest = metric.high - metric.low
        low, high = np.clip([self.low, self.high], -widest, widest).tolist()
        return dataclasses.replace(self, low=low, high=high)


class SignificanceTest:
    """A test of whether two models differ."""

    name: str  # in the JSON
    title: str

    def method(self, on: Basis, splits: Splits | None, metric: Metric) -> str:
        """For a methods section."""
        return self.title

    def limit(self, on: Basis) -> str | None:
        """A sentence that goes with every result."""
        return None

    def posterior(self, evidence: Evidence, region: float) -> tuple[float, ...] | None:
        """P(below −region), P(inside) and P(above), after Benavoli et al. (2017)."""
        if not math.isfinite(evidence.error):
            return None
        below, above = (
            float(
                special.stdtr(evidence.df, (side * evidence.difference - region) / evidence.error)
            )
            for side in (-1, 1)
        )
        return below, max(0.0, 1 - below - above), above

    def evidence(self, on: Basis, found: PairedResult) -> Evidence:
        """With no spread there is no interval, as none could allow for what was not seen."""
        if not found.standard_error:
            return Evidence(self, on, found.difference, p=found.p)
        return Evidence(self, on, *dataclasses.astuple(found))
