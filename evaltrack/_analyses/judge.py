"""What a judge made of each system, beside what people would."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evaltrack._analyses.analysis import OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._display.blocks import Block, Heading, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.text import visible
from evaltrack._metrics.items import Check
from evaltrack._warnings import Caution, Notice, only
from evaltrack._words import listed


class CheckedJudge(OfModels):
    """The correction of --checked."""

    @cached_property
    def _checks(self) -> dict[Entry, Check]:
        records = ((own, own.assessment.record) for own in self.comparison.models if own.assessment)
        return {entry: record.check for entry, record in records if record.check}

    @property
    def _counts(self) -> str:
        counts = sorted({own.items for own in self._checks.values()})
        return " to ".join(f"{count:,}" for count in sorted({counts[0], counts[-1]}))

    def about_model(self, entry: Entry) -> dict[str, Any]:
        own = entry.assessment and entry.assessment.record.check
        return {"checked": own.items, "uncorrected": own.judged} if own else {}

    def notices(self) -> Iterator[Notice]:
        splits = self.comparison.splits
        if splits and (
            full := [own for own in self._checks.values() if own.items == len(splits.rows)]
        ):
            yield Caution.ALL_CHECKED(
                f"{full[0].by!r} has a score for every item, so those are the means. Leave it "
                "empty wherever no person gave the score."
            )

    def conclusions(self) -> Iterator[str]:
        if checks := self._checks:
            means = [
                f"{self.board.name(c)} {self.board.digits(own.judged)}" for c, own in checks.items()
            ]
            yield (
                f"People scored {self._counts} random items of each "
                f"({visible(next(iter(checks.values())).by)}), and the means are corrected by "
                f"those. The judge alone gave {listed(means, 4)}."
            )

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        digits = self.board.digits
        lines = [
            [
                c.name,
                f"{check.items:,}",
                digits(check.judged),
                digits.estimate(self.board.estimate(c)),
            ]
            for c, check in self._checks.items()
        ]
        if lines:
            yield Heading("The judge and the people")
            yield Table(
                ["model", "checked", "by the judge", "corrected"], lines, "", "figures long"
            )

    def methods(self) -> Iterator[str]:
        if self._checks:
            yield (
                f"People scored a random {self._counts} items of each model. The judge's scores "
                "were corrected by those, for each model apart, by prediction-powered inference "
                "(Angelopoulos et al., 2023) with the weight of least variance (Angelopoulos, "
                "Duchi and Zrnic, 2023). Tests had the degrees of freedom of the checked items."
            )
        if only(self.comparison.notices, Caution.NEVER_WRONG):
            yield "Where the judge equalled people on every checked item, it was given no weight."
