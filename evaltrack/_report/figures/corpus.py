"""A corpus's class shares, and the model's accuracy against the share of rows left to it."""

from collections.abc import Sequence

import numpy as np

from evaltrack._corpus.handover import Handover
from evaltrack._corpus.shares import Shares
from evaltrack._report.colours import BASELINE, INK, PALETTE
from evaltrack._report.figures.chart import WIDTH, Chart, Key, line_style, rows_chart
from evaltrack._report.text import short_names

_ESTIMATE = Key("estimate", PALETTE[0], "-", "o")
_COUNTED = Key("counted", PALETTE[1], "", "o", hollow=True)
_SAMPLE = Key("coded sample", INK, "", "|")


def shares_chart(
    title: str, subtitle: str, names: Sequence[str], lines: Sequence[tuple[Shares, int]]
) -> Chart:
    """Each line shows one class of one set of shares."""
    value, low, high = 100 * np.array([[e[code] for e in s.estimate] for s, code in lines]).T
    counted = [100 * shares.counted[code] for shares, code in lines]
    own = np.array([np.nan if s.sample is None else 100 * s.sample[code] for s, code in lines])
    key = [_ESTIMATE, _COUNTED] + [_SAMPLE] * bool(np.isfinite(own).any())
    chart, axes = rows_chart(title, subtitle, short_names(names, 36), "share of the rows (%)", key)
    places = np.arange(len(lines))
    axes.hlines(places, low, high, _ESTIMATE.colour)
    axes.plot(own, places, ms=10, clip_on=False, **line_style(_SAMPLE))
    axes.plot(counted, places, ms=6, clip_on=False, **line_style(_COUNTED))
    axes.plot(value, places, clip_on=False, **line_style(_ESTIMATE._replace(line="")))
    # An interval that says nothing runs off the edge, and leaves the scale to the others.
    most = np.nanmax([*value, *counted, *own, *high[high - low < 99], 1])
    axes.set_xlim(0, min(100, 1.08 * most))
    return chart


def handover_chart(found: Handover) -> Chart:
    measured, bound = Key("accuracy", PALETTE[0]), Key("less the margin", PALETTE[0], ":")
    target, cut = Key("asked for", BASELINE, "--"), Key("the cut", INK, "", "D")
    key = [measured, bound, target] + [cut] * (found.chosen is not None)
    subtitle = "On coded rows that did not train the model, from the surest on."
    chart = Chart("Accuracy against the share left to the model", subtitle, WIDTH, 200, key)
    axes = chart.panel("rows left to the model (%)", "accuracy on them (%)")
    share, accuracy = 100 * found.cuts.share, 100 * found.cuts.accuracy
    axes.axhline(100 * found.target, **line_style(target))
    axes.plot(share, accuracy, **line_style(measured))
    axes.plot(share, 100 * found.bounds, **line_style(bound))
    if found.chosen is not None:
        axes.plot(share[found.chosen], accuracy[found.chosen], clip_on=False, **line_style(cut))
    least = min(100 * found.target, 100 * found.bounds[share >= 25].min())
    axes.set_xlim(0, 100)
    axes.set_ylim(max(0, least - 0.15 * (100 - least)), 100 + 0.03 * (100 - least))
    return chart
