"""All that `predict` found out about a corpus, and its JSON."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._corpus.differences import COLUMNS, differences
from evaltrack._corpus.handover import Handover
from evaltrack._corpus.shares import Shares
from evaltrack._warnings import Notice


class Part(NamedTuple):
    by: str
    value: str
    shares: Shares


@dataclass(eq=False)
class Coding:
    model: str
    labels: tuple[str, ...]
    history: dict[str, int] = field(default_factory=dict)  # of its study's rows
    blank: int = 0  # the rows that have nothing to read
    shares: Shares | None = None
    checked: int = 0  # the coded rows that corrected them
    parts: list[Part] = field(default_factory=list)
    handover: Handover | None = None
    weights: Literal["sampling", "either", "unused"] | None = (
        None  # how the shares took the study's
    )
    to_code: np.ndarray | None = None  # positions, in the sheet's order
    to_code_in_file: np.ndarray | None = None
    is_random: bool = False  # they are a sample, and not the most worth coding
    coded: int = 0  # the rows that nobody need code again
    notices: list[Notice] = field(default_factory=list)

    @property
    def parts_by_column(self) -> dict[str, list[Part]]:
        columns = dict.fromkeys(part.by for part in self.parts)
        return {by: [part for part in self.parts if part.by == by] for by in columns}

    @property
    def parts_table(self) -> pd.DataFrame:
        """A line for each value of each column, and each class."""
        return pd.DataFrame(
            {
                "by": by,
                "value": value,
                "rows": shares.rows,
                "label": label,
                "share": own.pop("value"),
            }
            | own
            | {"coded": shares.coded, "method": shares.method}
            for by, value, shares in self.parts
            for label, own in self._shares(shares)["shares"].items()
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        if not self.parts:
            return pd.DataFrame()
        tables = [
            differences({part.value: part.shares for part in parts}, self.labels).assign(by=by)
            for by, parts in self.parts_by_column.items()
        ]
        return pd.concat(tables, ignore_index=True)[["by", *COLUMNS]]

    def warn(self, notice: Notice) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def document(self) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        if self.shares:
            facts |= self._shares(self.shares)
        if self.parts:
            facts["segments"] = [
                {"by": by, "value": value, "rows": shares.rows} | self._shares(shares)
                for by, value, shares in self.parts
            ]
            facts["differences"] = self.differences.to_dict("records")
        if found := self.handover:
            chosen = found.chosen
            facts["min_accuracy"] = {
                "target": found.target,
                "confident": found.left_to_model,
                "remaining": found.remaining,
                "coded": self.coded,
                "accuracy": None if chosen is None else float(found.cuts.accuracy[chosen]),
            }
        if self.to_code_in_file is not None:
            sheet = {"rows": self.to_code_in_file.tolist(), "skipped": self.coded}
            facts["sample" if self.is_random else "next"] = sheet
        warnings = [each.document() for each in self.notices]
        return facts | {"blank": self.blank, "row_history": self.history, "warnings": warnings}

    def _shares(self, shares: Shares) -> dict[str, Any]:
        columns = {**shares.estimate._asdict(), "counted": shares.counted}
        if shares.sample is not None:
            columns["sample"] = shares.sample
        by_label = {
            label: {key: float(column[code]) for key, column in columns.items()}
            for code, label in enumerate(self.labels)
        }
        return {"shares": by_label, "method": shares.method, "coded": shares.coded}
