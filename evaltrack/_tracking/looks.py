"""How often a held-out set has been looked at, by anyone, in any experiment."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evaltrack._data.names import fold_name
from evaltrack._digest import digest
from evaltrack._errors import EvaltrackError, Notice
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import newest_of_each
from evaltrack._tracking.loader import decoding
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._words import counted

FINALIZED = "evaltrack.finalized"  # the tag of a run that was sealed: when it was scored
_SAME_TARGETS = 0.98  # the share of shared ids on which two versions of one data set agree


@dataclass(frozen=True)
class Looks:
    """`by_study` holds the configurations that each study has scored on these held-out rows."""

    by_study: dict[str, set[str]]
    other_sets: int  # the other ways in which this data has been held out

    def count(self, own: Collection[str] = ()) -> int:
        return len(set(own).union(*self.by_study.values()))

    def notices(self, own: Collection[str], own_study: str | None) -> Iterator[Notice]:
        if earlier := len(self.by_study.keys() - {own_study}):
            studies = "1 other study has" if earlier == 1 else f"{earlier} other studies have"
            looks = counted(self.count(own), "configuration")
            yield Notice(
                "held-out-reused",
                f"{studies} already been scored on these held-out rows ({looks} in all), and "
                "choosing by them makes them flattering. Choose by cross-validation, and use "
                "--sealed while you explore.",
            )
        if self.other_sets:
            yield Notice(
                "held-out-changed",
                f"This data has been held out in {counted(self.other_sets, 'other way')}, so "
                "other studies trained on some of these held-out rows. Keep to one set with "
                "--splits-from RUN.",
            )


def data_tags(data: DataFacts, splits: Splits) -> dict[str, str]:
    found = {
        tags.DATASET: data.name[:200],
        tags.DATA: data.fingerprint,
        tags.SPLITS: splits.fingerprint,
        tags.HELD_OUT: splits.held_out_fingerprint or "none",
    }
    if splits.rows.ids is not None:
        columns = fold_name(data.roles.get("id", "")), fold_name(splits.rows.target)
        found[tags.LINEAGE] = digest(columns)
    return found


def find_looks(tracker: Tracker, data: DataFacts, splits: Splits) -> Looks | None:
    """Deleted runs count: deleting a run does not unsee its score."""
    if not len(splits.held_out):
        return None
    own, everywhere = data_tags(data, splits), tracker.experiment_ids(deleted_too=True)

    def search(wanted: dict[str, str], condition: str | None = None) -> Iterator[StoredRun]:
        return tracker.search(everywhere, wanted, condition, deleted_too=True)

    differently = " AND ".join(
        f"tags.`{tags.HELD_OUT}` != '{value}'" for value in (own[tags.HELD_OUT], "none")
    )
    same_sets = {own[tags.HELD_OUT]}
    other_sets: set[str] = set()
    if tags.LINEAGE in own:
        related = search({tags.KIND: "model", tags.LINEAGE: own[tags.LINEAGE]}, differently)
        finished = (run for run in related if tags.COMPLETE in run.tags)
        for run in newest_of_each(finished, tags.HELD_OUT):
            # A run whose files are gone can no longer be told from an unrelated one.
            with contextlib.suppress(EvaltrackError), decoding(tracker, run) as decoder:
                if (kept := _held_out_kept(decoder.splits(), splits)) is not None:
                    (same_sets if kept else other_sets).add(run.tags[tags.HELD_OUT])
    same_data = search({tags.KIND: "study", tags.DATA: data.fingerprint}, differently)
    other_sets |= {run.tags[tags.HELD_OUT] for run in same_data} - same_sets

    by_study: dict[str, set[str]] = {}
    for fingerprint in same_sets:
        for run in search({tags.LOOKED: "true", tags.HELD_OUT: fingerprint}):
            by_study.setdefault(run.tags[tags.ATTEMPT], set()).add(run.tags[tags.CONFIG])
    return Looks(by_study, len(other_sets))


def _held_out_kept(then: Splits, now: Splits) -> bool | None:
    """Whether the rows that both have are on the same side; None if it is other data."""
    before = pd.Index(then.rows.ids).get_indexer(pd.Index(now.rows.ids))
    shared = before >= 0
    before = before[shared]
    if 2 * len(before) < min(len(then.rows), len(now.rows)):
        return None
    ours, theirs = (each.rows.shown(each.rows.actual) for each in (then, now))
    if np.mean(ours[before] == theirs[shared]) < _SAME_TARGETS:
        return None
    return bool((then.is_held_out[before] == now.is_held_out[shared]).all())
