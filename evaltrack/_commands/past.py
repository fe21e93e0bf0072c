"""Tell the tracker which rows a command hands out, and learn from it how rows were labelled."""

import dataclasses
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
from evaltrack._history.held_out import earlier_sides, without_reviewed
from evaltrack._history.revisions import Reviewed, after_review
from evaltrack._history.selection import Returned, selection_of
from evaltrack._options.commands import RunOptions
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
    def _handouts(self) -> list[Handout]:
        """Those that may have shaped it, newest first."""
        has_ids, known_by = self._dataset.rows.ids is not None, self._follower.identities.by
        everyones = self._history.handouts(self._lineage)
        related = (each for each in everyones if has_ids or known_by(each.kinds))
        return [each for each in related if not self._is_older_than(each.source)]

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

    def selected_rows(self) -> Rows:
        """The data's rows, with what the sheets of `predict` say of each."""
        rows = self._dataset.rows
        sheets = [
            Returned(each, self._follow(each.source).places < 0)
            for each in self._handouts
            if each.purpose != "review"
        ]
        if not (selection := selection_of(self._follower, sheets)).any():
            return rows
        if rows.selection is not None:
            is_marked = (rows.selection == Selection.MARKED) & (selection != Selection.CHOSEN)
            selection[is_marked] = Selection.MARKED
        return dataclasses.replace(rows, selection=selection)

    @cached_property
    def _reviews(self) -> list[Reviewed]:
        sheets = [each for each in self._handouts if each.purpose == "review"]
        studies = (self._history.study(each.source) for each in sheets)
        return [
            Reviewed(sheet, study and study.splits, self._follow(sheet.source))
            for sheet, study in zip(sheets, studies, strict=True)
        ]

    @cached_property
    def rows(self) -> Rows:
        """The same, with what reviews did to them. The first review has the last word."""
        rows = self.selected_rows()
        for review in self._reviews:
            rows = after_review(rows, self._follower, review)
        return rows

    def sides(self, options: RunOptions) -> Placed | None:
        """Where earlier studies that asked for the same held-out set had the rows."""
        if self._dataset.test_rows or self._dataset.rows.times is not None:
            return None
        studies = (each for each in self._studies() if self._holds_out_alike(each, options))
        sides = earlier_sides(self._follower, ((each.splits, each.data) for each in studies))
        return sides if self.rows.revised is None else without_reviewed(sides, self._reviews)

    def _studies(self) -> Iterator[PastStudy]:
        versions = self._history.versions(self._facts, self._lineage)
        # Under other names of columns, only a sheet still leads to them.
        sources = (self._history.study(each.source) for each in self._handouts)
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
