"""The leaderboard and the pairs: as plain numbers, and as text in any format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from rich.cells import cell_len

from evaltrack._comparison.assessment import PARTS, Part
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.document import pair_document
from evaltrack._models.baselines import CHANCE
from evaltrack._report import numbers, pair_wording, wording
from evaltrack._report.leaderboard import Leaderboard, PairView
from evaltrack._report.text import capitalised, latex, markdown

_PAGE, _WIDEST_CELL = 98, 36  # in characters; see the print styles in report.css
_T_COLUMNS = {"paired_t_t": "paired_t", "corrected_t_t": "corrected_t"}
_PAIR_COLUMNS = [
    *("a", "b", "verdict", "difference", "low", "high", "test", "p", "p_holm", "tested_on"),
    *("paired_t", "paired_t_p", "corrected_t", "corrected_t_p", "negligible", "region"),
    *("rope_a_better", "rope_equivalent", "rope_b_better", "detectable", "rows_needed"),
    *("held_out_difference", "held_out_low", "held_out_high", "held_out_p"),
]


@dataclass(frozen=True)
class Table:
    """Plain text, to be escaped by whatever shows it. The first cell of a line names it."""

    header: list[str]
    lines: list[list[str]]

    def without_first_column(self) -> "Table":
        return Table(self.header[1:], [line[1:] for line in self.lines])

    def in_parts(self, names: int = 1) -> list["Table"]:
        """Cut evenly into as few as fit across a page. Each has the first `names` columns."""
        rows = [self.header, *self.lines]
        widths = [2 + max(map(_least_width, column)) for column in zip(*rows, strict=True)]
        others = max(1, len(widths) - names)
        for count in range(1, others + 1):
            size = math.ceil(others / count)
            cuts = [slice(start, start + size) for start in range(names, names + others, size)]
            if all(sum(widths[:names] + widths[cut]) <= _PAGE for cut in cuts):
                break
        parts = ([row[:names] + row[cut] for row in rows] for cut in cuts)
        return [Table(header, lines) for header, *lines in parts]


def _least_width(cell: str) -> float:
    """Text wraps between words. What is in brackets is smaller, and stays on one line."""
    text, _, brackets = cell.partition(" (")
    widest = max([0.8 * cell_len(brackets), *map(cell_len, text.split())])
    return min(widest, _WIDEST_CELL)


def _present(comparison: Comparison, parts: Sequence[Part]) -> list[Part]:
    entries, metric = comparison.entries, comparison.metric
    return [part for part in parts if any(c.estimate(part, metric) for c in entries)]


def leaderboard_frame(comparison: Comparison) -> pd.DataFrame:
    """A line for each model, best first, with the ranking metric on each part that exists."""
    entries, metric = comparison.entries, comparison.metric
    table: dict[str, Any] = {
        "model": [c.name for c in entries],
        "baseline": [c.baseline for c in entries],
        "status": ["failed" if c.failure else "finished" for c in entries],
        "metric": metric.name,
    }
    if comparison.datasets is not None:
        table["mean_rank"] = [comparison.datasets.mean_ranks[c.name] for c in entries]
    for part in _present(comparison, PARTS):
        estimates = [c.estimate(part, metric) for c in entries]
        for suffix, field in (("", "value"), ("_low", "low"), ("_high", "high")):
            table[part + suffix] = [getattr(e, field, math.nan) for e in estimates]
    return pd.DataFrame(table | {"run_id": [c.run_id for c in entries]})


def pairs_frame(comparison: Comparison) -> pd.DataFrame:
    """A line for each pair. Differences are a − b, in the metric's own units."""
    lines = pd.json_normalize([pair_document(pair) for pair in comparison.pairs], sep="_")
    lines = lines.rename(columns=_T_COLUMNS).reindex(columns=_PAIR_COLUMNS).fillna(math.nan)
    return lines.assign(detectable=lines["detectable"].mask(lines["detectable"] == math.inf))


def leaderboard(
    board: Leaderboard, entries: Sequence[Entry], parts: Sequence[Part] = PARTS[:2]
) -> Table:
    comparison = board.comparison
    ranks, finalized = comparison.datasets, board.finalized
    header = ["model", *(["mean rank"] if ranks else [])]
    columns = dict.fromkeys(
        (part, _title(board, entry, part))
        for part in parts
        for entry in comparison.entries
        if board.estimate(entry, part)
    )
    header += [title for _, title in columns]
    lines = [
        [
            entry.name,
            *([f"{ranks.mean_ranks[entry.name]:.2f}"] if ranks else []),
            *(_score(board, entry, *column) for column in columns),
            ", ".join(filter(None, [_remark(board, entry), "finalized" * (entry is finalized)])),
        ]
        for entry in entries
    ]
    return Table([*header, "vs. the best" if board.rivals else ""], lines)


def _title(board: Leaderboard, entry: Entry, part: Part) -> str:
    """Refits of sealed and of finalized models are scored on different rows."""
    title = wording.part_title(part, board.comparison.splits)
    if part == "bootstrap" and entry.assessment:
        return f"{title}, {wording.refit_rows(entry.assessment)}"
    return title


def _score(board: Leaderboard, entry: Entry, part: Part, title: str) -> str:
    estimate, assessment = board.estimate(entry, part), entry.assessment
    if title != _title(board, entry, part):
        return ""
    if estimate is None and part != "cv" and assessment and assessment.record.sealed:
        return "sealed"
    return board.digits.estimate(estimate)


def _remark(board: Leaderboard, entry: Entry) -> str:
    if entry.failure:
        return "failed"
    if entry.baseline:
        splits = board.comparison.splits
        expected = splits and entry.name == CHANCE and board.metric.by_chance(splits.rows)
        return f"expected {expected:.3g}" if expected else "baseline"
    if entry is board.best:
        return "best" if len(board.models) > 1 else ""
    match = board.match(entry, board.best)
    return pair_wording.outcome(match) if match else "untested" if board.rivals else ""


def leaderboard_caption(board: Leaderboard) -> str:
    intervals = "" if board.comparison.datasets else ", with 95% intervals"
    return capitalised(wording.measure(board.metric)) + intervals


def shortlist(board: Leaderboard, most: int) -> list[Entry]:
    """The leading models and every baseline, in their order."""
    models = [c for c in board.comparison.entries if not c.baseline][:most]
    models += filter(None, [board.finalized])
    return [c for c in board.comparison.entries if c.baseline or c in models]


def pairs_table(board: Leaderboard, matches: Sequence[PairView]) -> Table:
    alpha, digits, splits = board.comparison.alpha, board.digits, board.comparison.splits
    interval = "" if board.comparison.datasets else f" ({numbers.level(alpha)} interval)"
    header = ["A", "B", "A is", f"A − B{interval}", "test", "p", "Holm p"]
    header += ["held-out A − B", "statistics", "paired t", "corrected t", "region"]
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


def _detectable(board: Leaderboard, gap: float) -> str:
    return "" if math.isnan(gap) else "no gap" if math.isinf(gap) else board.digits(gap)


def without_empty_columns(table: Table) -> Table:
    kept = [n for n in range(len(table.header)) if any(line[n] for line in table.lines)]
    return Table([table.header[n] for n in kept], [[line[n] for n in kept] for line in table.lines])


def as_markdown(table: Table, links: Sequence[str | None] = ()) -> str:
    """`links` holds an address for the first cell of each line."""
    lines = [[markdown(cell) for cell in line] for line in [table.header, *table.lines]]
    for line, link in zip(lines[1:], links, strict=False):
        if link:
            line[0] = f"[{line[0]}]({link})"
    lines.insert(1, [":--"] * len(table.header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def as_latex(table: Table, caption: str) -> str:
    """It needs no package, so that it can be pasted into any paper."""
    header, *lines = (
        " & ".join(map(latex, line)) + r" \\" for line in [table.header, *table.lines]
    )
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex(caption)}}}",
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            *(r"\hline", header, r"\hline", *lines, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )
