"""The figures and files that runs keep, by their path among the artifacts."""

import weakref
from collections.abc import Mapping

from evaltrack._comparison.comparison import Comparison
from evaltrack._report import tables
from evaltrack._report.figures import gallery
from evaltrack._report.figures.chart import Chart
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.page import Picture, report_html
from evaltrack._report.text import markdown
from evaltrack._spreadsheet import csv_bytes

# The user's copy and the tracker's are made one after the other, from the same figures.
_DRAWN = weakref.WeakKeyDictionary[Comparison, dict[str, Picture]]()


def as_files(charts: Mapping[str, Chart]) -> dict[str, bytes]:
    return {f"{name}.svg": chart.svg() for name, chart in charts.items()}


def _picture(chart: Chart) -> Picture:
    narrow = chart.for_phone() if chart.for_phone else None
    return Picture(
        chart.svg(), chart.description, *chart.points, _picture(narrow) if narrow else None
    )


def pictures_of(comparison: Comparison) -> dict[str, Picture]:
    if comparison not in _DRAWN:
        charts = gallery.comparison_charts(Leaderboard(comparison))
        _DRAWN[comparison] = {name: _picture(chart) for name, chart in charts.items()}
    return _DRAWN[comparison]


def comparison_files(comparison: Comparison) -> dict[str, bytes]:
    board, pictures = Leaderboard(comparison), pictures_of(comparison)
    table = tables.without_empty_columns(tables.leaderboard(board, comparison.entries))
    caption = f"{comparison.title}. {tables.leaderboard_caption(board)}."
    files = {
        "report.html": report_html(board, pictures).encode(),
        "leaderboard.csv": csv_bytes(tables.leaderboard_frame(comparison)),
        "leaderboard.md": f"{tables.as_markdown(table)}\n\n{markdown(caption)}\n".encode(),
        "leaderboard.tex": tables.as_latex(table, caption).encode(),
    }
    if found := comparison.disagreement:
        names = {"predicted_a": f"predicted by {found.a}", "predicted_b": f"predicted by {found.b}"}
        files["disagreements.csv"] = csv_bytes(found.rows.rename(columns=names))
    return files | {f"figures/{name}.svg": picture.svg for name, picture in pictures.items()}
