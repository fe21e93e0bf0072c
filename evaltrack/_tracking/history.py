"""What the tracker knows of some data's past: handouts, studies, and looks at held-out rows.

Deleted runs count, since deleting a run does not undo what people did with it.
"""

import contextlib
import heapq
import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evaltrack._data.row_keys import places_among
from evaltrack._data.rows import Rows
from evaltrack._errors import EvaltrackError, RunError
from evaltrack._history import handout as handouts
from evaltrack._history.handout import Handout
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import newest_of_each, require_known_format
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.loader import decoding
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Content, Writer
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted

_MOST_RUNS = 500  # of one search
_MOST_VERSIONS = 20  # whose files are read
_MOST_CUTS = 40  # sheets of --min-accuracy, two of which a batch job may write each day
_SAME_TARGETS = 0.9  # the share of shared ids on which two versions of one data set agree
_MOSTLY = 0.5
_FEW = 0.1
_MOST_RELATED = 50  # held-out sets whose files are read


class PastStudy(NamedTuple):
    """What an earlier study's files say of its rows."""

    splits: Splits
    data: DataFacts
    options: dict[str, Any]
    started: int


def write_handout(tracker: Tracker, source: StoredRun, handout: Handout, about: str) -> None:
    own = {tags.KIND: tags.HANDOUT, tags.IDENTITY: handout.key}
    if next(tracker.search([source.experiment_id], own | {tags.COMPLETE: "true"}), None):
        return
    own |= {tags.PURPOSE: handout.purpose, tags.PARENT: source.id}
    own |= {key: source.tags[key] for key in (tags.LINEAGE, tags.FEATURES) if key in source.tags}
    content = Content(files={handouts.FILE: handout.to_bytes()}, description=about)
    with Writer(tracker, source.experiment_id) as writer:
        writer.open(tags.HANDOUT, f"{handout.purpose}: {len(handout.rows):,} rows", own)
        writer.write(tags.HANDOUT, content)


class History:
    """The handouts and earlier studies in a whole store."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._everywhere = tracker, tracker.experiment_ids(deleted_too=True)
        self._studies: dict[str, PastStudy | None] = {}

    def _search(
        self, wanted: Mapping[str, str], condition: str | None = None
    ) -> Iterator[StoredRun]:
        wanted = {**wanted, tags.COMPLETE: "true"}
        return self._tracker.search(self._everywhere, wanted, condition, True, page=100)

    def handouts(self, lineage: Mapping[str, str]) -> Iterator[Handout]:
        """Newest first. Another team's files may be out of reach, but not those of `lineage`."""
        cuts = itertools.count()
        for run in self._search({tags.KIND: tags.HANDOUT}):
            require_known_format(run)
            if run.tags[tags.PURPOSE] in ("remaining", "confident") and next(cuts) >= _MOST_CUTS:
                continue
            try:
                yield Handout.read(self._tracker.fetch(run, handouts.FILE))
            except (OSError, ValueError, RunError):
                if lineage.items() & run.tags.items() and not run.is_deleted:
                    raise RunError(
                        f"The run {run} says which rows were handed out for coding, and its file "
                        "cannot be read. If that is lost for good, delete the run, and mark any "
                        "rows that a model chose with --train-only."
                    ) from None

    def study(self, run: StoredRun | str) -> PastStudy | None:
        """That of a model's run; None if the run or its files are gone."""
        run_id = run if isinstance(run, str) else run.id
        if run_id not in self._studies:
            self._studies[run_id] = None
            if found := self._tracker.get(run) if isinstance(run, str) else run:
                with contextlib.suppress(EvaltrackError), decoding(self._tracker, found) as files:
                    facts = files.data, files.options, found.started
                    self._studies[run_id] = PastStudy(files.splits(), *facts)
        return self._studies[run_id]

    def was_studied(self, data: DataFacts, before: int) -> bool:
        wanted = {tags.KIND: "model", tags.DATA: data.fingerprint}
        return any(self._search(wanted, f"attributes.start_time < {before}"))

    def versions(self, data: DataFacts, lineage: Mapping[str, str]) -> Iterator[PastStudy]:
        """One for each held-out set: those of this very data, and then the others, newest first."""

        def models(key: str, value: str) -> Iterator[StoredRun]:
            has_one = f"tags.`{tags.HELD_OUT}` != 'none'"
            runs = self._search({tags.KIND: "model", key: value}, has_one)
            return (
                run for run in itertools.islice(runs, _MOST_RUNS) if tags.SCORED not in run.tags
            )

        related = heapq.merge(*itertools.starmap(models, lineage.items()), key=lambda r: -r.started)
        for runs in (models(tags.DATA, data.fingerprint), related):
            newest = newest_of_each(runs, tags.HELD_OUT, tags.DATA)[:_MOST_VERSIONS]
            yield from filter(None, map(self.study, newest))


@dataclass(frozen=True)
class Looks:
    """An occasion is an open study, or one `finalize`."""

    by_occasion: dict[str, set[str]]  # the configurations scored on these held-out rows
    other_sets: int  # the other ways in which this data has been held out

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
                f"This data has been held out in {counted(self.other_sets, 'other way')}, so "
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
        return tracker.search(everywhere, wanted, condition, deleted_too=True)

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

    by_occasion: dict[str, set[str]] = {}
    for fingerprint in same_sets:
        for run in search({tags.LOOKED: "true", tags.HELD_OUT: fingerprint}):
            by_occasion.setdefault(occasion_of(run), set()).add(run.tags[tags.CONFIG])
    return Looks(by_occasion, len(other_sets))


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
