"""A sheet of rows that a command handed out for people to label, as the tracker keeps it.

`handout.parquet` has one line, whose lists are each sorted, so that no entry is tied to a row's
label.

- `purpose`, `source`, `kinds`, `pool`: Why the rows were handed out; the model's run; its features;
  how many rows they were taken from.
- `long_keys`: A 48-bit hash of each text of 32 characters or more, which confirms a guess as a row
  key does.
- `short_keys`: A hash of each other row, cut so short that 1.5 to 3% of all guesses match one. The
  whole hashes stay in this machine's cache.
- `total`, `ids`: 48 bits of the hashes' sum, if eight short rows hide each other in it; the ids, if
  there are any.
- `top`: Of a review: the places in its study of the most doubtful tenth.
"""

import io
import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from evaltrack._data.dataset import Kind
from evaltrack._data.row_keys import recall, remember, unguarded
from evaltrack._digest import digest
from evaltrack._history.identities import Identities, occurrences

_LONG_MASK = np.uint64(2**48 - 1)
_SPARE_BITS = 5  # so about one guess in 40 matches some short row, whatever it is
_FEWEST_SUMMED = 8
_AS_MANY = 0.9
FILE = "handout.parquet"
# The rows of --next and of --sample; the two sides of the cut of --min-accuracy; `review`'s sheet.
Purpose = Literal["next", "sample", "remaining", "confident", "review"]


class Found(NamedTuple):
    rows: np.ndarray  # a mask
    members: int  # how many of the set they are: copies count once
    by_chance: float = 0.0  # the share of any other rows that would be found too


@dataclass(frozen=True, eq=False)
class RowSet:
    """A set of rows as the tracker may hold it: enough to find them again, not to read them.

    Each array is sorted, so that no entry can be tied to a row's id or label.
    """

    long_keys: np.ndarray
    short_keys: np.ndarray  # so few bits that they confirm no guess
    ids: np.ndarray
    total: int  # of the whole hashes, which shows the set where its rows stand together; or -1

    @classmethod
    def of(cls, rows: Identities, ids: np.ndarray | None) -> "RowSet":
        """This machine keeps the whole hashes."""
        short = rows.hashes[~rows.is_long]
        found = cls(
            np.sort(rows.hashes[rows.is_long] & _LONG_MASK),
            np.sort(short & _short_mask(len(short))),
            np.sort(np.empty(0, object) if ids is None else unguarded(ids)),
            int(rows.hashes.sum() & _LONG_MASK) if len(set(short)) >= _FEWEST_SUMMED else -1,
        )
        remember(found.key, lambda: short)
        return found

    def __len__(self) -> int:
        return len(self.long_keys) + len(self.short_keys)

    @cached_property
    def key(self) -> str:
        return digest(self.long_keys, self.short_keys, self.ids.tolist(), self.total)

    def find(
        self,
        count: int,
        rows: Identities | None,
        ids: np.ndarray | None,
        with_copies: bool,
        ids_are_sure: bool,
    ) -> Found:
        """Among `count` rows, whose content may be unknown, or changed."""
        found = Found(np.zeros(count, bool), 0)
        if rows is not None and count:
            found = self._by_content(rows, with_copies)
        if ids is None or not (by_id := pd.Index(unguarded(ids)).isin(self.ids)).any():
            return found
        # Any two files may number their rows alike.
        is_alike = rows is not None and self._may_hold(rows)[by_id].mean() >= 0.5
        if not (ids_are_sure or is_alike) or by_id.sum() < _AS_MANY * found.members:
            return found
        copies = rows is not None and with_copies and np.isin(rows.hashes, rows.hashes[by_id])
        return Found(by_id | copies, int(by_id.sum()))

    def _may_hold(self, rows: Identities) -> np.ndarray:
        is_short = np.isin(rows.hashes & _short_mask(len(self.short_keys)), self.short_keys)
        return np.where(rows.is_long, np.isin(rows.hashes & _LONG_MASK, self.long_keys), is_short)

    def _by_content(self, rows: Identities, with_copies: bool) -> Found:
        short = recall(self.key) if len(self.short_keys) else self.short_keys
        if short is None and (together := self._together(rows)) is not None:
            return Found(
                together | (with_copies and np.isin(rows.hashes, rows.hashes[together])), len(self)
            )
        if short is None:
            found = self._may_hold(rows)
            chance = len(set(self.short_keys)) / (int(_short_mask(len(self.short_keys))) + 1)
            members = min(len(set(rows.hashes[found])), len(self))
            return Found(found, members, chance * float(np.mean(~rows.is_long)))
        ours = np.where(rows.is_long, rows.hashes & _LONG_MASK, rows.hashes)
        theirs = np.append(self.long_keys, short)
        paired = occurrences(ours).isin(occurrences(theirs))
        return Found(np.isin(ours, theirs) if with_copies else paired, int(paired.sum()))

    def _together(self, rows: Identities) -> np.ndarray | None:
        running, size = np.append(np.uint64(0), rows.hashes.cumsum()), len(self)
        sums = (running[size:] - running[:-size]) & _LONG_MASK
        for start in np.flatnonzero(sums.astype(np.int64) == self.total):
            return np.isin(np.arange(len(rows.hashes)), np.arange(start, start + size))
        return None


def _short_mask(count: int) -> np.uint64:
    return np.uint64(2 ** (math.ceil(math.log2(count or 1)) + _SPARE_BITS) - 1)


@dataclass(frozen=True, eq=False)
class Handout:
    """The rows that a command handed out for people to label, and why."""

    purpose: Purpose
    source: str  # the id of the model's run
    kinds: dict[str, Kind]  # its features, by which the rows are known
    rows: RowSet
    pool: int  # how many rows these were taken from
    top: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of a review, in its study

    @property
    def key(self) -> str:
        """The same for a command that is repeated."""
        return digest(self.purpose, self.source, self.rows.key, self.pool)

    def to_bytes(self) -> bytes:
        rows, buffer = self.rows, io.BytesIO()
        cells = {
            "purpose": self.purpose,
            "source": self.source,
            "kinds": json.dumps(self.kinds),
            "pool": self.pool,
            "top": self.top.astype(np.int64),
            "long_keys": rows.long_keys,
            "short_keys": rows.short_keys,
            "ids": rows.ids,
            "total": rows.total,
        }
        pq.write_table(pa.table({name: [cell] for name, cell in cells.items()}), buffer)
        return buffer.getvalue()

    @classmethod
    def read(cls, file: Path) -> "Handout":
        (cells,) = pq.ParquetFile(file).read().to_pylist()
        long_keys, short_keys = (np.array(cells[k], np.uint64) for k in ("long_keys", "short_keys"))
        rows = RowSet(long_keys, short_keys, np.array(cells["ids"], object), cells["total"])
        kinds, top = json.loads(cells["kinds"]), np.array(cells["top"], int)
        return cls(cells["purpose"], cells["source"], kinds, rows, cells["pool"], top)
