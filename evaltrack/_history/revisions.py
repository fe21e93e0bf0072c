"""What a review did to a study's rows, and the held-out set that a new study keeps.

The labels that people change in sight of the models' answers lean to those answers, so each is
scored as it was before. To leave those rows out would flatter as much: they are the mistakes.

Only the final fit learns the new labels. The folds do not, since a suggestion carries the other
folds' labels back to them.

- If you change over 2% of the training labels, the folds' models no longer err as the saved one
  does. `--shares` and `--min-accuracy` then judge it by the held-out rows alone, and are less sure.
- If you delete doubtful rows, or empty their labels, all the reviewed rows only train. Put the rows
  back to have folds again.
- If you rename, merge or split classes, evaltrack follows the change. It is no correction.
- If you correct held-out rows, that counts, since they were not in the sheet.
- If you recode everything blind, put the codes in a column of another name. It counts as a new
  variable if the held-out rows changed about as often as the others.

**The held-out set stays.** When labels are corrected or rows added, each row keeps its side, and
new random rows add their share to the held-out set. That holds for any data that has half the rows
of an earlier study with the same `--seed`, `--held-out` and `--group`, in any experiment. Another
seed draws a new held-out set, unless labels changed after a review. With `--time`, the latest rows
are held out as ever.

Because it depends on the earlier study, such a study gives other splits in an empty store.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from evaltrack._data.rows import Rows, Selection
from evaltrack._history.following import Follower
from evaltrack._history.handout import Handout
from evaltrack._history.selection import BEYOND_CHANCE, Sheet
from evaltrack._record.record import DataFacts
from evaltrack._splits.make import Placed
from evaltrack._splits.table import Splits

_RENAMED = 0.9  # of a class's rows
_MANY = 0.25
_MATERIAL = 0.01  # of the reviewed rows
_ROUNDING = 1e-9
_STILL_THERE = 0.5  # of an earlier version's rows
_SAME_LABELS = 0.6
_ENOUGH = 50  # held-out rows


class Reviewed(NamedTuple):
    """A review's sheet, with the splits of the study that it was made from."""

    sheet: Sheet
    splits: Splits | None  # of its study; None where that is gone


def after_review(rows: Rows, review: Reviewed) -> Rows:
    (handout, (places, same_content, _), _), splits = review
    screened = _unfollowed(review)
    if splits is not None and splits.rows.task == rows.task and (places >= 0).any():
        then, is_held_out = splits.rows, splits.is_held_out[places] & (places >= 0)
        in_sheet = np.isin(places, splits.tested)
        first = earlier_labels(rows, then, then.y_true, places, is_held_out)
        changed = _differ(earlier_labels(rows, then, then.latest, places, is_held_out), rows.latest)
        is_same_column = same_content and rows.target == then.target
        if _is_another_variable(changed[in_sheet], changed[is_held_out], is_same_column):
            return rows
        y_true = np.where(in_sheet & _differ(first, rows.latest), first, rows.latest)
        y_true = np.where(in_sheet, y_true, rows.y_true).astype(rows.y_true.dtype)
        revised = None if np.array_equal(y_true, rows.latest) else rows.latest
        rows = dataclasses.replace(rows, y_true=y_true, revised=revised)
        if _doubted_rows_are_gone(handout, splits, places):
            screened |= in_sheet
    if not (screened := screened & ~rows.train_only).any():
        return rows
    selection = Selection.GIVEN if rows.selection is None else rows.selection
    marked = np.where(screened, Selection.SCREENED, selection).astype(np.int8)
    return dataclasses.replace(rows, selection=marked)


def _differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.asarray(~np.isclose(one, other, rtol=_ROUNDING, atol=0))


def earlier_labels(
    now: Rows, then: Rows, labels: np.ndarray, places: np.ndarray, is_held_out: np.ndarray
) -> np.ndarray:
    """`labels`, which follow `then`, for the rows of `now`, and among its classes.

    Classes may have been renamed, merged or split, which no model's answer suggested.
    """
    is_known = places >= 0
    if not now.has_classes:
        return np.where(is_known, labels[places], now.latest)
    moves = np.zeros((len(then.labels), len(now.labels)))
    np.add.at(moves, (then.latest[places[is_known]], now.latest[is_known]), 1)
    same_name, usual = pd.Index(now.labels).get_indexer(then.labels), moves.argmax(axis=1)
    # The models may have disputed all of a rare class, but they were not shown its held-out rows.
    unshown = is_held_out & (now.latest == usual[then.latest[places]])
    has_moved = moves.max(axis=1) >= _RENAMED * moves.sum(axis=1)
    if len(set(usual)) < len(usual):  # else they have only traded names
        has_moved &= np.bincount(then.latest[places[unshown]], minlength=len(moves)) > 0
    successor = np.where((same_name < 0) | has_moved, usual, same_name)
    return np.where(
        is_known & np.isin(now.latest, successor), successor[labels[places]], now.latest
    )


def _is_another_variable(in_sheet: np.ndarray, held_out: np.ndarray, same_column: bool) -> bool:
    """From whether each label differs. A review leaves the held-out ones as they were."""
    if not in_sheet.any():
        return False
    if not len(held_out):
        return bool(in_sheet.mean() > (_RENAMED if same_column else _MANY))
    is_wholesale = in_sheet.mean() > 0.5
    return bool(held_out.mean() >= in_sheet.mean() / 2 and (is_wholesale or not same_column))


def _doubted_rows_are_gone(handout: Handout, splits: Splits, places: np.ndarray) -> bool:
    """Then the rest are those that the models get right. A whole class may go, being rare."""
    reviewed, labels = np.unique(splits.tested), splits.rows.latest
    if splits.rows.has_classes:
        reviewed = reviewed[np.isin(labels[reviewed], labels[places[places >= 0]])]
    is_gone, is_top = ~np.isin(reviewed, places), np.isin(reviewed, handout.top)
    gone, both = is_gone.sum(), np.sum(is_gone & is_top)
    if both - gone * is_top.mean() < _MATERIAL * len(reviewed):
        return False
    return bool(stats.hypergeom.sf(both - 1, len(reviewed), is_top.sum(), gone) < BEYOND_CHANCE)


def _unfollowed(review: Reviewed) -> np.ndarray:
    """Rows that were in the sheet, though their labels of that time cannot be found."""
    sheet, splits = review
    handout, places = sheet.handout, sheet.followed.places
    found, missing = sheet.find(places < 0), len(handout.rows)
    if splits is not None:
        # Where rows are known exactly, those that were not followed are not the sheet's.
        missing = (missing - np.isin(places, splits.tested).sum()) * bool(found.by_chance)
    luck = stats.binom.sf(found.members - 1, np.sum(places < 0), found.by_chance)
    is_sure = (
        found.members >= missing / 2 > _MATERIAL * len(handout.rows) and luck < BEYOND_CHANCE**2
    )
    return np.asarray(found.rows & is_sure)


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
