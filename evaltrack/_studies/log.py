"""Log a study's folds and models as they finish, and at the end its comparison."""

import dataclasses
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import compare_records, ranked_assessments
from evaltrack._digest import digest
from evaltrack._errors import RunError
from evaltrack._history.following import remember_study
from evaltrack._messages import note
from evaltrack._metrics.scored import Scored
from evaltrack._options.recorded import command_line
from evaltrack._publishing import layout
from evaltrack._publishing.models import copy_model, save_model
from evaltrack._publishing.publish import study_name, view_of, write_comparison
from evaltrack._record.parquet import write_splits
from evaltrack._report.notes import replaced_note, unfinished_note
from evaltrack._report.report import Report
from evaltrack._runners.checks import study_notices
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.schedule import Complete
from evaltrack._stored.reproduce import reproducing_commands
from evaltrack._studies.attempt import WAY_ON, Attempt, Destination, NotStarted
from evaltrack._studies.prepare import Prepared
from evaltrack._studies.refit import refitted_to_save
from evaltrack._studies.reuse import Reused
from evaltrack._studies.saving import final_model
from evaltrack._tracking import tags
from evaltrack._tracking.lineage import data_tags
from evaltrack._tracking.listing import unlisted
from evaltrack._tracking.looks import Looks, find_looks
from evaltrack._tracking.views import board_link, has_view, run_url, save_view
from evaltrack._tracking.writer import Content, Writer
from evaltrack._warnings import Caution, Notice

_STUDY = "study"
_NO_REPORT_YET = b"<!doctype html><title>No report</title><p>This study has not finished."


def _model_key(number: int) -> str:
    return f"model-{number}"


class StudyLog:
    """The runs of one study, written as its fits complete."""

    def __init__(
        self,
        destination: Destination,
        prepared: Prepared,
        attempt: Attempt,
        reused: Mapping[int, Reused],
    ) -> None:
        self.prepared, self.study, self.attempt = prepared, prepared.study, attempt
        self.destination, self.reused = destination, reused
        self.tracker = tracker = destination.store.tracker
        self.writer = Writer(
            tracker,
            tracker.experiment_for_writing(destination.experiment),
            dict(prepared.options.tag),
            attempt.journal.attempt,
            attempt.journal.manifest["started"],
            must_succeed=False,  # the journal has the fits, so the results are still shown
        )
        names = [model.name for model in self.study.models if not model.baseline]
        self._name = study_name(prepared.data.name, names, self.writer.started)
        self._resuming = destination.resuming_command(prepared)
        self._assessments: dict[int, Assessment] = {}
        self._unwritten: list[int] = []
        self._looks: Future[Looks | None]

    def begin(self) -> None:
        """Open the runs of the study and its models."""
        writer, data, splits = self.writer, self.prepared.data, self.study.splits
        if self.attempt.resumed:
            writer.recall()
        for earlier in self.attempt.replaced:
            writer.give_up(earlier, replaced_note())
        view = view_of(self.prepared.blank_record(self.study.models[0]))
        has_baselines = has_view(self.tracker, writer.experiment_id, view.key)
        shared = data_tags(data, splits) | {tags.VIEW: view.key}
        own = {**shared, tags.KIND: "study", tags.IDENTITY: digest(self.prepared.identity)}
        writer.open(_STUDY, self._name, own, data=data, adopt=self.destination.store.adopted)
        writer.notes_on_failure[_STUDY] = lambda error: unfinished_note(self._resuming, error)
        writer.update_ui(save_view, view, writer.started).result()
        if not writer.is_written(_STUDY):
            board = board_link(self.tracker, writer.experiment_id, view.key)
            content = layout.unfinished_content(self.prepared.recorded, self._resuming, board)
            writer.write(_STUDY, content, status=None)
        if self.destination.must_check:
            files = {} if writer.is_written(_STUDY) else {layout.REPORT: _NO_REPORT_YET}
            if error := writer.try_writing(_STUDY, files):
                raise NotStarted(f"{error} Nothing was fitted.")
        if (address := self.tracker.address).is_server and (run_id := writer.run_id(_STUDY)):
            note(f"Follow it at {run_url(address.shown, writer.experiment_id, run_id)}")
        recipes = self.attempt.unchanged(self.prepared.recipes)
        for number, model in enumerate(self.study.models):
            own = shared | tags.of_model(model.name, model.config, model.baseline)
            if recipe := recipes[number]:
                own[tags.RECIPE] = recipe
            if number in self.reused:
                own[tags.REUSED] = self.reused[number].run.id
            if model.baseline and has_baselines:
                own[tags.VIEW] = unlisted(view.key)
            writer.open(_model_key(number), model.name, own, {tags.STUDY: _STUDY}, data)
        self._looks = writer.submit(lambda: find_looks(self.tracker, data, splits))
        self._notices = study_notices(self.study)
        remember_study(self.study.dataset)
        for number, reused in self.reused.items():
            self._add_model(number, reused.fields(self.study.models[number].name))

    def add(self, complete: Complete) -> None:
        if complete.fold is not None:
            self._add_fold(complete.model_fits, complete.fold)
            return
        model_fits = complete.model_fits
        if failure := complete.failure:
            fields = {"failure": failure.traceback, "private_failure": failure.private}
            self._add_model(model_fits.number, fields)
        else:
            self._add_model(model_fits.number, model_fits.record_fields())

    def _add_model(self, number: int, fields: dict[str, Any]) -> None:
        fields["notices"] = (*self._notices, *fields.get("notices", ()))
        blank = self.prepared.blank_record(self.study.models[number])
        record = dataclasses.replace(blank, **fields)
        self._assessments[number] = Assessment(record, test=self.prepared.options.test)
        self._unwritten.append(number)
        # A model's figures show the strongest baseline, so they wait for the baselines.
        models = enumerate(self.study.models)
        if all(n in self._assessments for n, model in models if model.baseline):
            while self._unwritten:
                self._write_model(self._unwritten.pop(0))

    def _add_fold(self, model_fits: ModelFits, number: int) -> None:
        study, model_key = self.study, _model_key(model_fits.number)
        splits, key = study.splits, f"{model_key}-fold-{number}"
        if model_fits.model.baseline or len(splits.folds) > layout.MOST_FOLD_RUNS:
            return
        if not splits.design.scores_each_fold or self.writer.error or self.writer.is_written(key):
            return
        fold, result = splits.folds[number], model_fits.of("cv", number)
        assert result.test is not None and result.train is not None
        repeat = f"repeat {fold.repeat}, " if splits.repeats > 1 else ""
        title = f"{model_fits.model.name[:150]}, {repeat}fold {fold.index}"
        own = {tags.KIND: "fold", tags.REPEAT: str(fold.repeat), tags.FOLD: str(fold.index)}
        self.writer.open(key, title, own, {tags.PARENT: model_key})
        scored = Scored(splits.rows[fold.test], result.test)
        curve = model_fits.curve([number] if study.curve_folds else [])
        self.writer.write(
            key, layout.fold_content(title, scored, study.scoring, result.train, curve)
        )

    def _write_model(self, number: int) -> None:
        assessment, key = self._assessments[number], _model_key(number)
        if run := self.writer.run(key):  # its page links to its study
            assessment.record = dataclasses.replace(assessment.record, origin=run.origin)
        if self.writer.error or self.writer.is_written(key):
            return
        if assessment.record.failure:
            self.writer.write(key, layout.failure_content(assessment.record), "FAILED")
            return
        baselines = ranked_assessments([a for a in self._assessments.values() if a.record.baseline])
        strongest = None if assessment.record.baseline else baselines[0]
        self.writer.write(key, layout.model_content(assessment, strongest, self._splits_file))

    @cached_property
    def _splits_file(self) -> bytes:
        return write_splits(self.study.splits)

    def finish(self) -> Report:
        writer, prepared = self.writer, self.prepared
        assessments = [self._assessments[number] for number in range(len(self.study.models))]
        comparison = compare_records(assessments, prepared.options)
        saved, notices = self._save_models(comparison)
        looks, count = self._looks.result(), None
        if looks is not None:
            own = [a.record.config for a in assessments if a.held_out and not a.record.baseline]
            notices, count = [*notices, *looks.notices(own, writer.attempt)], looks.count(own)
            if looks.tally.files:
                writer.write(_STUDY, looks.tally, None)
        command = command_line(["run", prepared.data.source or "DATA"], prepared.recorded)
        is_dependent = prepared.options.splits_from or self.study.splits.has_past
        if is_dependent and not writer.error:  # on runs that are not in an empty store
            command = reproducing_commands(self.tracker, comparison) or command
        reused = {self.study.models[n].name: each.run.id for n, each in self.reused.items()}
        comparison = dataclasses.replace(
            comparison.placed(command=command, reused=reused),
            notices=(*comparison.notices, *notices),
            saved_models=saved,
            held_out_looks=count,
        )
        if failed := sum(bool(entry.failure) for entry in comparison.entries):
            # Its status cannot say so: the other models of a FAILED study could not be used.
            writer.write(_STUDY, Content({tags.RUN_NAME: f"{failed} failed: {self._name}"}), None)
        if self.attempt.resumed or self.tracker.address.file is None:
            writer.sweep()
        file = prepared.options.report
        report = write_comparison(writer, _STUDY, comparison, prepared.recorded, file)
        if writer.error is None:
            return report
        comparison = dataclasses.replace(report.comparison.placed(ui_url=None), saved_models=())
        return Report(comparison.warned(Caution.NOT_UPLOADED(f"{writer.error} {WAY_ON}")))

    def _save_models(self, comparison: Comparison) -> tuple[tuple[str, ...], list[Notice]]:
        count = {"none": 0, "best": 1, "all": None}[self.prepared.options.save]
        numbers = {model.name: number for number, model in enumerate(self.study.models)}
        saved, notices = [], []
        for entry in comparison.models[:count]:
            if notice := self._save_model(numbers[entry.name]):
                notices.append(notice)
            else:
                saved.append(entry.name)
        return tuple(saved), notices

    def _save_model(self, number: int) -> Notice | None:
        key, model, options = _model_key(number), self.study.models[number], self.prepared.options
        if number not in self.reused:
            final = final_model(ModelFits(self.study, self.attempt.journal, number))
        # A user's model may have been fitted alike, but on a file that it reads as it was then.
        elif model.is_built_in and copy_model(
            self.writer, key, self.reused[number].run, options.final
        ):
            return None
        else:
            note(f"Fitting the final form of {model.name!r}, to save it.")
            try:
                final = refitted_to_save(self.study, model, self.reused[number].record, options)
            except RunError as error:
                unsaved = f"{model.name!r} is not saved."
                return Caution.NOT_SAVED(f"{unsaved} Its refit failed.", f"{unsaved} {error}")
        return save_model(self.writer, key, model.name, final, model.packages, options.final)
