"""`run --reuse`: take from the tracker the models that would come out the same."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evaltrack._digest import digest
from evaltrack._errors import EvaltrackError
from evaltrack._messages import note
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._publishing.report_file import reported
from evaltrack._record.record import Record
from evaltrack._report.report import Report
from evaltrack._runners.model_fits import FIT_CAUTIONS
from evaltrack._runners.replay import Replay, replaying
from evaltrack._runners.workers import Workers
from evaltrack._stored.of_runs import as_it_ended
from evaltrack._studies.attempt import Destination
from evaltrack._studies.prepare import Prepared
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._warnings import Notice, only

_MOST_TRIED, _FEW_TRIED = 10, 3  # runs, for a model that may have changed, and for any other
# The rest of a record is the new study's own.
_FITTED = (
    *("cv", "held_out", "held_out_ensemble", "bootstrap", "left_out", "on_training"),
    *("train", "curve", "active_curve", "tuning", "thresholds", "params", "footprint"),
)


@dataclass(frozen=True)
class Reused:
    """An earlier run whose record stands in for a model's fits."""

    run: StoredRun
    record: Record

    def fields(self, name: str) -> dict[str, Any]:
        """What `ModelFits.record_fields` would give, for the model under its new name."""
        notices = tuple(
            Notice(each.code, each.message.replace(repr(self.record.name), repr(name)))
            for each in only(self.record.notices, *FIT_CAUTIONS)
        )
        return {key: getattr(self.record, key) for key in _FITTED} | {"notices": notices}


class Earlier(contextlib.ExitStack):
    """For each model of a study, the finished runs that have its recipe, in any experiment.

    Inside `with`, it may fit a fold again to see that a run's record still holds.
    """

    def __init__(
        self, destination: Destination, prepared: Prepared, workers: Callable[[], Workers]
    ) -> None:
        super().__init__()
        self._tracker, self._destination = destination.store.tracker, destination
        self._prepared, self._workers = prepared, workers
        self._runs = [self._find(recipe, number) for number, recipe in enumerate(prepared.recipes)]
        self._changed: set[int] = set()

    def _find(self, key: str | None, number: int) -> list[StoredRun]:
        """Originals before their copies, and the newest first."""
        everywhere = self._tracker.experiment_ids() if key else []
        form = self._prepared.options.final

        def newest(wanted: dict[str, str], most: int) -> list[StoredRun]:
            found = self._tracker.search(everywhere, {tags.RECIPE: key or "", **wanted}, page=most)
            # `finalize` has added held-out scores, which a sealed study must not show.
            sound = (run for run in found if not run.defect and tags.FINALIZED not in run.tags)
            return list(itertools.islice(sound, most))

        sound = newest({}, most := _MOST_TRIED if self._needs_check(number) else _FEW_TRIED)
        if len(sound) == most and not any(
            r.tags.get(tags.SAVED) == form or r.is_baseline for r in sound
        ):
            sound += newest({tags.SAVED: form}, 1)
        return sorted(sound, key=lambda r: (r.tags.get(tags.SAVED) != form, tags.REUSED in r.tags))

    @cached_property
    def _replay(self) -> Replay:
        return self.enter_context(replaying(self._prepared.study, self._workers()))

    def _needs_check(self, number: int) -> bool:
        study, metric = self._prepared.study, self._prepared.study.scoring.metric
        is_own_metric = isinstance(metric, SuppliedMetric) and metric.is_own_code
        return is_own_metric or not study.models[number].is_built_in

    def _reused(self, number: int, run: StoredRun) -> Reused | None:
        """None if its files cannot be read, or the model no longer gives what they hold."""
        try:
            record = load_record(self._tracker, run)
            if not self._needs_check(number) or self._replay.is_identical(number, record):
                return Reused(run, record)
        except EvaltrackError:  # the study will say why a fit fails
            return None
        self._changed.add(number)
        return None

    def _still_holds(self, number: int, study: StoredRun) -> bool:
        own = [run for run in self._runs[number] if run.tags[tags.STUDY] == study.id]
        return bool(own) and (not self._needs_check(number) or bool(self._reused(number, own[0])))

    def same_study(self) -> Report | None:
        """The newest study's outcome, if this one would only repeat it.

        An older one will not do, since later commands look for names in the newest.
        """
        tracker, prepared = self._tracker, self._prepared
        study = Finder(tracker).newest_study_in(tracker.experiment_ids())
        if (
            study is None
            or self._destination.store.launcher  # whose run must become a study's
            or (study.tags.get(tags.IDENTITY), study.tags.get(tags.USER))
            != (digest(prepared.identity), tracker.user)
            or study.experiment_id not in tracker.experiments_named(self._destination.experiment)
            or not all(self._still_holds(number, study) for number in range(len(self._runs)))
        ):
            return None
        try:
            found = as_it_ended(tracker, study, prepared.options, prepared.study.scoring.metric)
        except EvaltrackError:  # its files are gone
            return None
        note("Nothing has changed since the newest study, so no runs are added.")
        reused = {entry.name: str(entry.run_id) for entry in found.entries}
        return reported(found.placed(reused=reused), prepared.options.report)

    def models(self) -> dict[int, Reused]:
        """By their numbers in the study."""
        reused = {}
        for number, model in enumerate(self._prepared.study.models):
            tried = (self._reused(number, run) for run in self._runs[number])
            if found := next(filter(None, tried), None):
                reused[number] = found
            elif number in self._changed and not model.baseline:
                note(f"{model.name!r} did not repeat its recorded results, so it is fitted anew.")
        if all(self._prepared.study.models[number].baseline for number in reused):
            note("No finished model is the same in all that it depends on, so each is fitted.")
        return reused
