"""A pair of axes, and what is plotted on them. Its methods are named like matplotlib's."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaltrack._report.figures.marks import Area, Line, unbroken
from evaltrack._report.figures.scale import Scale


@dataclass
class Panel:
    """Its place is in points from the chart's top left."""

    left: float
    top: float
    width: float
    height: float
    x: Scale
    y: Scale
    title: str = ""
    has_y_axis: bool = True
    areas: list[Area] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    # Lines right across the panel, each with its coordinate that runs from 0 to 1 over it.
    rules: list[tuple[Line, int]] = field(default_factory=list)

    def plot(self, *line: Any, **style: Any) -> None:
        self.lines.append(Line.of(*line, **style))
        self._take_in(self.lines[-1].points)

    def fill(self, x: Any, y: Any, colour: str, alpha: float, linewidth: float = 0) -> None:
        self._add_area([np.column_stack([x, y]).astype(float)], colour, alpha, linewidth)

    def fill_between(
        self, x: Any, low: Any, high: Any, color: str, alpha: float = 1, linewidth: float = 0
    ) -> None:
        stretches = unbroken(np.column_stack([x, low, high]).astype(float))
        rings = [np.vstack([each[:, [0, 1]], each[::-1, [0, 2]]]) for each in stretches]
        self._add_area(rings, color, alpha, linewidth)

    def vlines(self, x: Any, low: Any, high: Any, color: str, **style: Any) -> None:
        self.plot(np.repeat(x, 3), _apart(low, high), color=color, **style)

    def hlines(self, y: Any, low: Any, high: Any, color: str, **style: Any) -> None:
        self.plot(_apart(low, high), np.repeat(y, 3), color=color, **style)

    def axhline(self, y: float, **style: Any) -> None:
        self.rules.append((Line.of([0, 1], [y, y], **style), 0))
        self.y.values.append(np.array([y]))

    def axvline(self, x: float, **style: Any) -> None:
        self.rules.append((Line.of([x, x], [0, 1], **style), 1))
        self.x.values.append(np.array([x]))

    def set(self, xlim: tuple[float, float], ylim: tuple[float, float]) -> None:
        self.set_xlim(*xlim)
        self.set_ylim(*ylim)

    def set_xlim(self, left: float | None = None, right: float | None = None) -> None:
        self.x.start, self.x.end = left, right

    def set_ylim(self, bottom: float | None = None, top: float | None = None) -> None:
        self.y.start, self.y.end = bottom, top

    def get_ylim(self) -> tuple[float, float]:
        return self.y.limits()

    def _add_area(self, rings: list[np.ndarray], colour: str, alpha: float, edge: float) -> None:
        self.areas.append(Area(rings, colour, alpha, colour if edge else "none", edge))
        for ring in rings:
            self._take_in(ring)

    def _take_in(self, points: np.ndarray) -> None:
        shown = points[np.isfinite(points).all(axis=1)]
        self.x.values.append(shown[:, 0])
        self.y.values.append(shown[:, 1])


def _apart(starts: Any, ends: Any) -> np.ndarray:
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
