"""Fit what is left of a study, and log it as it goes."""

import contextlib
from collections.abc import Mapping

from evaltrack._messages import note
from evaltrack._progress import Progress
from evaltrack._report.report import Report
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.workers import Workers
from evaltrack._stored.of_runs import as_it_ended
from evaltrack._studies.attempt import Attempt, Destination, begin_attempt, kept_on_failure
from evaltrack._studies.log import StudyLog
from evaltrack._studies.prepare import Prepared
from evaltrack._studies.reuse import Reused
from evaltrack._tracking.stored_run import StoredRun


def fit_and_log(
    prepared: Prepared, destination: Destination, workers: Workers, reused: Mapping[int, Reused]
) -> Report:
    """Fit what the journal lacks, and log each model as its last fit ends."""
    attempt = begin_attempt(destination, prepared)
    if not isinstance(attempt, Attempt):
        return _finished(destination, prepared, attempt)
    with kept_on_failure(attempt.journal, attempt.resumed), contextlib.ExitStack() as stack:
        try:
            schedule = Schedule(prepared.study, attempt.journal, workers, without=reused)
            log = StudyLog(destination, prepared, attempt, reused)
            stack.enter_context(log.writer)
            log.begin()
            with Progress(schedule.total, schedule.already_done) as progress:
                for complete in schedule.start(progress.advance):
                    log.add(complete)
        finally:
            workers.stop()
        report = log.finish()
    if not log.writer.error:
        attempt.journal.discard()
    return report


def _finished(destination: Destination, prepared: Prepared, study: StoredRun) -> Report:
    note("This study has already finished, so nothing is run again.")
    tracker, metric = destination.store.tracker, prepared.study.scoring.metric
    return Report(as_it_ended(tracker, study, prepared.options, metric))
