"""A saved model's answers on a corpus, beside the codes that people have given."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from evaltrack._corpus.checked import Checked, checked_rows, is_much_revised
from evaltrack._corpus.shares import MOST_CLASSES
from evaltrack._data.cells import from_frame, to_column
from evaltrack._data.columns import Column, ColumnReader
from evaltrack._data.labels import label_stem, match_label
from evaltrack._data.names import distinct_names, find_column, pair_columns
from evaltrack._data.row_keys import plain_cells
from evaltrack._data.rows import Rows, Segments
from evaltrack._data.segments import parts_of
from evaltrack._data.target import is_no_label
from evaltrack._data.texts import Marks, trimmed
from evaltrack._errors import InputError, examples
from evaltrack._history.handout import Handout, Purpose, RowSet
from evaltrack._history.identities import Identities, identities
from evaltrack._options.coding import PredictOptions
from evaltrack._predicting.asking import Asked, read_as_then
from evaltrack._predicting.seen_rows import Matches, written_ids
from evaltrack._record.record import Record


class TypedCodes(NamedTuple):
    """The codes that people have typed into the corpus itself."""

    codes: np.ndarray  # as the study spells them, or as typed if it has no such class; else None
    classes: np.ndarray  # their positions among its classes, or -1


class KnownCodes(NamedTuple):
    """Each row's code, from the corpus or from the study."""

    is_coded: np.ndarray  # so that nobody need code the row again
    codes: np.ndarray  # None where there is none


def check_study(record: Record, options: PredictOptions) -> None:
    """What can be refused before the model is loaded."""
    rows = record.splits.rows
    if (flags := [f for f in options.questions if f != "--sample"]) and not rows.has_classes:
        raise InputError(
            f"{flags[0]} is about classes, and {record.name!r} predicts numbers (regression). "
            f"If the values of {rows.target!r} are codes, run the study with --task classification."
        )
    if options.shares and len(rows.labels) > MOST_CLASSES:
        raise InputError(
            f"--shares takes up to {MOST_CLASSES} classes, and there are {len(rows.labels):,}."
        )


@dataclass(frozen=True, eq=False)
class Coder:
    """A model with its answers on new rows, and what is known of those rows already."""

    record: Record
    form: str  # of the saved model
    asked: Asked
    options: PredictOptions

    def __post_init__(self) -> None:
        questions, name = self.options.questions, self.record.name
        if self.asked.predicted.y_score is None and (
            needy := set(questions) - {"--shares", "--regress", "--sample"}
        ):
            raise InputError(
                f"{min(needy)} needs to know how sure the model is, and {name!r} gives neither "
                "probabilities nor margins."
            )
        if questions and len(self.asked.is_blank) and self.asked.is_blank.all():
            raise InputError(f"All these rows are empty in {examples(self.empty_columns)}.")

    @property
    def empty_columns(self) -> list[str]:
        """The features that all the blank rows lack."""
        blank = self.asked.typed[self.asked.is_blank]
        return [name for name in self.record.data.kinds if blank[name].isna().all()]

    @property
    def coded(self) -> int:
        """How many rows nobody need code again."""
        return int(self.known.is_coded.sum())

    @cached_property
    def matches(self) -> Matches:
        if not (rows := self.record.splits.rows).has_classes:
            return self.asked.matches(self.record)
        places = np.flatnonzero(self.typed.classes >= 0)
        coded = Rows(
            rows.target, rows.labels, rows.native_labels, self.typed.classes[places], places
        )
        return self.asked.matches(self.record, coded if len(places) else None)

    @cached_property
    def typed(self) -> TypedCodes:
        missing = read_as_then(self.options, self.record).missing
        return typed_codes(self.record, self.asked.written, missing)

    @cached_property
    def known(self) -> KnownCodes:
        return known_codes(self.record.splits.rows, self.typed, self.matches.originals())

    @cached_property
    def uncoded(self) -> np.ndarray:
        """The rows that somebody has yet to code, and can."""
        return np.asarray(~self.known.is_coded & ~self.asked.is_blank)

    @cached_property
    def row_identities(self) -> Identities | None:
        typed = self.asked.typed
        return None if typed is None else identities(typed, self.record.data.kinds)

    def checked(self, flag: str, with_held_out: bool, despite_review: bool = False) -> Checked:
        """The coded rows that show how the model errs, which `flag` cannot do without."""
        predicted = self.asked.predicted[np.flatnonzero(self.uncoded)]
        checked = checked_rows(self.record, self.form, with_held_out, predicted, despite_review)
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
        return checked

    def column(self, given: str) -> tuple[str, Column]:
        """One of the corpus's, with its name."""
        written = self.asked.written
        names = distinct_names(written.columns)
        name = find_column(given, names)
        cells = from_frame(written.iloc[:, [names.index(name)]].set_axis([name], axis=1), "DATA")
        return name, ColumnReader(cells, read_as_then(self.options, self.record)).infer(name)

    def segments(self, given: str) -> Segments:
        return parts_of(*self.column(given))

    def handouts(self, sheets: Mapping[Purpose, np.ndarray], run_id: str) -> Iterator[Handout]:
        """The rows at these positions, as the tracker keeps them."""
        if not sheets or self.row_identities is None:
            return
        ids, pool = written_ids(self.record, self.asked.with_ids), int(self.uncoded.sum())
        for purpose, rows in sheets.items():
            known = RowSet.of(self.row_identities.at(rows), None if ids is None else ids[rows])
            yield Handout(purpose, run_id, self.record.data.kinds, known, pool)


def typed_codes(record: Record, written: pd.DataFrame, missing: tuple[str, ...]) -> TypedCodes:
    """The codes in the target's column, or in a `final` that someone has typed over."""
    rows, names = record.splits.rows, distinct_names(written.columns)
    paired = pair_columns([rows.target, "final", "predicted"], names)
    columns = {
        key: trimmed(to_column(written.iloc[:, names.index(n)])) for key, n in paired.items()
    }
    cells = np.full(len(written), "", object)
    if {"final", "predicted"} <= columns.keys():
        final, predicted = (plain_cells(columns[key]) for key in ("final", "predicted"))
        cells = np.where(final != predicted, final, cells)
    if (own := columns.get(rows.target)) is not None:
        words = np.where(Marks(paired[rows.target], missing).found_in(own), "", plain_cells(own))
        if len(set(words)) > 1 or len(words) == 1:  # else it is a placeholder
            cells = np.where(words != "", words, cells)
    places, distinct = pd.factorize(cells)
    stems = {label_stem(label): n for n, label in enumerate(rows.labels)}
    codes, classes = np.full(len(distinct), None, object), np.full(len(distinct), -1)
    for place, word in enumerate(distinct):
        code = match_label(word, rows.labels)
        if code is None and record.options.get("merge_labels"):
            code = stems.get(label_stem(word))
        if code is not None:
            codes[place], classes[place] = rows.native_labels.tolist()[code], code
        elif word and not is_no_label(word, rows.labels):
            codes[place] = word
    return TypedCodes(codes[places], classes[places])


def known_codes(rows: Rows, typed: TypedCodes, originals: np.ndarray) -> KnownCodes:
    """Each row's code: the corpus's own, or else that of its original among the study's `rows`."""
    in_study, is_typed = originals >= 0, pd.notna(typed.codes)
    codes = np.where(in_study, rows.native(rows.latest).astype(object)[originals], typed.codes)
    # A full column would leave nothing to do, so it may be the truth of a trial.
    is_coded = in_study | (is_typed & (not is_typed.all()))
    is_stale = in_study & (typed.classes == rows.y_true[originals])  # a review may have changed it
    return KnownCodes(is_coded, np.where(is_typed & ~is_stale, typed.codes, codes))
