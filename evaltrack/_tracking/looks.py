"""The looks that anyone has had at a held-out set. Deleted runs count.

`held_out_looks` counts the distinct configurations, other than baselines, that anyone has scored on
these rows, in any experiment of the tracker that you may read. Deleted runs, imports and reused
models count too.

So that nobody need read every run again, a study keeps a tally every twenty looks or so. Later
studies read only the runs that it lacks.

The count follows the rows as labels are corrected and the data grows. Two held-out sets count as
one if they share half of the smaller. Rows are recognised by `--id`, or else by their keys:

- Rows with an `--id` are followed through any change, while nine in ten keep their target.
- Rows with a text of 32 characters or more are followed through any change that leaves it alone.
- Other rows are followed through corrected labels, and through either rows added at the end or
  another order, but not both at once. Saved as a file of their own, they start a new count.

Runs of format 1 have no keys, so only `--id` follows them. Beyond the 50 newest related held-out
sets, only those that could add a configuration are examined, and a warning may then say "or more".
"""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evaltrack._data.row_keys import places_among
from evaltrack._data.rows import Rows
from evaltrack._errors import EvaltrackError
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.loader import decoding
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tally import Tally
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Content
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

_SAME_TARGETS = 0.9  # the share of shared ids on which two versions of one data set agree
_MOSTLY = 0.5
_FEW = 0.1
_MOST_RELATED = 50  # held-out sets whose files are read, even if they cannot change the count
_MOST_RUNS = 250  # that are searched for sets at which nobody has looked


@dataclass(frozen=True)
class Looks:
    """An occasion is an open study, or one `finalize`."""

    by_occasion: dict[str, set[str]]  # the configurations scored on these held-out rows
    other_sets: int  # the other ways in which this data has been held out
    tally: Content = field(default_factory=Content)  # for a new study's run, if one is due
    is_partial: bool = False  # there may be more occasions and sets, but no more configurations

    def count(self, own: Collection[str] = ()) -> int:
        return len(set(own).union(*self.by_occasion.values()))

    def notices(self, own: Collection[str], occasion: str | None) -> Iterator[Notice]:
        """`own` is what an open study has just scored. The look of `occasion` is no reuse."""
        or_more = " or more" * self.is_partial
        if earlier := len(self.by_occasion.keys() - {occasion}):
            is_open = own or (
                occasion in self.by_occasion and not str(occasion).startswith(tags.FINALIZED)
            )
            advice = "Choose by cross-validation, and use --sealed while you explore."
            yield Caution.HELD_OUT_REUSED(
                f"These held-out rows were scored on {counted(earlier, 'other occasion')}{or_more} "
                f"({counted(self.count(own), 'model')} in all), and choosing by them makes "
                f"them flattering. {advice if is_open else 'Say so when you report a score.'}",
            )
        if self.other_sets:
            yield Caution.HELD_OUT_CHANGED(
                f"This data has been held out in {counted(self.other_sets, 'other way')}"
                f"{or_more}, so "
                "other studies trained on some of these held-out rows. To keep one set, keep "
                "--seed and --held-out as they were, or give --splits-from.",
            )


def find_looks(tracker: Tracker, data: DataFacts, splits: Splits) -> Looks | None:
    """The looks that anyone has had at these held-out rows, in any experiment."""
    if not (len(splits.held_out) and len(splits.training)):
        return None
    own = data_tags(data, splits)
    held_out = own[tags.HELD_OUT]
    lineage = {key: own[key] for key in (tags.LINEAGE, tags.FEATURES) if key in own}
    tally = Tally(tracker, held_out, lineage)
    tally.add_set(held_out)
    recent: dict[str, StoredRun] = {}
    same_data = _held_out_differently(
        tracker, {tags.KIND: "study", tags.DATA: data.fingerprint}, held_out
    )
    is_partial = len(same_data) == _MOST_RUNS
    for key, value in lineage.items():
        runs = _held_out_differently(tracker, {tags.KIND: "model", key: value}, held_out)
        for run in runs:
            if tags.COMPLETE in run.tags:
                recent.setdefault(run.tags[tags.HELD_OUT], run)
        is_partial |= len(runs) == _MOST_RUNS
        if runs:
            tally.add_other_sets(key, value)

    known = tally.by_set()
    looks, same_sets, other_sets = known.pop(held_out, []), set(), set()
    configs = {look.config for look in looks}
    for number, each in enumerate(recent | known):
        if number >= _MOST_RELATED and {look.config for look in known.get(each, ())} <= configs:
            is_partial = True
            continue
        example = recent.get(each) or tracker.get(known[each][0].run_id)
        is_same, is_other = _relation_to(tracker, example, splits, own.get(tags.LINEAGE))
        if is_other:
            other_sets.add(each)
        if is_same:
            same_sets.add(each)
            tally.add_set(each)  # with the looks of studies that took other columns
            looks += (found := tally.by_set().get(each, []))
            configs |= {look.config for look in found}
    other_sets |= {run.tags[tags.HELD_OUT] for run in same_data} - same_sets

    by_occasion: dict[str, set[str]] = {}
    for look in looks:
        by_occasion.setdefault(look.occasion, set()).add(look.config)
    return Looks(by_occasion, len(other_sets), tally.content(), is_partial)


def _held_out_differently(
    tracker: Tracker, wanted: dict[str, str], held_out: str
) -> list[StoredRun]:
    """The newest runs with these tags that have another held-out set."""
    condition = " AND ".join(f"tags.`{tags.HELD_OUT}` != '{own}'" for own in (held_out, "none"))
    everywhere = tracker.experiment_ids(deleted_too=True)
    runs = tracker.search(everywhere, wanted, condition, deleted_too=True, page=_MOST_RUNS)
    return list(itertools.islice(runs, _MOST_RUNS))


def _relation_to(
    tracker: Tracker, run: StoredRun | None, now: Splits, lineage: str | None
) -> tuple[bool, bool]:
    """A run whose files are gone can no longer be told from an unrelated one."""
    if run is not None:
        with contextlib.suppress(EvaltrackError), decoding(tracker, run) as decoder:
            return _relation(decoder.splits(), now, run.tags.get(tags.LINEAGE) == lineage)
    return False, False


def _relation(then: Splits, now: Splits, by_id: bool) -> tuple[bool, bool]:
    """Whether it held out mostly the same rows, and whether it trained on more than a few."""
    before = _earlier_places(then.rows, now.rows, by_id)
    # Studies of different training rows may still share a test file.
    is_same_data = 2 * (before >= 0).sum() >= min(len(then.rows), len(now.rows))
    known = before[now.held_out][before[now.held_out] >= 0]
    shared = then.is_held_out[known].sum()
    smaller = min(len(then.held_out), len(now.held_out))
    has_trained = len(known) - shared > _FEW * len(now.held_out)
    return shared >= _MOSTLY * smaller, is_same_data and has_trained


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
