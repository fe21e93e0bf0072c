"""A chart as a matplotlib figure, to change or to save in any format. Nothing else needs that."""

import contextlib
import io
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Transform

from evaltrack._report.colours import BASELINE, GRID, INK, MUTED
from evaltrack._report.figures import style
from evaltrack._report.figures.marks import Area, Label, Line
from evaltrack._report.figures.panel import Panel
from evaltrack._report.figures.scale import Scale, tick_text
from evaltrack._report.figures.svg import baseline, lettering, text_width

_OURS = {
    "font.size": style.FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": BASELINE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a fixed place spares matplotlib a layout pass
    "axes.titlesize": style.FONT_SIZE,
    "axes.titlepad": style.TITLE_PAD,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": GRID,
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    "xtick.bottom": False,
    "ytick.left": False,
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": style.TICK_PAD for axis in "xy"},
    "svg.hashsalt": "evaltrack",  # the same figure gives the same bytes
}
_DRAWING = (
    *("axes", "figure", "font", "grid", "hatch", "image", "lines", "markers", "patch", "path"),
    *("scatter", "svg", "text", "xaxis", "xtick", "yaxis", "ytick"),
)
_SETTINGS: Any = matplotlib.RcParams(
    {k: v for k, v in matplotlib.rcParamsDefault.items() if k.partition(".")[0] in _DRAWING} | _OURS
)
_LOCK = threading.RLock()


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    """rcParams are global, so threads take turns, and each puts back what it found."""
    with _LOCK:
        current = matplotlib.rcParams
        with matplotlib.rc_context({k: v for k, v in dict.items(_SETTINGS) if current[k] != v}):
            yield


class ChartFigure(Figure):
    """It has one style, whatever the caller's rcParams are."""

    def __init__(
        self,
        points: tuple[int, int],
        panels: Sequence[Panel],
        areas: Sequence[Area],
        lines: Sequence[Line],
        labels: Sequence[Label],
    ) -> None:
        self.points = points
        with _styled():
            super().__init__((points[0] / 72, points[1] / 72), dpi=144)
            place = Affine2D().scale(1 / points[0], -1 / points[1]).translate(0, 1)
            on_page = place + self.transFigure
            for area in areas:
                self.add_artist(_patch(area, transform=on_page))
            for line in lines:
                self.add_artist(Line2D(*line.points.T, transform=on_page, **_look(line)))
            self.add_artist(_Labels(labels, on_page))
            shared: dict[int, Axes] = {}
            for panel in panels:
                left, bottom = place.transform((panel.left, panel.top + panel.height))
                box = left, bottom, panel.width / points[0], panel.height / points[1]
                axes = self.add_axes(box, sharey=shared.get(id(panel.y.values)))
                shared.setdefault(id(panel.y.values), axes)
                _fill(axes, panel)

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def svg(self) -> bytes:
        with _styled():
            dpi, self.dpi = self.dpi, 72
            try:
                renderer = _TextRenderer(*self.points)
                super().draw(renderer)
            finally:
                self.dpi = dpi
            return renderer.document().encode()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def _look(line: Line) -> dict[str, Any]:
    return {key: value for key, value in line._asdict().items() if key != "points"}


def _patch(area: Area, **more: Any) -> PathPatch:
    rings = (Path([*ring, ring[0]], closed=True) for ring in area.rings)
    look = {"facecolor": (area.colour, area.alpha), "edgecolor": area.edge, **more}
    return PathPatch(Path.make_compound_path(*rings), linewidth=area.edge_width, **look)


def _fill(axes: Axes, panel: Panel) -> None:
    if panel.x.log:
        axes.set_xscale("log")
    for area in panel.areas:
        axes.add_patch(_patch(area))
    for line in panel.lines:
        axes.plot(*line.points.T, **_look(line))
    for line, way in panel.rules:
        (axes.axvline if way else axes.axhline)(line.points[0, 1 - way], **_look(line))
    axes.set_title(panel.title)
    _scale(axes.xaxis, panel.x, (0.5, -style.X_LABEL_PAD / panel.height))
    _scale(axes.yaxis, panel.y, (-style.Y_LABEL_PAD / panel.width, 0.5))
    axes.set_xlim(panel.x.limits(), auto=panel.x.start is None)
    axes.set_ylim(panel.y.limits(), auto=panel.y.start is None)
    axes.tick_params(labelleft=panel.y.has_numbers)
    axes.yaxis.set_visible(panel.has_y_axis)
    axes.spines["left"].set_visible(panel.has_y_axis)


def _scale(axis: Axis, scale: Scale, place: tuple[float, float]) -> None:
    axis.set_label_text(scale.label)
    axis.set_label_coords(*place)
    axis.set_minor_locator(NullLocator())
    if scale.listed is None:
        axis.set_major_locator(MaxNLocator(scale.bins, steps=[1, 2, 5, 10], integer=scale.whole))
        axis.set_major_formatter(FuncFormatter(tick_text))
    else:  # text between dollars would be read as a formula
        axis.set_ticks(list(scale.listed), list(scale.listed.values()), parse_math=False)
    axis.grid(True)


class _Labels(Artist):
    """Any number of texts as one artist. A matplotlib Text for each costs fifty times as much."""

    zorder = 10

    def __init__(self, labels: Sequence[Label], place: Transform) -> None:
        super().__init__()
        self.labels, self.place = list(map(baseline, labels)), place

    def draw(self, renderer: Any) -> None:
        if isinstance(renderer, _TextRenderer):
            renderer.labels += self.labels
            return
        for x, y, text, colour, align, size, angle, weight in self.labels:
            look: dict[str, Any] = {"color": colour, "ha": align, "size": size, "weight": weight}
            turned: dict[str, Any] = {"rotation": angle, "rotation_mode": "anchor"}
            Text(x, y, text, transform=self.place, figure=self.figure, **look, **turned).draw(
                renderer
            )


class _TextRenderer(RendererSVG):
    """For SVG that leaves its text to the viewer's fonts, as the report's does."""

    def __init__(self, width: float, height: float) -> None:
        self._buffer = io.StringIO()
        self.labels: list[Label] = []
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        super().__init__(width, height, self._buffer, metadata=no_metadata)

    def document(self) -> str:
        """The finished SVG, with the text on top of all else."""
        self.finalize()
        drawing = self._buffer.getvalue()
        drawing = drawing[drawing.index("<svg") : drawing.rindex("</svg>")]
        return f"{drawing}{lettering(self.labels)}</svg>\n"

    def get_text_width_height_descent(
        self, s: str, prop: Any, ismath: Any
    ) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return text_width(s, size), 0.97 * size, 0.21 * size

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: Any,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        # Back from the guessed left end to the anchor, which holds whatever the real width is.
        size = prop.get_size_in_points()
        align = mtext.get_horizontalalignment() if mtext else "left"
        shift, turn = (
            {"left": 0, "center": 0.5, "right": 1}[align] * text_width(s, size),
            math.radians(angle),
        )
        x, y = x + shift * math.cos(turn), y - shift * math.sin(turn)
        self.labels.append(
            Label(x, y, s, to_hex(gc.get_rgb()), align, size, angle, prop.get_weight())
        )

    def open_group(self, s: str, gid: Any = None) -> None:
        """Named groups would be a third of the file, and nothing refers to them."""

    def close_group(self, s: str) -> None:
        pass
