"""The page that `predict --report` writes."""

from evaltrack._corpus.coding import Coding, Part
from evaltrack._corpus.shares import Shares
from evaltrack._record.record import Record
from evaltrack._report import corpus
from evaltrack._report.figures.chart import Chart
from evaltrack._report.figures.corpus import handover_chart, shares_chart
from evaltrack._report.methods.corpus import corpus_methods
from evaltrack._report.page import Picture, _templates
from evaltrack._report.text import shortened

_MOST_LINES = 60
_MOST_CHARTS = 12  # for one --by


def corpus_html(
    coding: Coding, record: Record, source: str, command: str, files: corpus.TableFiles | None
) -> str:
    whole, columns = coding.shares, coding.parts_by_column
    of_whole = [_whole_chart(coding, whole)] if whole else []
    of_parts = {by: _part_charts(coding, parts) for by, parts in columns.items()}
    of_handover = [handover_chart(coding.handover)] if coding.handover else []
    return (
        _templates()
        .get_template("corpus.html")
        .render(
            coding=coding,
            source=source,
            words=corpus,
            files=files,
            origin=record.origin,
            command=command,
            methods=corpus_methods(coding, record, source),
            columns=columns,
            of_whole=_pictures(of_whole),
            of_parts={by: _pictures(charts) for by, charts in of_parts.items()},
            of_handover=_pictures(of_handover),
        )
    )


def _pictures(charts: list[Chart]) -> list[Picture]:
    return [Picture(chart.svg(), chart.description, *chart.points) for chart in charts]


def _subtitle(count: int, what: str) -> str:
    return "With 95% intervals." + f" Only the {_MOST_LINES} {what}." * (count > _MOST_LINES)


def _whole_chart(coding: Coding, whole: Shares) -> Chart:
    codes = corpus.largest_first(whole)[:_MOST_LINES]
    names, subtitle = [coding.labels[c] for c in codes], _subtitle(len(coding.labels), "largest")
    return shares_chart("Class shares", subtitle, names, [(whole, code) for code in codes])


def _part_charts(coding: Coding, parts: list[Part]) -> list[Chart]:
    """One for each of the largest classes. Of two classes, one says it all."""
    assert coding.shares
    codes = corpus.largest_first(coding.shares)
    by_size = sorted(range(len(parts)), key=lambda place: -parts[place].shares.rows)
    shown = [parts[place] for place in sorted(by_size[:_MOST_LINES])]
    return [
        shares_chart(
            f"Share of {shortened(coding.labels[code], 40)} by {shortened(parts[0].by, 40)}",
            _subtitle(len(parts), "with the most rows"),
            [part.value for part in shown],
            [(part.shares, code) for part in shown],
        )
        for code in (codes[1:] if len(codes) == 2 else codes[:_MOST_CHARTS])
    ]
