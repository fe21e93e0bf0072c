"""Are the differences real? The tests of each pair, and how the scores move under resampling."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.document import pair_document
from evaltrack._display import numbers, pair_wording, wording
from evaltrack._display.blocks import Block, Glossary, Group, Heading, Paragraph, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.replicates import Replicates, paired_replicates
from evaltrack._display.tables import without_empty_columns
from evaltrack._words import listed

_MOST_PAIRS = 400
_MOST_SIMPLEXES = 5


class Pairs(OfModels):
    """The tests of each pair, with their utility plots."""

    def document(self) -> dict[str, Any]:
        return {"pairs": [pair_document(pair) for pair in self.comparison.pairs]}

    @cached_property
    def _plotted(self) -> dict[str, tuple[PairView, Replicates]]:
        """The runner-up, the next unbeaten rival and the baseline, by their figures' names."""
        board = self.board
        close = [match for match in board.rivals[1:] if match.outcome != "better"][:1]
        return {
            f"utility-{board.file_name(match.one)}-vs-{board.file_name(match.other)}": (match, own)
            for match in filter(None, [*board.rivals[:1], *close, board.against_baseline])
            if (own := paired_replicates(board, match))
        }

    def charts(self) -> Charts:
        from evaltrack._figures.ranks import simplex_chart
        from evaltrack._figures.utility import utility_chart

        board = self.board
        if self.comparison.datasets:
            for match in board.rivals[:_MOST_SIMPLEXES]:
                yield f"simplex-{board.file_name(match.other)}", simplex_chart(board, match)
        for name, (match, replicates) in self._plotted.items():
            yield name, utility_chart(board, match, replicates)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        board, pairs, best = self.board, self.comparison.pairs, self.board.chosen
        if not pairs or self.comparison.has_only_seeds:
            return
        yield Heading("Are the differences real?")
        if board.leading:
            yield Paragraph(" ".join(pair_wording.explanation(board, board.leading)))
        if out := [
            board.name(match.other)
            for match in board.rivals
            if match.outcome == "undecided"
            and board.has_field
            and match.other not in board.contenders
        ]:
            yield aside(
                f"Ruled out as the best, though undecided below: {listed(out)}. To rule a model "
                "out, only its own comparisons need be allowed for, and here every pair is."
            )
        if best:
            matches = (board.match(best, other) for other in self.comparison.entries)
            table = pairs_table(board, [*filter(None, matches)])
            caption = f"{best.name} (A) against each of the others (B)"
            yield Table(table.header[1:], [line[1:] for line in table.lines], caption, "figures")
            yield self._glossary(table.header)
        if board.leading and board.leading.pair.region == 0:
            yield aside(
                "There is no region of practical equivalence: by default it is a share of the "
                "distance from a perfect score. Set one with --rope."
            )
        if others := [pair for pair in pairs if not best or best.name not in (pair.a, pair.b)]:
            table = pairs_table(board, [*map(board.as_tested, others[:_MOST_PAIRS])])
            count = f"{_MOST_PAIRS} of " * (len(others) > _MOST_PAIRS) + str(len(others))
            yield Group([table.shown("", "figures", names=2)], summary=f"The other pairs ({count})")
        yield Group(self.pictured("simplex-"))
        if self.pictured("utility-"):
            yield from self._utility_plots()

    def _utility_plots(self) -> Iterator[Block]:
        yield Heading("Utility plots", 3)
        yield aside(
            "Utility is the score, turned so that more is better. The rows are drawn again at "
            "random many times, to show how far luck moves it. The verdicts come from the tests "
            "above." + " These are the refitted models, not the ensembles." * self.board.is_ensemble
        )
        for name, (match, found) in self._plotted.items():
            wins = found.wins + found.ties / 2
            if why := pair_wording.wins_against_verdict(self.board, match, wins):
                yield Paragraph(why)
            yield self.pictures[name]

    def _glossary(self, columns: Sequence[str]) -> Glossary:
        terms = {
            "A is": f"Better or worse if the Holm p is below {self.comparison.alpha}. Equivalent "
            "if the gap is very probably too small to matter. Otherwise undecided, which does not "
            "mean that they are equal.",
            "test": "The test that decides, and the rows that it and the difference come from.",
            "p": "How often luck alone would give a gap this large, in either direction.",
            "Holm p": "The same, raised to allow for the number of pairs that were tested. The "
            "interval is not adjusted.",
            _held_out_gap(self.board): "The gap on the rows that were set aside, between the "
            "models as fitted once on all the others. It is a check, and does not decide.",
            "paired t": "The textbook test on the folds' scores. It finds too many differences, "
            "since the folds share training rows, so it decides only if --test names it.",
            "corrected t": "The same, allowing for the shared rows (Nadeau and Bengio).",
            "region": "The largest gap that does not matter, known as the region of practical "
            "equivalence. Set it with --rope.",
            "A / equal / B": "The chances that A is better by more than the region, that the gap "
            "lies inside it, and that B is better.",
            "detects": "The smallest gap that a study like this would find 80% of the time.",
            "rows to tell apart": "Roughly how many labelled rows would show a gap as small as "
            "the one seen. It says nothing of how many rows a good model needs.",
        }
        return Glossary({term: meaning for term, meaning in terms.items() if term in columns})


def pairs_table(board: Leaderboard, matches: Sequence[PairView]) -> Table:
    alpha, digits, splits = board.comparison.alpha, board.digits, board.comparison.splits
    interval = "" if board.comparison.datasets else f" ({numbers.level(alpha)} interval)"
    header = ["A", "B", "A is", f"A − B{interval}", "test", "p", "Holm p"]
    header += [_held_out_gap(board), "statistics", "paired t", "corrected t", "region"]
    header += ["A / equal / B", "detects", "rows to tell apart"]
    lines = []
    for match in matches:
        pair, findings = match.pair, match.pair.findings
        decisive, held_out = findings.decisive, findings.held_out
        line = [board.name(match.one), board.name(match.other), pair_wording.outcome(match)]
        if decisive is not None:
            line += [
                digits.with_interval(*match.difference(decisive)),
                f"{decisive.test.title} ({wording.tested_rows(decisive.on, splits)})",
                numbers.p_value(decisive.p, alpha),
                numbers.p_value(pair.p_holm, alpha),
                f"{digits(match.difference(held_out)[0])} ({numbers.p_equals(held_out.p, alpha)})"
                if held_out and held_out.on is not decisive.on
                else "",
                pair_wording.statistics(match, decisive, alpha),
                *(
                    pair_wording.t_result(test, match.sign, alpha) if test else ""
                    for test in (findings.paired_t, findings.corrected_t)
                ),
                numbers.region(pair.region) if match.has_region else "",
                " / ".join(map(numbers.chance, match.chances or ())) if match.has_region else "",
                _detectable(board, pair.detectable),
                f"{pair.rows_needed:,}" if pair.rows_needed else "",
            ]
        lines.append(line + [""] * (len(header) - len(line)))
    return without_empty_columns(Table(header, lines))


def _held_out_gap(board: Leaderboard) -> str:
    return "held-out A − B" + ", refitted" * board.is_ensemble


def _detectable(board: Leaderboard, gap: float) -> str:
    return "" if math.isnan(gap) else "no gap" if math.isinf(gap) else board.digits(gap)
