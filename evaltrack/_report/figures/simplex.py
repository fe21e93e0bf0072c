"""The posterior of the Bayesian signed-rank test, in a triangle (Benavoli et al. 2017)."""

import numpy as np

from evaltrack._comparison.significance.signed_rank import signed_rank_posterior
from evaltrack._report import numbers
from evaltrack._report.colours import BASELINE, INK
from evaltrack._report.figures.chart import MARGIN, WIDTH, Chart
from evaltrack._report.figures.marks import Label
from evaltrack._report.leaderboard import Leaderboard, PairView
from evaltrack._report.text import shortened

_SIDE = WIDTH - 4 * MARGIN
_POINTS = 1500


def simplex_chart(board: Leaderboard, view: PairView) -> Chart | None:
    evidence = view.pair.findings.decisive
    if evidence is None or evidence.differences is None or view.chances is None:
        return None
    leads = view.sign * board.metric.sign * evidence.differences
    draws = signed_rank_posterior(leads, view.pair.region, _POINTS)[:, ::-1]
    one, other = board.name(view.one), board.name(view.other)
    chart = Chart(
        f"{one} against {other}",
        f"The Bayesian signed-rank test, over {len(leads)} data sets. Each dot is a posterior draw "
        "of the chances of the three outcomes on a new data set. A corner's figure is the share "
        "of draws nearest to it. It does not give the verdict.",
        WIDTH,
        0.87 * _SIDE + 76,
    )
    left, top, bottom = 2 * MARGIN, chart.top + 34, chart.top + 34 + 0.87 * _SIDE
    corners = np.array([(left, bottom), (WIDTH / 2, top), (left + _SIDE, bottom)])
    colours = board.colour(view.one), BASELINE, board.colour(view.other)
    for corner, colour in enumerate(colours):
        dots = draws[draws.argmax(axis=1) == corner] @ corners
        chart.line(*dots.T, ls="", marker="o", ms=3, mew=0, alpha=0.35, color=colour)
    chart.line(*corners[[0, 1, 2, 0]].T, color=INK, linewidth=0.8)
    for middle in (corners + np.roll(corners, 1, axis=0)) / 2:
        chart.line(*np.array([middle, corners.mean(axis=0)]).T, color=BASELINE, linewidth=0.8)
    same = f"within {numbers.region(view.pair.region)}" if view.has_region else "equal"
    claims = (
        Label(MARGIN, bottom + 12, f"{shortened(one, 19)} better"),
        Label(WIDTH / 2, top - 24, same, align="center"),
        Label(WIDTH - MARGIN, bottom + 12, f"{shortened(other, 19)} better", align="right"),
    )
    for claim, chance in zip(claims, view.chances, strict=True):
        figure = claim._replace(y=claim.y + 13, text=numbers.chance(chance), weight="bold")
        chart.labels += [claim, figure]
    return chart
