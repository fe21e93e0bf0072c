"""Whether two rows are the same one, from their ids and their content together.

Neither is enough alone: two files may both number their rows from 1, and two people may both
answer with a stock phrase. Each counts where it agrees more often than chance would have it.

Two rows are the same one in either of these cases:

- **They have the same id, and are alike.** Alike means half as far apart as neighbouring rows, in
  the share of cells or words that differ. At least a quarter of the rows that share an id must be
  alike, beyond chance. An id may be a DataFrame's index.
- **They have the same value in every feature.** The two tables must also share more rare rows than
  two samples would by chance, or the file must begin as the study's did. Rows are then paired one
  to one: by the other columns that both tables have, by their place, by their labels, and else at
  random. Where there are no ids, it is also enough that a text of 32 characters or more is that of
  just one row of the study.

The study's rows come from its file or, failing that, from their hashes in this machine's cache,
which are never uploaded. On another machine, without the study's file, rows are known only by their
keys. Ids then count if the rows that share them have much the same labels or answers as in the
study. With no id and no long text, only a table that begins as the study's did, or is the same in
another order, is recognised, and `score` warns (`unchecked-rows`).
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from evaltrack._data.dataset import Kind

# From positions of new rows, and of known rows to set beside them. NaN where it cannot tell.
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]

_BEYOND_CHANCE = 1e-3
_SELDOM = 0.01
_SURE = 4  # standard errors
_ALIKE = 0.5  # of the distance between neighbours
_SOME = 0.25  # of the rows that share an id
_MOST_COLUMNS = 200
_SAMPLE = 2_000


class Keys(NamedTuple):
    """One way to tell rows apart: a value for each new row, and for each known one."""

    new: np.ndarray
    known: np.ndarray

    def found(self, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.asarray(pd.Index(self.new).isin(self.known[among]))

    def found_once(self) -> np.ndarray:
        """The new rows whose value one known row has, and no other."""
        return self.found(~pd.Index(self.known).duplicated(keep=False))

    @property
    def are_distinctive(self) -> bool:
        """Whether a stranger would seldom repeat a value that occurs once (Good 1953)."""
        twice = np.sum(np.unique(self.known, return_counts=True)[1] == 2)
        return bool(2 * twice <= _SELDOM * len(self.known))

    def overlap(self, new: np.ndarray, known: np.ndarray) -> bool:
        """Whether the rows at those positions have more in common than two samples would.

        In two samples of one population, each row of a rare value falls on either side at random.
        """
        codes, distinct = pd.factorize(np.concatenate([self.new[new], self.known[known]]))
        ours, theirs = (
            np.bincount(own, minlength=len(distinct)) for own in np.split(codes, [len(new)])
        )
        share, total = len(new) / max(len(codes), 1), ours + theirs
        parted = int(np.sum((ours == 1) & (theirs == 1)))
        tail = special.bdtrc(parted - 1, int(np.sum(total == 2)), 2 * share * (1 - share))
        # With few values there are few pairs; but then some known value would be missing.
        holds_all = (ours >= theirs).all() and share ** np.sum(total == 1) < _BEYOND_CHANCE
        return bool((parted > 1 and tail < _BEYOND_CHANCE) or holds_all)


def alike_by_content(
    distance: Distance, new: np.ndarray, known: np.ndarray, count: int
) -> np.ndarray:
    """Which of the pairs that share an id are one row. `count` is that of all known rows."""
    own, some = distance(new, known), slice(None, None, max(1, len(new) // _SAMPLE))
    beside = distance(new[some], _neighbours(known[some], count))
    limit = _ALIKE * beside.mean()
    is_alike, by_chance = own <= limit, np.mean(beside <= limit)
    return np.asarray(is_alike & (is_alike.mean() - by_chance >= _SOME * (1 - by_chance)))


def alike_by_traces(
    distances: list[Distance], new: np.ndarray, known: np.ndarray, count: int
) -> bool:
    """The same for all the pairs at once, by what little is known without the known rows' cells."""
    can_tell = False
    for distance in distances:
        own, beside = distance(new, known), distance(new, _neighbours(known, count))
        gains = (beside - own)[is_known := ~np.isnan(beside - own)]
        if not (beside[is_known].any() or own[is_known].any()):
            continue
        can_tell, usual = True, beside[is_known].mean()
        is_sure = gains.mean() > _SURE * gains.std() / np.sqrt(len(gains))
        if usual and gains.mean() >= usual * (_SOME if is_sure else _ALIKE):
            return True
    return not can_tell


def _neighbours(known: np.ndarray, count: int) -> np.ndarray:
    """Strangers that are as alike as order makes them: two files may both be sorted by year."""
    return np.where(known + 1 < count, known + 1, known - 1)


def cell_distance(new: pd.DataFrame, known: pd.DataFrame, kinds: Mapping[str, Kind]) -> Distance:
    """The share of cells that differ by more than a spreadsheet's rounding, or a mended typo."""
    names = sorted(kinds, key=lambda name: kinds[name] != "text")[:_MOST_COLUMNS]

    def of_column(name: str, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        a, b = (
            table[name].iloc[rows].reset_index(drop=True)
            for table, rows in ((new, ours), (known, theirs))
        )
        differs = ~((a == b) | (a.isna() & b.isna())).to_numpy(bool)
        if kinds[name] == "number":
            spread = np.nan_to_num(known[name].std())
            return differs & ~(np.abs(a.to_numpy(float) - b.to_numpy(float)) <= spread / 50)
        found = differs.astype(float)
        if kinds[name] == "text":
            found[differs] = list(map(_word_distance, a[differs], b[differs]))
        return found

    return lambda ours, theirs: np.mean([of_column(name, ours, theirs) for name in names], axis=0)


def _word_distance(one: object, other: object) -> float:
    """Jaccard's."""
    a, b = (set(re.findall(r"\w+", str(each).casefold())) for each in (one, other))
    return len(a ^ b) / len(a | b) if a | b else 1
