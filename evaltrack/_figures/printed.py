"""A chart as PDF and PNG, which unlike SVG must bring their own fonts."""

import functools
import io

import matplotlib
from matplotlib import font_manager
from matplotlib.text import Text

from evaltrack._figures.chart import Chart, styled

_OWN_FONT = "DejaVu Sans"
_DOTS_AN_INCH = 300


@styled()
def printed(chart: Chart) -> tuple[dict[str, bytes], set[str]]:
    """The files by their endings, and the characters that no font on this machine has."""
    texts = chart.findobj(Text)
    lacking = {c for text in texts for c in text.get_text() if not c.isspace()}
    families = []
    for font in _plain_fonts():
        if lacking & _characters(font.fname):
            lacking -= _characters(font.fname)
            families.append(font.name)
        if not lacking:
            break
    has_others = any(family != _OWN_FONT for family in families)
    for text in texts if has_others else ():
        text.set_fontfamily([_OWN_FONT, *families])
    pdf, png = io.BytesIO(), io.BytesIO()
    # Journals ask for TrueType, but matplotlib cannot embed every other font so.
    with matplotlib.rc_context({"pdf.fonttype": 3 if has_others else 42}):
        chart.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    chart.savefig(png, format="png", dpi=_DOTS_AN_INCH)
    return {".pdf": pdf.getvalue(), ".png": png.getvalue()}, lacking


def _plain_fonts() -> list[font_manager.FontEntry]:
    """Ours first, and then those without serifs. The last resort has only boxes."""
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    ]
    return sorted(fonts, key=lambda own: (own.name != _OWN_FONT, "Sans" not in own.name, own.name))


@functools.cache
def _characters(file: str) -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(file).get_charmap()))
