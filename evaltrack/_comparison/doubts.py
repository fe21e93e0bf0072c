"""How doubtful each cross-validated label is, to all the models together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from evaltrack._comparison.comparison import Comparison
from evaltrack._metrics.pooling import pooled_probabilities, pooled_values
from evaltrack._metrics.predictions import Predictions
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution

DOUBTFUL = 0.5
_MOST_IN_OVERVIEW = 10_000

FLATTERS = Caution.REVIEW_FLATTERS(
    "Labels that you correct in sight of the models' answers would flatter them. So a later study "
    "in this tracker fits its final model to your corrections, and scores by the labels as "
    "they were before any review. Correct a doubtful row, and do not delete it.",
)


@dataclass(frozen=True, eq=False)
class Doubts:
    """The arrays have the most doubtful row first."""

    positions: np.ndarray  # among the rows of the splits
    suggested: np.ndarray
    doubt: np.ndarray  # the chance that the label is a slip; for regression, the residual's size
    rows: int  # that were cross-validated: the arrays may hold a sample of them
    has_classes: bool

    @property
    def is_sample(self) -> bool:
        return len(self.doubt) < self.rows

    @property
    def doubtful(self) -> int | None:
        """How many of `rows` have a label that is more likely wrong than right."""
        return round(np.mean(self.doubt > DOUBTFUL) * self.rows) if self.has_classes else None


def find_doubts(splits: Splits, said: Sequence[Predictions], most: int | None = None) -> Doubts:
    """Each of `said` follows `splits.tested`. With `most`, of a random sample of so many rows."""
    tested, count = splits.tested, len(splits.rows.labels)
    rows = len(splits.first_tests)
    if most and rows > most:
        drawn = np.random.default_rng(0).choice(tested[splits.first_tests], most, replace=False)
        kept = np.flatnonzero(np.isin(tested, drawn))
        tested, said = tested[kept], [each[kept] for each in said]
    positions, row, tests = np.unique(tested, return_inverse=True, return_counts=True)
    over_repeats = sparse.csr_array((1 / tests[row], (row, np.arange(len(row)))))
    actual = splits.rows.latest[positions]
    if count:
        chances, noise = pooled_probabilities(actual[row], said, count)
        chances = over_repeats @ chances
        given, slip = chances[np.arange(len(actual)), actual], noise / count
        suggested = chances.argmax(axis=1)
        doubt = (slip * (1 - given) / (slip + (1 - noise) * given)).clip(0, 1)
    else:
        suggested = over_repeats @ pooled_values(actual[row], said)
        doubt = np.abs(actual - suggested)
    order = np.argsort(-doubt, kind="stable")
    return Doubts(positions[order], suggested[order], doubt[order], rows, bool(count))


def overview(comparison: Comparison) -> Doubts | None:
    """For the summary, the report and the JSON, which share it, and must not wait for it."""
    folded = [own.cv for each in comparison.models if (own := each.assessment) and own.cv]
    if not folded or comparison.datasets:
        return None
    first = folded[0]
    alike = [cv.pooled for cv in folded if cv.splits.fingerprint == first.splits.fingerprint]
    return first.pooled.once(
        ("doubts", *map(id, alike)),
        lambda: find_doubts(first.splits, [each.predicted for each in alike], _MOST_IN_OVERVIEW),
    )


def overview_keys(comparison: Comparison) -> dict[str, Any] | None:
    """For the JSON document."""
    if (found := overview(comparison)) is None:
        return None
    return {"rows": found.rows, "examined": len(found.doubt), "doubtful": found.doubtful}
