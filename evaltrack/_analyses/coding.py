"""Who codes which rows of a corpus: the model, people, or nobody."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.analysis import Charts
from evaltrack._analyses.corpus import OfCorpus, for_terminal, scale_notices
from evaltrack._corpus.handover import Handover, hand_over
from evaltrack._data.rows import file_rows
from evaltrack._display.blocks import Block, Heading, Paragraph
from evaltrack._display.colours import BASELINE, INK, PALETTE
from evaltrack._display.excerpts import OwnCopy
from evaltrack._errors import InputError, examples
from evaltrack._history.handout import Purpose
from evaltrack._metrics.predictions import closest_calls_first
from evaltrack._predicting.coder import Coder
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted


class BlankRows(OfCorpus):
    """The rows in which the model has nothing to read."""

    def document(self) -> dict[str, Any]:
        return {"blank": int(self.coder.asked.is_blank.sum())}

    def notices(self) -> Iterator[Notice]:
        if (is_blank := self.coder.asked.is_blank).any():
            yield Caution.EMPTY_ROWS(
                f"In {is_blank.sum():,} of these {len(is_blank):,} rows, the model has nothing to "
                f"read ({examples(self.coder.empty_columns)}), so it gives them no answer"
                f"{', and they are not in the shares' * self.options.shares}."
            )


class LeftToModel(OfCorpus):
    """The rows that the model codes at the accuracy of --min-accuracy."""

    def __init__(self, coder: Coder, target: float) -> None:
        super().__init__(coder)
        checked, predicted = (
            coder.checked("--min-accuracy", with_held_out=False),
            coder.asked.predicted,
        )
        if (
            checked.predicted.y_score is None
            or checked.predicted.probabilities != predicted.probabilities
        ):
            raise InputError(
                "--min-accuracy needs scores like the saved model's from every fold, and the study "
                "has none. A fold may have had only one class."
            )
        self.checked, self.found = checked, hand_over(checked, predicted, coder.uncoded, target)

    def document(self) -> dict[str, Any]:
        found = self.found
        keys = {
            "target": found.target,
            "confident": found.left_to_model,
            "remaining": found.remaining,
            "coded": self.coder.coded,
            "accuracy": None if found.chosen is None else float(found.cuts.accuracy[found.chosen]),
        }
        return {"min_accuracy": keys}

    def notices(self) -> Iterator[Notice]:
        yield from scale_notices(self.checked)
        if self.found.is_unlike:
            yield Caution.UNLIKE_ROWS(
                "The model is sure of a much larger or smaller share of these rows than of the "
                "coded ones. The accuracy holds only for rows like those, so check a random "
                "sample of the confident ones."
            )

    def sheets(self) -> dict[Purpose, np.ndarray]:
        """The rows that people may now code, of which a later study must know."""
        found, is_written = self.found, not (self.options.next or self.options.sample)
        if not (is_written and found.left_to_model and found.remaining):
            return {}
        remaining = np.flatnonzero(found.uncoded & ~found.confident)
        return {"remaining": remaining, "confident": np.flatnonzero(found.confident)}

    def summary(self) -> Iterator[str]:
        yield for_terminal(_outcome(self.found, self.coder.coded))

    def section(self, own: OwnCopy | None) -> Iterator[Block]:
        yield Heading("What can be left to the model")
        yield Paragraph(_outcome(self.found, self.coder.coded))
        yield from self.pictured("")

    def methods(self) -> Iterator[str]:
        found = self.found
        yield (
            "Rows were ranked by the lead of the predicted class (after Hillard, Purpura and "
            "Wilkerson, 2008), and left to the model for as long as a lower confidence bound "
            "(Clopper and Pearson, 1934) on the accuracy of the random coded rows with at least "
            "that lead, each answered by a fit that it did not train, stayed at "
            f"{100 * found.target:g}% or more. That left {counted(found.left_to_model, 'row')} to "
            f"the model, and {found.remaining:,} for people."
        )

    def charts(self) -> Charts:
        from evaltrack._figures.chart import Key, xy_chart

        found = self.found
        measured, bound = (
            Key("accuracy", PALETTE[0]),
            Key("allowing for luck", PALETTE[0], ":"),
        )
        target, cut = Key("asked for", BASELINE, "--"), Key("people take over here", INK, "", "D")
        key = [measured, bound, target] + [cut] * (found.chosen is not None)
        subtitle = "On coded rows that did not train the model, from the surest on."
        title = "Accuracy against the share left to the model"
        chart, axes = xy_chart(
            title, subtitle, "rows left to the model (%)", "accuracy on them (%)", key
        )
        share, accuracy = 100 * found.cuts.share, 100 * found.cuts.accuracy
        axes.axhline(100 * found.target, **target.style)
        axes.plot(share, accuracy, **measured.style)
        axes.plot(share, 100 * found.bounds, **bound.style)
        if found.chosen is not None:
            axes.plot(share[found.chosen], accuracy[found.chosen], clip_on=False, **cut.style)
        least = min(100 * found.target, 100 * found.bounds[share >= 25].min())
        axes.set_xlim(0, 100)
        axes.set_ylim(max(0, least - 0.15 * (100 - least)), 100 + 0.03 * (100 - least))
        yield "handover", chart


def _with_copies(coded: int) -> str:
    return f"{counted(coded, 'row')}, with any copies of a coded one"


def _outcome(found: Handover, coded: int) -> str:
    target, count = f"{100 * found.target:g}%", int(found.uncoded.sum())
    besides = f" Not counted, as they are coded already: {_with_copies(coded)}." * bool(coded)
    if not count:
        return "All these rows are coded already, so none remains for people."
    if found.shifted:
        besides = f" The coded rows were weighted to these rows' other mix of classes.{besides}"
    remain = f"{found.remaining:,} remain{'s' * (found.remaining == 1)} for people"
    if found.chosen is None:
        best = np.floor(100 * found.bounds.max()) / 100
        return (
            f"No row can be left to the model at {target} accuracy, so {remain}. The coded rows "
            f"vouch for {best:.0%} at most: ask for less, or code more.{besides}"
        )
    return (
        f"At {target} accuracy, {found.left_to_model:,} of {counted(count, 'row')} "
        f"({found.left_to_model / count:.0%}) can be left to the model, and {remain}. Of the coded "
        f"rows that it was as sure of, it got {found.cuts.accuracy[found.chosen]:.1%} right, "
        f"which leaves a margin for luck.{besides}"
    )


class RowsToCode(OfCorpus):
    """The uncoded rows that people get: those of --sample, or of --next."""

    def __init__(self, coder: Coder) -> None:
        super().__init__(coder)
        options, scores, uncoded = self.options, coder.asked.predicted.y_score, coder.uncoded
        self.purpose: Purpose = "next" if options.next else "sample"
        if not uncoded.any():
            raise InputError(
                f"--{self.purpose} has nothing to choose from: all these rows are coded already."
            )
        if options.next and scores is not None:
            order = closest_calls_first(scores)
        else:
            order = np.random.default_rng([options.seed, len(uncoded)]).permutation(len(uncoded))
        order = order[uncoded[order]]
        if options.next and coder.row_identities and "text" in coder.record.data.kinds.values():
            order = order[~pd.Index(coder.row_identities.hashes[order]).duplicated()]
        self.positions = order[: options.next or options.sample]

    def document(self) -> dict[str, Any]:
        rows = file_rows(self.positions, self.coder.asked.empty_rows)
        return {self.purpose: {"rows": rows.tolist(), "skipped": self.coder.coded}}

    def notices(self) -> Iterator[Notice]:
        if self.options.next:
            yield Caution.NOT_RANDOM(
                "Rows chosen so are no random sample: they are the hardest. A later study in this "
                "tracker knows them, and only trains on them. Anywhere else, mark them with "
                "--train-only."
            )

    def sheets(self) -> dict[Purpose, np.ndarray]:
        return {self.purpose: self.positions}

    def summary(self) -> Iterator[str]:
        rows, coded = counted(len(self.positions), "row"), self.coder.coded
        text = f"Chose the {rows} that the model finds hardest to call, the hardest first."
        if self.options.sample:
            text = f"Drew {rows} at random. Code them from the top, without the model's answers, "
            text += "and add them to the study's data."
        text += f" Skipped, as coded already: {_with_copies(coded)}." * bool(coded)
        yield for_terminal(text)
