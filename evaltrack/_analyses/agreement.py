"""How well people agree with each other, and a system with them."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._agreement import coders
from evaltrack._agreement.alpha import DRAWS, Patterns, alpha_of
from evaltrack._agreement.codings import Codings
from evaltrack._agreement.majority import majorities
from evaltrack._agreement.systems import SystemVerdict, judge_systems, patterns_with
from evaltrack._analyses.analysis import Analysis, Charts
from evaltrack._analyses.corpus import for_terminal, no_class_notices
from evaltrack._data.codes import EMPTY
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import Digits, share
from evaltrack._display.text import visible
from evaltrack._errors import InputError
from evaltrack._metrics.estimate import Estimate
from evaltrack._warnings import Notice
from evaltrack._words import counted, listed

_DIGITS = Digits(3)
_RELIABLE, _TENTATIVE = 0.8, 0.667  # Krippendorff's (2004) advice
_IN_SUMMARY, _ON_PAGE, _IN_FIGURE = 10, 500, 40
_LEVEL = 0.05
_ALL = "(all classes)"
_VERDICTS = {
    "better": "{name} agrees with the people better than they agree with each other",
    "as_good": (
        "{name} agrees with the people as well as they agree with each other, within {margin:g}"
    ),
    "worse": "{name} agrees with the people less than they agree with each other",
    "undecided": "It is undecided whether {name} agrees with the people as well as they agree with "
    "each other, within {margin:g}",
}


class Alpha(Analysis):
    """Krippendorff's alpha among the people, in all and for each class."""

    def __init__(self, codings: Codings) -> None:
        self.codings, is_ordinal = codings, codings.codebook.is_ordinal
        self.level = "ordinal" if is_ordinal else "nominal"
        patterns = Patterns.of(codings.counts, is_ordinal)
        self.alpha, self.shared = alpha_of(patterns), int(patterns.rows.sum())
        if not self.alpha.defined:
            raise InputError(f"Alpha is undefined, because {self.alpha.reason}.")
        self.classes = coders.by_class(codings, patterns)
        self.agreement = float(np.nanmean(coders.agreement_by_row(codings)))
        marks = majorities(codings)[["tie", "disputed"]].sum()
        self.ties, self.disputed = map(int, marks)

    def document(self) -> dict[str, Any]:
        classes = [
            {"label": label, "codes": codes, "agreement": agreement, "alpha": alpha.document()}
            for label, (codes, agreement, alpha) in self.classes.items()
        ]
        return {
            "alpha": self.alpha.document() | {"level": self.level},
            "agreement": self.agreement,
            **{key: getattr(self, key) for key in ("shared", "disputed", "ties")},
            "classes": classes,
        }

    def conclusions(self) -> Iterator[str]:
        alpha = self.alpha
        yield (
            f"Krippendorff's alpha ({self.level}) is {_DIGITS(alpha.value)}, with a 95% interval "
            f"from {_DIGITS.interval(alpha.low, alpha.high)}."
        )
        yield (
            f"On the {counted(self.shared, 'row')} with several codes, two people agree "
            f"{share(self.agreement)} of the time. Disputed: {self.disputed:,}, of which tied: "
            f"{self.ties:,}. Krippendorff asks for {_RELIABLE}, or {_TENTATIVE} for tentative "
            "conclusions."
        )

    def summary(self) -> Iterator[str]:
        yield for_terminal("", _head(self._table, "Each class against the rest"))

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield Heading("Each class")
        text = (
            f"These are the {counted(self.shared, 'row')} with several codes. Where one person "
            "chose a class, its agreement is how often another did too. Its alpha is of that class "
            f"against the rest, and that of all classes is {self.level}. The brackets hold 95% "
            "intervals."
        )
        yield Paragraph(text)
        whole = [_ALL, f"{sum(own[0] for own in self.classes.values()):,}", share(self.agreement)]
        lines = [[*whole, _DIGITS.estimate(self.alpha)], *self._table.lines]
        yield Group([*self.pictured(""), dataclasses.replace(self._table, lines=lines, note=text)])

    @cached_property
    def _table(self) -> Table:
        lines = [
            [label, f"{codes:,}", share(agreement), _DIGITS.estimate(alpha)]
            for label, (codes, agreement, alpha) in self._worst_first.items()
        ]
        return Table(["class", "codes", "agreement", "alpha"], lines, style="figures long")

    @property
    def _worst_first(self) -> dict[str, tuple[int, float, Estimate]]:
        lines = list(self.classes.items())
        return dict(
            lines if self.level == "ordinal" else sorted(lines, key=lambda c: c[1][2].value)
        )

    def charts(self) -> Charts:
        from evaltrack._figures.estimates import estimates_chart

        shown = {label: own[2] for label, own in list(self._worst_first.items())[:_IN_FIGURE]}
        marks = {f"reliable ({_RELIABLE})": _RELIABLE, f"tentative ({_TENTATIVE})": _TENTATIVE}
        estimates = {_ALL: self.alpha} | shown
        yield "alpha", estimates_chart("Agreement beyond chance", "alpha", estimates, marks)

    def methods(self) -> Iterator[str]:
        codings, alpha = self.codings, self.alpha
        labels, coded = codings.codebook.labels, np.count_nonzero(codings.sizes)
        order = f", in the order {listed(labels, 50)}" * codings.codebook.is_ordinal
        yield (
            f"{len(codings.coders):,} people gave {len(codings.code):,} codes to "
            f"{counted(int(coded), 'row')} of {codings.name}, in {len(labels):,} classes{order}. "
            f"On the {self.shared:,} rows with two codes or more, Krippendorff's {self.level} "
            f"alpha (Krippendorff, 2004) was {_DIGITS(alpha.value)} (95% interval "
            f"{_DIGITS.interval(alpha.low, alpha.high)})."
        )
        yield (
            f"Intervals are from {DRAWS:,} Bayesian resamples of the rows (Rubin, 1981), with one "
            "imagined row against each end, as in the exact binomial interval. They take these "
            "coders as given."
        )


class Coders(Analysis):
    """Each pair of people, and the one who stands out."""

    def __init__(self, codings: Codings) -> None:
        self.pairs, self.coders = coders.by_pair(codings), coders.by_coder(codings)
        apart = self.coders[self.coders["p_holm"] < _LEVEL]
        self.odd = apart.iloc[0] if len(apart) else None
        self.without = None if self.odd is None else coders.alpha_without(codings, self.odd["name"])

    def document(self) -> dict[str, Any]:
        return {
            "pairs": self.pairs.to_dict("records"),
            "coders": self.coders.to_dict("records"),
            "stands_out": None if self.odd is None else self.odd["name"],
            "alpha_without": self.without and self.without.document(),
        }

    def conclusions(self) -> Iterator[str]:
        if (odd := self.odd) is not None:
            yield (
                f"The coder {visible(odd['name'])} stands out: agrees with the others "
                f"{share(odd['agreement'])} of the time, and they with each other "
                f"{share(odd['others'])}. Without that coder, alpha would be "
                f"{_DIGITS.estimate(self.without)}."
            )
        elif self.coders["p_holm"].notna().any():
            yield "No coder agrees less than the others beyond chance."

    def summary(self) -> Iterator[str]:
        if len(self.coders) > 2:
            yield for_terminal("", _head(self._coders, "Coders, the furthest behind first"))
        yield for_terminal("", _head(self._pairs, "Pairs, on the rows that they share"))

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield Heading("The coders")
        if len(self.coders) > 2:
            yield _head(self._coders, "Coders, the furthest behind first", _ON_PAGE)
        yield _head(self._pairs, "Pairs, on the rows that they share", _ON_PAGE)

    @property
    def _coders(self) -> Table:
        header = ["coder", "rows", "shared", "agrees with others", "they with each other"]
        return _table(header, self.coders.drop(columns="p_holm"), 1)

    @property
    def _pairs(self) -> Table:
        header = ["coder", "with", *(name.replace("_", " ") for name in self.pairs.columns[2:])]
        return _table(header, self.pairs, 2)

    def methods(self) -> Iterator[str]:
        weighted = ", also with quadratic weights (Cohen, 1968)," * ("weighted_kappa" in self.pairs)
        yield (
            f"Each pair's agreement and Cohen's kappa (Cohen, 1960){weighted} were computed on the "
            "rows that both had coded."
        )
        if len(self.coders) > 2:
            yield (
                "Each coder's agreement with the others was set against theirs with each other, by "
                "a one-sided t-test over the rows with Holm's correction (Holm, 1979)."
            )


class Systems(Analysis):
    """Whether each model among the coders could take a person's place."""

    def __init__(self, codings: Codings, margin: float) -> None:
        self.codings, self.margin = codings, margin
        patterns = {name: patterns_with(codings, name) for name in codings.systems}
        self.verdicts = judge_systems(patterns, margin)

    def _missing(self, name: str) -> int:
        return int(np.sum((self.codings.systems[name] == EMPTY) & (self.codings.sizes > 1)))

    def document(self) -> dict[str, Any]:
        systems = [
            dataclasses.asdict(own)
            | {"difference": own.difference.document(), "missing": self._missing(own.name)}
            for own in self.verdicts
        ]
        return {"systems": systems, "margin": self.margin}

    def notices(self) -> Iterator[Notice]:
        for name, answers in self.codings.systems.items():
            is_shared = self.codings.sizes > 1
            yield from no_class_notices(
                name, answers[is_shared], self.codings.said[name][is_shared]
            )

    def conclusions(self) -> Iterator[str]:
        for own in self.verdicts[:_IN_SUMMARY]:
            name = visible(own.name) + ", where it gave an answer," * bool(self._missing(own.name))
            verdict = _VERDICTS[own.verdict].format(name=name, margin=self.margin)
            yield f"{verdict}: {self._evidence(own)}"

    def _evidence(self, own: SystemVerdict) -> str:
        missing = self._missing(own.name)
        return (
            f"alpha is {_DIGITS(own.alpha)} against {_DIGITS(own.people)}, a difference of "
            f"{_DIGITS.estimate(own.difference)}, on {counted(own.rows, 'row')}."
        ) + f" That says nothing of the {missing:,} that it left empty." * bool(missing)

    def summary(self) -> Iterator[str]:
        if len(self.verdicts) > _IN_SUMMARY:
            yield for_terminal("", self._table.shown("Systems"))

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield from (
            Heading("Systems in a person's place"),
            Group([*self.pictured(""), self._table]),
        )

    @property
    def _table(self) -> Table:
        lines = [
            [
                *(own.name, f"{own.rows:,}", _DIGITS(own.alpha), _DIGITS(own.people)),
                *(_DIGITS.estimate(own.difference), own.verdict.replace("_", " ")),
            ]
            for own in self.verdicts
        ]
        header = ["system", "rows", "its alpha", "the people's", "difference", "verdict"]
        return Table(header, lines, style="figures long")

    def charts(self) -> Charts:
        from evaltrack._figures.estimates import estimates_chart

        leads = {own.name: own.difference for own in self.verdicts[:_IN_FIGURE]}
        marks = {"equal": 0, "the margin": -self.margin}
        label = "its alpha less the people's"
        yield "systems", estimates_chart("Systems against the people", label, leads, marks)

    def methods(self) -> Iterator[str]:
        names = listed(list(self.codings.systems), 50)
        yield (
            f"Systems ({names}) were not counted among the people. On the rows that a system and "
            "two people had coded, alpha between it and each person was set against alpha among "
            "the people (compare Calderon et al., 2025). It was called better or worse if the 95% "
            "interval of the difference lay above or below 0, and as good, rather than worse, if "
            f"that lay above −{self.margin:g}"
            + ", with Holm's correction over the systems (Holm, 1979)" * (len(self.verdicts) > 1)
            + "."
        )
        if empty := [
            f"{n:,} of {own}" for own in self.codings.systems if (n := self._missing(own))
        ]:
            yield f"Rows that a system had left empty were not counted for it: {listed(empty, 50)}."


def _table(header: list[str], frame: pd.DataFrame, names: int) -> Table:
    def cells(name: str) -> Iterator[str]:
        if frame[name].dtype.kind != "f":
            return map("{:,}".format if frame[name].dtype.kind == "i" else str, frame[name])
        return map(_DIGITS if "kappa" in name else share, frame[name])

    lines = list(map(list, zip(*map(cells, frame), strict=True)))
    return Table(header, lines, style="figures long", names=names)


def _head(table: Table, caption: str, most: int = _IN_SUMMARY) -> Table:
    rest = f" ({most} of {len(table.lines):,}; --json has all)" * (len(table.lines) > most)
    return dataclasses.replace(table, lines=table.lines[:most], caption=caption + rest)
