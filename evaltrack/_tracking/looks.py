"""The looks that anyone has had at a held-out set. Deleted runs count.

So that nobody need read every run again, a study now and then keeps a tally of those that it read.
"""

import contextlib
import gzip
import itertools
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evaltrack._data.row_keys import places_among
from evaltrack._data.rows import Rows
from evaltrack._errors import EvaltrackError, RunError
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import newest_of_each
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.loader import decoding
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Order, Tracker
from evaltrack._tracking.writer import Content
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

_SAME_TARGETS = 0.9  # the share of shared ids on which two versions of one data set agree
_MOSTLY = 0.5
_FEW = 0.1
_MOST_RELATED = 50  # held-out sets whose files are read
_MOST_RUNS = 250  # that are searched for those
_TALLY_FILE = "looks.json.gz"
_KNOWN_IN_A_ROW = 10  # after so many, the tally has the rest, even if clocks differ a little
_WORTH_KEEPING = 20  # runs that the last tally lacks
_BY_END = Order(["attributes.end_time DESC"], lambda run: run.ended)
_BY_FINALIZE = Order([f"tags.`{tags.FINALIZED}` DESC"], lambda run: int(run.tags[tags.FINALIZED]))
Tally = dict[str, dict[str, tuple[str, str]]]  # by held-out set and run: the occasion and the model


@dataclass(frozen=True)
class Looks:
    """An occasion is an open study, or one `finalize`."""

    by_occasion: dict[str, set[str]]  # the configurations scored on these held-out rows
    other_sets: int  # the other ways in which this data has been held out
    tally: Content = field(default_factory=Content)  # for a new study's run, if one is due

    def count(self, own: Collection[str] = ()) -> int:
        return len(set(own).union(*self.by_occasion.values()))

    def notices(self, own: Collection[str], occasion: str | None) -> Iterator[Notice]:
        """`own` is what an open study has just scored. The look of `occasion` is no reuse."""
        if earlier := len(self.by_occasion.keys() - {occasion}):
            is_open = own or (
                occasion in self.by_occasion and not str(occasion).startswith(tags.FINALIZED)
            )
            advice = "Choose by cross-validation, and use --sealed while you explore."
            yield Caution.HELD_OUT_REUSED(
                f"These held-out rows were scored on {counted(earlier, 'other occasion')} "
                f"({counted(self.count(own), 'configuration')} in all), and choosing by them makes "
                f"them flattering. {advice if is_open else 'Say so when you report a score.'}",
            )
        if self.other_sets:
            yield Caution.HELD_OUT_CHANGED(
                f"This data has been held out in {counted(self.other_sets, 'other way')}"
                f"{' or more' * (self.other_sets >= _MOST_RELATED)}, so "
                "other studies trained on some of these held-out rows. To keep one set, keep "
                "--seed and --held-out as they were, or give --splits-from.",
            )


def occasion_of(run: StoredRun) -> str:
    return tags.FINALIZED + run.id if tags.FINALIZED in run.tags else run.tags[tags.ATTEMPT]


def find_looks(tracker: Tracker, data: DataFacts, splits: Splits) -> Looks | None:
    """The looks that anyone has had at these held-out rows, in any experiment."""
    if not (len(splits.held_out) and len(splits.training)):
        return None
    own, everywhere = data_tags(data, splits), tracker.experiment_ids(deleted_too=True)

    def search(wanted: dict[str, str], condition: str | None = None) -> Iterator[StoredRun]:
        runs = tracker.search(everywhere, wanted, condition, deleted_too=True, page=_MOST_RUNS)
        return itertools.islice(runs, _MOST_RUNS)

    differently = " AND ".join(
        f"tags.`{tags.HELD_OUT}` != '{value}'" for value in (own[tags.HELD_OUT], "none")
    )
    same_sets = {own[tags.HELD_OUT]}
    other_sets: set[str] = set()
    related = (
        run
        for key in own.keys() & {tags.LINEAGE, tags.FEATURES}
        for run in search({tags.KIND: "model", key: own[key]}, differently)
        if tags.COMPLETE in run.tags
    )
    for run in newest_of_each(related, tags.HELD_OUT)[:_MOST_RELATED]:
        # A run whose files are gone can no longer be told from an unrelated one.
        with contextlib.suppress(EvaltrackError), decoding(tracker, run) as decoder:
            by_id = run.tags.get(tags.LINEAGE) == own.get(tags.LINEAGE)
            is_same, is_other = _relation(decoder.splits(), splits, by_id)
            same_sets |= {run.tags[tags.HELD_OUT]} if is_same else set()
            other_sets |= {run.tags[tags.HELD_OUT]} if is_other else set()
    same_data = search({tags.KIND: "study", tags.DATA: data.fingerprint}, differently)
    other_sets |= {run.tags[tags.HELD_OUT] for run in same_data} - same_sets

    tally, is_due = _tally(tracker, own[tags.HELD_OUT], same_sets)
    by_occasion: dict[str, set[str]] = {}
    for occasion, config in (look for each in same_sets for look in tally[each].values()):
        by_occasion.setdefault(occasion, set()).add(config)
    kept = Content()
    if is_due:
        kept.tags[tags.TALLY] = own[tags.HELD_OUT]
        kept.files[_TALLY_FILE] = gzip.compress(json.dumps(tally).encode(), 3)
    return Looks(by_occasion, len(other_sets), kept)


def _tally(tracker: Tracker, held_out: str, same_sets: set[str]) -> tuple[Tally, bool]:
    """The last tally with the runs since, and whether those are many."""
    everywhere = tracker.experiment_ids(deleted_too=True)
    tally, added = Tally(), 0
    for study in tracker.search(everywhere, {tags.TALLY: held_out}, None, True, page=1):
        with contextlib.suppress(OSError, EOFError, ValueError, RunError):  # then all are read
            tally = json.loads(gzip.decompress(tracker.fetch(study, _TALLY_FILE).read_bytes()))
        break
    for fingerprint in same_sets:
        known, wanted = (
            dict(tally.setdefault(fingerprint, {})),
            {tags.LOOKED: "true", tags.HELD_OUT: fingerprint},
        )
        # `finalize` adds a look to a run that ended long ago.
        searches = [(None, _BY_END), (f"tags.`{tags.FINALIZED}` != 'no'", _BY_FINALIZE)]
        for condition, order in searches if known else searches[:1]:
            in_a_row = 0
            for run in tracker.search(
                everywhere, wanted, condition, True, 2 * _KNOWN_IN_A_ROW, order
            ):
                tally[fingerprint][run.id] = occasion_of(run), run.tags[tags.CONFIG]
                in_a_row = in_a_row + 1 if run.id in known else 0
                if in_a_row == _KNOWN_IN_A_ROW:
                    break
        added += len(tally[fingerprint]) - len(known)
    return tally, added >= _WORTH_KEEPING


def _relation(then: Splits, now: Splits, by_id: bool) -> tuple[bool, bool]:
    """Whether it held out mostly the same rows, and whether it trained on more than a few."""
    before = _earlier_places(then.rows, now.rows, by_id)
    if 2 * (before >= 0).sum() < min(len(then.rows), len(now.rows)):
        return False, False
    known = before[now.held_out][before[now.held_out] >= 0]
    shared = then.is_held_out[known].sum()
    smaller = min(len(then.held_out), len(now.held_out))
    return shared >= _MOSTLY * smaller, len(known) - shared > _FEW * len(now.held_out)


def _earlier_places(then: Rows, now: Rows, by_id: bool) -> np.ndarray:
    """Each row's position in the earlier data, or -1."""
    if by_id and then.ids is not None and now.ids is not None:
        before = pd.Index(then.ids).get_indexer(pd.Index(now.ids))
        agree = then.shown(then.y_true)[before] == now.shown(now.y_true)
        # Any two data sets may number their rows alike.
        if agree[before >= 0].sum() >= _SAME_TARGETS * (before >= 0).sum() > 0:
            return np.asarray(before)
    if then.keys is None or now.keys is None:
        return np.full(len(now), -1)
    return places_among(now.keys, then.keys)
