"""What a review did to a study's rows.

The labels that people change in sight of the models' answers lean to those answers, so each is
scored as it was before. To leave those rows out would flatter as much: they are the mistakes.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from evaltrack._data.rows import Rows, Selection
from evaltrack._history.handout import Handout
from evaltrack._history.selection import BEYOND_CHANCE, Sheet
from evaltrack._splits.table import Splits

_RENAMED = 0.9  # of a class's rows
_MANY = 0.25
_MATERIAL = 0.01  # of the reviewed rows
_ROUNDING = 1e-9


class Reviewed(NamedTuple):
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
