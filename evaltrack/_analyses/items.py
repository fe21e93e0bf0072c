"""Systems that were scored item by item: their other scorers, and where they differ."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.document import pair_document
from evaltrack._display import pair_wording
from evaltrack._display.blocks import Block, Heading, Paragraph, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.numbers import number
from evaltrack._display.text import shortened, visible
from evaltrack._record.record import Record
from evaltrack._words import counted, listed

_LISTED, _SHOWN = 1000, 40


class OtherScorers(OfModels):
    """The scorers that do not rank, each with a comparison of its own."""

    @cached_property
    def _boards(self) -> list[Leaderboard]:
        return list(map(Leaderboard, self.comparison.beside))

    def document(self) -> dict[str, Any]:
        scorers = {
            own.metric.name: {
                "higher_is_better": own.metric.higher_is_better if own.pairs else None,
                "rows": own.splits and len(own.splits.rows),
                "pairs": list(map(pair_document, own.pairs)),
            }
            for own in self.comparison.beside
        }
        return {"scorers": scorers} if scorers else {}

    def conclusions(self) -> Iterator[str]:
        best = self.board.best
        for board in self._boards if best and not self.comparison.gate else ():
            assert best is not None
            matches = (board.match(board.comparison.entry(best.name), c) for c in board.models)
            if ahead := [board.name(m.other) for m in matches if m and m.outcome == "worse"]:
                yield (
                    f"By {visible(board.metric.name)}, {self.board.name(best)} is worse than "
                    f"{listed(ahead)}."
                )

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if not (self._boards and self.board.best):
            return
        best, lines = self.board.best, []
        for board in self._boards:
            entries = [board.comparison.entry(each.name) for each in self.board.models]
            better = "higher" if board.metric.higher_is_better else "lower"
            for entry in entries:
                match = board.match(entry, entries[0])
                lines.append(
                    [
                        board.metric.name,
                        self.board.name(entry),
                        board.digits.estimate(board.estimate(entry)),
                        better if board.comparison.pairs else "",
                        pair_wording.outcome(match) if match else "",
                    ]
                )
        header = ["scorer", "model", "mean", "better", f"vs. {self.board.name(best)}"]
        yield Heading("The other scorers")
        yield aside("Each is tested on its own, on the items that it scored for every model.")
        yield Table(header, lines, "Means, with 95% intervals", "figures long", names=2)


class DifferingItems(OfModels):
    """The items on which the two best systems have different scores."""

    @cached_property
    def _two(self) -> list[Record]:
        has_scores = self.comparison.has_items and not self.comparison.metric.checked
        models = self.board.models[:2] if has_scores else []
        return [own.assessment.record for own in models if own.assessment]

    @cached_property
    def _items(self) -> pd.DataFrame | None:
        """By position, from the first's largest lead to the second's."""
        if len(self._two) < 2:
            return None
        table = pd.DataFrame({"id": self._two[0].splits.rows.ids})
        for side, record in zip("ab", self._two, strict=True):
            assert record.held_out is not None
            table[side] = np.mean(
                [s.y_pred for s in record.held_out.seeds or [record.held_out]], axis=0
            )
            if record.traces:
                table[f"trace_{side}"] = record.traces.ids
        lead = self.board.metric.sign * (table["a"] - table["b"])
        differs = ~np.isclose(table["a"], table["b"], rtol=1e-9, atol=0)
        return table.loc[lead[differs].sort_values(ascending=False, kind="stable").index]

    @cached_property
    def _leads(self) -> tuple[int, int]:
        assert self._items is not None
        ahead = int((self.board.metric.sign * (self._items["a"] - self._items["b"]) > 0).sum())
        return ahead, len(self._items) - ahead

    def document(self) -> dict[str, Any]:
        if (items := self._items) is None:
            return {}
        found = {
            **{side: own.name for side, own in zip("ab", self.board.models, strict=False)},
            "count": len(items),
            **dict(zip(("a_ahead", "b_ahead"), self._leads, strict=True)),
            "rows": _ends(items, self._leads, _LISTED).to_dict("records"),
        }
        return {"disagreement": found}

    def conclusions(self) -> Iterator[str]:
        tallies = [own.tally for own in self.comparison.records if own.tally and not own.seeds]
        if self.comparison.has_items and self.comparison.splits and tallies:
            each = max(own.answers for own in tallies) / len(self.comparison.splits.rows)
            if each > 1:
                yield f"An item's repeats are averaged: a system has up to {each:.3g} for each."

    def about_model(self, entry: Entry) -> dict[str, Any]:
        tally = entry.assessment and entry.assessment.record.tally
        return vars(tally) if tally else {}

    def files(self) -> dict[str, pd.DataFrame]:
        if self._items is None:
            return {}
        names = {side: f"score of {own.name}" for side, own in zip("ab", self._two, strict=True)}
        return {"disagreements.csv": self._items.rename(columns=names)}

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if (items := self._items) is None:
            return
        a, b = map(self.board.name, self.board.models[:2])
        yield Heading("Where the two best differ")
        if items.empty:
            yield Paragraph(f"{a} and {b} have the same score on every item.")
            return
        shown = _ends(items, self._leads, _SHOWN)
        text = (
            f"They differ on {counted(len(items), 'item')}: {a} (A) is ahead on "
            f"{self._leads[0]:,}, and {b} (B) on {self._leads[1]:,}."
        )
        is_cut, is_logged = len(shown) < len(items), bool(self.comparison.provenance.run_id)
        text += f" These are {len(shown)}, from both ends." * is_cut
        yield Paragraph(text + " The run has them all, as disagreements.csv." * is_cut * is_logged)
        yield self._table(shown, own is not None).noted(text)

    def _table(self, items: pd.DataFrame, is_private: bool) -> Table:
        columns = {"item": items["id"].tolist()}
        columns |= {side.upper(): [_score(x) for x in items[side]] for side in "ab"}
        links: dict[str, str] = {}
        for side, record in zip("AB", self._two, strict=True):
            if traces := record.traces:
                texts = columns[f"trace of {side}"] = [
                    own.removeprefix("tr-")[:8] for own in traces.ids[items.index]
                ]
                links |= {
                    t: traces.page + own
                    for t, own in zip(texts, traces.ids[items.index], strict=True)
                    if t
                }
        if is_private and (traces := self._two[0].traces):
            columns["inputs"] = [shortened(own, 160) for own in traces.questions[items.index]]
        lines = list(map(list, zip(*columns.values(), strict=True)))
        return Table(list(columns), lines, "", "excerpts" * ("inputs" in columns), links=links)


def _score(value: float) -> str:
    return f"{value:.0f}" if value.is_integer() else number(value)


def _ends(items: pd.DataFrame, leads: tuple[int, int], most: int) -> pd.DataFrame:
    """At most so many, with both sides' largest leads among them."""
    if len(items) <= most:
        return items
    last = min(leads[1], max(most // 2, most - leads[0]))
    return pd.concat([items.head(most - last), items.tail(last)])
