"""Whether runs can be paired: the same splits, of the same rows."""

import shlex
from collections.abc import Sequence

import numpy as np

from evaltrack._data.names import fold_name
from evaltrack._errors import InputError, Notice, examples
from evaltrack._record.record import Record


def _called(record: Record) -> str:
    return repr(record.name) + (f" ({record.origin.run_id[:8]})" if record.origin else "")


def require_pairable(records: Sequence[Record], same_rows: bool) -> list[Notice]:
    first = records[0]
    for other in records[1:]:
        if other.splits.fingerprint != first.splits.fingerprint:
            raise InputError(
                f"{_called(first)} and {_called(other)} cannot be paired, because their splits "
                f"differ: {_split_difference(first, other)}. To mend it, run {other.name!r} again "
                f"on the other's splits: {_mending_command(first, other)}"
            )
    versions = list({record.data.fingerprint: record for record in records}.values())
    for number, one in enumerate(versions):
        for other in versions[:number]:
            if not same_rows and (differing := _unexplained_columns(one, other)):
                raise InputError(
                    f"{_called(one)} and {_called(other)} have the same splits but different "
                    f"data: {examples(differing)} changed, so the rows may not be the same ones. "
                    f"If they are, add --same-rows. If not, run it again on the same data: "
                    f"{_mending_command(one, other)}"
                )
    if len(versions) == 1:
        return []
    ours, theirs = (record.data.column_hashes for record in versions[:2])
    differing = sorted(
        name for name in ours.keys() | theirs.keys() if ours.get(name) != theirs.get(name)
    )
    message = (
        f"{_called(versions[0])} and {_called(versions[1])} ran on the same rows but on different "
        f"columns ({examples(differing)}), so a difference may come from the data, not the model."
    )
    return [Notice("different-data", message)]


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
    if not (same_labels and np.array_equal(ours.rows.actual, theirs.rows.actual)):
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


def _mending_command(reference: Record, other: Record) -> str:
    words = ["evaltrack", "run", other.data.source or "DATA", "--target", other.splits.rows.target]
    words += ["--model", f"{other.name}={other.spec}" if other.spec else "SPEC"]
    words += ["--splits-from", reference.origin.run_id if reference.origin else "RUN"]
    return shlex.join(words)
