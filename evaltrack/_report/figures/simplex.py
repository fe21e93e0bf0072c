"""The posterior of the Bayesian signed-rank test, in a triangle (Benavoli et al. 2017)."""

import numpy as np

from evaltrack._comparison.significance.signed_rank import signed_rank_posterior
from evaltrack._report import numbers
from evaltrack._report.colours import BASELINE, INK, NEUTRAL
from evaltrack._report.figures.chart import Chart, Label
from evaltrack._report.leaderboard import Leaderboard, PairView
from evaltrack._report.text import shortened

_SIDE = 250.0
_POINTS = 1500


def simplex_chart(board: Leaderboard, view: PairView) -> Chart | None:
    evidence = view.pair.findings.decisive
    if evidence is None or evidence.differences is None or view.chances is None:
        return None
    leads = view.sign * board.metric.sign * evidence.differences
    draws = signed_rank_posterior(leads, view.pair.region, _POINTS)[:, ::-1]
    names = [shortened(board.name(entry), 22) for entry in (view.one, view.other)]
    chart = Chart(
        f"Bayesian signed-rank test: {names[0]} against {names[1]}",
        f"Each dot is a posterior draw of how a new data set would fall, over {len(leads)} "
        "data sets. A corner's figure is the share of draws that lie nearest to it.",
        _SIDE + 200,
        0.87 * _SIDE + 64,
    )
    top, bottom = chart.top + 22, chart.top + 22 + 0.87 * _SIDE
    corners = np.array([(100, bottom), (100 + _SIDE / 2, top), (100 + _SIDE, bottom)])
    chart.line(*(draws @ corners).T, ls="", marker="o", ms=2.5, mew=0, alpha=0.3, color=NEUTRAL)
    chart.line(*corners[[0, 1, 2, 0]].T, color=INK, linewidth=0.8)
    for middle in (corners + np.roll(corners, 1, axis=0)) / 2:
        chart.line(*np.array([middle, corners.mean(axis=0)]).T, color=BASELINE, linewidth=0.8)
    claims = (
        f"{names[0]} is better",
        f"within {numbers.region(view.pair.region)}",
        f"{names[1]} is better",
    )
    for (x, y), claim, chance in zip(corners, claims, view.chances, strict=True):
        text = f"{claim}: {numbers.chance(chance)}"
        chart.labels.append(Label(x, y + (14 if y == bottom else -12), text, align="center"))
    return chart
