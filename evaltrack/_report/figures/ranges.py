"""The score along each range of a search, and for each value that is listed beside them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evaltrack._metrics.metric import Metric
from evaltrack._record.record import Searched, Tuning
from evaltrack._report.figures.chart import AXIS_ROOM, MARGIN, Chart, Key, line_style, use_log_x
from evaltrack._report.figures.panel import Panel
from evaltrack._report.text import short_names, shortened
from evaltrack._report.wording import measure, tuning_caution

_ACROSS = 3
_ROW = 200.0
_BELOW = 46.0  # for a panel's ticks and label
_GAP = 20.0
_MOST_TICKS = 6


class _Panel(NamedTuple):
    label: str
    places: np.ndarray  # NaN for a candidate that is not in it
    log: bool = False
    listed: list[str] | None = None


def ranges_chart(title: str, tuning: Tuning, metric: Metric, colour: str) -> Chart:
    scores = tuning.candidates["score"].to_numpy(float)
    is_final = np.arange(len(scores)) == tuning.final
    was_chosen = tuning.candidates["times_chosen"].to_numpy() > 0
    kinds = [
        (Key("final values", colour, "", "D"), is_final, 7),
        (Key("chosen by a fold", colour, "", "o"), was_chosen & ~is_final, 4.5),
        (Key("other candidates", colour, "", "o", True), ~was_chosen & ~is_final, 4.5),
    ]
    panels = [panel for argument in tuning.searched for panel in _panels(argument)]
    subtitle = f"{len(scores):,} candidates. {tuning_caution(tuning)}"
    if failed := np.isnan(scores).sum():
        subtitle += f" Not shown, for want of a score: {failed:,}."
    across, rows = min(len(panels), _ACROSS), math.ceil(len(panels) / _ACROSS)
    width = {1: 320, 2: 210}.get(across, 175)
    whole = AXIS_ROOM + across * (width + _GAP) + MARGIN
    keys = [key for key, which, _ in kinds if which.any()]
    chart = Chart(title, subtitle, whole, _ROW * rows, keys)
    for number, panel in enumerate(panels):
        row, column = divmod(number, across)
        left = AXIS_ROOM + column * (width + _GAP)
        axes = chart.panel(panel.label, measure(metric), left, width)
        axes.top, axes.height = chart.top + 2 + row * _ROW, _ROW - _BELOW
        axes.y.bins, axes.y.values = 5, chart.panels[0].y.values  # so they all have one scale
        if column:
            axes.y.label, axes.y.has_numbers = "", False
        for key, which, size in reversed(kinds):
            axes.plot(panel.places[which], scores[which], ms=size, **line_style(key))
        _set_scale(axes, panel, width)
    return chart


def _panels(argument: Searched) -> Iterator[_Panel]:
    name, values = shortened(argument.name, 26), argument.values
    numbers = np.array([np.nan if isinstance(value, str | None) else value for value in values])
    if np.isfinite(numbers).any():
        log = argument.log and np.nanmin(numbers) > 0
        yield _Panel(name + " (log scale)" * bool(log), numbers, log)
    if any(isinstance(value, str) for value in values):
        texts = [value if isinstance(value, str | None) else "range" for value in values]
        listed = list(dict.fromkeys(text for text in texts if text is not None))
        places = np.array([np.nan if text is None else listed.index(text) for text in texts])
        yield _Panel(name, places, listed=listed)


def _set_scale(axes: Panel, panel: _Panel, width: float) -> None:
    if panel.listed is not None:
        ticks = range(0, len(panel.listed), math.ceil(len(panel.listed) / _MOST_TICKS))
        names = short_names([text.strip("'") for text in panel.listed], int(width / len(ticks) / 5))
        axes.x.listed = {tick: names[tick] for tick in ticks}
        axes.set_xlim(-0.5, len(panel.listed) - 0.5)
        return
    places = panel.places[np.isfinite(panel.places)]
    low, high = places.min(), places.max()
    if panel.log and high > 4 * low:
        use_log_x(axes, low, high)
        of_log = list((axes.x.listed or {}).items())
        axes.x.listed = dict(of_log[:: math.ceil(len(of_log) * 34 / width)])
    elif panel.log:  # too short for the round numbers of a log scale
        axes.x.label = axes.x.label.removesuffix(" (log scale)")
    elif (places == places.round()).all():
        axes.x.bins, axes.x.whole = 5, True
