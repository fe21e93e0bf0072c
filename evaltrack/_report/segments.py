"""The segments in words and tables."""

from collections.abc import Iterator
from typing import NamedTuple

from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.segments import SegmentScores
from evaltrack._report import wording
from evaltrack._report.leaderboard import Leaderboard
from evaltrack._report.tables import Table
from evaltrack._report.text import shortened, slug, visible
from evaltrack._words import counted, listed

_MOST_NAMED = 3
_MOST_MODELS = 3


class Column(NamedTuple):
    by: str
    figure: str  # its name among the figures
    segments: list[SegmentScores]


def columns(board: Leaderboard) -> list[Column]:
    found: dict[str, list[SegmentScores]] = {}
    for segment in board.comparison.segments:
        found.setdefault(segment.by, []).append(segment)
    return [
        Column(by, f"segments-{number}-{slug(by)}".rstrip("-"), own)
        for number, (by, own) in enumerate(found.items(), 1)
    ]


def scored_in(column: Column, entries: list[Entry]) -> list[Entry]:
    return [each for each in entries if each.name in column.segments[0].estimates]


def conclusions(board: Leaderboard) -> Iterator[str]:
    """A weak segment is a warning, so this names only those with another winner."""
    segments = board.comparison.segments
    changes = [(each, each.pair) for each in segments if each.pair and each.changes_winner]
    for segment, pair in changes[:_MOST_NAMED]:
        best, other = (board.name(board.comparison.entry(name)) for name in (pair.a, pair.b))
        worse, better = (board.digits(segment.estimates[name].value) for name in (pair.a, pair.b))
        yield (
            f"The winner changes where {visible(segment.title)}: there {other} beats {best}, "
            f"with {better} against {worse} on {counted(segment.rows, 'row')}."
        )
    if len(changes) > _MOST_NAMED:
        rest = counted(len(changes) - _MOST_NAMED, "more segment")
        yield f"It changes in {rest}, in the report and in --json."
    if segments and segments[0].best and not changes and not any(s.is_weak for s in segments):
        names = dict.fromkeys(shortened(each.by, 30) for each in segments)
        tested = {shortened(each.by, 30) for each in segments if each.was_tested}
        if by := listed([name for name in names if name in tested]):
            yield f"By {by}, no segment is clearly weak or has another winner."
        if by := listed([name for name in names if name not in tested]):
            yield f"By {by}, no two segments have the rows that a test needs."


def introduction(board: Leaderboard) -> str:
    rows = wording.scored_rows(
        next(
            own
            for each in scored_in(columns(board)[0], list(board.comparison.entries))
            if (own := each.assessment)
        )
    )
    return (
        f"On the {rows}. The intervals take the fitted models as fixed, and among many segments "
        "some stray by chance. A segment is marked only if it stands out after allowing for their "
        "number. An unmarked one may just have too few rows to tell."
    )


def remark(board: Leaderboard, segment: SegmentScores) -> str:
    remarks = ["weak"] * segment.is_weak
    if segment.pair and segment.changes_winner:
        remarks.append(f"{board.name(board.comparison.entry(segment.pair.b))} wins")
    return ", ".join(remarks)


def table(board: Leaderboard, column: Column) -> Table:
    shown = scored_in(column, board.models)[:_MOST_MODELS]
    shown += scored_in(column, [board.baseline] if board.baseline else [])
    remarks = [remark(board, segment) for segment in column.segments]
    lines = [
        [
            shortened(segment.name, 60),
            f"{segment.rows:,}",
            *[own] * any(remarks),
            *(board.digits.estimate(segment.estimates[each.name]) for each in shown),
        ]
        for segment, own in zip(column.segments, remarks, strict=True)
    ]
    header = [shortened(column.by, 36), "rows", *["finding"] * any(remarks)]
    return Table([*header, *map(board.name, shown)], lines)


def method(board: Leaderboard) -> Iterator[str]:
    if segments := board.comparison.segments:
        by = listed([column.by for column in columns(board)], len(segments))
        pooled = ", with the folds pooled" * (board.ranked_on == "cv")
        yield f"Scores were also computed in {counted(len(segments), 'segment')}, by {by}{pooled}."
    if any(each.was_tested for each in segments):
        pair = ", and against the runner-up there" * bool(segments[0].pair)
        yield (
            "The best model's score in each was tested against its mean in the other segments "
            f"(one-sided, at the {board.comparison.alpha / 2:g} level){pair}, with Holm's "
            "correction over all segments (Holm, 1979)."
        )
