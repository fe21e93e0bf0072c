"""What figures are made of. The names of the styles are matplotlib's."""

from typing import Any, NamedTuple

import numpy as np

from evaltrack._report.colours import INK
from evaltrack._report.figures.style import FONT_SIZE

_SHORT = {"ls": "linestyle", "lw": "linewidth", "markersize": "ms", "mfc": "markerfacecolor"}


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    colour: str = INK
    align: str = "left"
    size: float = FONT_SIZE
    angle: float = 0
    weight: str = "normal"


class Line(NamedTuple):
    """A point that is not finite leaves a gap."""

    points: np.ndarray  # a row for each
    color: str = INK
    linestyle: str = "-"  # or one of "--", ":", "-." and ""
    linewidth: float = 1.6
    drawstyle: str = "default"  # or "steps-pre"
    marker: str = ""  # or one of "o", "s", "D" and "|"
    ms: float = 4
    mew: float = 1
    markerfacecolor: str | None = None
    markevery: int | slice | list[int] = 1
    alpha: float = 1
    clip_on: bool = True

    @classmethod
    def of(cls, x: Any, y: Any, form: str = "-", **style: Any) -> "Line":
        """`form` is a marker, a line's style, or one after the other."""
        marker = form[:1].strip("-:")
        style = {_SHORT.get(key, key): value for key, value in style.items()}
        style = {"marker": marker, "linestyle": form[len(marker) :]} | style
        return cls(np.column_stack([x, y]).astype(float), **style)


class Area(NamedTuple):
    """Polygons that are filled as one shape."""

    rings: list[np.ndarray]
    colour: str
    alpha: float = 1
    edge: str = "none"
    edge_width: float = 0


def unbroken(points: np.ndarray) -> list[np.ndarray]:
    """The stretches of rows that are wholly finite."""
    is_finite = np.isfinite(points).all(axis=1)
    ends = np.flatnonzero(np.diff(is_finite, prepend=False, append=False)).tolist()
    return [points[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True)]
