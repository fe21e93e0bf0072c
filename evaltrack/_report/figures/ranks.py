"""The critical-difference diagram (Demšar 2006)."""

import math
from collections.abc import Sequence

from evaltrack._comparison.comparison import DatasetRanks
from evaltrack._report.colours import INK, MUTED
from evaltrack._report.figures.chart import MARGIN, Chart, Label
from evaltrack._report.figures.style import FONT_SIZE
from evaltrack._report.figures.svg import text_width
from evaltrack._report.leaderboard import Leaderboard

_AXIS = 300.0


def cliques(ranks: Sequence[float], critical: float) -> list[tuple[int, int]]:
    """The longest runs of sorted ranks that lie within the critical difference: first and last."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = max(place for place, other in enumerate(ranks) if other - rank < critical)
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def ranks_chart(board: Leaderboard, ranks: DatasetRanks) -> Chart:
    models, critical = board.comparison.entries, ranks.critical_difference
    values = [ranks.mean_ranks[model.name] for model in models]
    names = [f"{board.name(m)} ({rank:.2f})" for m, rank in zip(models, values, strict=True)]
    bars, half = cliques(values, critical), math.ceil(len(models) / 2)
    left, right = (
        MARGIN + 16 + max(text_width(name, FONT_SIZE) for name in side)
        for side in (names[:half], names[half:])
    )
    chart = Chart(
        "Critical-difference diagram",
        f"Mean rank over {len(ranks.scores)} data sets (lower is better). A bar joins models that "
        "Nemenyi's test cannot tell apart.",
        left + _AXIS + right,
        76 + 7 * len(bars) + 17 * half,
    )
    highest, axis = max(len(models), 1 + critical), chart.top + 46

    def x(rank: float) -> float:
        return left + _AXIS * (rank - 1) / (highest - 1)

    chart.line([x(1), x(1 + critical)], [axis - 28] * 2, color=INK, marker="|", linewidth=1)
    chart.labels.append(Label(x(1), axis - 39, f"critical difference {critical:.2f}"))
    ticks = range(1, len(models) + 1, math.ceil(len(models) / 20))
    chart.line([x(1), x(len(models))], [axis] * 2, color=MUTED, linewidth=1)
    chart.line([x(tick) for tick in ticks], [axis - 2] * len(ticks), color=MUTED, marker="|", ls="")
    chart.labels += [Label(x(tick), axis - 12, str(tick), MUTED, "center") for tick in ticks]
    for place, (model, rank, name) in enumerate(zip(models, values, names, strict=True)):
        on_left = place < half
        y = axis + 20 + 7 * len(bars) + 17 * (place if on_left else len(models) - 1 - place)
        end, gap, align = (left - 10, -4, "right") if on_left else (left + _AXIS + 10, 4, "left")
        chart.line([x(rank), x(rank), end], [axis, y, y], color=board.colour(model), linewidth=1.2)
        chart.labels.append(Label(end + gap, y, name, align=align))
    for number, (first, last) in enumerate(bars):
        ends = [x(values[first]) - 2, x(values[last]) + 2]
        chart.line(ends, [axis + 10 + 7 * number] * 2, color=INK, linewidth=3)
    return chart
