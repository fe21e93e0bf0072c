"""Which of a study's rows `predict` drew at random, and which a model chose.

A sheet that was handed out may never have been used. It counts only where more of its rows have
come back than luck would bring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from evaltrack._data.rows import Selection
from evaltrack._history.following import Follower
from evaltrack._history.handout import Handout
from evaltrack._history.row_set import Found

BEYOND_CHANCE = 1e-3
_MOST = 0.8
_SKEWING = 0.1  # of the pool; to leave out more of its hard rows would flatter the others


class Returned(NamedTuple):
    handout: Handout
    is_new: np.ndarray  # for each row: the model's study did not have it


def selection_of(follower: Follower, sheets: Sequence[Returned]) -> np.ndarray:
    """The `Selection` of each row."""
    sampled, by_next, chosen, doubly = np.zeros((4, len(follower.dataset)), bool)
    for handout, is_new in sheets:
        found = find(follower, handout, is_new)
        if handout.purpose == "sample" and _is_used(handout, found, is_new):
            sampled |= found.rows
    # The rows of a small --next are among those of a larger one, and of --min-accuracy, too.
    for handout, is_new in sorted(sheets, key=lambda e: (e.handout.purpose, len(e.handout.rows))):
        others = is_new & ~sampled & ~by_next
        found = find(follower, handout, others)
        if handout.purpose == "sample" or not _is_used(handout, found, others):
            continue
        found = find(follower, handout, is_new)
        chosen |= found.rows
        by_next |= found.rows & (handout.purpose == "next")
        if found.members >= _MOST * len(handout.rows):
            doubly |= found.rows  # the sample's other rows stand for those that are left
        elif len(handout.rows) - found.members > _SKEWING * handout.pool:
            chosen |= others
    kinds = [doubly | (chosen & ~sampled), sampled]
    return np.select(kinds, [Selection.CHOSEN, Selection.SAMPLED], Selection.GIVEN).astype(np.int8)


def find(follower: Follower, handout: Handout, among: np.ndarray) -> Found:
    rows, ids = follower.identities.by(handout.kinds), follower.dataset.rows.ids
    mask, positions = np.zeros(len(among), bool), np.flatnonzero(among)
    if rows is None:
        return Found(mask, 0)
    # A further copy of a text was not drawn, but it is as hard.
    are_texts = "text" in handout.kinds.values() and handout.purpose != "sample"
    found = handout.rows.find(rows.at(positions), ids if ids is None else ids[positions], are_texts)
    mask[positions] = found.rows
    return found._replace(rows=mask)


def _is_used(handout: Handout, found: Found, among: np.ndarray) -> bool:
    if not found.members:
        return False
    size, count = len(handout.rows), int(np.sum(among & ~found.rows)) + found.members
    if handout.purpose != "remaining" and _MOST * count <= found.members < handout.pool:
        return True  # even if the sheet was the whole pool, in the model's order
    pool = max(handout.pool, count)
    findable = min(pool, size + round(found.by_chance * pool))
    # Another data set may well have rows that short keys cannot tell from these.
    level = BEYOND_CHANCE ** (2 if found.by_chance else 1)
    return bool(stats.hypergeom.sf(found.members - 1, pool, findable, count) < level)
