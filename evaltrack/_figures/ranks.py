"""The figures of a comparison over several data sets."""

import functools
import math

import numpy as np

from evaltrack._comparison.comparison import DatasetRanks
from evaltrack._comparison.datasets import signed_rank_posterior
from evaltrack._display import numbers
from evaltrack._display.colours import BASELINE, INK, MUTED
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._display.text import short_names
from evaltrack._figures.chart import (
    FONT_SIZE,
    MARGIN,
    WIDTH,
    Chart,
    styled,
    text_width,
)

_AXIS = 260.0
_SIDE = WIDTH - 4 * MARGIN
_POINTS = 1500


def cliques(board: Leaderboard) -> list[tuple[int, int]]:
    """The longest runs of models, by rank, whose pairs were all tested and have no winner."""
    models, found = board.comparison.entries, list[tuple[int, int]]()
    alike = {frozenset((p.a, p.b)) for p in board.comparison.pairs if p.winner is None}
    for first in range(len(models)):
        last = first
        while last + 1 < len(models) and all(
            frozenset((model.name, models[last + 1].name)) in alike
            for model in models[first : last + 1]
        ):
            last += 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


@styled()
def ranks_chart(board: Leaderboard, ranks: DatasetRanks, narrow: bool = False) -> Chart:
    """The critical-difference diagram (Demšar 2006). `narrow` puts all the names on the left."""
    models = board.comparison.entries
    values = [ranks.mean_ranks[model.name] for model in models]
    names = [f"{board.name(m)} ({rank:.2f})" for m, rank in zip(models, values, strict=True)]
    bars, half = cliques(board), len(models) if narrow else math.ceil(len(models) / 2)
    left, right = (
        MARGIN + max((16 + text_width(name) for name in side), default=0)
        for side in (names[:half], names[half:])
    )
    length = max(WIDTH - left - right, 90) if narrow else _AXIS
    chart = Chart(
        "Critical-difference diagram",
        f"Mean rank over {len(ranks.scores)} data sets (lower is better). A bar joins neighbours "
        "among which the deciding test finds no winner. The table of pairs has every verdict.",
        50 + 7 * len(bars) + 17 * half,
        width=round(left + length + right),
    )
    if not narrow:
        chart.for_phone = functools.partial(ranks_chart, board, ranks, narrow=True)
    axis = chart.top + 20

    def x(rank: float) -> float:
        return left + length * (rank - 1) / (len(models) - 1)

    ticks = range(1, len(models) + 1, math.ceil(16 * len(models) / length))
    chart.line([x(1), x(len(models))], [axis] * 2, color=MUTED, linewidth=1)
    chart.line([x(tick) for tick in ticks], [axis - 2] * len(ticks), color=MUTED, marker="|", ls="")
    for tick in ticks:
        chart.write(x(tick), axis - 12, str(tick), color=MUTED, ha="center")
    for place, (model, rank, name) in enumerate(zip(models, values, names, strict=True)):
        on_left = place < half
        y = axis + 20 + 7 * len(bars) + 17 * (place if on_left else len(models) - 1 - place)
        end, gap, align = (left - 10, -4, "right") if on_left else (left + length + 10, 4, "left")
        chart.line([x(rank), x(rank), end], [axis, y, y], color=board.colour(model), linewidth=1.2)
        chart.write(end + gap, y, name, ha=align)
    for number, (first, last) in enumerate(bars):
        ends = [x(values[first]) - 2, x(values[last]) + 2]
        chart.line(ends, [axis + 10 + 7 * number] * 2, color=INK, linewidth=3)
    return chart


@styled()
def simplex_chart(board: Leaderboard, view: PairView) -> Chart | None:
    """The posterior of the Bayesian signed-rank test, in a triangle (Benavoli et al. 2017)."""
    evidence = view.pair.findings.decisive
    if evidence is None or evidence.differences is None or view.chances is None:
        return None
    leads = view.sign * board.metric.sign * evidence.differences
    draws = signed_rank_posterior(leads, view.pair.region, _POINTS)[:, ::-1]
    one, other = board.name(view.one), board.name(view.other)
    chart = Chart(
        f"{one} against {other}",
        f"The Bayesian signed-rank test, over {len(leads)} data sets. Each dot is a posterior draw "
        "of the chances of the three outcomes on a new data set. A corner's figure is the share "
        "of draws nearest to it. It does not give the verdict.",
        0.87 * _SIDE + 76,
    )
    left, top, bottom = 2 * MARGIN, chart.top + 34, chart.top + 34 + 0.87 * _SIDE
    corners = np.array([(left, bottom), (WIDTH / 2, top), (left + _SIDE, bottom)])
    colours = board.colour(view.one), BASELINE, board.colour(view.other)
    for corner, colour in enumerate(colours):
        dots = draws[draws.argmax(axis=1) == corner] @ corners
        chart.line(*dots.T, ls="", marker="o", ms=3, mew=0, alpha=0.35, color=colour)
    chart.line(*corners[[0, 1, 2, 0]].T, color=INK, linewidth=0.8)
    for middle in (corners + np.roll(corners, 1, axis=0)) / 2:
        chart.line(*np.array([middle, corners.mean(axis=0)]).T, color=BASELINE, linewidth=0.8)
    same = f"within {numbers.region(view.pair.region)}" if view.has_region else "equal"
    one, other = short_names([one, other], 19)
    claims = (
        (MARGIN, bottom + 12, f"{one} better", "left"),
        (WIDTH / 2, top - 24, same, "center"),
        (WIDTH - MARGIN, bottom + 12, f"{other} better", "right"),
    )
    for (x, y, claim, align), chance in zip(claims, view.chances, strict=True):
        size = FONT_SIZE * min(1, (WIDTH / 2 - MARGIN - 2) / text_width(claim))
        chart.write(x, y, claim, ha=align, size=size)
        chart.write(x, y + 13, numbers.chance(chance), ha=align, weight="bold")
    return chart
