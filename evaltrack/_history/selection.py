"""Which of a study's rows `predict` drew at random, and which a model chose.

A sheet that was handed out may never have been used. It counts only where more of its rows have
come back than luck would bring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from evaltrack._data.rows import Selection
from evaltrack._history.following import Followed, Follower
from evaltrack._history.handout import Found, Handout

BEYOND_CHANCE = 1e-3
_MOST = 0.8
# Of a pool: without so many of its hard rows, the others would flatter a score.
_SKEWING, _DEPLETING = 0.1, 0.2


class Sheet(NamedTuple):
    """A handout, set against the rows of a new study."""

    handout: Handout
    followed: Followed  # the rows of the study that handed it out
    follower: Follower

    @property
    def is_new(self) -> np.ndarray:
        return self.followed.places < 0

    @property
    def is_traceable(self) -> bool:
        """Not if that study's rows are here with other content, and no ids to go by."""
        return self.followed.same_content or bool(
            self.followed.by_id and len(self.handout.rows.ids)
        )

    def find(self, among: np.ndarray) -> Found:
        handout, positions = self.handout, np.flatnonzero(among)
        rows, ids = self.follower.identities.by(handout.kinds), self.follower.dataset.rows.ids
        found = handout.rows.find(
            len(positions),
            None if rows is None else rows.at(positions),
            ids[positions] if ids is not None and self.followed.by_id is not False else None,
            # A further copy of a text was not drawn, but it is as hard.
            with_copies="text" in handout.kinds.values() and handout.purpose != "sample",
            ids_are_sure=bool(self.followed.by_id),
        )
        return found._replace(rows=np.isin(np.arange(len(among)), positions[found.rows]))

    def is_used(self, explained: np.ndarray) -> bool:
        """By the new rows that no other sheet has `explained`."""
        handout, among = self.handout, self.is_new & ~explained
        if not (found := self.find(among)).members:
            return False
        count = int(np.sum(among & ~found.rows)) + found.members
        if handout.purpose in ("next", "sample") and _MOST * count <= found.members < handout.pool:
            return True  # even if the sheet was the whole pool, in the model's order
        pool = max(handout.pool - int(np.sum(self.is_new & explained)), count)
        size = max(len(handout.rows) - self.find(self.is_new & explained).members, found.members)
        findable = min(pool, size + round(found.by_chance * pool))
        # Another data set may well have rows that short keys cannot tell from these.
        level = BEYOND_CHANCE ** (2 if found.by_chance else 1)
        return bool(stats.hypergeom.sf(found.members - 1, pool, findable, count) < level)


class Selected(NamedTuple):
    selection: np.ndarray
    is_easier: np.ndarray  # drawn at random, but from what was left once a model had taken much


def selection_of(count: int, sheets: Sequence[Sheet]) -> Selected:
    by_next, chosen, doubly, untraced, is_later = np.zeros((5, count), bool)
    drawn_from = np.zeros(count)  # the size of a sampled row's pool
    for sheet in sheets:
        if sheet.handout.purpose == "sample" and sheet.is_used(np.zeros(count, bool)):
            drawn_from[sheet.find(sheet.is_new).rows] = sheet.handout.pool
    sampled, pool = drawn_from > 0, 0
    # The rows of a small --next are among those of a larger one, and of --min-accuracy, too.
    for sheet in sorted(sheets, key=lambda s: (s.handout.purpose != "next", len(s.handout.rows))):
        handout, others = sheet.handout, sheet.is_new & ~sampled & ~by_next
        if handout.purpose == "sample":
            continue
        if not sheet.is_traceable:
            untraced |= others
        elif sheet.is_used(sampled | by_next):
            found = sheet.find(sheet.is_new)
            missing, pool = len(handout.rows) - found.members, max(pool, handout.pool)
            chosen |= found.rows
            by_next |= found.rows & (handout.purpose == "next")
            if found.members >= _MOST * len(handout.rows):
                doubly |= found.rows  # the sample's other rows stand for those that are left
            are_edited = np.sum(others & ~found.rows) <= missing
            if handout.purpose != "next" or are_edited or missing > _SKEWING * handout.pool:
                chosen |= others
            is_later |= sheet.is_new & (drawn_from < handout.pool)
    chosen = doubly | (chosen & ~sampled)
    kinds = [Selection.CHOSEN, Selection.SAMPLED, Selection.SCREENED]
    selection = np.select([chosen, sampled, untraced], kinds, Selection.GIVEN).astype(np.int8)
    return Selected(selection, is_later & ~chosen & (chosen.sum() > _DEPLETING * pool))
