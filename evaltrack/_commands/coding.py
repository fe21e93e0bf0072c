"""`predict`'s answers about a corpus: --shares, --min-accuracy and --next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._commands.asking import read_as_then
from evaltrack._commands.seen_rows import Matches
from evaltrack._corpus.checked import Checked, checked_rows
from evaltrack._corpus.coding import Coding, Part
from evaltrack._corpus.handover import hand_over
from evaltrack._corpus.shares import ADJUSTED, POWERED, Corpus, ShareEstimator
from evaltrack._data.cells import from_frame, to_column
from evaltrack._data.columns import ColumnReader
from evaltrack._data.marks import Marks
from evaltrack._data.names import distinct_names, find_column, pair_columns
from evaltrack._data.segments import Segments, cut_column
from evaltrack._data.target_checks import is_no_label
from evaltrack._data.texts import encode, trimmed
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.sureness import closest_calls_first
from evaltrack._options.predict import PredictOptions
from evaltrack._record.record import Record

_MOST_CLASSES = 200  # the resamples grow with their square


def asked_for(options: PredictOptions) -> list[str]:
    given = {"--shares": options.shares, "--min-accuracy": options.min_accuracy}
    return [flag for flag, value in (given | {"--next": options.next}).items() if value]


def check_study(record: Record, options: PredictOptions) -> None:
    """What can be refused before the model is loaded."""
    rows = record.splits.rows
    if (flags := asked_for(options)) and not rows.has_classes:
        raise InputError(
            f"{flags[0]} is about classes, and {record.name!r} predicts numbers (regression). "
            f"If the values of {rows.target!r} are codes, run the study with --task classification."
        )
    if options.shares and len(rows.labels) > _MOST_CLASSES:
        raise InputError(
            f"--shares takes up to {_MOST_CLASSES} classes, and there are {len(rows.labels):,}."
        )


@dataclass(frozen=True, eq=False)
class Coder:
    record: Record
    form: str  # of the saved model
    written: pd.DataFrame
    said: Predictions
    matches: Matches
    options: PredictOptions

    def code(self) -> Coding:
        options, coding = self.options, Coding(self.record.name, self.record.splits.rows.labels)
        if self.said.scores is None and (flags := set(asked_for(options)) - {"--shares"}):
            raise InputError(
                f"{min(flags)} needs to know how sure the model is, and {self.record.name!r} gives "
                "neither probabilities nor margins."
            )
        if options.shares:
            self._add_shares(coding)
        if options.min_accuracy:
            self._add_handover(coding, options.min_accuracy)
        if options.next:
            self._add_next(coding, options.next)
        return coding

    def _checked(self, coding: Coding, flag: str, with_held_out: bool) -> Checked:
        checked = checked_rows(self.record, self.form, with_held_out)
        if checked is None or not len(checked):
            raise InputError(
                f"{flag} needs the model's answers on coded rows that did not train it, and its "
                "study has none. Run it with folds, or `finalize` it if it is sealed."
            )
        if not checked.same_scale:
            coding.warn(
                "other-settings",
                "The folds' models were not set as the saved one is, so what is known of its "
                "mistakes is rough. For firmer figures, run the study again with its values fixed.",
            )
        return checked

    def _add_shares(self, coding: Coding) -> None:
        splits, segments = self.record.splits, list(map(self._segments, self.options.by))
        sample = None
        if self.options.same_population:
            sample = splits.training if splits.test_file else np.arange(len(splits.rows))
        corpus = Corpus(self.said, self.matches.places, *(self.matches.texts or ()))
        estimator = ShareEstimator(
            splits.rows, self._checked(coding, "--shares", True), corpus, sample
        )
        whole = coding.shares = estimator.whole()
        if whole.method == ADJUSTED and not estimator.told_apart.any():
            raise InputError(
                f"On its coded rows, {coding.model!r} does not surely tell the classes apart, so "
                "its predictions say nothing of their shares. Code more rows, or try another "
                "model. If the coded rows were drawn at random from these, add --same-population."
            )
        coding.parts = [
            Part(each.by, name, estimator.part(np.flatnonzero(each.codes == code)))
            for each in segments
            for code, name in enumerate(each.names)
        ]
        methods = {whole.method, *(part.shares.method for part in coding.parts)}
        if ADJUSTED in methods and not (told := estimator.told_apart).all():
            weak = [
                label for label, is_told in zip(coding.labels, told, strict=True) if not is_told
            ]
            coding.warn(
                "weak-class",
                f"The coded rows do not show that the model finds {examples(weak)}, so the "
                "adjusted share could be anything. The other intervals hold only if such rows are "
                "few. Code more of them, or merge classes.",
            )
        if whole.strained:
            coding.warn(
                "different-population",
                "The model sees these rows otherwise than the coded ones, beyond what luck "
                "explains. If those were no random sample of these, leave out --same-population.",
            )
        if POWERED in methods and splits.rows.weights is not None:
            coding.warn(
                "weighted-sample",
                "The study's weights were taken as survey weights: how many rows of the corpus "
                "each coded row stands for. If they mean something else, the shares are skewed.",
            )

    def _segments(self, given: str) -> Segments:
        names = distinct_names(self.written.columns)
        name = find_column(given, names)
        cells = from_frame(
            self.written.iloc[:, [names.index(name)]].set_axis([name], axis=1), "DATA"
        )
        column = ColumnReader(cells, read_as_then(self.options, self.record)).infer(name)
        if column.doubt:
            raise InputError(column.doubt)
        return cut_column(name, column, keep_apart=True)

    def _add_handover(self, coding: Coding, target: float) -> None:
        checked = self._checked(coding, "--min-accuracy", False)
        if checked.said.scores is None or checked.said.probabilities != self.said.probabilities:
            raise InputError(
                "--min-accuracy needs scores like the saved model's from every fold, and the study "
                "has none. A fold may have had only one class."
            )
        coding.handover = hand_over(checked, self.said, ~self._already_coded(), target)
        if coding.handover.is_unlike:
            coding.warn(
                "unlike-rows",
                "The model is sure of a much larger or smaller share of these rows than of the "
                "coded ones. The accuracy holds only for rows like those, so check a random "
                "sample of the confident ones.",
            )

    def _add_next(self, coding: Coding, count: int) -> None:
        assert self.said.scores is not None
        coded = self._already_coded()
        if coded.all():
            raise InputError("--next has nothing to choose from: all these rows are coded already.")
        order = closest_calls_first(self.said.scores)
        coding.next_rows, coding.skipped = order[~coded[order]][:count], int(coded.sum())
        coding.warn(
            "not-random",
            "Rows chosen so are no random sample: they are the hardest. Train on them, but do "
            "not report a score or class shares from a study that cross-validates them.",
        )

    def _already_coded(self) -> np.ndarray:
        """The study's rows, and those that have a code in a target column that is partly filled."""
        coded, names = self.matches.coded(), distinct_names(self.written.columns)
        rows, marks = self.record.splits.rows, read_as_then(self.options, self.record).missing
        for name in pair_columns([rows.target], names).values():
            cells = self.written.iloc[:, names.index(name)]
            codes, words = encode(column := trimmed(to_column(cells)))
            is_label = [not is_no_label(word, rows.labels) for word in words.to_pylist()]
            filled = np.array([*is_label, False])[codes] & ~Marks(name, marks).found_in(column)
            # A full column would leave nothing to do, so it must be something else.
            coded |= filled & (not filled.all())
        return coded
