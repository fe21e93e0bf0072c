"""Several data sets: each model's score on each, and the verdicts one data set at a time."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evaltrack._analyses.analysis import OfModels
from evaltrack._comparison.comparison import DatasetRanks
from evaltrack._comparison.document import pair_document
from evaltrack._display.blocks import Block, Heading, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.tables import leaderboard_caption


class Datasets(OfModels):
    """The tables of a comparison over several data sets."""

    def document(self) -> dict[str, Any]:
        return {"datasets": self.comparison.datasets and _document(self.comparison.datasets)}

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        board, ranks = self.board, self.comparison.datasets
        if ranks is None:
            return
        yield Heading("By data set")
        yield _verdicts(ranks).shown("Data sets with each verdict, tested one at a time", "long", 2)
        names = [board.name(self.comparison.entry(name)) for name in ranks.scores.columns]
        lines = [[str(name), *map(board.digits, line)] for name, line in ranks.scores.iterrows()]
        yield Table(["data set", *names], lines, leaderboard_caption(board), "figures")
        yield aside(
            f"Nemenyi's critical difference is {ranks.critical_difference:.2f} ranks. It gives no "
            "verdict here."
        )


def _document(ranks: DatasetRanks) -> dict[str, Any]:
    by_dataset = {
        name: [pair_document(p) for p in pairs] for name, pairs in ranks.pairs_by_dataset.items()
    }
    return {
        "mean_ranks": ranks.mean_ranks,
        "friedman": None if math.isnan(ranks.chi2) else {"chi2": ranks.chi2, "p": ranks.p},
        "critical_difference": ranks.critical_difference,
        "scores": ranks.scores.to_dict("index"),
        "pairs": by_dataset or None,
    }


def _verdicts(ranks: DatasetRanks) -> Table:
    """For each pair, on how many data sets its own test gave each verdict."""
    place = {name: number for number, name in enumerate(ranks.mean_ranks)}
    tallies: dict[tuple[str, str], Counter[str]] = {}
    for pairs in ranks.pairs_by_dataset.values():
        for pair in pairs:
            if pair.a in place and pair.b in place:
                a, b = sorted((pair.a, pair.b), key=place.__getitem__)
                key = {a: "a", b: "b", None: pair.verdict}[pair.winner]
                tallies.setdefault((a, b), Counter())[key] += 1
    lines = [
        [a, b, *(str(tally[key]) for key in ("a", "b", "equivalent", "undecided"))]
        for (a, b), tally in sorted(tallies.items(), key=lambda item: [place[n] for n in item[0]])
    ]
    return Table(["A", "B", "A better", "B better", "equivalent", "undecided"], lines)
