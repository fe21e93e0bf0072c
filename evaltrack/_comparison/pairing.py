"""Whether runs can be paired: the same splits, of the same rows."""

from collections.abc import Sequence

import numpy as np

from evaltrack._data.names import fold_name
from evaltrack._errors import InputError, examples
from evaltrack._options.recorded import IN_MEMORY, command_line
from evaltrack._record.record import Record
from evaltrack._warnings import Caution, Notice

_OF_THE_MODEL = ("candidates", "calibrate", "final")
_NOT_CARRIED = ("held_out", "folds", "validation", "repeats", "no_stratify", "tag", *_OF_THE_MODEL)


def _called(record: Record) -> str:
    return repr(record.name) + (f" ({record.origin.run_id[:8]})" if record.origin else "")


def require_pairable(records: Sequence[Record], same_rows: bool, where: str = "") -> list[Notice]:
    """`where` holds the flags by which a command reaches these runs."""
    first = records[0]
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
