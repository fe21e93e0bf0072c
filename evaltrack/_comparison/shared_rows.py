"""Runs on versions of one data set, cut down to the rows that they all have."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.relabelling import relabelled
from evaltrack._record.record import Record
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed

_SAME_TARGETS = 0.9  # below this share, the ids are those of another data set


def on_shared_rows(records: Sequence[Record]) -> tuple[list[Record], Notice] | None:
    """None unless ids show that each shared row has the same place in all their splits."""
    newest = max(records, key=lambda each: each.started).splits
    versions = list({each.splits.fingerprint: each.splits for each in records}.values())
    if len(versions) < 2 or any(each.rows.ids is None for each in versions):
        return None
    places = {
        v.fingerprint: pd.Index(v.rows.ids).get_indexer(pd.Index(newest.rows.ids)) for v in versions
    }
    shared = np.flatnonzero(np.min(list(places.values()), axis=0) >= 0)
    places = {key: own[shared] for key, own in places.items()}
    if not all(_agree(v, places[v.fingerprint], newest, shared) for v in versions):
        return None
    if (splits := _cut_down(newest, shared)) is None:
        return None
    sizes = [f"{len(each.rows):,}" for each in versions]
    message = (
        f"These runs had {listed(sizes, 5)} labelled rows, and are compared on the {len(shared):,} "
        "that they share, by the newest labels. Each model was trained on its own version."
    )
    cut = [_on(splits, each, places[each.splits.fingerprint]) for each in records]
    return cut, Caution.SHARED_ROWS(message)


def _agree(one: Splits, own: np.ndarray, newest: Splits, shared: np.ndarray) -> bool:
    ours, theirs = one.rows[own], newest.rows[shared]
    same_design = (one.design.name, one.repeats) == (newest.design.name, newest.repeats)
    if not (len(shared) and same_design and set(ours.labels) <= set(theirs.labels)):
        return False
    weights = [
        np.ones(len(own)) if each.weights is None else each.relative_weights
        for each in (ours, theirs)
    ]
    repeats = range(one.repeats if one.design.scores_each_fold else 0)
    return bool(
        np.mean(ours.shown(ours.y_true) == theirs.shown(theirs.y_true)) >= _SAME_TARGETS
        and np.allclose(*np.array(weights))
        and np.array_equal(one.is_held_out[own], newest.is_held_out[shared])
        and len(one.tested) == one.repeats * len(one.first_tests)
        and all(
            np.array_equal(one.fold_of_rows(r)[own], newest.fold_of_rows(r)[shared])
            for r in repeats
        )
    )


def _cut_down(splits: Splits, shared: np.ndarray) -> Splits | None:
    def kept(rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(shared, rows[np.isin(rows, shared)])

    folds = [
        Fold(
            f.repeat,
            f.index,
            kept(f.test),
            None if f.listed_train is None else kept(f.listed_train),
        )
        for f in splits.folds
    ]
    filled = tuple(fold for fold in folds if len(fold.test))
    if splits.design.scores_each_fold and len(filled) < len(folds):
        return None
    return dataclasses.replace(
        splits, rows=splits.rows[shared], is_held_out=splits.is_held_out[shared], folds=filled
    )


def _on(splits: Splits, record: Record, own: np.ndarray) -> Record:
    """`own` holds the record's position of each shared row."""
    then, labels = record.splits, splits.rows.labels
    codes = pd.Index(labels).get_indexer(then.rows.labels).astype(np.int32)

    def carried(
        predicted: Predictions | None, had: np.ndarray, wanted: np.ndarray
    ) -> Predictions | None:
        if predicted is None or not len(wanted):
            return None
        predicted = predicted[pd.Index(had).get_indexer(wanted)]
        return (
            predicted if then.rows.labels == labels else relabelled(predicted, codes, len(labels))
        )

    size = len(then.rows)
    tested = (
        then.fold_numbers[0] * size + then.tested,
        splits.fold_numbers[0] * size + own[splits.tested],
    )
    held_out = then.held_out, own[splits.held_out]
    return dataclasses.replace(
        record,
        splits=splits,
        cv=carried(record.cv, *tested),
        held_out=carried(record.held_out, *held_out),
        held_out_ensemble=carried(record.held_out_ensemble, *held_out),
        bootstrap=(),
        left_out=(),
        on_training=None,
        train=record.train if len(then.folds) == len(splits.folds) else None,
    )
