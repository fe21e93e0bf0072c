"""The leaderboard and the pairs: as plain numbers, and as text in any format."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from evaltrack._comparison.assessment import PARTS, Part
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._comparison.document import pair_document
from evaltrack._display import pair_wording, wording
from evaltrack._display.blocks import Table
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._display.numbers import number
from evaltrack._display.quote import Quote
from evaltrack._display.text import capitalised, markdown, shortened
from evaltrack._models.baselines import CHANCE

_MOST_BESIDE = 2  # the report and the JSON have all
_T_COLUMNS = {"paired_t_t": "paired_t", "corrected_t_t": "corrected_t"}
_PAIR_COLUMNS = [
    *("a", "b", "verdict", "difference", "low", "high", "test", "p", "p_holm", "tested_on"),
    *("paired_t", "paired_t_p", "corrected_t", "corrected_t_p", "negligible", "region"),
    *("rope_a_better", "rope_equivalent", "rope_b_better", "detectable", "rows_needed"),
    *("held_out_difference", "held_out_low", "held_out_high", "held_out_p"),
]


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
        "could_be_best": [comparison.could_be_best.get(c.name, False) for c in entries],
    }
    if comparison.datasets is not None:
        table["mean_rank"] = [comparison.datasets.mean_ranks[c.name] for c in entries]
    for part in _present(comparison, PARTS):
        estimates = [c.estimate(part, metric) for c in entries]
        for suffix, field in (("", "value"), ("_low", "low"), ("_high", "high")):
            table[part + suffix] = [getattr(e, field, math.nan) for e in estimates]
    for other in comparison.beside if comparison.has_items else ():
        scores = [other.entry(c.name).estimate(other.ranked_on, other.metric) for c in entries]
        table.setdefault(other.metric.name, [getattr(e, "value", math.nan) for e in scores])
    footprints = pd.DataFrame([vars(c.footprint) for c in entries], dtype=float)
    table |= footprints.dropna(axis=1, how="all").to_dict("list")
    return pd.DataFrame(table | {"run_id": [c.run_id for c in entries]})


def pairs_frame(comparison: Comparison) -> pd.DataFrame:
    """A line for each pair. Differences are a − b, in the metric's own units."""
    lines = pd.json_normalize([pair_document(pair) for pair in comparison.pairs], sep="_")
    lines = lines.rename(columns=_T_COLUMNS).reindex(columns=_PAIR_COLUMNS).fillna(math.nan)
    return lines.assign(detectable=lines["detectable"].mask(lines["detectable"] == math.inf))


def leading_parts(board: Leaderboard) -> list[Part]:
    """The ranking score, and the held-out one of the form that is saved."""
    return ["cv", board.held_out_part]


def leaderboard(
    board: Leaderboard, entries: Sequence[Entry], parts: Sequence[Part] | None = None
) -> Table:
    """By default with the ranking and the held-out score, and the number to quote marked."""
    comparison, quote = board.comparison, None if parts else Quote.of(board)
    ranks, finalized = comparison.datasets, board.finalized
    parts = parts or leading_parts(board)
    header = ["model", *(["mean rank"] if ranks else [])]
    columns = list(
        dict.fromkeys(
            (part, _title(board, entry, part))
            for part in parts
            for entry in comparison.entries
            if board.estimate(entry, part)
        )
    )
    marked = None
    if quote and quote.model in entries:
        column = [part for part, _ in columns].index(quote.part)
        marked = entries.index(quote.model), len(header) + column
    beside = comparison.beside[:_MOST_BESIDE]
    header += [
        shortened(board.metric.name, 24) if comparison.has_items else title for _, title in columns
    ]
    header += [shortened(own.metric.name, 14) for own in beside]
    lines = [
        [
            board.full_name(entry),
            *([f"{ranks.mean_ranks[entry.name]:.2f}"] if ranks else []),
            *(_score(board, entry, *column) for column in columns),
            *(_beside(own, entry) for own in beside),
            ", ".join(filter(None, [_remark(board, entry), "finalized" * (entry is finalized)])),
        ]
        for entry in entries
    ]
    return Table([*header, "vs. the best" if board.rivals else ""], lines, marked=marked)


def whole_leaderboard(board: Leaderboard) -> Table:
    """With every model and a caption, to stand alone."""
    table = without_empty_columns(leaderboard(board, board.comparison.entries))
    return table.shown(f"{board.comparison.title}. {leaderboard_caption(board)}.")


def _beside(other: Comparison, entry: Entry) -> str:
    same = next((c for c in other.entries if c.name == entry.name), None)
    estimate = same and same.estimate(other.ranked_on, other.metric)
    return number(estimate.value) if estimate else ""


def _title(board: Leaderboard, entry: Entry, part: Part) -> str:
    """Refits of sealed and of finalized models are scored on different rows."""
    title = wording.part_title(part, board.comparison.splits)
    if part == "bootstrap" and entry.assessment:
        return f"{title}, {wording.refit_rows(entry.assessment)}"
    return title


def _score(board: Leaderboard, entry: Entry, part: Part, title: str) -> str:
    estimate, assessment = board.estimate(entry, part), entry.assessment
    if estimate is None and part == "held_out_ensemble" and entry.baseline:
        estimate = board.estimate(entry, "held_out")  # it has only one form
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
    if board.has_field and entry in board.models:
        if entry not in board.contenders:
            return "ruled out, narrowly" if match and match.pair.negligible else "ruled out"
        return "could be best"
    return pair_wording.outcome(match) if match else "untested" if board.rivals else ""


def leaderboard_caption(board: Leaderboard) -> str:
    intervals = (
        ""
        if board.comparison.datasets or board.comparison.has_only_seeds
        else ", with 95% intervals"
    )
    mean = "mean " * board.comparison.has_items  # the user's name keeps its case
    return capitalised(mean + wording.measure(board.metric)) + intervals


def shortlist(board: Leaderboard, most: int) -> list[Entry]:
    """The leading models, first those that could be best, and every baseline, in their order."""
    models = [c for c in board.comparison.entries if not c.baseline]
    models = sorted(models, key=lambda model: model not in board.contenders)[:most]
    models += filter(None, [board.finalized])
    return [c for c in board.comparison.entries if c.baseline or c in models]


def without_empty_columns(table: Table) -> Table:
    kept = [n for n in range(len(table.header)) if any(line[n] for line in table.lines)]
    return Table([table.header[n] for n in kept], [[line[n] for n in kept] for line in table.lines])


def as_markdown(table: Table, links: Sequence[str | None] = ()) -> str:
    """The table in Markdown. `links` holds an address for the first cell of each line."""
    lines = [[markdown(cell) for cell in line] for line in [table.header, *table.lines]]
    for line, link in zip(lines[1:], links, strict=False):
        if link:
            line[0] = f"[{line[0]}]({link})"
    lines.insert(1, [":--"] * len(table.header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
