"""The utility plot of a pair: both distributions, the paired replicates, and the differences."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from evaltrack._comparison.evidence import row_test
from evaltrack._report import numbers
from evaltrack._report.colours import INK, NEUTRAL
from evaltrack._report.figures.chart import AXIS_ROOM, Chart, Key
from evaltrack._report.standing import Match, Standing

_PANEL = 190.0
_MOST_BINS = 24
_MOST_POINTS = 400


@dataclass(frozen=True)
class Replicates:
    """Utilities, so that more is better. The interval is that of `one` − `other`."""

    kind: str
    meaning: str
    one: np.ndarray
    other: np.ndarray
    interval: tuple[float, float]


def paired_replicates(standing: Standing, match: Match) -> Replicates | None:
    one, other, metric = match.one.assessment, match.other.assessment, standing.metric
    if one is None or other is None:
        return None
    refits = match.pair.findings.refits
    if refits and one.bootstrap and other.bootstrap:
        a, b = one.bootstrap.replicates(metric), other.bootstrap.replicates(metric)
        kind, ends = "Refit bootstrap", match.sign * np.array([refits.low, refits.high])
        meaning = (
            "refits on resampled training rows, each scored on the held-out set. The spread shows "
            "how much the training sample matters; the interval resamples the held-out rows too."
        )
    else:
        if one.held_out is not None and other.held_out is not None:
            first, second, rows = one.held_out, other.held_out, "held-out"
        elif one.cv is not None and other.cv is not None:
            first, second, rows = one.cv.rows, other.cv.rows, "out-of-fold"
        else:
            return None
        difference = first.value(metric) - second.value(metric)
        evidence = row_test(first, second, difference, metric, standing.comparison.alpha)
        if evidence is None:
            return None
        a, b = first.replicates(metric), second.replicates(metric)
        kind, ends = "Test-row bootstrap", np.array([evidence.low, evidence.high])
        meaning = (
            f"resamples of the {len(first):,} {rows} rows, with no refit. The spread shows how "
            "much the test sample matters, and ignores training variation."
        )
    a, b = a[: len(b)], b[: len(a)]
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return None
    low, high = np.sort(metric.sign * ends)
    return Replicates(kind, meaning, metric.sign * a[both], metric.sign * b[both], (low, high))


def utility_chart(standing: Standing, match: Match) -> Chart | None:
    found = paired_replicates(standing, match)
    if found is None:
        return None
    metric = standing.metric
    one, other = standing.name(match.one), standing.name(match.other)
    colour_a, colour_b = standing.colour(match.one), standing.colour(match.other)
    interval = standing.digits.interval(*found.interval)
    keys = [Key(f"A: {one}", colour_a, "", "s"), Key(f"B: {other}", colour_b, "", "s")]
    if interval:
        keys.append(
            Key(f"{numbers.level(standing.comparison.alpha)} interval of A's lead: {interval}", INK)
        )
    chart = Chart(
        f"{found.kind}: {one} against {other}",
        f"{len(found.one):,} {found.meaning} Utility is "
        f"{'the' if metric.higher_is_better else 'minus the'} {metric.title}. "
        "The share of wins is not a p-value.",
        3 * (_PANEL + AXIS_ROOM) - 50,
        _PANEL + 60,
        keys,
    )
    differences = found.one - found.other
    ties = np.abs(differences) <= 1e-12 * np.abs(found.one).max()
    wins = f"A wins {numbers.percent(np.mean((differences > 0) & ~ties))}"
    wins += f", ties {numbers.percent(ties.mean())}" if ties.any() else " of the replicates"

    spread = chart.panel("utility (higher is better)", "", 20, _PANEL, "Each model")
    edges = _edges(found.one, found.other)
    for values, colour, own_edges in zip(
        (found.one, found.other), (colour_a, colour_b), edges, strict=True
    ):
        _histogram(spread, values, own_edges, colour)

    left = 20 + _PANEL + AXIS_ROOM + 6
    paired = chart.panel("utility of B", "utility of A", left, _PANEL, "Above the line, A wins")
    shown = slice(_MOST_POINTS)
    paired.plot(found.other[shown], found.one[shown], "o", color=NEUTRAL, alpha=0.35, mew=0, ms=3.5)
    paired.plot(
        *[[min(e[0] for e in edges), max(e[-1] for e in edges)]] * 2, color=INK, linewidth=0.8
    )

    gap = chart.panel("A's lead in utility (above 0, A wins)", "", left + _PANEL + 28, _PANEL, wins)
    tallest = _histogram(gap, differences, _edges(differences)[0], NEUTRAL)
    gap.axvline(0, color=INK, linewidth=0.8)
    gap.plot(found.interval, [1.08 * tallest] * 2, "|-", color=INK, ms=7)
    for axes in (spread, gap):
        axes.set_ylim(bottom=0)
    return chart


def _edges(*sides: np.ndarray) -> list[np.ndarray]:
    """Bins of one width for each side. An error rate moves in steps, so a bin holds whole steps."""
    values = np.concatenate(sides)
    scale = np.abs(values).max() or 1.0
    count = min(_MOST_BINS, 2 * len(sides[0]) ** 0.5)
    width = max(max(np.ptp(side) for side in sides) / count, np.ptp(values) / 100) or scale / 100
    steps = np.diff(np.unique(np.round(values / scale, 10))) * scale
    step = steps.min() if len(steps) else width
    width = step * np.ceil(width / step - 1e-6)
    return [
        side.min() - step / 2 + width * np.arange(int((np.ptp(side) + step / 2) / width) + 2)
        for side in sides
    ]


def _histogram(axes: Axes, values: np.ndarray, edges: np.ndarray, colour: str) -> float:
    counts = np.histogram(values, edges)[0]
    x, y = np.repeat(edges, 2), np.pad(np.repeat(counts, 2), 1)
    axes.fill(x, y, facecolor=(colour, 0.4), edgecolor=colour, linewidth=1)
    return float(counts.max())
