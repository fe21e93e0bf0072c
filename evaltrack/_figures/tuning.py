"""The scores of a search's candidates: one by one, or along each range that was searched."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from evaltrack._display.text import short_names, shortened
from evaltrack._display.wording import measure, tuning_caution
from evaltrack._figures.chart import (
    WIDTH,
    Chart,
    Key,
    rows_chart,
    styled,
    text_width,
    use_log_x,
)
from evaltrack._metrics.metric import Metric
from evaltrack._record.record import Searched, Tuning

_MOST_CANDIDATES = 25
_MOST_TICKS = 6


class _Panel(NamedTuple):
    """The candidates' values of one argument: its numbers, or the places of its listed values."""

    label: str
    places: np.ndarray  # NaN for a candidate that is not in it
    log: bool = False
    listed: list[str] | None = None


@styled()
def tuning_chart(title: str, tuning: Tuning, metric: Metric, colour: str) -> Chart:
    """Each candidate's score, and how often the folds chose it."""
    if tuning.searched:
        return _ranges_chart(title, tuning, metric, colour)
    candidates = tuning.candidates
    scores = candidates["score"].to_numpy(float)
    is_final = np.arange(len(scores)) == tuning.final
    shown = np.sort(np.lexsort((-metric.sign * scores, ~is_final))[:_MOST_CANDIDATES])
    subtitle = f"In brackets: how often it was chosen. {tuning_caution(tuning)}"
    if len(shown) < len(scores):
        subtitle += f" The best {len(shown)} of {len(scores):,} candidates."
    values = short_names(candidates["values"].iloc[shown].tolist(), 48)
    times = candidates["times_chosen"].iloc[shown]
    names = [f"{text} ({count:g}×)" for text, count in zip(values, times, strict=True)]
    keys = [Key("final values", colour, "", "o"), Key("other candidates", colour, "", "o", True)]
    chart, axes = rows_chart(title, subtitle, names, measure(metric), keys)
    for key, chosen in zip(keys, (is_final[shown], ~is_final[shown]), strict=True):
        axes.plot(scores[shown][chosen], np.flatnonzero(chosen), ms=6, **key.style)
    return chart


def _ranges_chart(title: str, tuning: Tuning, metric: Metric, colour: str) -> Chart:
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
    rows, columns = math.ceil(len(panels) / 2), min(len(panels), 2)
    keys = [key for key, which, _ in kinds if which.any()]
    chart = Chart(title, subtitle, 210 * rows, keys, WIDTH * columns)
    for number, panel in enumerate(panels):
        axes = chart.panel(panel.label, measure(metric))
        chart.put(axes, rows, columns, number)
        if number:
            axes.sharey(chart.axes[0])
        for key, which, size in reversed(kinds):
            axes.plot(panel.places[which], scores[which], ms=size, **key.style)
        if panel.listed:
            _name_ticks(axes, panel.listed)
        elif panel.log:
            use_log_x(axes)
        else:
            axes.locator_params("x", integer=not np.nansum(panel.places % 1))
    return chart


def _panels(argument: Searched) -> Iterator[_Panel]:
    name, values = shortened(argument.name, 26), argument.values
    numbers = np.array([np.nan if isinstance(value, str | None) else value for value in values])
    if np.isfinite(numbers).any():
        log = argument.log and 0 < 4 * np.nanmin(numbers) < np.nanmax(numbers)
        yield _Panel(name + " (log scale)" * bool(log), numbers, log)
    if any(isinstance(value, str) for value in values):
        texts = [value if isinstance(value, str | None) else "range" for value in values]
        listed = list(dict.fromkeys(text for text in texts if text is not None))
        places = np.array([np.nan if text is None else listed.index(text) for text in texts])
        yield _Panel(name, places, listed=listed)


def _name_ticks(axes: Axes, values: list[str]) -> None:
    """Name a few of the listed values, cut short until they stand apart."""
    step = math.ceil(len(values) / _MOST_TICKS)
    room = 0.6 * WIDTH * min(step / len(values), 0.7)
    for most in range(26, 4, -1):
        names = short_names([text.strip("'") for text in values], most)[::step]
        if max(map(text_width, names)) <= room:
            break
    axes.set_xticks(range(0, len(values), step), names)
    axes.set_xlim(-0.5, len(values) - 0.5)
