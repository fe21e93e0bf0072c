"""The leaderboard and the pairs: as plain numbers, and as text in any format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evaltrack._comparison.comparison import Comparison, Contestant
from evaltrack._record.assessment import PARTS, Part
from evaltrack._report import numbers, pair_wording, wording
from evaltrack._report.standing import Match, Standing
from evaltrack._report.text import capitalised, latex, markdown

_PAIR_COLUMNS = {
    "a": "a",
    "b": "b",
    "verdict": "verdict",
    **{name: f"findings.decisive.{name}" for name in ("difference", "low", "high", "test", "p")},
    "p_holm": "p_holm",
    "tested_on": "findings.on",
    "paired_t": "findings.paired_t.t",
    "paired_t_p": "findings.paired_t.p",
    "corrected_t": "findings.corrected_t.t",
    "corrected_t_p": "findings.corrected_t.p",
    "negligible": "negligible",
    "region": "region",
    **{f"rope_{name}": f"rope.{name}" for name in ("a_better", "equivalent", "b_better")},
    "detectable": "detectable",
    "rows_needed": "rows_needed",
    **{
        f"held_out_{name}": f"findings.held_out.{name}"
        for name in ("difference", "low", "high", "p")
    },
}


@dataclass(frozen=True)
class Table:
    """Plain text, to be escaped by whatever shows it. The first cell of a line names it."""

    header: list[str]
    lines: list[list[str]]

    def without_first_column(self) -> "Table":
        return Table(self.header[1:], [line[1:] for line in self.lines])


def _present(comparison: Comparison, parts: Sequence[Part]) -> list[Part]:
    contestants, metric = comparison.contestants, comparison.metric
    return [part for part in parts if any(c.estimate(part, metric) for c in contestants)]


def leaderboard_frame(comparison: Comparison) -> pd.DataFrame:
    """A line for each model, best first, with the ranking metric on each part that exists."""
    contestants, metric = comparison.contestants, comparison.metric
    table: dict[str, Any] = {
        "model": [c.name for c in contestants],
        "baseline": [c.baseline for c in contestants],
        "status": ["failed" if c.failure else "finished" for c in contestants],
        "metric": metric.name,
    }
    if comparison.datasets is not None:
        table["mean_rank"] = [comparison.datasets.mean_ranks[c.name] for c in contestants]
    for part in _present(comparison, PARTS):
        estimates = [c.estimate(part, metric) for c in contestants]
        for suffix, field in (("", "value"), ("_low", "low"), ("_high", "high")):
            table[part + suffix] = [getattr(e, field, math.nan) for e in estimates]
    return pd.DataFrame(table | {"run_id": [c.run_id for c in contestants]})


def pairs_frame(comparison: Comparison) -> pd.DataFrame:
    """A line for each pair. Differences are a − b, in the metric's own units."""
    lines = [[_follow(pair, path) for path in _PAIR_COLUMNS.values()] for pair in comparison.pairs]
    return pd.DataFrame(lines, columns=list(_PAIR_COLUMNS))


def _follow(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value[step] if isinstance(value, dict) else getattr(value, step)
        if value is None:
            return math.nan
    return value


def leaderboard(
    standing: Standing, contestants: Sequence[Contestant], parts: Sequence[Part] = PARTS[:2]
) -> Table:
    comparison = standing.comparison
    ranks, parts = comparison.datasets, _present(comparison, parts)
    header = ["model", *(["mean rank"] if ranks else [])]
    header += [wording.part_title(part, comparison.splits) for part in parts]
    lines = [
        [
            contestant.name,
            *([f"{ranks.mean_ranks[contestant.name]:.2f}"] if ranks else []),
            *(_score(standing, contestant, part) for part in parts),
            _remark(standing, contestant),
        ]
        for contestant in contestants
    ]
    return Table([*header, "vs. the best" if standing.rivals else ""], lines)


def _score(standing: Standing, contestant: Contestant, part: Part) -> str:
    estimate, assessment = standing.estimate(contestant, part), contestant.assessment
    if estimate is None and part != "cv" and assessment and assessment.record.sealed:
        return "sealed"
    return standing.digits.estimate(estimate)


def _remark(standing: Standing, contestant: Contestant) -> str:
    if contestant.failure:
        return "failed"
    if contestant.baseline:
        error = contestant.expected_error
        if error is None or standing.metric.name not in ("error_rate", "accuracy"):
            return "baseline"
        expected = 1 - error if standing.metric.higher_is_better else error
        return f"expected {expected:.3g}"
    if contestant is standing.best:
        return "best" if len(standing.models) > 1 else ""
    match = standing.match(contestant, standing.best)
    return pair_wording.outcome(match) if match else "untested" if standing.rivals else ""


def leaderboard_caption(standing: Standing) -> str:
    intervals = "" if standing.comparison.datasets else ", with 95% intervals"
    return capitalised(wording.measure(standing.metric)) + intervals


def shortlist(standing: Standing, most: int) -> list[Contestant]:
    """The leading models and every baseline, in their order."""
    models = [c for c in standing.comparison.contestants if not c.baseline][:most]
    return [c for c in standing.comparison.contestants if c.baseline or c in models]


def pairs_table(standing: Standing, matches: Sequence[Match]) -> Table:
    alpha, digits = standing.comparison.alpha, standing.digits
    interval = "" if standing.comparison.datasets else f" ({numbers.level(alpha)} interval)"
    header = ["A", "B", "A is", f"A − B{interval}", "test", "p", "Holm p"]
    header += ["paired t", "corrected t", "region", "A / equal / B", "detects", "rows needed"]
    header += ["held-out A − B"]
    lines = []
    for match in matches:
        pair, findings = match.pair, match.pair.findings
        decisive, held_out = findings.decisive, findings.held_out
        line = [standing.name(match.one), standing.name(match.other), pair_wording.outcome(match)]
        if decisive is not None:
            line += [
                digits.with_interval(*match.difference(decisive)),
                pair_wording.name_of_test(decisive.test),
                numbers.p_value(decisive.p, alpha),
                numbers.p_value(pair.p_holm, alpha),
                *(
                    pair_wording.t_result(test, match.sign, alpha) if test else ""
                    for test in (findings.paired_t, findings.corrected_t)
                ),
                numbers.region(pair.region) if match.chances else "",
                " / ".join(map(numbers.chance, match.chances or ())),
                digits(pair.detectable) if math.isfinite(pair.detectable) else "",
                f"{pair.rows_needed:,}" if pair.rows_needed else "",
                f"{digits(match.difference(held_out)[0])} ({numbers.p_equals(held_out.p, alpha)})"
                if held_out
                else "",
            ]
        lines.append(line + [""] * (len(header) - len(line)))
    return without_empty_columns(Table(header, lines))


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
