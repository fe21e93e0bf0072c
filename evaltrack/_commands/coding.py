"""`predict`'s answers about a corpus: --shares, --min-accuracy, --next and --sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evaltrack._commands.asking import Asked, read_as_then
from evaltrack._commands.known_codes import KnownCodes, TypedCodes, known_codes, typed_codes
from evaltrack._commands.seen_rows import Matches, written_ids
from evaltrack._corpus.checked import Checked, checked_rows, is_much_revised
from evaltrack._corpus.coding import Coding
from evaltrack._corpus.handover import hand_over
from evaltrack._corpus.shares import Corpus
from evaltrack._corpus.survey import add_shares
from evaltrack._data.cells import from_frame
from evaltrack._data.columns import ColumnReader
from evaltrack._data.names import distinct_names, find_column
from evaltrack._data.rows import Rows, Segments
from evaltrack._data.segments import cut_column
from evaltrack._errors import InputError, examples
from evaltrack._history.handout import Handout, Purpose
from evaltrack._history.identities import Identities, identities
from evaltrack._history.row_set import RowSet
from evaltrack._metrics.sureness import closest_calls_first
from evaltrack._options.predict import PredictOptions
from evaltrack._record.record import Record
from evaltrack._warnings import Caution

_MOST_CLASSES = 200  # the resamples grow with their square


def asked_for(options: PredictOptions) -> list[str]:
    given = {"--shares": options.shares, "--min-accuracy": options.min_accuracy}
    given |= {"--next": options.next, "--sample": options.sample}
    return [flag for flag, value in given.items() if value]


def check_study(record: Record, options: PredictOptions) -> None:
    """What can be refused before the model is loaded."""
    rows = record.splits.rows
    if (flags := [f for f in asked_for(options) if f != "--sample"]) and not rows.has_classes:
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
    asked: Asked
    options: PredictOptions

    @cached_property
    def matches(self) -> Matches:
        if not (rows := self.record.splits.rows).has_classes:
            return self.asked.matches(self.record)
        places = np.flatnonzero(self._typed.classes >= 0)
        coded = Rows(
            rows.target, rows.labels, rows.native_labels, self._typed.classes[places], places
        )
        return self.asked.matches(self.record, coded if len(places) else None)

    @cached_property
    def _typed(self) -> TypedCodes:
        missing = read_as_then(self.options, self.record).missing
        return typed_codes(self.record, self.asked.written, missing)

    @cached_property
    def known(self) -> KnownCodes:
        return known_codes(self.record.splits.rows, self._typed, self.matches.originals())

    @cached_property
    def _uncoded(self) -> np.ndarray:
        """The rows that somebody has yet to code, and can."""
        return np.asarray(~self.known.is_coded & ~self.asked.is_blank)

    @cached_property
    def _identities(self) -> Identities | None:
        typed = self.asked.typed
        return None if typed is None else identities(typed, self.record.data.kinds)

    def code(self) -> Coding:
        options, rows = self.options, self.record.splits.rows
        coding = Coding(self.record.name, rows.labels, rows.history, int(self.asked.is_blank.sum()))
        needs_scores = set(asked_for(options)) - {"--shares", "--sample"}
        if self.asked.said.scores is None and needs_scores:
            raise InputError(
                f"{min(needs_scores)} needs to know how sure the model is, and "
                f"{self.record.name!r} gives neither probabilities nor margins."
            )
        if coding.blank:
            self._note_blanks(coding)
        if options.shares:
            self._add_shares(coding)
        if options.min_accuracy:
            self._add_handover(coding, options.min_accuracy)
        if options.next or options.sample:
            self._add_rows_to_code(coding)
        return coding

    def handouts(self, coding: Coding, run_id: str) -> Iterator[Handout]:
        """The rows that people may now code, of which a later study must know."""
        sheets: dict[Purpose, np.ndarray] = {}
        if coding.to_code is not None:
            sheets["sample" if coding.is_random else "next"] = coding.to_code
        elif (found := coding.handover) and found.left_to_model and found.remaining:
            sheets["remaining"] = np.flatnonzero(found.uncoded & ~found.confident)
            sheets["confident"] = np.flatnonzero(found.confident)
        if not sheets:
            return
        if self._identities is None:
            coding.warn(
                Caution.UNRECORDED_ROWS(
                    "These rows are no table, so a later study will not know them again. Mark those "
                    "that a model chose with train_only."
                )
            )
            return
        ids, pool = written_ids(self.record, self.asked.with_ids), int(self._uncoded.sum())
        for purpose, rows in sheets.items():
            known = RowSet.of(self._identities.at(rows), None if ids is None else ids[rows])
            yield Handout(purpose, run_id, self.record.data.kinds, known, pool)

    def _note_blanks(self, coding: Coding) -> None:
        count, kinds = len(self.asked.is_blank), self.record.data.kinds
        columns = [
            name for name in kinds if self.asked.typed[name][self.asked.is_blank].isna().all()
        ]
        if coding.blank == count and asked_for(self.options):
            raise InputError(f"All these rows are empty in {examples(columns)}.")
        coding.warn(
            Caution.EMPTY_ROWS(
                f"In {coding.blank:,} of these {count:,} rows, the model has nothing to read "
                f"({examples(columns)}), so it gives them no answer"
                f"{', and they are not in the shares' * self.options.shares}."
            )
        )

    def _checked(self, coding: Coding, flag: str, with_held_out: bool) -> Checked:
        said = self.asked.said[np.flatnonzero(self._uncoded)]
        checked = checked_rows(self.record, self.form, with_held_out, said)
        if checked is None and is_much_revised(self.record.splits):
            raise InputError(
                f"After a review has changed labels, {flag} needs the model's answers on held-out "
                "rows. If its study is sealed, `finalize` it. If it has none, draw some with "
                "--sample, and give them as --test-data."
            )
        if checked is None or not len(checked):
            raise InputError(
                f"{flag} needs the model's answers on coded rows that did not train it, and its "
                "study has none. Run it with folds, or `finalize` it if it is sealed."
            )
        if not checked.same_scale:
            coding.warn(
                Caution.OTHER_SETTINGS(
                    "The folds' models were not set as the saved one is, so what is known of its "
                    "mistakes is rough. For firmer figures, run the study again with its values fixed."
                )
            )
        return checked

    def _add_shares(self, coding: Coding) -> None:
        read, texts = np.flatnonzero(~self.asked.is_blank), self.matches.texts
        copies = (texts.new[read], texts.known) if texts else ()
        corpus = Corpus(self.asked.said[read], self.matches.places[read], *copies)
        segments = [self._segments(name)[read] for name in dict.fromkeys(self.options.by)]
        checked = self._checked(coding, "--shares", True)
        add_shares(
            coding, self.record.splits, checked, corpus, segments, self.options.same_population
        )

    def _segments(self, given: str) -> Segments:
        written = self.asked.written
        names = distinct_names(written.columns)
        name = find_column(given, names)
        cells = from_frame(written.iloc[:, [names.index(name)]].set_axis([name], axis=1), "DATA")
        column = ColumnReader(cells, read_as_then(self.options, self.record)).infer(name)
        if column.doubt:
            raise InputError(column.doubt)
        return cut_column(name, column, keep_apart=True)

    def _add_handover(self, coding: Coding, target: float) -> None:
        checked, said = self._checked(coding, "--min-accuracy", False), self.asked.said
        if checked.said.scores is None or checked.said.probabilities != said.probabilities:
            raise InputError(
                "--min-accuracy needs scores like the saved model's from every fold, and the study "
                "has none. A fold may have had only one class."
            )
        coding.handover = hand_over(checked, said, self._uncoded, target)
        coding.coded = int(self.known.is_coded.sum())
        if coding.handover.is_unlike:
            coding.warn(
                Caution.UNLIKE_ROWS(
                    "The model is sure of a much larger or smaller share of these rows than of the "
                    "coded ones. The accuracy holds only for rows like those, so check a random "
                    "sample of the confident ones."
                )
            )

    def _add_rows_to_code(self, coding: Coding) -> None:
        options, scores = self.options, self.asked.said.scores
        if not self._uncoded.any():
            raise InputError(
                f"{'--next' if options.next else '--sample'} has nothing to choose from: all these "
                "rows are coded already."
            )
        if options.sample:
            order = np.random.default_rng([options.seed, len(self._uncoded)]).permutation(
                len(self._uncoded)
            )
        else:
            assert scores is not None
            order = closest_calls_first(scores)
        order = order[self._uncoded[order]]
        if options.next and self._identities and "text" in self.record.data.kinds.values():
            order = order[~pd.Index(self._identities.hashes[order]).duplicated()]
        coding.to_code, coding.is_random = order[: options.next or options.sample], not options.next
        coding.coded = int(self.known.is_coded.sum())
        if options.next:
            coding.warn(
                Caution.NOT_RANDOM(
                    "Rows chosen so are no random sample: they are the hardest. A later study in this "
                    "tracker knows them, and only trains on them. Anywhere else, mark them with "
                    "--train-only."
                )
            )
