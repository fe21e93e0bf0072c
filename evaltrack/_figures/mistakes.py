"""A model's mistakes: the confusion matrix, or for regression the residuals."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from evaltrack._display.colours import GRID, INK, MUTED
from evaltrack._display.numbers import count
from evaltrack._display.text import short_names
from evaltrack._display.wording import answer_counts
from evaltrack._figures.chart import (
    FONT_SIZE,
    MARGIN,
    WIDTH,
    Chart,
    styled,
    text_width,
    xy_chart,
)
from evaltrack._metrics.scored import Scored

_MOST_CLASSES = 100
_MOST_WITH_COUNTS = 30
_SHADES = 12
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
_MOST_POINTS = 1200
_EXTREMES = 30


@styled()
def confusion_chart(title: str, rows: str, scored: Scored, colour: str) -> Chart:
    """The confusion matrix. `rows` says what was counted, such as `out-of-fold predictions`."""
    (counts, answers), labels = answer_counts(scored), scored.rows.labels
    totals = counts.sum(axis=1)
    counted = "" if scored.rows.weights is None else "Summed weights of "
    subtitle = f"{counted}{len(scored):,} {rows}, shaded by their share of the actual class."
    kept = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    if len(kept) < len(labels):
        subtitle += f" Only the {len(kept)} largest of {len(labels):,} classes are shown."
    columns = [*kept, *range(len(labels), len(answers))]
    counts = counts[np.ix_(kept, columns)]
    shares = counts / np.where(totals > 0, totals, 1)[kept, None]
    names = short_names([answers[code] for code in columns], 26)

    size = FONT_SIZE if len(names) <= _MOST_WITH_COUNTS else 6.4
    longest = max(text_width(name, size) for name in names)
    left, cell = MARGIN + 22 + longest, 8.0
    if len(names) <= _MOST_WITH_COUNTS:
        widest = text_width(count(counts.max()), 8) + 2 if len(names) < 10 else 0
        cell = float(np.clip((WIDTH - left - MARGIN) // len(names), max(20, widest), 72))
    across, down, upright = cell * len(names), cell * len(kept), longest <= cell - 2
    below = 10 + (size if upright else longest)
    chart = Chart(title, subtitle, down + below + 30, width=max(left + across + MARGIN, WIDTH))
    top, bottom = chart.top, chart.top + down

    # It is drawn on the page: axes, with a tick for each class, would cost each fold far more.
    _shade(chart, shares, np.array([left, top]), cell, colour)
    for place, name in enumerate(names):
        middle = cell * (place + 0.5)
        if place < len(kept):
            chart.write(left - 6, top + middle, name, ha="right", size=size)
        if upright:
            chart.write(left + middle, bottom + 10, name, ha="center", size=size)
        else:
            chart.write(left + middle, bottom + 6, name, ha="right", size=size, rotation=90)
    chart.write(MARGIN + 4, top + down / 2, "actual", color=MUTED, ha="center", rotation=90)
    chart.write(left + across / 2, bottom + below + 12, "predicted", color=MUTED, ha="center")
    if len(names) <= _MOST_WITH_COUNTS:
        is_dark = np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) < 0.52
        for row, column in np.argwhere(counts if len(names) > 5 else counts >= 0).tolist():
            text = count(counts[row, column])
            ink = "white" if is_dark and shares[row, column] > 0.55 else INK
            fitting = round(min(11, 0.48 * cell, (cell - 2) * FONT_SIZE / text_width(text)), 1)
            x, y = left + cell * (column + 0.5), top + cell * (row + 0.5)
            chart.write(x, y, text, color=ink, ha="center", size=fitting)
    return chart


def _shade(chart: Chart, shares: np.ndarray, corner: np.ndarray, cell: float, colour: str) -> None:
    """The cells and their grid. One path for all the cells of a shade keeps the file small."""
    shades = np.ceil(np.sqrt(shares) * _SHADES) / _SHADES  # the root keeps rare mistakes visible
    for shade in np.unique(shades[shades > 0]):
        cells = np.argwhere(shades == shade)[:, ::-1]
        squares = Path.make_compound_path_from_polys(corner + cell * (cells[:, None] + _SQUARE))
        fill = colour, min(shade, 1) ** 1.3  # summed weights can round to just over 1
        chart.add_artist(PathPatch(squares, facecolor=fill, linewidth=0, transform=chart.page))
    step = 1 if len(shares) <= _MOST_WITH_COUNTS else 5
    for order, (size, length) in ((1, shares.shape), (-1, shares.shape[::-1])):
        rules = cell * np.append(np.arange(0, size, step), size)
        x, y = (np.tile([0, cell * length, np.nan], len(rules)), np.repeat(rules, 3))[::order]
        chart.line(corner[0] + x, corner[1] + y, color=GRID, linewidth=0.6)


@styled()
def residual_chart(title: str, rows: str, scored: Scored, colour: str) -> Chart:
    """The residuals against the predictions."""
    y_pred = scored.predicted.y_pred
    residuals = scored.y_true - y_pred
    subtitle, shown = f"{len(scored):,} {rows}. Nearer the line is better.", np.arange(len(scored))
    if len(scored) > _MOST_POINTS:
        drawn = np.random.default_rng(0).choice(len(scored), _MOST_POINTS, replace=False)
        shown = np.union1d(drawn, np.argpartition(-np.abs(residuals), _EXTREMES)[:_EXTREMES])
        subtitle += f" Drawn: a random {_MOST_POINTS:,} and the {_EXTREMES} worst."
    chart, axes = xy_chart(title, subtitle, "predicted", "actual − predicted")
    opacity = 0.8 if len(shown) < 200 else 0.4
    axes.plot(y_pred[shown], residuals[shown], "o", color=colour, alpha=opacity, mew=0, ms=3.5)
    axes.axhline(0, color=INK, linewidth=0.8)
    return chart
