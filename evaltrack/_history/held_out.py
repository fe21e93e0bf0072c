"""The held-out set of the data's earlier versions, which a new study keeps."""

from collections.abc import Iterable

import numpy as np

from evaltrack._data.rows import Selection
from evaltrack._history.following import Follower
from evaltrack._history.revisions import Reviewed, earlier_labels
from evaltrack._record.record import DataFacts
from evaltrack._splits.make import Placed
from evaltrack._splits.table import Splits

_STILL_THERE = 0.5  # of an earlier version's rows
_SAME_LABELS = 0.6
_ENOUGH = 50  # held-out rows


def earlier_sides(follower: Follower, studies: Iterable[tuple[Splits, DataFacts]]) -> Placed | None:
    """Each row has the side that it had in the first of these studies that knows it."""
    now = follower.dataset.rows
    is_known, was_held_out = np.zeros((2, len(now)), bool)
    for splits, data in studies:
        then, places = splits.rows, follower.follow(splits.rows, data).places
        is_there = places >= 0
        if then.task != now.task or is_there.sum() < _STILL_THERE * len(then):
            continue
        is_held_out = splits.is_held_out[places] & is_there
        agree = np.isclose(earlier_labels(now, then, then.latest, places, is_held_out), now.latest)
        if not is_held_out.any() or agree[is_held_out].mean() < _SAME_LABELS:
            continue
        if then.selection is not None:
            are_freed = is_there & ~now.train_only & (then.selection[places] == Selection.CHOSEN)
            if are_freed.any() and not now.train_only.any():
                continue  # the whole corpus is coded now, and its split favoured the easy rows
            is_there &= ~are_freed & (then.selection[places] != Selection.MARKED)
        was_held_out |= is_held_out & ~is_known
        is_known |= is_there
        if (is_known | now.train_only).all():
            break
    return Placed(is_known, was_held_out) if is_known.any() else None


def without_reviewed(sides: Placed | None, reviews: list[Reviewed]) -> Placed | None:
    """Whatever the seed: corrected labels carry those of the sheet's other rows into the fit."""
    studies = [(splits, sheet.followed.places) for sheet, splits in reviews if splits]
    if not studies:
        return sides
    is_known, was_held_out = sides or np.zeros((2, len(studies[0][1])), bool)
    is_known = np.any([is_known, *(places >= 0 for _, places in studies)], axis=0)
    held_out = [np.isin(places, splits.held_out) for splits, places in studies]
    shown = np.any([np.isin(places, splits.tested) for splits, places in studies], axis=0)
    return Placed(is_known, np.any([was_held_out, *held_out], axis=0) & ~shown)


def without_easier(sides: Placed | None, is_easier: np.ndarray) -> Placed | None:
    """New rows that stand only for the easy part of the corpus stay out, if there are others."""
    if sides is None or sides.was_held_out.sum() < _ENOUGH:
        return sides
    return sides._replace(is_known=sides.is_known | is_easier)
