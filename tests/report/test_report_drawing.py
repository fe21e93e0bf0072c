"""The report's SVG puts each value where matplotlib would."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.ticker import MaxNLocator

from evaltrack._report.figures.chart import Chart, use_log_x

pytestmark = pytest.mark.filterwarnings("error")


def found(svg, tag):
    return list(ElementTree.fromstring(svg).iterfind(f".//{{*}}{tag}"))


def places_of_texts(svg):
    texts = found(svg, "text")
    return sorted((t.text, float(t.get("x")), float(t.get("y"))) for t in texts)


@pytest.mark.parametrize(
    ("x", "y", "log"),
    [
        ([10, 50, 900], [0.3, 0.21, 0.2], True),
        ([-3e6, 0, 1e7], [1e-5, 3e-5, np.nan], False),
        ([4, 4], [0, 0], False),
    ],
)
def test_points_and_ticks_lie_where_matplotlib_has_them(x, y, log):
    chart = Chart("Title", "Subtitle", 300, 240)
    panel = chart.panel("across", "up", title="Panel")
    if log:
        use_log_x(panel, min(x), max(x))
    panel.plot(x, y, "o")
    figure, svg = chart.as_figure(), chart.svg()
    figure.dpi = 72
    points = np.column_stack([x, y])[np.isfinite(y)]
    expected = figure.axes[0].transData.transform(points) * (1, -1) + (0, chart.points[1])
    drawn = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in found(svg, "circle")]
    assert np.array(drawn) == pytest.approx(expected, abs=0.01)
    ours, theirs = places_of_texts(svg), places_of_texts(figure.svg())
    assert [text for text, *_ in ours] == [text for text, *_ in theirs]
    assert np.array([at for _, *at in ours]) == pytest.approx(
        np.array([at for _, *at in theirs]), abs=2
    )


@given(st.integers(-999, 999), st.integers(1, 999), st.integers(-6, 9), st.integers(4, 8))
def test_ticks_are_matplotlibs(start, length, power, bins):
    low, high = (start - 0.013) * 10.0**power, (start + length + 0.017) * 10.0**power
    ticks = MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
    expected = ticks[(low <= ticks) & (ticks <= high)]
    assert round_numbers(low, high, bins) == pytest.approx(expected, abs=1e-9 * (high - low))


def test_what_is_not_finite_leaves_a_gap():
    chart = Chart("Title", "", 300, 240)
    panel = chart.panel("across", "up")
    values = np.array([1, 2, np.nan, 2, 3, np.inf])
    panel.plot(range(6), values, color="#123456")
    panel.fill_between(range(6), values - 1, values + 1, "#123456")
    svg = chart.svg()
    shapes = [path.get("d") for path in found(svg, "path") if "#123456" in path.attrib.values()]
    assert [shape.count("M") for shape in shapes] == [2, 2]
    assert not re.search(rb"nan|inf", svg)


@pytest.mark.slow
def test_a_study_needs_no_matplotlib():
    code = "import sys, evaltrack._commands.study_log; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
