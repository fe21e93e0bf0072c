"""The critical-difference diagram (Demšar 2006), with bars from the test that decides."""

import math

from evaltrack._comparison.comparison import DatasetRanks
from evaltrack._report.colours import INK, MUTED
from evaltrack._report.figures.chart import MARGIN, WIDTH, Chart
from evaltrack._report.figures.marks import Label
from evaltrack._report.figures.style import FONT_SIZE
from evaltrack._report.figures.svg import text_width
from evaltrack._report.leaderboard import Leaderboard

_AXIS = 260.0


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


def ranks_chart(board: Leaderboard, ranks: DatasetRanks, narrow: bool = False) -> Chart:
    """`narrow` puts all the names on the left."""
    models = board.comparison.entries
    values = [ranks.mean_ranks[model.name] for model in models]
    names = [f"{board.name(m)} ({rank:.2f})" for m, rank in zip(models, values, strict=True)]
    bars, half = cliques(board), len(models) if narrow else math.ceil(len(models) / 2)
    left, right = (
        MARGIN + max((16 + text_width(name, FONT_SIZE) for name in side), default=0)
        for side in (names[:half], names[half:])
    )
    length = max(WIDTH - left - right, 90) if narrow else _AXIS
    chart = Chart(
        "Critical-difference diagram",
        f"Mean rank over {len(ranks.scores)} data sets (lower is better). A bar joins neighbours "
        "among which the deciding test finds no winner. The table of pairs has every verdict.",
        left + length + right,
        50 + 7 * len(bars) + 17 * half,
    )
    if not narrow:
        chart.for_phone = lambda: ranks_chart(board, ranks, narrow=True)
    axis = chart.top + 20

    def x(rank: float) -> float:
        return left + length * (rank - 1) / (len(models) - 1)

    ticks = range(1, len(models) + 1, math.ceil(16 * len(models) / length))
    chart.line([x(1), x(len(models))], [axis] * 2, color=MUTED, linewidth=1)
    chart.line([x(tick) for tick in ticks], [axis - 2] * len(ticks), color=MUTED, marker="|", ls="")
    chart.labels += [Label(x(tick), axis - 12, str(tick), MUTED, "center") for tick in ticks]
    for place, (model, rank, name) in enumerate(zip(models, values, names, strict=True)):
        on_left = place < half
        y = axis + 20 + 7 * len(bars) + 17 * (place if on_left else len(models) - 1 - place)
        end, gap, align = (left - 10, -4, "right") if on_left else (left + length + 10, 4, "left")
        chart.line([x(rank), x(rank), end], [axis, y, y], color=board.colour(model), linewidth=1.2)
        chart.labels.append(Label(end + gap, y, name, align=align))
    for number, (first, last) in enumerate(bars):
        ends = [x(values[first]) - 2, x(values[last]) + 2]
        chart.line(ends, [axis + 10 + 7 * number] * 2, color=INK, linewidth=3)
    return chart
