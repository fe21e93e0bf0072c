"""Whom do the models fail? Their scores in each segment of the --by columns."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evaltrack._analyses.analysis import Charts, OfModels
from evaltrack._comparison.comparison import Entry
from evaltrack._comparison.document import estimate_document, pair_document
from evaltrack._comparison.segments import SegmentScores, score_segments
from evaltrack._display import wording
from evaltrack._display.blocks import Block, Group, Heading, Table, aside
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.tables import leaderboard_caption
from evaltrack._display.text import short_names, shortened, slug, visible
from evaltrack._errors import examples
from evaltrack._options.groups import VerdictOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted, listed

if TYPE_CHECKING:
    from evaltrack._figures.chart import Chart

_MOST_NAMED = 3
_MOST_MODELS = 3


class BySegment(OfModels):
    """Each model's score in each segment, with the weak ones and those that have another winner."""

    @cached_property
    def segments(self) -> tuple[SegmentScores, ...]:
        comparison = self.comparison
        ranked = {c.name: c.assessment for c in comparison.entries if c.assessment}
        return score_segments(ranked, VerdictOptions(alpha=comparison.alpha, rope=comparison.rope))

    @cached_property
    def _columns(self) -> dict[str, list[SegmentScores]]:
        """Each column's segments, under the name of its figure."""
        columns = itertools.groupby(self.segments, lambda each: each.by)
        return {
            f"segments-{number}-{slug(by)}".rstrip("-"): list(own)
            for number, (by, own) in enumerate(columns, 1)
        }

    def document(self) -> dict[str, Any]:
        segments = [
            {
                "by": each.by,
                "value": each.name,
                "rows": each.rows,
                "models": {k: estimate_document(v, "held_out") for k, v in each.estimates.items()},
                "pairs": [pair_document(each.pair)] if each.pair else [],
                "elsewhere": each.elsewhere,
                "weak": each.is_weak,
            }
            for each in self.segments
        ]
        return {"segments": segments}

    def notices(self) -> Iterator[Notice]:
        if not (weak := self._worst_first(each for each in self.segments if each.is_weak)):
            return
        sentences = [f"{examples([weak[0].best])} does worse in {counted(len(weak), 'segment')}."]
        sentences += [f"Where {self._against_others(each)}." for each in weak[:_MOST_NAMED]]
        sentences += ["The report and --json have the rest."] * (len(weak) > _MOST_NAMED)
        yield Caution.WEAK_SEGMENT(" ".join(sentences))

    def _worst_first(self, segments: Iterable[SegmentScores]) -> list[SegmentScores]:
        sign = self.board.metric.sign
        return sorted(segments, key=lambda each: sign * each.estimates[str(each.best)].value)

    def _against_others(self, segment: SegmentScores) -> str:
        def shown(value: float) -> str:
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}" if value else "0"

        metric, own = self.board.metric, segment.estimates[str(segment.best)]
        # Only for a mean of rows is that the score on the other rows.
        others = "elsewhere" if metric.is_row_mean else "on average in the other segments"
        return (
            f"{segment.title}, its {metric.title} is {shown(own.value)} on "
            f"{counted(segment.rows, 'row')}, against {shown(segment.elsewhere)} {others}"
        )

    def _looks_weak(self, segment: SegmentScores) -> bool:
        """By its own interval, which does not allow for the number of segments."""
        if not segment.was_tested:
            return False
        own, sign = segment.estimates[str(segment.best)], self.board.metric.sign
        return all(sign * (end - segment.elsewhere) < 0 for end in (own.low, own.high))

    def conclusions(self) -> Iterator[str]:
        """The segments that have another winner. A weak one is a warning."""
        board, segments = self.board, self.segments
        changes = [(each, each.pair) for each in segments if each.pair and each.changes_winner]
        for segment, pair in changes[:_MOST_NAMED]:
            best, other = (board.name(board.comparison.entry(name)) for name in (pair.a, pair.b))
            worse, better = (board.digits(segment.estimates[n].value) for n in (pair.a, pair.b))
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
            for each in self._worst_first(filter(self._looks_weak, segments))[:1]:
                yield f"It may be luck, but where {visible(self._against_others(each))}."
            if by := listed([name for name in names if name not in tested]):
                yield f"By {by}, no two segments have the rows that a test needs."

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        if not self.segments:
            return
        first = next(c.assessment for c in self._scored(self.comparison.entries) if c.assessment)
        yield Heading("Whom do the models fail?")
        yield aside(
            f"On the {wording.scored_rows(first)}. The intervals take the fitted models as fixed, "
            "and among many segments some stray by chance. A segment is marked only if it stands "
            "out after allowing for their number. An unmarked one may just have too few rows to "
            "tell."
        )
        for figure, segments in self._columns.items():
            yield Heading(f"By {segments[0].by}", 3)
            yield Group([self.pictures.get(figure), self._table(segments)])

    def methods(self) -> Iterator[str]:
        if segments := self.segments:
            by = listed([own[0].by for own in self._columns.values()], len(segments))
            pooled = ", with the folds pooled" * (self.board.ranked_on == "cv")
            count = counted(len(segments), "segment")
            yield f"Scores were also computed in {count}, by {by}{pooled}."
        if any(each.was_tested for each in segments):
            pair = ", and against the runner-up there" * bool(segments[0].pair)
            yield (
                "The best model's score in each was tested against its mean in the other segments "
                f"(one-sided, at the {self.comparison.alpha / 2:g} level){pair}, with Holm's "
                "correction over all segments (Holm, 1979)."
            )

    def charts(self) -> Charts:
        return ((name, self._chart(segments)) for name, segments in self._columns.items())

    def _scored(self, entries: Iterable[Entry | None]) -> list[Entry]:
        return [each for each in entries if each and each.name in self.segments[0].estimates]

    def _remark(self, segment: SegmentScores) -> str:
        remarks = ["weak"] * segment.is_weak
        if segment.pair and segment.changes_winner:
            remarks.append(f"{self.board.name(self.comparison.entry(segment.pair.b))} wins")
        return ", ".join(remarks)

    def _table(self, segments: list[SegmentScores]) -> Table:
        board, remarks = self.board, list(map(self._remark, segments))
        shown = self._scored(board.models)[:_MOST_MODELS] + self._scored([board.baseline])
        names = short_names([segment.name for segment in segments], 60)
        lines = [
            [
                name,
                f"{segment.rows:,}",
                *[remark] * any(remarks),
                *(board.digits.estimate(segment.estimates[each.name]) for each in shown),
            ]
            for name, segment, remark in zip(names, segments, remarks, strict=True)
        ]
        header = [shortened(segments[0].by, 36), "rows", *["finding"] * any(remarks)]
        header += map(board.name, shown)
        return Table(header, lines, leaderboard_caption(board), "figures long")

    def _chart(self, segments: list[SegmentScores]) -> "Chart | None":
        """The best two models in each segment of a column."""
        from evaltrack._figures.chart import Key, rows_chart

        board, shown = self.board, self._scored(self.board.models)[:2]
        if not any(own.estimates[each.name].defined for each in shown for own in segments):
            return None
        keys = [
            Key(board.name(each), board.colour(each), "-", *(("D", True) if place else ("o",)))
            for place, each in enumerate(shown)
        ]
        marks = [" *" * bool(self._remark(own)) for own in segments]
        names = list(map(str.__add__, short_names([own.name for own in segments], 30), marks))
        subtitle = "95% intervals. Dashed: the best model overall."
        subtitle += " * It is weak there, or loses." * any(marks)
        title = f"Scores by {shortened(segments[0].by, 36)}"
        chart, axes = rows_chart(title, subtitle, names, wording.measure(board.metric), keys)
        if overall := board.estimate(shown[0]):
            axes.axvline(overall.value, color=keys[0].colour, linestyle="--", linewidth=0.8)
        for place, (entry, key) in enumerate(zip(shown, keys, strict=True)):
            for row, own in enumerate(segments):
                estimate = own.estimates[entry.name]
                x = [estimate.low, estimate.value, estimate.high]
                y = [row + 0.34 * (place - (len(shown) - 1) / 2)] * 3
                axes.plot(x, y, markevery=[1], linewidth=1 if place else 2, ms=4.5, **key.style)
        return chart
