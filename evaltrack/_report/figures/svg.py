"""SVG whose text is left to the viewer's fonts: any script displays, and no glyph is loaded."""

import io
import math
from typing import Any
from xml.sax.saxutils import escape

from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from rich.cells import cell_len

_FONTS = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
_ANCHORS = {"left": (0.0, "start"), "center": (0.5, "middle"), "right": (1.0, "end")}


def text_width(text: str, size: float) -> float:
    """A generous guess: the font is not known until the figure is shown."""
    return size * (0.58 * cell_len(text) + 0.16 * sum(map(str.isupper, text)))


class TextRenderer(RendererSVG):
    def __init__(self, width: float, height: float) -> None:
        self._buffer = io.StringIO()
        self._texts: list[str] = []
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        super().__init__(width, height, self._buffer, metadata=no_metadata)

    def document(self) -> str:
        """The finished SVG, with the text on top of all else."""
        self.finalize()
        drawing = self._buffer.getvalue()
        drawing = drawing[drawing.index("<svg") : drawing.rindex("</svg>")]
        texts = "\n".join(self._texts)
        return f'{drawing}<g font-family="{_FONTS}">\n{texts}\n</g>\n</svg>\n'

    def write(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        colour: str,
        align: str,
        angle: float = 0,
        weight: str = "normal",
    ) -> None:
        """`y` is the text's baseline, measured from the top."""
        extras = f' transform="rotate({-angle:g} {x:.1f} {y:.1f})"' if angle else ""
        extras += ' font-weight="600"' if weight == "bold" else ""
        self._texts.append(
            f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size:g}" fill="{colour}" '
            f'text-anchor="{_ANCHORS[align][1]}"{extras}>{escape(text)}</text>'
        )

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
        shift, turn = _ANCHORS[align][0] * text_width(s, size), math.radians(angle)
        x, y = x + shift * math.cos(turn), y - shift * math.sin(turn)
        self.write(x, y, s, size, to_hex(gc.get_rgb()), align, angle, prop.get_weight())

    def open_group(self, s: str, gid: Any = None) -> None:
        """Named groups would be a third of the file, and nothing refers to them."""

    def close_group(self, s: str) -> None:
        pass
