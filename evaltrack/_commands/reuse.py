"""`run --reuse`: take from the tracker the models that would come out the same."""

import contextlib
from dataclasses import dataclass
from typing import Any

from evaltrack._commands.finished import as_it_ended
from evaltrack._commands.prepare import Prepared
from evaltrack._comparison.comparison import Comparison
from evaltrack._errors import EvaltrackError, Notice
from evaltrack._messages import note
from evaltrack._publishing.report_file import save_report
from evaltrack._record.record import Record
from evaltrack._runners.model_fits import NOTICE_CODES
from evaltrack._tracking import tags
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

# The rest of a record is the new study's own.
_FITTED = (
    *("cv", "held_out", "held_out_ensemble", "bootstrap", "left_out", "on_training"),
    *("train", "curve", "active_curve", "tuning", "thresholds", "params"),
)


@dataclass(frozen=True)
class Reused:
    run: StoredRun
    record: Record

    def fields(self, name: str) -> dict[str, Any]:
        """What `ModelFits.record_fields` would give, for the model under its new name."""
        notices = tuple(
            Notice(each.code, each.message.replace(repr(self.record.name), repr(name)))
            for each in self.record.notices
            if each.code in NOTICE_CODES
        )
        return {key: getattr(self.record, key) for key in _FITTED} | {"notices": notices}


class Earlier:
    """For each model of a study, the finished runs that have its recipe, in any experiment."""

    def __init__(self, tracker: Tracker, prepared: Prepared) -> None:
        self._tracker, self._prepared = tracker, prepared
        self._runs = [self._find(recipe.key) for recipe in prepared.recipes]
        for model, recipe in zip(prepared.study.models, prepared.recipes, strict=True):
            if recipe.doubt and not model.baseline:
                note(f"{model.name!r} cannot be reused safely: {recipe.doubt}.")

    def _find(self, key: str | None) -> list[StoredRun]:
        everywhere = self._tracker.experiment_ids() if key else []
        found = self._tracker.search(everywhere, {tags.RECIPE: key or ""})
        # `finalize` has added held-out scores, which a sealed study must not show.
        sound = [run for run in found if not run.defect and tags.FINALIZED not in run.tags]
        form = self._prepared.options.final
        return sorted(sound, key=lambda run: (run.tags.get(tags.SAVED) != form, run.started))

    def same_study(self, experiment: str, identity: str) -> Comparison | None:
        """The newest study's outcome, if this one would only repeat it.

        An older one will not do, since later commands look for names in the newest.
        """
        tracker, prepared = self._tracker, self._prepared
        study = Finder(tracker).newest_study_in(tracker.experiment_ids())
        if (
            study is None
            or (study.tags.get(tags.IDENTITY), study.tags.get(tags.USER))
            != (identity, tracker.user)
            or study.experiment_id not in tracker.experiments_named(experiment)
            or not all(any(r.tags[tags.STUDY] == study.id for r in runs) for runs in self._runs)
        ):
            return None
        try:
            found = as_it_ended(tracker, study, prepared.options, prepared.study.scoring.metric)
        except EvaltrackError:  # its files are gone
            return None
        note("Nothing has changed since the newest study, so no runs are added.")
        reused = {entry.name: str(entry.run_id) for entry in found.entries}
        return save_report(found.placed(reused=reused), prepared.options.report)

    def models(self) -> dict[int, Reused]:
        """By their numbers in the study. A run whose files cannot be read is passed over."""
        reused = {}
        for number, runs in enumerate(self._runs):
            for run in runs:
                with contextlib.suppress(EvaltrackError):
                    reused[number] = Reused(run, load_record(self._tracker, run))
                    break
        if all(self._prepared.study.models[number].baseline for number in reused):
            note("No finished model is the same in all that it depends on, so each is fitted.")
        return reused
