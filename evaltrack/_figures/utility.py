"""The utility plot of a pair: both distributions, the paired replicates, and the differences."""

import functools
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from evaltrack._comparison.significance.evidence import Basis
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._data.rows import Rows
from evaltrack._display import numbers, wording
from evaltrack._display.colours import INK, NEUTRAL
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._figures.chart import WIDTH, Chart, Key, styled
from evaltrack._metrics.bootstrap import refit_values
from evaltrack._words import counted

_FEW_GROUPS = 20
_MOST_BINS = 24
_MOST_POINTS = 400


@dataclass(frozen=True)
class Replicates:
    """Utilities, so that more is better. The interval is that of `one` − `other`."""

    kind: str
    meaning: str
    one: np.ndarray
    other: np.ndarray
    interval: tuple[float, float]


def paired_replicates(board: Leaderboard, match: PairView) -> Replicates | None:
    one, other, metric = match.one.assessment, match.other.assessment, board.metric
    if one is None or other is None:
        return None
    refits = match.pair.findings.refits
    if refits and one.bootstrap and other.bootstrap:
        a, b = refit_values(metric, one.bootstrap), refit_values(metric, other.bootstrap)
        kind, ends = "Refit bootstrap", match.sign * np.array([refits.low, refits.high])
        splits = one.record.splits
        training = splits.rows[splits.training]
        meaning = f"refits on resamples of the {_units(training, 'training rows')}, each scored on "
        if one.refits_left_out:
            kind += ", on left-out training rows"
            meaning += "the training rows that its draw left out. The held-out set is not used."
            meaning += _few_groups(training)
        else:
            meaning += (
                f"the {_units(splits.held_out_rows, 'held-out rows')}. The spread shows how much "
                "the training sample matters; the interval resamples the held-out rows too."
                + _few_groups(splits.held_out_rows)
            )
    else:
        if one.held_out and other.held_out:
            first, second, on = one.held_out, other.held_out, Basis.HELD_OUT
        elif one.cv and other.cv:
            first, second, on = one.cv.first, other.cv.first, Basis.OUT_OF_FOLD
        else:
            return None
        gap = metric.value(first) - metric.value(second)
        evidence = RowsTest().on_held_out(first, second, gap, metric, board.comparison.alpha)
        evidence = evidence.possible_for(metric)
        a, b = metric.replicates(first), metric.replicates(second)
        kind, ends = "Test-row bootstrap", np.array([evidence.low, evidence.high])
        units = _units(first.rows, wording.tested_rows(on, one.record.splits))
        meaning = (
            f"resamples of the {units}, with no refit. The spread shows how much the test sample "
            f"matters, and ignores training variation.{_few_groups(first.rows)}"
        )
        if first.rows.are_items:
            kind, meaning = "Item bootstrap", f"resamples of the {units}.{_few_groups(first.rows)}"
        if one.record.seeds or other.record.seeds:
            meaning += " Scores are means over the seeds, whose luck only the interval allows for."
    a, b = a[: len(b)], b[: len(a)]
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return None
    low, high = np.sort(metric.sign * ends)
    return Replicates(kind, meaning, metric.sign * a[both], metric.sign * b[both], (low, high))


def _units(rows: Rows, called: str) -> str:
    """What a resample draws."""
    if rows.groups is None:
        return f"{len(rows):,} {called}"
    return f"{counted(len(np.unique(rows.groups)), 'group')} of {len(rows):,} {called}"


def _few_groups(rows: Rows) -> str:
    if rows.groups is None or len(np.unique(rows.groups)) >= _FEW_GROUPS:
        return ""
    return " Warning: with so few groups, the spread is unreliable and likely too narrow."


@styled()
def utility_chart(board: Leaderboard, match: PairView) -> Chart | None:
    """The three panels side by side, and for a phone one above the other."""
    found = paired_replicates(board, match)
    if found is None:
        return None
    metric = board.metric
    one, other = board.name(match.one), board.name(match.other)
    colour_a, colour_b = board.colour(match.one), board.colour(match.other)
    interval = board.digits.interval(*found.interval)
    keys = [Key(f"A: {one}", colour_a, "", "s"), Key(f"B: {other}", colour_b, "", "s")]
    if interval:
        keys.append(
            Key(f"{numbers.level(board.comparison.alpha)} interval of A's lead: {interval}", INK)
        )
    title = f"{found.kind}: {one} against {other}"
    subtitle = (
        f"{len(found.one):,} {found.meaning} Utility is "
        f"{'the' if metric.higher_is_better else 'minus the'} {metric.title}. "
        "The share of wins is not a p-value."
    )
    chart = Chart(title, subtitle, 220, keys, 636)
    chart.for_phone = functools.partial(_stack, chart, title, subtitle, keys)
    differences = found.one - found.other
    ties = np.abs(differences) <= 1e-12 * np.abs(found.one).max()
    wins = f"A wins {numbers.percent(np.mean((differences > 0) & ~ties))}"
    wins += f", ties {numbers.percent(ties.mean())}" if ties.any() else " of the replicates"

    spread = chart.panel("utility (higher is better)", "", "Each model")
    edges = _edges(found.one, found.other)
    for values, colour, own_edges in zip(
        (found.one, found.other), (colour_a, colour_b), edges, strict=True
    ):
        _histogram(spread, values, own_edges, colour)

    paired = chart.panel("utility of B", "utility of A", "Above the line, A wins")
    shown = slice(_MOST_POINTS)
    paired.plot(found.other[shown], found.one[shown], "o", color=NEUTRAL, alpha=0.35, mew=0, ms=3.5)
    diagonal = [min(e[0] for e in edges), max(e[-1] for e in edges)]
    paired.plot(diagonal, diagonal, color=INK, linewidth=0.8)

    gap = chart.panel("A's lead in utility (above 0, A wins)", "", wins)
    tallest = _histogram(gap, differences, _edges(differences)[0], NEUTRAL)
    gap.axvline(0, color=INK, linewidth=0.8)
    gap.plot(found.interval, [1.08 * tallest] * 2, "|-", color=INK, ms=7)
    for axes in (spread, gap):
        axes.set_ylim(bottom=0)
    for cell, axes in enumerate(chart.axes):
        chart.put(axes, 1, 3, cell)
    return chart


@styled()
def _stack(chart: Chart, title: str, subtitle: str, keys: list[Key]) -> Chart:
    """Move the panels one above the other. The last one decides, so it goes on top."""
    chart.lay_out(title, subtitle, 510, keys, WIDTH)
    for axes, cell in zip(chart.axes, (1, 2, 0), strict=True):
        chart.put(axes, 3, 1, cell)
    chart.for_phone = None
    return chart


def _edges(*sides: np.ndarray) -> list[np.ndarray]:
    """Bins of one width for each side. An error rate moves in steps, so a bin holds whole steps."""
    values = np.concatenate(sides)
    scale = np.abs(values).max() or 1.0
    count = min(_MOST_BINS, 2 * len(sides[0]) ** 0.5)
    width = max(max(np.ptp(side) for side in sides) / count, np.ptp(values) / 100) or scale / 100
    steps = np.diff(np.unique(np.round(values / scale, 10))) * scale
    step = steps.min() if len(steps) else width
    width = step * np.ceil(width / step - 1e-6)
    return [
        side.min() - step / 2 + width * np.arange(int((np.ptp(side) + step / 2) / width) + 2)
        for side in sides
    ]


def _histogram(axes: Axes, values: np.ndarray, edges: np.ndarray, colour: str) -> float:
    counts = np.histogram(values, edges)[0]
    axes.stairs(counts, edges, fill=True, facecolor=(colour, 0.4), edgecolor=colour, linewidth=1)
    return float(counts.max())
