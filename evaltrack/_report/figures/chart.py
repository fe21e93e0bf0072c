"""A figure as plain data, laid out by hand in points.

matplotlib would take ten times as long to draw it, so it is loaded only by `as_figure`.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from evaltrack._report.colours import MUTED
from evaltrack._report.figures.marks import Area, Label, Line
from evaltrack._report.figures.panel import Panel
from evaltrack._report.figures.scale import Scale, numbered
from evaltrack._report.figures.style import FONT_SIZE
from evaltrack._report.figures.svg import Drawing, text_width
from evaltrack._report.text import visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 300.0  # at this width the text can be read on a phone, and two fit across a page
MARGIN = 12.0
AXIS_ROOM = 58.0  # beside an axis, for its ticks and label
_BELOW_AXES = 42.0
_LINE = 14.0
_TITLE_SIZE = 11.0


class Key(NamedTuple):
    """An entry of the legend."""

    text: str
    colour: str
    line: str = "-"
    marker: str = ""
    hollow: bool = False


class Chart:
    """Places are in points from the top left."""

    for_phone: "Callable[[], Chart] | None" = None  # draws a wide figure again, narrower

    def __init__(
        self, title: str, subtitle: str, width: float, height: float, key: Sequence[Key] = ()
    ) -> None:
        """`height` is that of the part below the heading and the legend, which starts at `top`."""
        room = width - 2 * MARGIN
        titles = _wrapped(visible(title), room * FONT_SIZE / _TITLE_SIZE / 1.05)
        subtitles = _wrapped(visible(subtitle), room)
        below_title = MARGIN + 7 + _LINE * len(titles)
        key_places = _flowed([30 + text_width(entry.text, FONT_SIZE) for entry in key], room)
        key_top = below_title + 1 + _LINE * len(subtitles)
        self.top = key_top + (_LINE * (key_places[-1][1] + 1) + 4 if key else 0)
        self.points = (math.ceil(width), math.ceil(self.top + height))
        self.labels: list[Label] = []
        self.areas: list[Area] = []
        self.lines: list[Line] = []
        self.panels: list[Panel] = []
        self.description = visible(f"{title}. {subtitle}")
        for number, line in enumerate(titles):
            y = MARGIN + 5 + _LINE * number
            self.labels.append(Label(MARGIN, y, line, size=_TITLE_SIZE, weight="bold"))
        for number, line in enumerate(subtitles):
            self.labels.append(Label(MARGIN, below_title + _LINE * number, line, MUTED))
        for entry, (x, row) in zip(key, key_places, strict=True):
            self._add_key(entry, MARGIN + x, key_top + 3 + _LINE * row)

    def _add_key(self, entry: Key, x: float, y: float) -> None:
        self.line(
            [x, x + 8, x + 16],
            [y] * 3,
            markevery=[1],
            ms=9 if entry.marker == "|" else 5,
            **line_style(entry),
        )
        self.labels.append(Label(x + 20, y, entry.text))

    def line(self, x: Any, y: Any, **style: Any) -> None:
        self.lines.append(Line.of(x, y, **style))

    def panel(
        self,
        x_label: str,
        y_label: str = "",
        left: float = AXIS_ROOM,
        width: float | None = None,
        title: str = "",
        row: tuple[int, int] = (0, 1),
    ) -> Panel:
        """Axes that fill the height, or one `row` of so many. A y scale needs a `y_label`."""
        width = width or self.points[0] - left - 2 * MARGIN
        share, heading = (self.points[1] - self.top) / row[1], 18 if title else 2
        top, height = self.top + share * row[0] + heading, share - heading - _BELOW_AXES
        x = Scale(visible(x_label), max(int(width // 45), 4))
        y = Scale(visible(y_label), max(int(height // 32), 4))
        self.panels.append(Panel(left, top, width, height, x, y, title, bool(y_label)))
        return self.panels[-1]

    def svg(self) -> bytes:
        drawing = Drawing(*self.points)
        for panel in self.panels:
            drawing.panel(panel)
        drawing.marks(self.areas, self.lines, self.labels)
        return drawing.document().encode()

    def as_figure(self) -> "Figure":
        from evaltrack._report.figures.figure import ChartFigure

        return ChartFigure(self.points, self.panels, self.areas, self.lines, self.labels)


def line_style(key: Key) -> dict[str, Any]:
    return {
        "color": key.colour,
        "linestyle": key.line,
        "marker": key.marker,
        "markerfacecolor": "white" if key.hollow else key.colour,
    }


def rows_chart(
    title: str, subtitle: str, names: Sequence[str], x_label: str, key: Sequence[Key] = ()
) -> tuple[Chart, Panel]:
    """A line for each name: line i is at y = i, and the first is on top."""
    left = MARGIN + 8 + max(text_width(name, FONT_SIZE) for name in names)
    step, x, rise, align = 26 if len(names) < 9 else 18, left - 8, 0, "right"
    if left > 0.4 * WIDTH:  # long names stand above their lines, which keep the whole width
        left, step, x, rise, align = 2 * MARGIN, 34, MARGIN, 14, "left"
    chart = Chart(title, subtitle, WIDTH, step * len(names) + rise / 2 + _BELOW_AXES + 2, key)
    axes = chart.panel(x_label, left=left)
    axes.set_ylim(len(names) - 0.5, -0.5 - rise / 2 / step)
    chart.labels += [
        Label(x, chart.top + 2 + step * (row + 0.5) - rise / 2, name, align=align)
        for row, name in enumerate(names)
    ]
    return chart, axes


def use_log_x(axes: Panel, low: float, high: float) -> None:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 200 else (1,)
    ticks = [step * 10.0**power for power in powers for step in steps]
    axes.x.log = True
    axes.x.listed = numbered([tick for tick in ticks if low / 1.1 <= tick <= high * 1.1])


def _flowed(widths: Sequence[float], room: float) -> list[tuple[float, int]]:
    """The place of each item when they run from left to right: its x and its row."""
    places, x, row = [], 0.0, 0
    for width in widths:
        if x and x + width > room:
            x, row = 0.0, row + 1
        places.append((x, row))
        x += width + 4
    return places


def _wrapped(text: str, room: float) -> list[str]:
    words, lines = text.split(), dict[int, list[str]]()
    places = _flowed([text_width(word, FONT_SIZE) - 1 for word in words], room)
    for word, (_, row) in zip(words, places, strict=True):
        lines.setdefault(row, []).append(word)
    return [" ".join(line) for line in lines.values()]
