"""SVG whose text is left to the viewer's fonts: any script displays, and no glyph is loaded."""

import math
from collections.abc import Iterable
from html import escape

import numpy as np
from rich.cells import cell_len

from evaltrack._report.colours import BASELINE, GRID, MUTED
from evaltrack._report.figures import style
from evaltrack._report.figures.marks import Area, Label, Line, unbroken
from evaltrack._report.figures.panel import Panel

_FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_DASHES = {"-": (), "--": (3.7, 1.6), ":": (1, 1.65), "-.": (6.4, 1.6, 1, 1.6)}  # in line widths
_MIDDLE = 0.35  # of a text above its baseline, as a share of its size
_FAR = 1e6  # points. A place beyond it is clipped anyway


def text_width(text: str, size: float) -> float:
    """A generous guess: the font is not known until the figure is shown."""
    return size * (0.58 * cell_len(text) + 0.16 * sum(map(str.isupper, text)))


def baseline(label: Label) -> Label:
    """The same text, placed by its baseline and not by its middle."""
    rise, turn = _MIDDLE * label.size, math.radians(label.angle)
    return label._replace(x=label.x + rise * math.sin(turn), y=label.y + rise * math.cos(turn))


def lettering(on_baselines: Iterable[Label]) -> str:
    texts = []
    for x, y, text, colour, align, size, angle, weight in on_baselines:
        extras = f' transform="rotate({-angle:g} {x:.1f} {y:.1f})"' if angle else ""
        extras += ' font-weight="600"' if weight == "bold" else ""
        texts.append(
            f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size:g}" fill="{colour}" '
            f'text-anchor="{_ANCHORS[align]}"{extras}>{escape(text, quote=False)}</text>\n'
        )
    return f'<g font-family="{_FONTS}">\n{"".join(texts)}</g>\n'


class Drawing:
    """The text lies on top of all else."""

    def __init__(self, width: float, height: float) -> None:
        self._labels: list[Label] = []
        self._parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" stroke-linejoin="round">',
            f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        ]

    def document(self) -> str:
        return "\n".join([*self._parts, lettering(map(baseline, self._labels))]) + "</svg>\n"

    def marks(
        self, areas: Iterable[Area], lines: Iterable[Line], labels: Iterable[Label] = ()
    ) -> None:
        self._parts += map(_area, areas)
        for line in lines:
            self._parts += filter(None, (_stroke(line), _markers(line)))
        self._labels += labels

    def panel(self, panel: Panel) -> None:
        frame = _Frame(panel)
        self._axes(panel, frame)
        box = f'x="{panel.left:g}" y="{panel.top:g}" width="{panel.width:g}"'
        name = f"panel{len(self._parts)}"
        self._parts.append(
            f'<clipPath id="{name}"><rect {box} height="{panel.height:g}"/></clipPath>'
            f'<g clip-path="url(#{name})">'
        )
        areas = [area._replace(rings=list(map(frame.placed, area.rings))) for area in panel.areas]
        lines = [
            line._replace(points=frame.placed(line.points, way))
            for line, way in [*((line, None) for line in panel.lines), *panel.rules]
        ]
        self.marks(areas, [line for line in lines if line.clip_on])
        self._parts.append("</g>")
        self.marks([], [line for line in lines if not line.clip_on])

    def _axes(self, panel: Panel, frame: "_Frame") -> None:
        left, top, half = panel.left, panel.top, 0.41 * style.FONT_SIZE
        right, bottom = left + panel.width, top + panel.height
        grid, spines = [], [[(left, bottom), (right, bottom)]]
        labels = [
            Label(
                (left + right) / 2, bottom + style.X_LABEL_PAD + half, panel.x.label, align="center"
            ),
            Label(
                left, top - style.TITLE_PAD - _MIDDLE * style.FONT_SIZE, panel.title, weight="bold"
            ),
        ]
        for x, text in frame.ticks(0):
            grid.append([(x, top), (x, bottom)])
            labels.append(Label(x, bottom + style.TICK_PAD + half, text, MUTED, "center"))
        if panel.has_y_axis:
            spines.append([(left, top), (left, bottom)])
            x = left - style.Y_LABEL_PAD - style.FONT_SIZE + half
            labels.append(Label(x, (top + bottom) / 2, panel.y.label, align="center", angle=90))
            for y, text in frame.ticks(1):
                grid.append([(left, y), (right, y)])
                labels.append(Label(left - style.TICK_PAD, y, text, MUTED, "right"))
        for lines, colour in ((grid, GRID), (spines, BASELINE)):
            path = "".join(map(_path, lines))
            self._parts.append(f'<path d="{path}" stroke="{colour}" stroke-width="{style.RULE}"/>')
        self._labels += [label for label in labels if label.text]


class _Frame:
    """From a panel's values to places on the chart. Axis 0 is x."""

    def __init__(self, panel: Panel) -> None:
        self._scales = panel.x, panel.y
        self._limits = [scale.limits() for scale in self._scales]
        self._spans = (panel.left, panel.width), (panel.top + panel.height, -panel.height)

    def placed(self, points: np.ndarray, as_share: int | None = None) -> np.ndarray:
        return np.column_stack([self._along(n, points[:, n], n == as_share) for n in (0, 1)])

    def ticks(self, axis: int) -> list[tuple[float, str]]:
        scale = self._scales[axis]
        ticks = scale.ticks(self._limits[axis])
        places = self._along(axis, np.array(list(ticks), float)).tolist()
        return [
            (at, text * scale.has_numbers) for at, text in zip(places, ticks.values(), strict=True)
        ]

    def _along(self, axis: int, values: np.ndarray, are_shares: bool = False) -> np.ndarray:
        scale, (start, length) = self._scales[axis], self._spans[axis]
        if not are_shares:
            low, high = scale.flat(np.array(self._limits[axis], float))
            values = (scale.flat(np.where(np.isfinite(values), values, np.nan)) - low) / (
                high - low
            )
        return np.clip(start + length * values, -_FAR, _FAR)


def _path(points: Iterable[Iterable[float]]) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points)


def _opacity(name: str, alpha: float) -> str:
    return f' {name}-opacity="{alpha:g}"' if alpha < 1 else ""


def _area(area: Area) -> str:
    path = "".join(_path(ring.tolist()) + "z" for ring in area.rings)
    edge = f' stroke="{area.edge}" stroke-width="{area.edge_width:g}"' if area.edge_width else ""
    return f'<path d="{path}" fill="{area.colour}"{_opacity("fill", area.alpha)}{edge}/>'


def _stroke(line: Line) -> str:
    if not line.linestyle:
        return ""
    points = line.points
    if line.drawstyle == "steps-pre":
        doubled = np.repeat(points, 2, axis=0)
        points = np.column_stack([doubled[:-1, 0], doubled[1:, 1]])
    path = "".join(_path(each.tolist()) for each in unbroken(points))
    dashes = " ".join(f"{length * line.linewidth:.2f}" for length in _DASHES[line.linestyle])
    ends = f'stroke-dasharray="{dashes}"' if dashes else 'stroke-linecap="square"'
    return (
        f'<path d="{path}" fill="none" stroke="{line.color}" stroke-width="{line.linewidth:g}" '
        f"{ends}{_opacity('stroke', line.alpha)}/>"
    )


def _markers(line: Line) -> str:
    """An element for each, so that faint ones darken where they crowd."""
    if not line.marker:
        return ""
    every, size = line.markevery, line.ms
    points = line.points[::every] if isinstance(every, int) else line.points[every]
    half, corner = size / 2, size / math.sqrt(2)
    shape = {
        "o": f'<circle cx="%.2f" cy="%.2f" r="{half:g}"/>',
        "s": f'<path d="M%.2f,%.2fm-{half:g},-{half:g}h{size:g}v{size:g}h-{size:g}z"/>',
        "D": '<path d="M%.2f,%.2fm0,-Cl C,C -C,C -C,-Cz"/>'.replace("C", f"{corner:.2f}"),
        "|": f'<path d="M%.2f,%.2fm0,-{half:g}v{size:g}"/>',
    }[line.marker]
    shapes = "".join(shape % (x, y) for x, y in points[np.isfinite(points).all(axis=1)].tolist())
    return (
        f'<g fill="{line.markerfacecolor or line.color}" stroke="{line.color}" '
        f'stroke-width="{line.mew:g}"{_opacity("fill", line.alpha)}'
        f"{_opacity('stroke', line.alpha)}>{shapes}</g>"
    )
