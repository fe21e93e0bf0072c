"""What the tracker knows of some data's past: its handouts and its studies.

Deleted runs count, since deleting a run does not undo what people did with it.
"""

import contextlib
import heapq
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from evaltrack._errors import EvaltrackError, RunError
from evaltrack._history import handout as handouts
from evaltrack._history.handout import Handout
from evaltrack._record.record import DataFacts
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.finder import first_of_each, require_known_format
from evaltrack._tracking.loader import decoding
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Content, Writer

_MOST_RUNS = 500  # of one search
_MOST_VERSIONS = 20  # whose files are read
_MOST_CUTS = 40  # sheets of --min-accuracy, two of which a batch job may write each day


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
        self, wanted: Mapping[str, str], condition: str | None = None, page: int = 5
    ) -> Iterator[StoredRun]:
        wanted = {**wanted, tags.COMPLETE: "true"}
        return self._tracker.search(self._everywhere, wanted, condition, True, page)

    def handouts(self, lineage: Mapping[str, str]) -> Iterator[Handout]:
        """Newest first. Another team's files may be out of reach, but not those of `lineage`."""
        cuts = itertools.count()
        for run in self._search({tags.KIND: tags.HANDOUT}, page=100):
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
            newest = itertools.islice(first_of_each(runs, tags.HELD_OUT, tags.DATA), _MOST_VERSIONS)
            yield from filter(None, map(self.study, newest))
