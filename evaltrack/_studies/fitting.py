"""Fit what is left of a study, and log it as it goes."""

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING

from evaltrack._messages import note
from evaltrack._progress import Progress
from evaltrack._runners.schedule import Schedule
from evaltrack._runners.workers import Workers
from evaltrack._studies.attempt import Attempt, Destination, begin_attempt, kept_on_failure
from evaltrack._studies.prepare import Prepared
from evaltrack._tracking.stored_run import StoredRun

if TYPE_CHECKING:
    from evaltrack._report.report import Report
    from evaltrack._studies.log import StudyLog
    from evaltrack._studies.reuse import Reused


def fit_and_log(
    prepared: Prepared,
    destination: Destination,
    workers: Workers,
    reused: "Mapping[int, Reused]",
) -> "Report":
    """Fit and log the study. Unless the store needs checking, fits begin before mlflow loads."""
    attempt = begin_attempt(destination, prepared)
    if not isinstance(attempt, Attempt):
        return _finished(destination, prepared, attempt)

    def begin_log() -> "StudyLog":
        from evaltrack._studies.log import StudyLog

        log = StudyLog(destination, prepared, attempt, reused)
        stack.enter_context(log.writer)
        log.begin()
        return log

    with kept_on_failure(attempt.journal, attempt.resumed), contextlib.ExitStack() as stack:
        try:
            schedule = Schedule(prepared.study, attempt.journal, workers, without=reused)
            log = begin_log() if destination.must_check else None
            with Progress(schedule.total, schedule.already_done) as progress:
                completions = schedule.start(progress.advance)
                log = log or begin_log()
                for complete in completions:
                    log.add(complete)
        finally:
            workers.stop()
        report = log.finish()
    if not log.writer.error:
        attempt.journal.discard()
    return report


def _finished(destination: Destination, prepared: Prepared, study: StoredRun) -> "Report":
    from evaltrack._report.report import Report
    from evaltrack._stored.of_runs import as_it_ended

    note("This study has already finished, so nothing is run again.")
    tracker, metric = destination.store.tracker, prepared.study.scoring.metric
    return Report(as_it_ended(tracker, study, prepared.options, metric))
