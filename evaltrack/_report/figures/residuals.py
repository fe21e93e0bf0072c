"""Residuals against predictions, for regression."""

import numpy as np

from evaltrack._metrics.scored import Scored
from evaltrack._report.colours import INK
from evaltrack._report.figures.chart import WIDTH, Chart

_MOST_POINTS = 1200
_EXTREMES = 30


def residual_chart(title: str, rows: str, scored: Scored, colour: str) -> Chart:
    predicted = scored.predicted.values
    residuals = scored.actual - predicted
    subtitle, shown = f"{len(scored):,} {rows}. Nearer the line is better.", np.arange(len(scored))
    if len(scored) > _MOST_POINTS:
        drawn = np.random.default_rng(0).choice(len(scored), _MOST_POINTS, replace=False)
        shown = np.union1d(drawn, np.argpartition(-np.abs(residuals), _EXTREMES)[:_EXTREMES])
        subtitle += f" Drawn: a random {_MOST_POINTS:,} and the {_EXTREMES} worst."
    chart = Chart(title, subtitle, WIDTH, 240)
    axes = chart.panel("predicted", "actual − predicted")
    opacity = 0.8 if len(shown) < 200 else 0.4
    axes.plot(predicted[shown], residuals[shown], "o", color=colour, alpha=opacity, mew=0, ms=3.5)
    axes.axhline(0, color=INK, linewidth=0.8)
    return chart
