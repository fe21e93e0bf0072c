"""The utility plot of a pair: both distributions, the paired replicates, and the differences."""

import functools

import numpy as np
from matplotlib.axes import Axes

from evaltrack._display import numbers
from evaltrack._display.colours import INK, NEUTRAL
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.replicates import Replicates
from evaltrack._figures.chart import WIDTH, Chart, Key, styled

_MOST_BINS = 24
_MOST_POINTS = 400


@styled()
def utility_chart(board: Leaderboard, match: PairView, found: Replicates) -> Chart:
    """The three panels side by side, and for a phone one above the other."""
    metric = board.metric
    one, other = board.name(match.one), board.name(match.other)
    colour_a, colour_b = board.colour(match.one), board.colour(match.other)
    interval = board.digits.interval(*found.interval)
    keys = [Key(f"A: {one}", colour_a, "", "s"), Key(f"B: {other}", colour_b, "", "s")]
    if interval:
        keys.append(
            Key(f"{numbers.level(board.comparison.alpha)} interval of A's lead: {interval}", INK)
        )
    title = f"{found.kind}: {one} against {other}"
    subtitle = (
        f"{len(found.one):,} {found.meaning} Utility is "
        f"{'the' if metric.higher_is_better else 'minus the'} score ({metric.title}). "
        "The share of wins is not a p-value."
    )
    chart = Chart(title, subtitle, 220, keys, 636)
    chart.for_phone = functools.partial(_stack, chart, title, subtitle, keys)
    differences = found.one - found.other
    wins = f"A wins {numbers.percent(found.wins)}"
    wins += f", ties {numbers.percent(found.ties)}" if found.ties else " of the resamples"

    spread = chart.panel("utility (higher is better)", "", "Each model")
    edges = _edges(found.one, found.other)
    for values, colour, own_edges in zip(
        (found.one, found.other), (colour_a, colour_b), edges, strict=True
    ):
        _histogram(spread, values, own_edges, colour)

    paired = chart.panel("utility of B", "utility of A", "Above the line, A wins")
    shown = slice(_MOST_POINTS)
    paired.plot(found.other[shown], found.one[shown], "o", color=NEUTRAL, alpha=0.35, mew=0, ms=3.5)
    diagonal = [min(e[0] for e in edges), max(e[-1] for e in edges)]
    paired.plot(diagonal, diagonal, color=INK, linewidth=0.8)

    gap = chart.panel("A's lead in utility (above 0, A wins)", "", wins)
    tallest = _histogram(gap, differences, _edges(differences)[0], NEUTRAL)
    gap.axvline(0, color=INK, linewidth=0.8)
    gap.plot(found.interval, [1.08 * tallest] * 2, "|-", color=INK, ms=7)
    for axes in (spread, gap):
        axes.set_ylim(bottom=0)
    for cell, axes in enumerate(chart.axes):
        chart.put(axes, 1, 3, cell)
    return chart


@styled()
def _stack(chart: Chart, title: str, subtitle: str, keys: list[Key]) -> Chart:
    """Move the panels one above the other. The last one decides, so it goes on top."""
    chart.lay_out(title, subtitle, 510, keys, WIDTH)
    for axes, cell in zip(chart.axes, (1, 2, 0), strict=True):
        chart.put(axes, 3, 1, cell)
    chart.for_phone = None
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
    axes.stairs(counts, edges, fill=True, facecolor=(colour, 0.4), edgecolor=colour, linewidth=1)
    return float(counts.max())
