"""A regression of the coded variable on other columns, corrected for the machine's mistakes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evaltrack._analyses.analysis import Analysis, Charts
from evaltrack._analyses.corpus import for_terminal
from evaltrack._corpus.regression import Coefficients, Regression
from evaltrack._corpus.sampled import Outcome, SampledCorpus, Terms
from evaltrack._display.blocks import Block, Group, Heading, Paragraph, Table
from evaltrack._display.excerpts import OwnCopy
from evaltrack._display.numbers import Digits, p_value
from evaltrack._display.text import shortened, visible
from evaltrack._errors import InputError, examples
from evaltrack._metrics.estimate import Estimate
from evaltrack._options.coding import CorpusOptions
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted, listed

_FEWEST_EVENTS = 10
_MOST_CHARTS = 12
_TITLES = {"": "corrected", "checked_only": "coded rows alone", "uncorrected": "uncorrected"}


class CodeRegression(Analysis):
    """Each term as corrected, from the coded rows alone, and from the machine's codes alone."""

    def __init__(self, corpus: SampledCorpus, options: CorpusOptions) -> None:
        self.corpus, self.options, self.link = corpus, options, options.link or "linear"
        self.outcome = outcome = Outcome.of(corpus, options.positive, self.link == "logistic")
        self.terms = terms = Terms.of(corpus, options.regress, options.not_missing)
        codes, answers = corpus.codes[terms.rows], corpus.answers[terms.rows]
        checked, answered = np.flatnonzero(codes >= 0), np.flatnonzero(answers >= 0)
        y, self.checked = outcome.values[codes[checked]], len(checked)
        if (events := len(y) - np.unique(y, return_counts=True)[1].max()) < _FEWEST_EVENTS:
            raise InputError(
                f"In the outcome ({outcome.name}), {counted(int(events), 'coded row')} differ from "
                f"the rest, and a regression needs {_FEWEST_EVENTS}. Code more rows."
            )
        groups = None if corpus.groups is None else corpus.groups[terms.rows]
        model = Regression.of(terms.table, groups, self.link == "logistic")
        said = machine = np.where(answers >= 0, outcome.values[answers], np.nan)
        if corpus.chances is not None:
            machine = corpus.chances[terms.rows] @ outcome.values
        alone = model.on(checked).plain(y)
        found = alone if corpus.distrust else model.corrected(checked, y, machine, outcome.step)
        if found is None:
            raise InputError(
                f"Among the coded rows, some value of {examples(options.regress)} always has the "
                "same outcome, so the log-odds are infinite. Merge values, code more rows, or give "
                "--link linear."
            )
        self.p = found.p
        fits = found, alone, model.on(answered).plain(said[answered])
        self.fits = {key: self._estimates(own) for key, own in zip(_TITLES, fits, strict=True)}

    def _estimates(self, found: Coefficients | None) -> list[Estimate]:
        if found is None:
            return [Estimate(np.nan)] * len(self.terms.names)
        return list(map(Estimate, found.value, *found.limits))

    def document(self) -> dict[str, Any]:
        terms = {
            name: self.fits[""][n].document()
            | {"p": self.p[n]}
            | {key: own[n].document() for key, own in self.fits.items() if key}
            for n, name in enumerate(self.terms.names)
        }
        about = {"name": self.outcome.name, "link": self.link, "rows": len(self.terms.rows)}
        return {"regression": terms, "outcome": about | {"coded": self.checked}}

    def notices(self) -> Iterator[Notice]:
        if left_out := len(self.corpus.codes) - len(self.terms.rows):
            yield Caution.INCOMPLETE_ROWS(
                f"The regression leaves out {counted(left_out, 'row')} with no value in "
                f"{' or '.join(map(repr, self.options.regress))}."
            )

    def summary(self) -> Iterator[str]:
        yield for_terminal(self._remark, self._table.shown(visible(self._title)))

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield from (Heading(self._title), Paragraph(self._remark), self._table.noted(self._remark))
        yield Group(self.pictured(""))

    @property
    def _title(self) -> str:
        return f"{self.link.title()} regression of {self.outcome.name}"

    @property
    def _remark(self) -> str:
        reading = "The terms are log-odds. " * (self.link == "logistic")
        advice = (
            "The corrected terms are the result; the brackets hold 95% intervals. The uncorrected "
            "ones take the machine's codes for the truth."
        )
        alone = self.corpus.distrust and f"{self.corpus.distrust} So only the coded rows count."
        return visible(" ".join(filter(None, [reading + advice, *self.terms.notes, alone])))

    @property
    def _table(self) -> Table:
        lines = []
        for n, name in enumerate(self.terms.names):
            corrected, *others = (own[n] for own in self.fits.values())
            digits = Digits.of_interval(corrected)
            p = p_value(self.p[n])
            lines.append([name, digits.estimate(corrected), p, *map(digits.estimate, others)])
        first, *titles = _TITLES.values()
        return Table(["term", first, "p", *titles], lines, style="figures long")

    def charts(self) -> Charts:
        """One for each term, since each has a unit of its own."""
        from evaltrack._figures.estimates import estimates_chart

        label = "log-odds" if self.link == "logistic" else "coefficient"
        for n, name in list(enumerate(self.terms.names))[1 : _MOST_CHARTS + 1]:
            own = {title: self.fits[key][n] for key, title in _TITLES.items()}
            title = f"The term {shortened(name, 40)}"
            yield f"term-{n}", estimates_chart(title, label, own, {"no effect": 0})

    def methods(self) -> Iterator[str]:
        yield (
            f"We regressed {self.outcome.name} on {listed(self.options.regress, 50)} ({self.link} "
            f"regression), over {len(self.terms.rows):,} rows, using people's codes of a random "
            f"{self.checked:,}."
        )
        yield from self.terms.notes
        if self.corpus.distrust:
            yield f"{self.corpus.distrust} So the coefficients are from the coded rows alone."
        else:
            yield (
                "Since a machine's mistakes bias such coefficients (Egami et al., 2023), they were "
                "estimated by prediction-powered inference (Angelopoulos et al., 2023), with the "
                "weight of least variance for each term (Angelopoulos, Duchi and Zrnic, 2023)."
            )
        clustered = ", and clustered" * (self.corpus.groups is not None)
        clustered += f" by {self.options.group}" * bool(self.options.group)
        yield (
            f"Standard errors were robust{clustered} (Bell and McCaffrey, 2002), or classical "
            "where those were larger. They take people's codes for the truth, and the rows for a "
            "sample of something larger."
        )
