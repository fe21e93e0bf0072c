"""What one call of `log_predictions` keeps in the user's own run, and its file."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from evaltrack._record.formats import FORMAT

BY = "by:"
_FACTS = b"evaltrack"


@dataclass(frozen=True, eq=False)
class Logged:
    """Predictions for some rows, with the truth."""

    # `actual` and `predicted`, both numbers or both text; and where given `id`, `fold`, `group`,
    # `score:LABEL` and `by:COLUMN`.
    lines: pd.DataFrame
    are_probabilities: bool = False

    def as_bytes(self) -> bytes:
        facts = json.dumps({"format": FORMAT, "probabilities": self.are_probabilities})
        table, buffer = pa.Table.from_pandas(self.lines, preserve_index=False), io.BytesIO()
        pq.write_table(table.replace_schema_metadata({_FACTS: facts}), buffer)
        return buffer.getvalue()

    @classmethod
    def read(cls, file: Path) -> "Logged":
        table = pq.ParquetFile(file).read()
        facts = json.loads((table.schema.metadata or {})[_FACTS])
        if facts["format"] > FORMAT:
            raise ValueError(f"they are in format {facts['format']}, from a newer evaltrack")
        return cls(table.to_pandas(), facts["probabilities"])
