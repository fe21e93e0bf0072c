"""What a command gives whose result is a table of rows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from evaltrack._output import write_output
from evaltrack._spreadsheet import csv_bytes, xlsx_bytes


@dataclass(frozen=True)
class Sheet:
    table: pd.DataFrame
    facts: dict[str, Any] = field(default_factory=dict)  # keys of the JSON document
    summary: str = ""  # the same in words

    def write(self, output: str | None) -> None:
        if output:
            write = xlsx_bytes if Path(output).suffix.lower() == ".xlsx" else csv_bytes
            write_output(output, write(self.table))

    def frame(self) -> pd.DataFrame:
        """For a Python caller: the table, with the facts as its `attrs`."""
        self.table.attrs = self.facts
        return self.table
