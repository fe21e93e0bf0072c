"""The looks that have been read. A study now and then keeps them, so nobody reads them again."""

import contextlib
import gzip
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from evaltrack._errors import RunError
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker
from evaltrack._tracking.writer import Content

_FILE = "looks.json.gz"
_WORTH_KEEPING = 20  # runs that the last tally lacks
_MOST_IDS = 500  # in one filter


class Look(NamedTuple):
    """A run whose model was scored on held-out rows."""

    started: int
    run_id: str
    held_out: str
    occasion: str
    config: str


def occasion_of(run: StoredRun) -> str:
    return tags.FINALIZED + run.id if tags.FINALIZED in run.tags else run.tags[tags.ATTEMPT]


class Tally:
    """The looks that are known so far, in any experiment. Deleted runs count."""

    def __init__(self, tracker: Tracker, held_out: str, lineage: Mapping[str, str]) -> None:
        """It starts from the last tally of this held-out set, or else of a version of its data."""
        self._tracker, self._held_out = tracker, held_out
        self._everywhere = tracker.experiment_ids(deleted_too=True)
        self._looks = {look.run_id: look for look in self._last(lineage)}
        self._inherited = len(self._looks)

    def by_set(self) -> dict[str, list[Look]]:
        """The sets, and each one's looks, from the newest."""
        found: dict[str, list[Look]] = {}
        for look in sorted(self._looks.values(), reverse=True):
            found.setdefault(look.held_out, []).append(look)
        return found

    def add_set(self, held_out: str) -> None:
        known = [look for look in self._looks.values() if look.held_out == held_out]
        self._add({tags.HELD_OUT: held_out}, [], known)

    def add_other_sets(self, key: str, value: str) -> None:
        """The looks that have this tag, at any set but its own."""
        known = [look for look in self._looks.values() if look.held_out != self._held_out]
        self._add({key: value}, [f"tags.`{tags.HELD_OUT}` != '{self._held_out}'"], known)

    def content(self) -> Content:
        """For a new study's run. It is empty unless enough is new."""
        if len(self._looks) - self._inherited < _WORTH_KEEPING:
            return Content()
        file = gzip.compress(json.dumps(list(self._looks.values())).encode(), 3)
        return Content({tags.TALLY: self._held_out}, files={_FILE: file})

    def _last(self, lineage: Mapping[str, str]) -> list[Look]:
        for key, value in {tags.TALLY: self._held_out, **lineage}.items():
            has_one = None if key == tags.TALLY else f"tags.`{tags.TALLY}` != 'none'"
            studies = self._tracker.search(self._everywhere, {key: value}, has_one, True, page=1)
            if study := next(studies, None):
                with contextlib.suppress(OSError, EOFError, ValueError, TypeError, RunError):
                    lines = gzip.decompress(self._tracker.fetch(study, _FILE).read_bytes())
                    return [Look(*line) for line in json.loads(lines)]
        return []

    def _config_of(self, run: StoredRun) -> str:
        """`score` knows a model by its fit. As a look, it is the configuration of its study."""
        if (source := run.tags.get(tags.SCORED)) is None:
            return run.tags[tags.CONFIG]
        known = self._looks.get(source)
        return known.config if known else (self._tracker.get(source) or run).tags[tags.CONFIG]

    def _add(self, wanted: dict[str, str], conditions: list[str], known: list[Look]) -> None:
        def read(more: list[str]) -> None:
            looked, condition = wanted | {tags.LOOKED: "true"}, " AND ".join(conditions + more)
            for run in self._tracker.search(self._everywhere, looked, condition, True):
                own = run.tags[tags.HELD_OUT], occasion_of(run), self._config_of(run)
                self._looks[run.id] = Look(run.started, run.id, *own)

        try:
            for unknown in _all_but(sorted(known)):
                read(unknown)
        except FAILURES:
            if not known:
                raise
            read([])  # a hosted server may refuse so long a filter


def _all_but(known: list[Look]) -> Iterator[list[str]]:
    """Filters that between them find every other run.

    They go by id, since `finalize` and copies from other stores add looks with old times.
    """
    for start in range(0, len(known) or 1, _MOST_IDS):
        end = start + _MOST_IDS
        ids = ",".join(f"'{look.run_id}'" for look in known[start:end])
        conditions = [f"attributes.run_id NOT IN ({ids})"] if ids else []
        if start:
            conditions.append(f"attributes.start_time >= {known[start].started}")
        if end < len(known):
            conditions.append(f"attributes.start_time < {known[end].started}")
        yield conditions
