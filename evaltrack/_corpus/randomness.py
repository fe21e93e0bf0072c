"""Whether the checked rows can be a random sample of all.

`estimate` refuses in these cases:

- Some class of the model's, or some value of another column, is far too common or too rare among
  the coded rows. That includes equal numbers for each class or party, and the rows that the model
  was least sure of. A sample that is random is refused once in 10,000 times. If whole groups were
  drawn, give `--group`.
- The coded rows stand together, and the model's answers change along the file. If those do not, it
  warns (`bunched-sample`).
- The target holds only corrections, or the file is a sheet of `predict` whose model learnt from the
  coded rows.
- In a sheet of `--codes`, over 5% of the rows were passed over, or its other columns contradict the
  corpus's.

It cannot tell a faultless model from a column that was corrected in place (`never-wrong`). Nor can
it tell a fully coded corpus from one whose gaps were filled with the model's answers
(`all-checked`).
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads `stats` only when it is used

from evaltrack._data.columns import Column
from evaltrack._data.rows import Segments
from evaltrack._data.segments import BLANK, cut_column

NEVER_WRONG = 30  # checked rows, from which on a machine with no mistake is distrusted
PLAINLY = 1e-4  # how often a sample that is random is refused, at most
MOST_TESTED = 200  # columns
_STRETCHES = 20
_FLAGS = {"0", "1", "no", "yes", "false", "true", "x", BLANK}
_OF_CHECKING = re.compile("(?i)check|sampl|cod|gold|label|valid|annot|review|split|status")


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
        luck = scipy.stats.hypergeom(hits.sum() + rest.sum(), hits + rest, hits.sum())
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


def descriptions(columns: Mapping[str, Column], is_checked: np.ndarray) -> list[Segments]:
    """The columns that say something of the rows, and not just that they were checked."""
    found = []
    for name, column in columns.items():
        if column.kind == "text" or numbers_rows(column) or column.missing()[~is_checked].all():
            continue
        own = cut_column(name, column)
        inside, outside = own.codes[is_checked], np.unique(own.codes[~is_checked])
        is_flag = _FLAGS.issuperset(map(str.lower, own.names)) and name != "confident"
        is_apart = len(outside) == 1 and outside[0] not in inside
        if not (is_apart and (is_flag or _OF_CHECKING.search(name))):
            found.append(own)
    return found


def numbers_rows(column: Column) -> bool:
    is_whole = column.kind == "number" and column.values.dtype.kind == "i"
    return bool(is_whole and len(np.unique(column.values)) == len(column.values))


def are_bunched(
    is_checked: np.ndarray, places: Iterable[np.ndarray], groups: np.ndarray | None
) -> bool:
    """Whether the checked rows stand together, and none of these numberings shows them moved."""
    cuts = (cut_column("", Column("number", own)) for own in (np.arange(len(is_checked)), *places))
    return all(imbalance(is_checked, [own], groups) for own in cuts)


def changes_along(answers: np.ndarray) -> bool:
    """Whether the rows' order says anything of these codes."""
    stretches = np.arange(len(answers)) * _STRETCHES // len(answers)
    return bool(scipy.stats.chi2_contingency(pd.crosstab(stretches, answers)).pvalue < PLAINLY)
