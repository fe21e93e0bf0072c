"""A sheet of rows that a command handed out for people to label, as the tracker keeps it."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evaltrack._data.dataset import Kind
from evaltrack._digest import digest
from evaltrack._history.row_set import RowSet

FILE = "handout.parquet"
# The rows of --next and of --sample; the two sides of the cut of --min-accuracy; `review`'s sheet.
Purpose = Literal["next", "sample", "remaining", "confident", "review"]


@dataclass(frozen=True, eq=False)
class Handout:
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
