"""The figures and files that runs keep, by their path among the artifacts."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from evaltrack._comparison.comparison import Comparison
from evaltrack._metrics.sample import Sample
from evaltrack._record.assessment import Assessment
from evaltrack._report import tables
from evaltrack._report.figures import gallery
from evaltrack._report.figures.chart import Chart
from evaltrack._report.page import Picture, report_html
from evaltrack._report.standing import Standing
from evaltrack._report.text import markdown
from evaltrack._spreadsheet import csv_bytes


def _as_files(charts: Mapping[str, Chart]) -> dict[str, bytes]:
    return {f"{name}.svg": chart.svg() for name, chart in charts.items()}


def fold_figures(title: str, sample: Sample, curve: pd.DataFrame | None) -> dict[str, bytes]:
    return _as_files(gallery.fold_charts(title, sample, curve))


def model_figures(assessment: Assessment, baseline: Assessment | None) -> dict[str, bytes]:
    return _as_files(gallery.model_charts(assessment, baseline))


def comparison_figures(comparison: Comparison) -> dict[str, Figure]:
    return dict(gallery.comparison_charts(Standing(comparison)))


def comparison_files(comparison: Comparison) -> dict[str, bytes]:
    standing = Standing(comparison)
    pictures = {
        name: Picture(chart.svg(), chart.description, *chart.points)
        for name, chart in gallery.comparison_charts(standing).items()
    }
    table = tables.without_empty_columns(tables.leaderboard(standing, comparison.contestants))
    caption = f"{comparison.title}. {tables.leaderboard_caption(standing)}."
    files = {
        "report.html": report_html(standing, pictures).encode(),
        "leaderboard.csv": csv_bytes(tables.leaderboard_frame(comparison)),
        "leaderboard.md": f"{tables.as_markdown(table)}\n\n{markdown(caption)}\n".encode(),
        "leaderboard.tex": tables.as_latex(table, caption).encode(),
    }
    if found := comparison.disagreement:
        names = {"predicted_a": f"predicted by {found.a}", "predicted_b": f"predicted by {found.b}"}
        files["disagreements.csv"] = csv_bytes(found.rows.rename(columns=names))
    return files | {f"figures/{name}.svg": picture.svg for name, picture in pictures.items()}
