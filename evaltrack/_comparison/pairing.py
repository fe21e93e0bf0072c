"""Whether runs can be paired: on the same splits, or on the rows that their data shares."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evaltrack._data.names import fold_name
from evaltrack._errors import InputError, examples
from evaltrack._metrics.predictions import Predictions, relabelled
from evaltrack._options.recorded import IN_MEMORY, command_line
from evaltrack._record.record import Record
from evaltrack._splits.structure import Fold
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice
from evaltrack._words import listed

_OF_THE_MODEL = ("candidates", "calibrate", "final")
_NOT_CARRIED = ("held_out", "folds", "validation", "repeats", "no_stratify", "tag", *_OF_THE_MODEL)
_SAME_TARGETS = 0.9  # below this share, the ids are those of another data set


def _called(record: Record) -> str:
    return repr(record.name) + (f" ({record.origin.run_id[:8]})" if record.origin else "")


def require_pairable(records: Sequence[Record], same_rows: bool, where: str = "") -> list[Notice]:
    """Refuse records that cannot be paired. `where` has the flags that reach their store."""
    first = records[0]
    if any(record.splits.rows.are_items for record in records):
        for other in records[1:]:
            _require_same_items(first, other, same_rows)
        return []
    for other in records[1:]:
        if other.splits.fingerprint != first.splits.fingerprint:
            raise InputError(
                f"{_called(first)} and {_called(other)} cannot be paired, because their splits "
                f"differ: {_split_difference(first, other)}. To mend it, "
                + _mending(first, other, where)
            )
    versions = list({record.data.fingerprint: record for record in records}.values())
    for number, one in enumerate(versions):
        for other in versions[:number]:
            if not same_rows and (differing := _unexplained_columns(one, other)):
                raise InputError(
                    f"{_called(one)} and {_called(other)} have the same splits but different "
                    f"data: {examples(differing)} changed, so the rows may not be the same ones. "
                    f"If they are, add --same-rows. If not, {_mending(one, other, where)}"
                )
    if len(versions) == 1:
        return []
    differing = versions[0].data.differing_columns(versions[1].data.column_hashes)
    message = (
        f"{_called(versions[0])} and {_called(versions[1])} ran on the same rows but on different "
        f"columns ({examples(differing)}), so a difference may come from the data, not the model."
    )
    return [Caution.DIFFERENT_DATA(message)]


def _require_same_items(one: Record, other: Record, same_rows: bool) -> None:
    both = f"{_called(one)} and {_called(other)}"
    differing = set(one.data.differing_columns(other.data.column_hashes))
    if one.splits.fingerprint != other.splits.fingerprint or "group" in differing:
        raise InputError(
            f"{both} cannot be paired, because their items, their groups or their kinds of score "
            "differ. Give both tables to one `evaltrack compare --items`, which takes the items "
            "that they share."
        )
    if "checked" in differing:
        raise InputError(
            f"{both} cannot be paired, because only one has scores that people's have corrected. "
            "Give both to one `evaltrack compare --items`."
        )
    if differing and not same_rows:
        why = "other questions" if differing == {"questions"} else "ids that only count the items"
        raise InputError(
            f"{both} come from different tables, with {why}. If the items are the same, add "
            "--same-rows."
        )


def _unexplained_columns(one: Record, other: Record) -> list[str]:
    """The shared columns that differ, unless equal ids vouch for the rows."""
    ours, theirs = one.data.column_hashes, other.data.column_hashes
    differing = sorted(name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name])
    for record in (one, other):
        key = fold_name(record.data.roles.get("id", ""))
        if key in ours and key in theirs:
            return [key] if key in differing else []
    if one.splits.rows.ids is not None and other.splits.rows.ids is not None:
        return [] if np.array_equal(one.splits.rows.ids, other.splits.rows.ids) else ["the ids"]
    return differing


def _split_difference(one: Record, other: Record) -> str:
    ours, theirs = one.splits, other.splits
    if len(ours.rows) != len(theirs.rows):
        return f"one has {len(ours.rows):,} rows and the other {len(theirs.rows):,}"
    same_labels = ours.rows.labels == theirs.rows.labels
    if not (same_labels and np.array_equal(ours.rows.latest, theirs.rows.latest)):
        return "the targets differ, or the rows are in another order"
    if ours.places_fingerprint == theirs.places_fingerprint:
        weights = [record.data.roles.get("weight") for record in (one, other)]
        return f"their rows have other weights ({' and '.join(w or 'none' for w in weights)})"
    if ours.describe() != theirs.describe():
        return f"one has {ours.describe()}; the other has {theirs.describe()}"
    seeds = [record.options.get("seed", 0) for record in (one, other)]
    what = "held-out sets" if (ours.is_held_out != theirs.is_held_out).any() else "folds"
    cause = f" (seeds {seeds[0]} and {seeds[1]})" if seeds[0] != seeds[1] else ""
    return f"their {what} hold other rows{cause}"


def _mending(one: Record, other: Record, where: str) -> str:
    """The older model on the newer run's data and splits: that data is the likelier to exist."""
    old, new = sorted((one, other), key=lambda each: each.started)
    run_id = new.origin.run_id if new.origin else "RUN"
    options = {key: value for key, value in new.options.items() if key not in _NOT_CARRIED}
    options |= {key: old.options[key] for key in _OF_THE_MODEL if key in old.options}
    same_data = old.data.fingerprint == new.data.fingerprint
    same_target = old.splits.rows.target == new.splits.rows.target
    if same_data and same_target and old.data.kinds.keys() != new.data.kinds.keys():
        options |= {"drop": [], "feature": list(old.data.kinds)}
    options |= {"sealed": True} if old.options.get("sealed") and len(new.splits.held_out) else {}
    sealed = ", sealed=True" * ("sealed" in options)
    is_in_memory = IN_MEMORY in options.values() or new.data.source is None
    if is_in_memory or not (old.spec or old.baseline):
        return (
            f"give {old.name!r} to evaltrack.run with the data of {_called(new)} and "
            f"splits_from={run_id!r}{sealed}."
        )
    options |= {"model": f"{old.name}={old.spec}" if old.spec else "none", "splits_from": run_id}
    command = command_line(["run", str(new.data.source)], options)
    return f"run {old.name!r} on the data and the splits of the other: {command}{where}"


def on_shared_rows(records: Sequence[Record]) -> tuple[list[Record], Notice] | None:
    """The records cut down to their shared rows, if ids show that each has one place in all."""
    newest = max(records, key=lambda each: each.started).splits
    versions = list({each.splits.fingerprint: each.splits for each in records}.values())
    if len(versions) < 2 or any(v.rows.ids is None or v.rows.are_items for v in versions):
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
