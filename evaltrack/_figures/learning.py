"""Learning curves: the metric against the number of training rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evaltrack._display.wording import measure
from evaltrack._figures.chart import Chart, Key, styled, use_log_x, xy_chart
from evaltrack._metrics.curves import Step, by_size
from evaltrack._metrics.metric import Metric

_MOST_MARKERS = 15


class Curve(NamedTuple):
    """One line of a learning curve's figure."""

    key: Key
    table: pd.DataFrame  # `size` and `column`, and `repeat` and `fold` if it holds several folds
    column: str = "test"
    band: bool = False
    ahead: Sequence[Step] = ()  # the forecast from its end


def own_curves(table: pd.DataFrame, colour: str, ahead: Sequence[Step] = ()) -> list[Curve]:
    return [
        Curve(Key("scored on test rows", colour, marker="o"), table, band=True, ahead=ahead),
        Curve(Key("on all training rows, fitted on or not", colour, "--"), table, "train"),
        Curve(Key("on only the rows it was fitted on", colour, ":"), table, "seen"),
    ]


@styled()
def learning_chart(title: str, curves: Sequence[Curve], metric: Metric) -> Chart | None:
    """The curves that have any score, in one figure."""
    summaries = [(c, _over_folds(c.table, c.column)) for c in curves if c.column in c.table]
    summaries = [(curve, lines) for curve, lines in summaries if np.isfinite(lines[1]).any()]
    if not summaries:
        return None
    banded = any(curve.band and (lines[2] < lines[3]).any() for curve, lines in summaries)
    subtitle = "Models are fitted on more and more rows. If the score on test rows is still "
    subtitle += "improving at the end, more rows would help."
    if banded:
        subtitle += " Lines are means over folds, and a band spans their middle 80%."
    keys = [curve.key for curve, _ in summaries]
    keys += [_forecast_key(curve) for curve, _ in summaries if curve.ahead]
    further = [step.times * lines[0, -1] for curve, lines in summaries for step in curve.ahead]
    sizes = np.unique(np.concatenate([further, *(lines[0] for _, lines in summaries)]))
    geometric = len(sizes) > 2 and sizes[-1] > 8 * sizes[0] and np.median(sizes) < 0.4 * sizes[-1]
    x_label = "rows in each fit" + " (log scale)" * bool(geometric)
    chart, axes = xy_chart(title, subtitle, x_label, measure(metric), keys)
    if geometric:
        use_log_x(axes)
    for curve, (size, mean, low, high) in summaries:
        if curve.band and banded:
            axes.fill_between(size, low, high, color=curve.key.colour, alpha=0.14, linewidth=0)
        axes.plot(size, mean, markevery=1 + len(size) // _MOST_MARKERS, **curve.key.style)
        if curve.ahead:
            _draw_forecast(axes, curve, size[-1], mean[-1])
    return chart


def _forecast_key(curve: Curve) -> Key:
    times = " and ".join(f"{step.times}×" for step in curve.ahead)
    return Key(f"forecast and range at {times} the rows", curve.key.colour, "-.", "o", hollow=True)


def _draw_forecast(axes: Axes, curve: Curve, size: float, score: float) -> None:
    times, _, values, lows, highs = np.array(curve.ahead).T
    axes.vlines(size * times, lows, highs, color=curve.key.colour, linewidth=1)
    style = _forecast_key(curve).style
    axes.plot([size, *size * times], [score, *values], markevery=slice(1, None), **style)


def _over_folds(table: pd.DataFrame, column: str) -> np.ndarray:
    """Four lines: the sizes, the mean at each, and the ends of the band."""
    sizes, values = table["size"].to_numpy(float), table[column].to_numpy(float)
    if len(np.unique(sizes)) == len(sizes):
        return np.array([sizes, values, values, values])[:, np.argsort(sizes)]
    points = by_size(table)
    scores = points[column]
    return np.array([points["size"].mean(), scores.mean(), *map(scores.quantile, (0.1, 0.9))])
