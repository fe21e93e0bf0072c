"""The class shares of a corpus, whole and by the --by columns, and the tests between those."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import Analysis, Charts
from evaltrack._analyses.corpus import for_terminal
from evaltrack._corpus.differences import COLUMNS, MOST_PAIRED, differences
from evaltrack._corpus.estimators import DRAWS
from evaltrack._corpus.shares import (
    ADJUSTED,
    CODED,
    FEWEST_IN_PART,
    POWERED,
    SAMPLE,
    Shares,
    Survey,
)
from evaltrack._data.rows import Segments
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import p_value, share
from evaltrack._display.text import short_names, shortened, visible
from evaltrack._errors import examples
from evaltrack._output import SHARE_FILES
from evaltrack._words import counted

_MOST_LINES = 60  # of a figure; and of one --by in the summary, where a file has the table
_MOST_CHARTS = 12  # for one --by
_MOST_NAMED = 12
_LEVEL = 0.05
_STYLE = "figures long stacked"
_COUNTED = "The column 'counted' merely counts the model's answers, which is biased."
_METHODS = {
    ADJUSTED: "The shares are corrected for the model's mistakes on coded rows that did not "
    "train it. This assumes that each class looks here as it does in the coded rows, however "
    "much more or less common it is.",
    POWERED: "The shares are the coded sample's own, made more exact by the model's answers on "
    "all the rows. This assumes that the sample was drawn at random from these rows.",
    SAMPLE: "The shares are those of the coded sample alone: to use the model's answers, it takes "
    f"{FEWEST_IN_PART} coded rows and a mistake among them.",
    CODED: "All these rows are coded, so the shares are those of their codes.",
}


class CorpusPart(NamedTuple):
    """The rows with one value of a --by column."""

    value: str
    shares: Shares


class ClassShares(Analysis):
    """Each class's share of the corpus, corrected for the model's mistakes."""

    provenance = ""  # of the answers on the coded rows, for the methods

    def __init__(
        self, survey: Survey, columns: Sequence[Segments], paths: Sequence[str], in_order: bool
    ) -> None:
        """`paths` are where its `files` go. Unless `in_order`, the largest class comes first."""
        self.survey, self.paths, self.labels = survey, paths, survey.main.rows.labels
        self.whole = survey.shares()
        self.parts = {
            column.by: [
                CorpusPart(name, survey.shares(positions))
                for code, name in enumerate(column.names)
                if len(positions := np.flatnonzero(column.codes == code))
            ]
            for column in columns
        }
        self._largest_first = list(np.argsort(-self.whole.estimate.value, kind="stable"))
        self._listed = sorted(self._largest_first) if in_order else self._largest_first

    @cached_property
    def differences(self) -> pd.DataFrame:
        tables = [
            differences(dict(parts), self.labels).assign(by=by) for by, parts in self.parts.items()
        ]
        return pd.concat(tables, ignore_index=True)[["by", *COLUMNS]]

    def document(self) -> dict[str, Any]:
        if not self.parts:
            return self._keys(self.whole)
        segments = [
            {"by": by, "value": value, "rows": shares.rows} | self._keys(shares)
            for by, parts in self.parts.items()
            for value, shares in parts
        ]
        tests = self.differences.to_dict("records")
        return self._keys(self.whole) | {"segments": segments, "differences": tests}

    def _keys(self, shares: Shares) -> dict[str, Any]:
        columns = {**shares.estimate._asdict(), "counted": shares.counted}
        if shares.sample is not None:
            columns["sample"] = shares.sample
        by_label = {
            label: {key: float(column[code]) for key, column in columns.items()}
            for code, label in enumerate(self.labels)
        }
        return {"shares": by_label, "method": shares.method, "coded": shares.coded}

    def files(self) -> dict[str, pd.DataFrame]:
        if not self.parts:
            return {}
        shares = pd.DataFrame(
            {key: part[key] for key in ("by", "value", "rows")}
            | {"label": label, "share": own.pop("value"), **own}
            | {key: part[key] for key in ("coded", "method")}
            for part in self.document()["segments"]
            for label, own in part["shares"].items()
        )
        return dict(zip(SHARE_FILES, (shares, self.differences), strict=True))

    def conclusions(self) -> Iterator[str]:
        code = self._largest_first[0]
        value, low, high = (share(each[code]) for each in self.whole.estimate)
        yield (
            f"The largest share is that of '{shortened(self.labels[code], 60)}': {value} of the "
            f"{self._count} (95% interval {low} to {high})."
        )
        yield "For each class, quote the share and its interval."

    def summary(self) -> Iterator[str]:
        labels, title = short_names(self.labels, 30), f"Class shares of {self._count}"
        yield for_terminal(_method(self.whole), self._whole_table(labels).shown(title))
        for by, parts in self.parts.items():
            table, remark = self._parts_table(by, labels), _parts_method(self.whole, by, parts)
            if self.paths and len(table.lines) > _MOST_LINES:
                remark = f"The table has {len(table.lines):,} lines: see {self.paths[0]}. {remark}"
                table = Table([], [])
            yield for_terminal(remark, table.shown(f"By {visible(by)}"))
            if len(parts) > 1:
                remark, table = self._tests(by, labels, most=10)
                yield for_terminal(remark, table.shown(f"Differences by {visible(by)}"))
        yield for_terminal(self._files_text)

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield from (Heading(f"Class shares of {self._count}"), Paragraph(_method(self.whole)))
        table = self._whole_table(self.labels).noted(_method(self.whole))
        yield Group([self.pictures.get("shares"), table])
        for number, (by, parts) in enumerate(self.parts.items(), 1):
            pictures, text = (
                self.pictured(f"shares-{number}-"),
                _parts_method(self.whole, by, parts),
            )
            note = f"{text} {_COUNTED}".lstrip()
            if 1 < len(pictures) < len(self.labels):
                text += f" The figures show the {len(pictures)} largest classes, and the table "
                text += "has them all."
            yield from (Heading(f"By {by}"), Paragraph(text))
            yield Group([*pictures, self._parts_table(by, self.labels).noted(note)])
            if len(parts) > 1:
                yield from self._tests_section(by)

    def _tests_section(self, by: str) -> Iterator[Block]:
        text, table = self._tests(by, self.labels, most=30)
        note = "The adjusted p allows for the number of comparisons, and the intervals do not."
        yield from (Heading(f"Differences by {by}", 3), Paragraph(f"{text} {self._files_text}"))
        yield table.noted(note, lambda: self._tests(by, self.labels, len(self.differences))[1])

    @property
    def _count(self) -> str:
        return counted(self.whole.rows, "row")

    @property
    def _files_text(self) -> str:
        return f"The whole tables are in {' and '.join(self.paths)}." if self.paths else ""

    def _whole_table(self, labels: Sequence[str]) -> Table:
        return _table(["class"], [[labels[c], *_cells(self.whole, c)] for c in self._listed], 1)

    def _parts_table(self, by: str, labels: Sequence[str]) -> Table:
        lines = [
            [value, labels[code], f"{shares.rows:,}", *_cells(shares, code)]
            for value, shares in self.parts[by]
            for code in self._listed
        ]
        return _table([by, "class", "rows"], lines, 2)

    def _tests(self, by: str, labels: Sequence[str], most: int) -> tuple[str, Table]:
        """A sentence on the tests between a column's values, and a table of the surest."""
        tests = self.differences[self.differences["by"] == by].dropna()
        if len(labels) == 2:  # one class says it all
            tests = tests[tests["label"] == self.labels[self._largest_first[-1]]]
        names = dict(zip(self.labels, labels, strict=True))
        lines = [
            [
                *(test.a, test.b, names[test.label], _points(test.difference)),
                f"{_points(test.low)} to {_points(test.high)}",
                *map(p_value, (test.p, test.p_holm)),
            ]
            for test in tests.sort_values("p", kind="stable")[:most].itertuples()
        ]
        sure = int((tests["p_holm"] < _LEVEL).sum()) or "none"
        text = (
            f"Differences beyond chance: {sure} of {len(tests):,}. Those have an adjusted p, which "
            f"allows for the number of comparisons, below {_LEVEL}."
        )
        text += f" These are the {most:,} surest." * (most < len(tests))
        header = ["A", "B", "class", "A − B, in points", "95% interval", "p", "adjusted p"]
        return text, Table(header, lines, style=_STYLE, names=3)

    def charts(self) -> Charts:
        from evaltrack._figures.estimates import shares_chart

        codes, names = self._largest_first, short_names(self.labels, 40)
        lines = [(self.labels[c], self.whole, c) for c in self._listed if c in codes[:_MOST_LINES]]
        yield "shares", shares_chart("Class shares", lines, "largest" * (len(codes) > _MOST_LINES))
        for number, (by, parts) in enumerate(self.parts.items(), 1):
            by_size = sorted(range(len(parts)), key=lambda place: -parts[place].shares.rows)
            shown = [parts[place] for place in sorted(by_size[:_MOST_LINES])]
            chosen = "with the most rows" * (len(shown) < len(parts))
            for code in codes[1:] if len(codes) == 2 else codes[:_MOST_CHARTS]:
                title = f"Share of {names[code]} by {shortened(by, 40)}"
                lines = [(*part, code) for part in shown]
                yield f"shares-{number}-{code}", shares_chart(title, lines, chosen)

    def methods(self) -> Iterator[str]:
        whole = self.whole
        if whole.method == CODED:
            yield f"All {whole.rows:,} rows had been coded, so the shares are those of their codes."
            if self.survey.main.rows.history["revised"]:
                yield "Each interval reaches from the share before the review to that after it."
        else:
            yield from _estimation(whole, len(self.survey.main.checked), self.provenance)
        for by, parts in self.parts.items():
            methods = [part.shares.method for part in parts]
            ways = {
                POWERED: f"prediction-powered, from their own {FEWEST_IN_PART} or more random rows",
                ADJUSTED: f"adjusted, which assumes that a class looks the same whatever its {by}",
                SAMPLE: "estimated from their own coded rows alone",
                CODED: "coded throughout",
            }
            used = [
                f"{n:,} {'was' if n == 1 else 'were'} {way}"
                for key, way in ways.items()
                if (n := methods.count(key))
            ]
            yield f"Of the {counted(len(parts), 'value')} of {by}, {'; '.join(used)}."
        if self.parts and len(self.differences):
            is_cut = any(len(parts) > MOST_PAIRED for parts in self.parts.values())
            yield (
                f"Each pair of {'neighbouring ' * is_cut}values was compared in each class, by "
                "joining the two intervals (Zou and Donner, 2008), widened for the luck of which "
                "rows each value has. Tests were two-sided, with Holm's correction (Holm, 1979) "
                "within each column."
            )
        if whole.method != CODED:
            yield (
                "The 95% intervals are for the shares that the coders would find in these rows. "
                "They leave out the coders' own mistakes, and are not adjusted for multiple "
                "comparisons."
            )


def _estimation(whole: Shares, checked: int, provenance: str) -> Iterator[str]:
    if whole.method == SAMPLE:
        yield (
            f"The shares are those of {checked:,} random coded rows, with Wilson's interval "
            "(Wilson, 1927)."
        )
        return
    yield (
        "Counting a model's predictions is biased (Forman, 2008; Hopkins and King, 2010), so we "
        f"corrected the class shares of the {whole.rows:,} rows by the model's answers on "
        f"{checked:,} {'random ' * (whole.method == POWERED)}coded rows{provenance}."
    )
    if whole.method == POWERED:
        yield (
            "The estimates are prediction-powered (Angelopoulos et al., 2023), and assume that "
            "those rows were drawn at random from the corpus."
        )
    else:
        yield (
            "The estimates are the mix of classes whose mean calibrated scores come closest to the "
            "corpus's, and assume that each class looks there as it does in those rows."
        )
    yield f"Their uncertainty is from {DRAWS} Bayesian resamples of the coded rows (Rubin, 1981)."
    if whole.coded:
        yield f"The {counted(whole.coded, 'row')} that people had coded count by their codes."


def _method(shares: Shares) -> str:
    text = _METHODS[shares.method]
    if 0 < shares.coded < shares.rows:
        text += f" Coded rows ({shares.coded:,} here) count by their codes."
    return f"{text} {_COUNTED}"


def _parts_method(whole: Shares, by: str, parts: list[CorpusPart]) -> str:
    if whole.method == SAMPLE:
        return "These too are those of the coded rows alone."
    if few := [part.value for part in parts if part.shares.method == SAMPLE]:
        return (
            f"For {len(few):,} of these {len(parts):,} ({examples(few, _MOST_NAMED)}), which have "
            f"fewer than {FEWEST_IN_PART} coded rows, the shares are from those rows alone."
        )
    adjusted = [part.value for part in parts if part.shares.method == ADJUSTED]
    if not adjusted:
        return ""
    assumption = f"that each class looks the same for every value of {by!r}."
    if whole.method != POWERED:
        return f"This assumes {assumption}"
    return (
        f"{len(adjusted):,} of these {len(parts):,} ({examples(adjusted, _MOST_NAMED)}) are only "
        f"corrected for the model's mistakes, which assumes {assumption} To do without that, a "
        f"value needs {FEWEST_IN_PART} coded rows, and the file must hold the coded sample."
    )


def _cells(shares: Shares, code: int) -> list[str]:
    value, low, high = (share(each[code]) for each in shares.estimate)
    own = "" if shares.sample is None else share(shares.sample[code])
    return [value, f"{low} to {high}", share(shares.counted[code]), own]


def _table(first: list[str], lines: list[list[str]], names: int) -> Table:
    header = [*first, "share", "95% interval", "counted", "coded sample"]
    end = None if any(line[-1] for line in lines) else -1
    return Table(header[:end], [line[:end] for line in lines], "", _STYLE, names)


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")
