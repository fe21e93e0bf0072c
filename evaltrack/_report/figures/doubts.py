"""How fast the doubt falls down the list of labels to check."""

import numpy as np

from evaltrack._comparison.doubts import DOUBTFUL, Doubts
from evaltrack._report.colours import MUTED, NEUTRAL
from evaltrack._report.figures.chart import WIDTH, Chart, use_log_x

_MOST_POINTS = 120


def doubts_chart(found: Doubts | None) -> Chart | None:
    if found is None or len(found.doubt) < 2:
        return None
    what = "doubt" if found.has_classes else "size of the residual"
    subtitle = "All rows, the most doubtful first. "
    subtitle += "Reading on pays less once the line has fallen."
    chart = Chart("Labels to check", subtitle, WIDTH, 170)
    axes = chart.panel("place in the list (log scale)", what)
    places = np.unique(np.geomspace(1, len(found.doubt), _MOST_POINTS).round().astype(int))
    scale = found.rows / len(found.doubt)
    use_log_x(axes, scale, found.rows)
    axes.plot(places * scale, found.doubt[places - 1], color=NEUTRAL)
    if found.has_classes:
        axes.axhline(DOUBTFUL, color=MUTED, linestyle=":", linewidth=1)
        axes.set_ylim(-0.03, 1.03)
    return chart
