"""Drift: the columns in which new rows are unlike those of a model's study."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from evaltrack._analyses.analysis import OfModels
from evaltrack._analyses.corpus import OfCorpus
from evaltrack._data.profile import Shift
from evaltrack._display.blocks import Block, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._errors import examples
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed

_MOST_TOLD = 3


class Drift(OfModels):
    """What `score` found for each model. Its records have the warnings."""

    @cached_property
    def shifts(self) -> list[tuple[str, Shift]]:
        records = [(c.name, c.assessment.record) for c in self.comparison.entries if c.assessment]
        return [(name, shift) for name, record in records for shift in record.drift]

    def document(self) -> dict[str, Any]:
        return {"drift": [{"model": name} | shift.document() for name, shift in self.shifts]}

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        models: dict[Shift, list[str]] = {}  # those of one study have the same shifts
        for name, shift in self.shifts:
            models.setdefault(shift, []).append(name)
        lines = [[each.column, each.message, listed(names)] for each, names in models.items()]
        caption = "Columns that are unlike the study's, the largest shift first"
        yield Table(["column", "shift", "for"], lines, caption, "long")


class CorpusDrift(OfCorpus):
    """What `predict` found for its one model."""

    def document(self) -> dict[str, Any]:
        return {"drift": [shift.document() for shift in self.coder.asked.drift]}

    def notices(self) -> Iterable[Notice]:
        return map(Notice.in_private, drift_notices(self.coder.record.name, self.coder.asked.drift))


def drift_notices(model: str, shifts: Sequence[Shift]) -> list[Notice]:
    """The warning, if there are shifts."""
    start = f"These rows are unlike those that {model!r} learnt from."
    told, rest = shifts[:_MOST_TOLD], [each.column for each in shifts[_MOST_TOLD:]]
    end = [f"Also: {examples(rest)}."] * bool(rest)
    message = " ".join([start, *(each.message for each in told), *end])
    private = " ".join([start, *(each.private for each in told), *end])
    return [Caution.DRIFT(message, private)] if shifts else []
