"""The score along each range of a search, and for each value that is listed beside them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evaltrack._metrics.metric import Metric
from evaltrack._record.record import Searched, Tuning
from evaltrack._report.figures.chart import AXIS_ROOM, MARGIN, Chart, Key, line_style, use_log_x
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
    first = None
    for number, panel in enumerate(panels):
        row, column = divmod(number, across)
        left = AXIS_ROOM + column * (width + _GAP)
        axes = chart.panel(panel.label, measure(metric), left, width)
        _move_to_row(chart, axes, row)
        first = first or axes
        if axes is not first:
            axes.sharey(first)
        if column:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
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


def _move_to_row(chart: Chart, axes: Axes, row: int) -> None:
    """A panel begins as high as the whole chart."""
    height, down = _ROW - _BELOW, chart.points[1]
    box, bottom = axes.get_position(), chart.top + 2 + row * _ROW + height
    axes.set_position((box.x0, 1 - bottom / down, box.width, height / down))
    axes.xaxis.set_label_coords(0.5, -22 / height)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _set_scale(axes: Axes, panel: _Panel, width: float) -> None:
    if panel.listed is not None:
        ticks = range(0, len(panel.listed), math.ceil(len(panel.listed) / _MOST_TICKS))
        names = short_names([text.strip("'") for text in panel.listed], int(width / len(ticks) / 5))
        # Text between dollars would be read as a formula.
        axes.set_xticks(ticks, [names[tick] for tick in ticks], parse_math=False)
        axes.set_xlim(-0.5, len(panel.listed) - 0.5)
        return
    places = panel.places[np.isfinite(panel.places)]
    low, high = places.min(), places.max()
    if panel.log and high > 4 * low:
        use_log_x(axes, low, high)
        ticks_of_log = axes.get_xticks()
        axes.set_xticks(ticks_of_log[:: math.ceil(len(ticks_of_log) * 34 / width)])
    elif panel.log:  # too short for the round numbers of a log scale
        axes.set_xlabel(panel.label.removesuffix(" (log scale)"))
    elif (places == places.round()).all():
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
