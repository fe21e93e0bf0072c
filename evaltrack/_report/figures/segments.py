"""The best two models in each segment of a column."""

from collections.abc import Iterator

from evaltrack._report import segments, wording
from evaltrack._report.figures.chart import Chart, Key, line_style, rows_chart
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.text import short_names, shortened


def segment_charts(board: Leaderboard) -> Iterator[tuple[str, Chart | None]]:
    for column in segments.columns(board):
        yield column.figure, _chart(board, column)


def _chart(board: Leaderboard, column: segments.Column) -> Chart | None:
    shown = segments.scored_in(column, board.models)[:2]
    if not any(own.estimates[each.name].defined for each in shown for own in column.segments):
        return None
    keys = [
        Key(board.name(each), board.colour(each), "-", *(("D", True) if place else ("o",)))
        for place, each in enumerate(shown)
    ]
    names = short_names([own.name for own in column.segments], 30)
    names = [
        f"{name} *" if segments.remark(board, own) else name
        for name, own in zip(names, column.segments, strict=True)
    ]
    subtitle = "95% intervals. Dashed: the best model overall."
    if any(own.is_weak or own.changes_winner for own in column.segments):
        subtitle += " * It is weak there, or loses."
    title = f"Scores by {shortened(column.by, 36)}"
    chart, axes = rows_chart(title, subtitle, names, wording.measure(board.metric), keys)
    if overall := board.estimate(shown[0]):
        axes.axvline(overall.value, color=keys[0].colour, linestyle="--", linewidth=0.8)
    for place, (entry, key) in enumerate(zip(shown, keys, strict=True)):
        for row, own in enumerate(column.segments):
            estimate = own.estimates[entry.name]
            x = [estimate.low, estimate.value, estimate.high]
            y = [row + 0.34 * (place - (len(shown) - 1) / 2)] * 3
            axes.plot(x, y, markevery=[1], linewidth=1 if place else 2, ms=4.5, **line_style(key))
    return chart
