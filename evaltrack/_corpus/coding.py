"""All that `predict` found out about a corpus, and its JSON."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from evaltrack._corpus.handover import Handover
from evaltrack._corpus.shares import Shares
from evaltrack._errors import Notice


class Part(NamedTuple):
    by: str
    value: str
    shares: Shares


@dataclass(eq=False)
class Coding:
    model: str
    labels: tuple[str, ...]
    shares: Shares | None = None
    parts: list[Part] = field(default_factory=list)
    handover: Handover | None = None
    next_rows: np.ndarray | None = None  # positions, the most worth coding first
    skipped: int = 0  # by --next, as coded already
    notices: list[Notice] = field(default_factory=list)

    def warn(self, code: str, message: str) -> None:
        if Notice(code, message) not in self.notices:
            self.notices.append(Notice(code, message))

    def document(self) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        if self.shares:
            facts |= self._shares(self.shares)
        if self.parts:
            facts["segments"] = [
                {"by": by, "value": value, "rows": shares.rows} | self._shares(shares)
                for by, value, shares in self.parts
            ]
        if found := self.handover:
            chosen = found.chosen
            facts["min_accuracy"] = {
                "target": found.target,
                "confident": found.left_to_model,
                "remaining": found.remaining,
                "coded": int((~found.uncoded).sum()),
                "accuracy": None if chosen is None else float(found.cuts.accuracy[chosen]),
            }
        if self.next_rows is not None:
            facts["next"] = {"rows": self.next_rows.tolist(), "skipped": self.skipped}
        warnings = [{"code": each.code, "message": each.message} for each in self.notices]
        return facts | {"warnings": warnings}

    def _shares(self, shares: Shares) -> dict[str, Any]:
        columns = {"counted": shares.counted, **shares.estimate._asdict()}
        if shares.sample is not None:
            columns["sample"] = shares.sample
        by_label = {
            label: {key: float(column[code]) for key, column in columns.items()}
            for code, label in enumerate(self.labels)
        }
        return {"shares": by_label, "method": shares.method, "coded": shares.coded}
