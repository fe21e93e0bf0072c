"""What all figures share: their style, heading, legend, axes and ticks, and how they become SVG.

Lengths are in points. Margins come from the measured widths of a few texts, since matplotlib's
constrained layout would lay out every figure several times over.
"""

import contextlib
import functools
import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation, blended_transform_factory

from evaltrack._display.blocks import Picture
from evaltrack._display.colours import BASELINE, GRID, INK, MUTED
from evaltrack._display.text import pieces, visible

WIDTH = 300.0  # at this width the text can be read on a phone, and two fit across a page
MARGIN = 12.0
FONT_SIZE = 9.0
_HEIGHT = 230.0
_LINE = 12.0  # of text
_OVERHANG = 22.0  # the room at each end of an x axis for half of a tick's label
_BELOW_AXES = 30.0  # for the ticks and the margin, without the label
_WIDEST_NAME = 130.0
_TALLEST = 600  # of the rows of a chart that shares a printed page with its heading

_DRAWING = "axes|figure|font|grid|lines|markers|patch|path|savefig|svg|text|[xy](axis|tick)"
_STYLE: dict[Any, Any] = {
    **{k: v for k, v in matplotlib.rcParamsDefault.items() if re.match(_DRAWING, k)},
    # It comes with matplotlib, and is wider than the fonts that a viewer may show in its place.
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "lines.markersize": 4,
    "axes.labelcolor": INK,
    "axes.edgecolor": BASELINE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.titley": 1.0,  # a fixed place spares matplotlib a layout pass
    "grid.color": GRID,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.major.pad": 2.5,
    "ytick.major.pad": 1.5,
    "svg.fonttype": "none",  # text stays text, so any script displays in the viewer's fonts
    "svg.hashsalt": "evaltrack",  # the same figure gives the same bytes
}
_LOCK = threading.RLock()
_spare: dict[tuple[str, str], "Chart"] = {}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Our style in place of the user's. rcParams are global, so threads take turns."""
    with _LOCK:
        # The viewer's fonts supply the glyphs. Unlike `catch_warnings`, this is safe among threads.
        missing = "Glyph .* missing from|Matplotlib currently does not support"
        warnings.filterwarnings("ignore", missing, module=re.escape(__name__))
        changes = {k: v for k, v in _STYLE.items() if matplotlib.rcParams[k] != v}
        with matplotlib.rc_context(changes) if changes else contextlib.nullcontext():
            yield


class Key(NamedTuple):
    """An entry of the legend, and the look of the line that it names."""

    text: str
    colour: str
    line: str = "-"
    marker: str = ""
    hollow: bool = False

    @property
    def style(self) -> dict[str, Any]:
        face = "white" if self.hollow else self.colour
        return {"color": self.colour, "ls": self.line, "marker": self.marker, "mfc": face}


class Chart(Figure):
    """A figure under a title, a subtitle and a legend. Make and fill it within `styled`.

    `height` is that of the part below the heading, which starts at `top`. The transform `page`
    takes points from the top left.
    """

    for_phone: "Callable[[], Chart] | None" = None  # gives a narrow form, and may use this one up
    reusable_for: tuple[str, str] | None = None  # the labels of an `xy_chart`

    def __init__(
        self,
        title: str,
        subtitle: str,
        height: float,
        keys: Sequence[Key] = (),
        width: float = WIDTH,
    ) -> None:
        super().__init__(dpi=144)
        corner = ScaledTranslation(0, 1, self.transFigure)  # type: ignore[arg-type]
        self.page = Affine2D().scale(1 / 72, -1 / 72) + self.dpi_scale_trans + corner
        self.lay_out(title, subtitle, height, keys, width)

    def lay_out(
        self, title: str, subtitle: str, height: float, keys: Sequence[Key], width: float
    ) -> None:
        """Clear the page but for its axes, write the heading, and size the figure to hold it."""
        self._width, self._height = math.ceil(width), height
        self.description = visible(f"{title}. {subtitle}")
        for artist in (*self.texts, *self.artists):
            artist.remove()
        y = MARGIN
        for words, size, weight, colour in (
            (title, 11, "bold", INK),
            (subtitle, 9, "normal", MUTED),
        ):
            for line in wrapped(words, self._width - 2 * MARGIN, size, weight):
                self.write(MARGIN, y + size / 2, line, size=size, weight=weight, color=colour)
                y += size + 4
        self.top = self._write_legend(keys, y + 7) + 10 if keys else y + 4
        self.points = self._width, math.ceil(self.top + self._height)
        self.set_size_inches(self.points[0] / 72, self.points[1] / 72)

    def _write_legend(self, keys: Sequence[Key], y: float) -> float:
        """Keys that run on like words, from the line at `y` to the line that is returned.

        matplotlib's `Legend` does not wrap to a width, and costs several times as much.
        """
        x, right = MARGIN, self._width - MARGIN
        for key in keys:
            if x > MARGIN and x + 20 + text_width(key.text) > right:
                x, y = MARGIN, y + _LINE + 1
            size = 9 if key.marker == "|" else 5
            self.line([x, x + 8, x + 16], [y] * 3, markevery=[1], ms=size, **key.style)
            for number, line in enumerate(wrapped(key.text, right - MARGIN - 20)):
                y += _LINE if number else 0
                self.write(x + 20, y, line)
            x += 32 + text_width(key.text)
        return y

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        """A line of text on the page, with its middle at `y`."""
        self.text(x, y, text, transform=self.page, va="center", rotation_mode="anchor", **style)

    def line(self, x: Any, y: Any, **style: Any) -> None:
        """A line on the page."""
        self.add_artist(Line2D(x, y, transform=self.page, **style))

    def panel(self, x_label: str, y_label: str = "", title: str = "") -> Axes:
        """Axes that fill the chart, until `put` moves them. A y axis needs a `y_label`."""
        axes = self.add_axes((0, 0, 1, 1), xlabel=visible(x_label), ylabel=visible(y_label))
        axes.set_title(title, loc="left", size=FONT_SIZE, weight="bold")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(_Ticks())
            axis.set_major_formatter(FuncFormatter(_tick_text))
        axes.yaxis.set_visible(bool(y_label))
        axes.spines["left"].set_visible(bool(y_label))
        self.put(axes)
        return axes

    def put(
        self, axes: Axes, rows: int = 1, columns: int = 1, cell: int = 0, indent: float = _OVERHANG
    ) -> None:
        """Move axes to one cell of a grid. Without a y axis, they start at `indent`."""
        x_label, y_label = (" ".join(s.split()) for s in (axes.get_xlabel(), axes.get_ylabel()))
        width, height = self._width / columns, self._height / rows
        left, bottom = width * (cell % columns), height * (rows - 1 - cell // columns)
        x_lines = wrapped(x_label, width - (70 if y_label else indent))
        below = _BELOW_AXES + _LINE * len(x_lines)
        height -= below + (20 if axes.get_title("left") else 6)
        y_lines = wrapped(y_label, height)
        indent = MARGIN + 6 + _LINE * len(y_lines) if y_label else indent
        box = Bbox.from_extents(left + indent, 0, left + width - _OVERHANG, height)
        axes.set_axes_locator(functools.partial(self._place, box.translated(0, bottom + below)))
        axes.set_xlabel("\n".join(x_lines))
        axes.set_ylabel("\n".join(y_lines))
        # Labels at fixed places spare matplotlib measuring the ticks again.
        axes.xaxis.set_label_coords(0.5, -21 / height)
        across = blended_transform_factory(self.page, axes.transAxes)
        axes.yaxis.set_label_coords(left + indent - 8, 0.5, across)

    def _place(self, box: Bbox, axes: Axes, renderer: object) -> Bbox:
        """The place of the axes: `box`, less the room that the numbers of the y axis take."""
        ticks = axes.get_yticks() if axes.yaxis.get_visible() else np.empty(0)
        numbers = max((text_width(_tick_text(tick)) for tick in ticks), default=0)
        return Bbox((box.get_points() + np.array([(numbers, 0), (0, 0)])) / self.points)

    def draw(self, renderer: Any) -> None:
        with styled():  # ticks are made only now, perhaps in the user's own `savefig`
            super().draw(renderer)

    def svg(self) -> bytes:
        """What `savefig` gives, but sooner."""
        file, nothing = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with styled():
            dpi, self.dpi = self.dpi, 72
            renderer = _Renderer(*self.points, file, image_dpi=dpi, metadata=nothing)
            super().draw(renderer)
            renderer.finalize()
            self.dpi = dpi
        drawing = file.getvalue()
        return drawing[drawing.index("<svg") :].encode()  # without the address of a DTD

    def picture(self) -> Picture:
        wide = (self.svg(), self.description, *self.points)  # first, as `for_phone` may change it
        return Picture(*wide, self.for_phone().picture() if self.for_phone else None)

    def _repr_svg_(self) -> str:
        return self.svg().decode()

    def release(self) -> None:
        """Let `xy_chart` draw on this figure again. The caller must be done with it."""
        if self.reusable_for:
            _spare[self.reusable_for] = self


class _Renderer(RendererSVG):
    """It measures a text once for all figures. Those of the folds have much the same words."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        return _extent(s, prop.get_size_in_points(), prop.get_weight())


def xy_chart(
    title: str, subtitle: str, x_label: str, y_label: str, keys: Sequence[Key] = ()
) -> tuple[Chart, Axes]:
    """A chart with one pair of axes.

    Making axes and ticks is half of a figure's cost, and every fold has the same. So a released
    chart with the same labels is emptied and used again.
    """
    if chart := _spare.pop((x_label, y_label), None):
        chart.lay_out(title, subtitle, _HEIGHT, keys, WIDTH)
        (axes,) = chart.axes
        for artist in (*axes.lines, *axes.collections):
            artist.remove()
        axes.relim()
        axes.set_autoscale_on(True)
        return chart, axes
    chart = Chart(title, subtitle, _HEIGHT, keys)
    chart.reusable_for = x_label, y_label
    return chart, chart.panel(x_label, y_label)


def rows_chart(
    title: str,
    subtitle: str,
    names: Sequence[str],
    x_label: str,
    keys: Sequence[Key] = (),
    is_narrow: bool = False,
) -> tuple[Chart, Axes]:
    """A chart with a row for each name: row i is at y = i, and the first is on top.

    One that paper would cut from its axis is made wider instead, unless it `is_narrow`.
    """
    labels = [wrapped(name, _WIDEST_NAME) for name in names]
    widest, step = max(map(text_width, names)), 26 if len(names) < 9 else 18
    step = max(step, int(_LINE * max(map(len, labels)) + 6))
    if step * len(names) > _TALLEST and not is_narrow:
        labels, step = [[visible(name)] for name in names], max(12, _TALLEST // len(names))
    else:
        widest = min(widest, _WIDEST_NAME)
    indent, width = MARGIN + 10 + widest, WIDTH + max(0, widest - _WIDEST_NAME)
    below = _BELOW_AXES + _LINE * len(wrapped(x_label, width - indent))
    chart = Chart(title, subtitle, 6 + step * len(names) + below, keys, width)
    axes = chart.panel(x_label)
    chart.put(axes, indent=indent)
    axes.set_ylim(len(names) - 0.5, -0.5)
    beside = blended_transform_factory(chart.page, axes.transData)
    for row, lines in enumerate(labels):
        axes.text(indent - 8, row, "\n".join(lines), transform=beside, ha="right", va="center")
    return chart, axes


def use_log_x(axes: Axes) -> None:
    """Put the x axis on a log scale, with plain numbers at its ticks."""
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(_Ticks())
    axes.xaxis.set_major_formatter(FuncFormatter(_tick_text))
    axes.xaxis.set_minor_locator(NullLocator())


class _Ticks(MaxNLocator):
    """Ticks at round numbers, thinned along an x axis until their labels stand apart."""

    axis: Any

    def __init__(self) -> None:
        super().__init__(6, steps=[1, 2, 5, 10])

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        ticks = np.asarray(self.tick_values(low, high))
        ticks[np.abs(ticks) < 1e-9 * (high - low)] = 0  # not 1e-17
        if self.axis.get_scale() == "log" and high > 5 * low:
            steps = (1, 2, 5) if high < 300 * low else (1,)
            ticks = np.asarray(LogLocator(subs=steps, numticks=99).tick_values(low, high))
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        return self._apart(ticks) if self.axis.axis_name == "x" and len(ticks) else ticks

    def _apart(self, ticks: np.ndarray) -> np.ndarray:
        axes, scaled = self.axis.axes, self.axis.get_transform().transform
        length = axes.bbox.width * 72 / axes.figure.dpi
        middles = np.interp(scaled(ticks), np.sort(scaled(np.array(axes.get_xlim()))), (0, length))
        halves = np.array([text_width(_tick_text(tick)) / 2 for tick in ticks])
        starts, ends = middles - halves, middles + halves
        fits = (starts > -_OVERHANG) & (ends < length + _OVERHANG)
        roundest = np.argmin([f"{abs(tick):e}" for tick in ticks])  # zero, or a power of ten
        for step in range(1, len(ticks) + 1):
            kept = fits & ((np.arange(len(ticks)) - roundest) % step == 0)
            if (starts[kept][1:] - ends[kept][:-1] > FONT_SIZE / 2).all():
                break
        return ticks[kept]


def _tick_text(value: float, _: object = None) -> str:
    text = f"{value:,.12g}"
    for least, unit, suffix in ((1e5, 1e3, "k"), (1e6, 1e6, "M"), (1e9, 1e9, "G")):
        if least <= abs(value) < 1e12 and float(f"{value:.5g}") == float(f"{value:.12g}"):
            text = f"{value / unit:.12g}{suffix}"
    return text.replace("-", "−")


def text_width(text: str, size: float = FONT_SIZE, weight: str = "normal") -> float:
    """The width of one line of text, as matplotlib sets it."""
    return _extent(visible(text), size, weight)[0]


@functools.lru_cache(4096)
def _extent(text: str, size: float, weight: str | int) -> tuple[float, float, float]:
    font = FontProperties(size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)


def wrapped(text: str, room: float, size: float = FONT_SIZE, weight: str = "normal") -> list[str]:
    """The text in lines that fit the room. Only a word that is wider than that is broken."""
    width = functools.partial(text_width, size=size, weight=weight)
    parts = re.findall(r"\S+\s*", visible(text))
    for split in (pieces, list):
        parts = [bit for part in parts for bit in (split(part) if width(part) > room else [part])]
    lines, used = [""], 0.0
    for part in parts:
        if used and used + width(part) > room:
            lines.append("")
            used = 0
        lines[-1] += part
        used += width(part)
    return [line.rstrip() for line in lines]
