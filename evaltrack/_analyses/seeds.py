"""Models that were trained several times: each seed's score."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evaltrack._analyses.analysis import OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._display.blocks import Block, Heading, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._words import listed


class Seeds(OfModels):
    """The scores that a model's mean over its seeds is made of."""

    @cached_property
    def _scores(self) -> dict[str, dict[str, float]]:
        found, metric = {}, self.board.metric
        for entry in self.comparison.models:
            if (own := entry.assessment) and own.record.seeds and own.scored_rows:
                values = own.cv.by_seed(metric) if own.cv else metric.by_seed(own.scored_rows)
                found[entry.name] = dict(zip(own.record.seeds, values.tolist(), strict=True))
        return found

    def _name(self, name: str) -> str:
        return self.board.name(self.comparison.entry(name))

    def about_model(self, entry: Entry) -> dict[str, Any]:
        return {"seeds": self._scores.get(entry.name)} if self._scores else {}

    def conclusions(self) -> Iterator[str]:
        counts = {self._name(name): len(own) for name, own in self._scores.items()}
        if len(set(counts.values())) == 1 and len(counts) == len(self.comparison.models):
            yield f"Each score is the mean of {max(counts.values())} seeds."
        elif counts:
            which = listed([f"{count} of {name}" for name, count in counts.items()], 4)
            yield f"Scores are means over the seeds: {which}."

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if not self._scores:
            return
        digits = self.board.digits
        lines = [
            [
                self._name(name),
                ", ".join(f"{seed}: {digits(x)}" for seed, x in scores.items()),
            ]
            for name, scores in self._scores.items()
        ]
        yield Heading("How much do the seeds differ?")
        yield Table(["model", f"{self.board.metric.title}, by seed"], lines)
        if not self.comparison.has_items:
            yield aside(
                "The confusions, curves and lists of rows below are those of the first seed."
            )

    def methods(self) -> Iterator[str]:
        if self._scores:
            yield (
                "A model that was trained under several seeds was scored by their mean, and the "
                "variance of that mean was added to the rest (after Clark, 1973)."
            )
