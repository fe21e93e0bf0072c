"""The one style of all figures, whatever the caller's rcParams are."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import matplotlib

from evaltrack._report.colours import BASELINE, GRID, INK, MUTED

FONT_SIZE = 9.0

_OURS = {
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": BASELINE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # a fixed place spares matplotlib a layout pass
    "axes.titlesize": FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": GRID,
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    "xtick.bottom": False,
    "ytick.left": False,
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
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
def styled() -> Iterator[None]:
    """rcParams are global, so threads take turns, and each puts back what it found."""
    with _LOCK:
        current = matplotlib.rcParams
        with matplotlib.rc_context({k: v for k, v in dict.items(_SETTINGS) if current[k] != v}):
            yield
