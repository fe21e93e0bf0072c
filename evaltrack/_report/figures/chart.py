"""A figure that is laid out by hand, in points: matplotlib's layout costs more than its drawing."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Transform

from evaltrack._report.colours import INK, MUTED
from evaltrack._report.figures.style import FONT_SIZE, styled
from evaltrack._report.figures.svg import TextRenderer, text_width
from evaltrack._report.text import visible

WIDTH = 300.0  # at this width the text can be read on a phone, and two fit across a page
MARGIN = 12.0
AXIS_ROOM = 58.0  # beside an axis, for its ticks and label
_BELOW_AXES = 42.0
_LINE = 14.0
_TITLE_SIZE = 11.0


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    colour: str = INK
    align: str = "left"
    size: float = FONT_SIZE
    angle: float = 0
    weight: str = "normal"


class Key(NamedTuple):
    """An entry of the legend."""

    text: str
    colour: str
    line: str = "-"
    marker: str = ""
    hollow: bool = False


class _Labels(Artist):
    """Any number of texts as one artist. A matplotlib Text for each costs fifty times as much."""

    zorder = 10

    def __init__(self, place: Transform) -> None:
        super().__init__()
        self.place = place
        self.labels: list[Label] = []

    def draw(self, renderer: Any) -> None:
        for x, y, text, colour, align, size, angle, weight in self.labels:
            x += 0.35 * size * math.sin(math.radians(angle))
            y += 0.35 * size * math.cos(math.radians(angle))
            if isinstance(renderer, TextRenderer):
                renderer.write(x, y, text, size, colour, align, angle, weight)
                continue
            look: dict[str, Any] = {"color": colour, "ha": align, "size": size, "weight": weight}
            turned: dict[str, Any] = {"rotation": angle, "rotation_mode": "anchor"}
            Text(x, y, text, transform=self.place, figure=self.figure, **look, **turned).draw(
                renderer
            )


class Chart(Figure):
    """Places are in points from the top left. Build one inside `styled()`."""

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
        super().__init__((self.points[0] / 72, self.points[1] / 72), dpi=144)
        flipped = Affine2D().scale(1 / self.points[0], -1 / self.points[1]).translate(0, 1)
        self.place = flipped + self.transFigure
        lettering = _Labels(self.place)
        self.add_artist(lettering)
        self.labels = lettering.labels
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
        self.add_artist(Line2D(x, y, transform=self.place, **style))

    def box(self, left: float, top: float, width: float, height: float) -> Axes:
        across, down = self.points
        return self.add_axes(
            (left / across, 1 - (top + height) / down, width / across, height / down)
        )

    def panel(
        self,
        x_label: str,
        y_label: str = "",
        left: float = AXIS_ROOM,
        width: float | None = None,
        title: str = "",
        row: tuple[int, int] = (0, 1),
    ) -> Axes:
        """Axes that fill the height, or one `row` of so many. A y scale needs a `y_label`."""
        width = width or self.points[0] - left - 2 * MARGIN
        share, heading = (self.points[1] - self.top) / row[1], 18 if title else 2
        top, height = self.top + share * row[0] + heading, share - heading - _BELOW_AXES
        axes = self.box(left, top, width, height)
        if title:
            axes.set_title(title)
        _scale(axes.xaxis, x_label, (0.5, -22 / height), int(width // 45))
        if y_label:
            _scale(axes.yaxis, y_label, (-(AXIS_ROOM - 16) / width, 0.5), int(height // 32))
        else:
            axes.yaxis.set_visible(False)
            axes.spines["left"].set_visible(False)
        return axes

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def svg(self) -> bytes:
        with styled():
            dpi, self.dpi = self.dpi, 72
            try:
                renderer = TextRenderer(*self.points)
                super().draw(renderer)
            finally:
                self.dpi = dpi
            return renderer.document().encode()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def line_style(key: Key) -> dict[str, Any]:
    return {
        "color": key.colour,
        "linestyle": key.line,
        "marker": key.marker,
        "markerfacecolor": "white" if key.hollow else key.colour,
    }


def rows_chart(
    title: str, subtitle: str, names: Sequence[str], x_label: str, key: Sequence[Key] = ()
) -> tuple[Chart, Axes]:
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


def use_log_x(axes: Axes, low: float, high: float) -> None:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 200 else (1,)
    axes.set_xscale("log")
    ticks = [step * 10.0**power for power in powers for step in steps]
    axes.xaxis.set_major_locator(FixedLocator([t for t in ticks if low / 1.1 <= t <= high * 1.1]))
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    axes.xaxis.set_minor_locator(NullLocator())


def _scale(axis: Axis, label: str, place: tuple[float, float], ticks: int) -> None:
    axis.set_label_text(visible(label))
    axis.set_label_coords(*place)
    axis.set_major_locator(MaxNLocator(max(ticks, 4), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.grid(True)


def _tick(value: float, _: object = None) -> str:
    text = f"{value:,.8g}"
    for size, suffix in ((1e5, "k"), (1e6, "M"), (1e9, "G")):
        if size <= abs(value) < 1e12:
            text = f"{value / (1e3 if suffix == 'k' else size):.8g}{suffix}"
    return text.replace("-", "−")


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
