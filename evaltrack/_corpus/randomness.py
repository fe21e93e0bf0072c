"""Whether the checked rows can be a random sample of all."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import stats

from evaltrack._data.rows import Segments

PLAINLY = 1e-4  # how often a sample that is random is refused, at most


class Imbalance(NamedTuple):
    """A value of a column that is too common or too rare among the checked rows."""

    column: str
    value: str
    checked: float  # its share of those
    overall: float

    def __str__(self) -> str:
        return (
            f"{self.column!r} is {self.value!r} in {self.checked:.0%} of them, and in "
            f"{self.overall:.0%} of all"
        )


def imbalance(
    is_checked: np.ndarray,
    columns: Iterable[Segments],
    groups: np.ndarray | None = None,
    level: float = PLAINLY,
) -> Imbalance | None:
    """The surest, by Fisher's exact test of each value with Bonferroni's correction."""
    if is_checked.all():
        return None
    scale, found = _design_effect(is_checked, groups), []
    for column in columns:
        every, checked = (
            np.bincount(own, minlength=len(column.names))
            for own in (column.codes, column.codes[is_checked])
        )
        hits, rest = (np.rint(own / scale) for own in (checked, every - checked))
        luck = stats.hypergeom(hits.sum() + rest.sum(), hits + rest, hits.sum())
        p = np.nan_to_num(2 * np.minimum(luck.cdf(hits), luck.sf(hits - 1)), nan=1)
        shares = zip(column.names, checked / checked.sum(), every / every.sum(), strict=True)
        found += [(own, Imbalance(column.by, *each)) for own, each in zip(p, shares, strict=True)]
    least, worst = min(found, default=(1, None))
    return worst if least * len(found) < level else None


def _design_effect(is_checked: np.ndarray, groups: np.ndarray | None) -> float:
    """How many checked rows count as one: 1 if rows were drawn, and more if groups were."""
    if groups is None:
        return 1
    apart = np.bincount(groups, is_checked - is_checked.mean())
    return max(1, float(apart @ apart / (len(groups) * is_checked.var())))
