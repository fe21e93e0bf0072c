"""Estimates with their intervals, a row for each: class shares, alphas and coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaltrack._corpus.shares import Shares
from evaltrack._display.colours import BASELINE, INK, PALETTE
from evaltrack._display.text import short_names
from evaltrack._figures.chart import WIDTH, Chart, Key, rows_chart
from evaltrack._metrics.estimate import Estimate


def estimates_chart(
    title: str, x_label: str, estimates: Mapping[str, Estimate], marks: Mapping[str, float]
) -> Chart:
    """`marks` are values to set them against, by their names."""
    keys = [Key(name, BASELINE, line) for name, line in zip(marks, ("--", ":"), strict=False)]
    names, places = short_names(list(estimates), 36), np.arange(len(estimates))
    chart, axes = rows_chart(title, "With 95% intervals.", names, x_label, keys)
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates.values()]).T
    for key, mark in zip(keys, marks.values(), strict=True):
        axes.axvline(mark, linewidth=1, **key.style)
    axes.hlines(places, low, high, color=PALETTE[0])
    axes.plot(value, places, "o", color=PALETTE[0], clip_on=False)
    return chart


def shares_chart(
    title: str, lines: Sequence[tuple[str, Shares, int]], chosen: str, is_narrow: bool = False
) -> Chart:
    """Each line is a name, and one class of some shares. `chosen` says which were kept, if few."""
    value, low, high = 100 * np.array([[e[code] for e in s.estimate] for _, s, code in lines]).T
    counts = [100 * shares.counted[code] for _, shares, code in lines]
    own = np.array([np.nan if s.sample is None else 100 * s.sample[code] for _, s, code in lines])
    estimate, sample = Key("estimate", PALETTE[0], "-", "o"), Key("coded sample", INK, "", "|")
    count = Key("counted", PALETTE[1], "", "o", hollow=True)
    keys = [estimate, count] + [sample] * bool(np.isfinite(own).any())
    subtitle = "With 95% intervals." + f" Only the {len(lines)} {chosen}." * bool(chosen)
    names, places = short_names([line[0] for line in lines], 60), np.arange(len(lines))
    chart, axes = rows_chart(title, subtitle, names, "share of the rows (%)", keys, is_narrow)
    if chart.points[0] > WIDTH:
        chart.for_phone = lambda: shares_chart(title, lines, chosen, is_narrow=True)
    axes.hlines(places, low, high, color=estimate.colour)
    axes.plot(own, places, ms=10, clip_on=False, **sample.style)
    axes.plot(counts, places, ms=6, clip_on=False, **count.style)
    axes.plot(value, places, clip_on=False, **estimate._replace(line="").style)
    # An interval that says nothing runs off the edge, and leaves the scale to the others.
    most = np.nanmax([*value, *counts, *own, *high[high - low < 99], 1])
    axes.set_xlim(0, min(100, 1.08 * most))
    return chart
