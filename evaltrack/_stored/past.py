"""Tell the tracker which rows a command hands out, and learn from it how rows were labelled."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._data.names import fold_name
from evaltrack._data.rows import Rows, Selection
from evaltrack._errors import RunError
from evaltrack._history.following import Followed, Follower
from evaltrack._history.handout import Handout
from evaltrack._history.revisions import (
    Reviewed,
    after_review,
    earlier_sides,
    without_easier,
    without_reviewed,
)
from evaltrack._history.selection import Selected, Sheet, selection_of
from evaltrack._options.study import RunOptions
from evaltrack._record.record import DataFacts
from evaltrack._splits.make import Placed, held_out_amount
from evaltrack._tracking.history import History, PastStudy, write_handout
from evaltrack._tracking.lineage import lineage_tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

_LATER = {
    "next": "A later study that has these rows only trains on them, since a model chose them.",
    "sample": "These rows were drawn at random. A later study that has them may score them.",
    "remaining": "These rows were left for people. A later study that has many of them only "
    "trains on them, since a model chose them.",
    "confident": "These rows were left to the model. A later study that has many of them only "
    "trains on them, since a model chose them.",
    "review": "A later study trains on the labels that were changed in these rows, and scores by "
    "those that they had here.",
}


def record_handout(tracker: Tracker, source: StoredRun, handout: Handout) -> None:
    try:
        write_handout(tracker, source, handout, _LATER[handout.purpose])
    except RunError as error:
        raise RunError(
            f"{error} A later study must know which rows were handed out, so this command needs "
            f"to write to the experiment of {source}."
        ) from None


class Past:
    """What came before this data."""

    def __init__(self, tracker: Tracker, dataset: Dataset) -> None:
        self._history, self._follower = History(tracker), Follower(dataset)
        self._dataset, self._facts = dataset, DataFacts.of(dataset, None)
        self._lineage = lineage_tags(self._facts, dataset.rows)
        self._followed: dict[str, Followed] = {}

    @cached_property
    def _sheets(self) -> list[Sheet]:
        """Those that may have shaped it, newest first."""
        handouts = self._history.handouts(self._lineage)
        return [
            Sheet(each, self._follow(each.source), self._follower)
            for each in handouts
            if self._may_be_about_it(each) and not self._is_older_than(each.source)
        ]

    def _may_be_about_it(self, handout: Handout) -> bool:
        columns = {fold_name(name) for name in (*self._dataset.kinds, *self._dataset.unused)}
        return bool(
            self._dataset.rows.ids is not None
            or self._follower.identities.by(handout.kinds)
            or 2 * len(columns & set(map(fold_name, handout.kinds))) > len(handout.kinds)
        )

    def _is_older_than(self, source: str) -> bool:
        """A model has not shaped data that was studied before it."""
        study = self._history.study(source)
        return study is not None and self._history.was_studied(self._facts, study.started)

    def _follow(self, source: str) -> Followed:
        if source not in self._followed:
            self._followed[source] = Followed(np.full(len(self._dataset), -1))
            if study := self._history.study(source):
                self._followed[source] = self._follower.follow(study.splits.rows, study.data)
        return self._followed[source]

    @cached_property
    def _selected(self) -> Selected:
        of_predict = [each for each in self._sheets if each.handout.purpose != "review"]
        return selection_of(len(self._dataset), of_predict)

    def selected_rows(self) -> Rows:
        """The data's rows, with what the sheets of `predict` say of each."""
        rows, selection = self._dataset.rows, self._selected.selection
        if not selection.any():
            return rows
        if rows.selection is not None:
            is_marked = (rows.selection == Selection.MARKED) & (selection != Selection.CHOSEN)
            selection = np.where(is_marked, rows.selection, selection)
        return dataclasses.replace(rows, selection=selection)

    @cached_property
    def _reviews(self) -> list[Reviewed]:
        sheets = [each for each in self._sheets if each.handout.purpose == "review"]
        studies = [self._history.study(each.handout.source) for each in sheets]
        return list(map(Reviewed, sheets, [study and study.splits for study in studies]))

    @cached_property
    def rows(self) -> Rows:
        """The same, with what reviews did to them. The first review has the last word."""
        return functools.reduce(after_review, self._reviews, self.selected_rows())

    def sides(self, options: RunOptions) -> Placed | None:
        """Where earlier studies that asked for the same held-out set had the rows."""
        if self._dataset.test_rows or self._dataset.rows.times is not None:
            return None
        studies = (each for each in self._studies() if self._holds_out_alike(each, options))
        sides = earlier_sides(self._follower, ((each.splits, each.data) for each in studies))
        if self.rows.revised is not None:
            sides = without_reviewed(sides, self._reviews)
        return without_easier(sides, self._selected.is_easier)

    def _studies(self) -> Iterator[PastStudy]:
        versions = self._history.versions(self._facts, self._lineage)
        # Under other names of columns, only a sheet still leads to them.
        sources = (self._history.study(each.handout.source) for each in self._sheets)
        return itertools.chain(versions, filter(None, sources))

    def _holds_out_alike(self, then: PastStudy, options: RunOptions) -> bool:
        splits, groups = then.splits, (then.data.roles, self._facts.roles)
        if splits.test_file or splits.rows.times is not None or not len(splits.training):
            return False
        is_same_data = then.data.fingerprint == self._facts.fingerprint
        amount = held_out_amount(options.held_out)
        is_as_large = math.isclose(
            splits.is_held_out[~splits.rows.train_only].mean(), amount, rel_tol=0.1
        )
        is_unstratified = then.options.get("no_stratify") and then.options.get("folds") == 0
        return (
            held_out_amount(then.options.get("held_out")) == amount
            and then.options.get("seed", 0) == options.seed
            and ("splits_from" not in then.options or (is_as_large and not is_same_data))
            and bool(is_unstratified) == (options.no_stratify and options.folds == 0)
            and len({fold_name(roles.get("group", "")) for roles in groups}) == 1
            and (splits.rows.target == self._dataset.rows.target or not is_same_data)
        )
