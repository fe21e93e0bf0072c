"""The confusion matrix."""

import numpy as np

from evaltrack._metrics.scored import Scored
from evaltrack._report.colours import GRID, INK, MUTED
from evaltrack._report.figures.chart import MARGIN, WIDTH, Chart
from evaltrack._report.figures.marks import Area, Label
from evaltrack._report.figures.style import FONT_SIZE
from evaltrack._report.figures.svg import text_width
from evaltrack._report.numbers import count
from evaltrack._report.text import short_names
from evaltrack._report.wording import answer_counts

_MOST_CLASSES = 100
_MOST_WITH_COUNTS = 30
_SHADES = 12
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def confusion_chart(title: str, rows: str, scored: Scored, colour: str) -> Chart:
    """`rows` says what was counted, such as `out-of-fold predictions`."""
    (counts, answers), labels = answer_counts(scored), scored.rows.labels
    totals = counts.sum(axis=1)
    counted = "" if scored.rows.weights is None else "Summed weights of "
    subtitle = f"{counted}{len(scored):,} {rows}, shaded by their share of the actual class."
    kept = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    if len(kept) < len(labels):
        subtitle += f" Only the {len(kept)} largest of {len(labels):,} classes are shown."
    said = [*kept, *range(len(labels), len(answers))]
    counts = counts[np.ix_(kept, said)]
    shares = counts / np.where(totals > 0, totals, 1)[kept, None]
    names = short_names([answers[code] for code in said], 26)

    size = FONT_SIZE if len(names) <= _MOST_WITH_COUNTS else 6.4
    longest = max(text_width(name, size) for name in names)
    left, cell = MARGIN + 22 + longest, 8.0
    if len(names) <= _MOST_WITH_COUNTS:
        widest = text_width(count(counts.max()), 8) + 2 if len(names) < 10 else 0
        cell = float(np.clip((WIDTH - left - MARGIN) // len(names), max(19, widest), 72))
    across, down, upright = cell * len(names), cell * len(kept), longest <= cell - 2
    below = 10 + (size if upright else longest)
    chart = Chart(title, subtitle, max(left + across + MARGIN, WIDTH), down + below + 30)
    top, bottom = chart.top, chart.top + down

    _shade(chart, shares, np.array([left, top]), cell, colour)
    for place, name in enumerate(names):
        middle = cell * (place + 0.5)
        if place < len(kept):
            chart.labels.append(Label(left - 6, top + middle, name, INK, "right", size))
        if upright:
            chart.labels.append(Label(left + middle, bottom + 10, name, INK, "center", size))
        else:
            chart.labels.append(Label(left + middle, bottom + 6, name, INK, "right", size, 90))
    chart.labels.append(Label(MARGIN + 4, top + down / 2, "actual", MUTED, "center", angle=90))
    chart.labels.append(Label(left + across / 2, bottom + below + 12, "predicted", MUTED, "center"))
    if len(names) <= _MOST_WITH_COUNTS:
        is_dark = np.dot(_rgb(colour), (0.3, 0.59, 0.11)) < 0.52 * 255
        for row, column in np.argwhere(counts if len(names) > 5 else counts >= 0).tolist():
            text = count(counts[row, column])
            ink = "#ffffff" if is_dark and shares[row, column] > 0.55 else INK
            fitting = round(min(11, 0.48 * cell, (cell - 2) / text_width(text, 1)), 1)
            x, y = left + cell * (column + 0.5), top + cell * (row + 0.5)
            chart.labels.append(Label(x, y, text, ink, "center", fitting))
    return chart


def _rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])))


def _shade(chart: Chart, shares: np.ndarray, corner: np.ndarray, cell: float, colour: str) -> None:
    """One path for all the cells of a shade. The square root keeps rare mistakes visible."""
    shades = np.ceil(np.sqrt(shares) * _SHADES).astype(int)
    for shade in np.unique(shades[shades > 0]):
        cells = np.argwhere(shades == shade)[:, ::-1]
        fill = 255 - (255 - _rgb(colour)) * (shade / _SHADES) ** 1.3
        squares = list(corner + cell * (cells[:, None] + _SQUARE))
        chart.areas.append(Area(squares, "#" + bytes(map(round, fill)).hex()))
    step = 1 if len(shares) <= _MOST_WITH_COUNTS else 5
    for order, (size, length) in ((1, shares.shape), (-1, shares.shape[::-1])):
        rules = cell * np.append(np.arange(0, size, step), size)
        x, y = (np.tile([0, cell * length, np.nan], len(rules)), np.repeat(rules, 3))[::order]
        chart.line(corner[0] + x, corner[1] + y, color=GRID, linewidth=0.6)
