"""The models side by side: their estimates, and their scores fold by fold."""

from collections.abc import Sequence

import numpy as np

from evaltrack._comparison.assessment import Part
from evaltrack._comparison.comparison import Entry
from evaltrack._display import tables, wording
from evaltrack._display.colours import BASELINE, INK
from evaltrack._display.leaderboard import Leaderboard
from evaltrack._figures.chart import Chart, Key, rows_chart, styled, use_log_x

_MOST_MODELS = 30
_MOST_FOLDS = 100
_MARKERS = "osD^vP<>"


@styled()
def leaderboard_chart(board: Leaderboard) -> Chart | None:
    """Each model's estimates, with their intervals."""
    shown = [c for c in tables.shortlist(board, _MOST_MODELS) if not c.failure]
    parts: list[Part] = [
        part
        for part in tables.leading_parts(board)
        if any((e := board.estimate(c, part)) and e.defined for c in shown)
    ]
    if not parts:
        return None
    splits = board.comparison.splits
    keys = [
        Key(wording.part_title(part, splits), INK, "", *(("o",) if part == "cv" else ("D", True)))
        for part in parts
    ]
    subtitle = "95% intervals. They may overlap though the paired test finds a difference."
    if (count := len(board.comparison.models)) > _MOST_MODELS:
        subtitle += f" The leading {_MOST_MODELS} of {count:,} models."
    names, label = [board.name(c) for c in shown], wording.measure(board.metric)
    chart, axes = rows_chart("Leaderboard", subtitle, names, label, keys)
    for place, (part, key) in enumerate(zip(parts, keys, strict=True)):
        for row, entry in enumerate(shown):
            if estimate := board.estimate(entry, part):
                y = row + 0.34 * (place - (len(parts) - 1) / 2)
                style = key._replace(colour=board.colour(entry), line="-").style
                x = [estimate.low, estimate.value, estimate.high]
                axes.plot(x, [y] * 3, markevery=[1], linewidth=1 if place else 2, ms=4.5, **style)
    return chart


@styled()
def folds_chart(board: Leaderboard) -> Chart | None:
    """Each model's score on each test fold."""
    splits = board.comparison.splits
    if board.comparison.has_only_seeds or (splits is not None and not splits.has_fold_spread):
        return None
    # Among several models, a baseline would squeeze them all into one corner.
    shown = board.models[:_MOST_MODELS]
    if len(shown) < 2 and board.baseline:
        shown = [*shown, board.baseline]
    estimates = {c: board.estimate(c, "cv") for c in shown}
    folds = {c: e.folds for c, e in estimates.items() if e and e.folds is not None}
    if not folds:
        return None
    scores = np.array(list(folds.values()))
    subtitle = (
        "A line joins the scores on one test fold. A real difference tilts most lines one way."
    )
    if len(board.models) > _MOST_MODELS:
        subtitle += f" The leading {_MOST_MODELS} of {len(board.models):,} models."
    if scores.shape[1] > _MOST_FOLDS:
        subtitle += f" The first {_MOST_FOLDS} of {scores.shape[1]:,} folds."
    scores = scores[:, :_MOST_FOLDS]
    names, label = [board.name(c) for c in folds], wording.measure(board.metric)
    chart, axes = rows_chart("Scores by fold", subtitle, names, label)
    opacity = 0.7 if scores.shape[1] <= 20 else 0.3
    axes.plot(scores, range(len(scores)), color=BASELINE, linewidth=0.7, alpha=opacity)
    for row, (entry, line) in enumerate(zip(folds, scores, strict=True)):
        y, colour = np.full(len(line), row), board.colour(entry)
        axes.plot(line, y, "o", color=colour, alpha=opacity + 0.2, mew=0, ms=5.5)
    return chart


@styled()
def time_chart(board: Leaderboard, timed: Sequence[Entry]) -> Chart | None:
    """Each model's score against the time that a fit takes. The leading ones are named."""
    points = {c: (c.footprint.fit_seconds, e.value) for c in timed if (e := board.estimate(c))}
    if len(points) < 2:
        return None
    leading = [c for c in points if c in board.contenders or len(points) <= len(_MARKERS)]
    keys = {
        c: Key(board.name(c), board.colour(c), "", marker, c not in board.contenders)
        for c, marker in zip(leading, _MARKERS, strict=False)
    }
    for entry in [c for c in points if c not in keys]:
        is_out = entry not in board.contenders
        keys[entry] = Key("ruled out" if is_out else "others", BASELINE, "", "o", is_out)
    subtitle = "Filled points could be best, and hollow ones are ruled out."
    chart = Chart("Score against time", subtitle, 230, list(dict.fromkeys(keys.values())))
    axes = chart.panel("seconds to fit (log scale)", wording.measure(board.metric))
    use_log_x(axes)
    for entry, key in reversed(keys.items()):  # the best on top
        axes.plot(*np.array([points[entry]]).T, ms=6, **key.style)
    return chart
