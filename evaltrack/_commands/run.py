"""`run`: the whole protocol, logged to MLflow, ending with the comparison."""

import contextlib
import functools
from typing import TYPE_CHECKING, Any

from evaltrack._commands.outage import kept_on_failure
from evaltrack._messages import note
from evaltrack._options.commands import RunOptions
from evaltrack._runners.start import start_workers
from evaltrack._runners.workers import Workers
from evaltrack._tracking.address import Launcher, chosen_experiment, locate
from evaltrack._tracking.autolog import autolog_paused
from evaltrack._tracking.connection import connected, require_reachable

if TYPE_CHECKING:
    from evaltrack._commands.study_log import StudyLog
    from evaltrack._comparison.comparison import Comparison
    from evaltrack._tracking.stored_run import StoredRun


def run_study(
    data: Any,
    y: Any,
    models: Any,
    options: RunOptions,
    launcher: Launcher | None = None,
    from_python: bool = False,
) -> "Comparison":
    """The imports are staged, so that workers start while the driver loads."""
    address = locate(options.tracking_uri, launcher.folder if launcher else None)
    require_reachable(address, may_create=not options.splits_from)
    with autolog_paused(), contextlib.ExitStack() as stack:

        @functools.cache
        def started_workers() -> Workers:
            return stack.enter_context(start_workers(options, may_share_process=from_python))

        if not options.reuse:  # which may leave them nothing to do
            started_workers()
        tracker = functools.cache(lambda: stack.enter_context(connected(address, may_create=True)))

        from evaltrack._commands.prepare import announce, prepare
        from evaltrack._commands.resume import Attempt, begin_attempt, identity_of
        from evaltrack._digest import digest
        from evaltrack._progress import Progress
        from evaltrack._runners.schedule import Schedule

        prepared = prepare(data, y, models, options, tracker, address)
        announce(prepared.study)
        experiment = chosen_experiment(options.experiment) or prepared.data.name
        if launcher:
            experiment = tracker().experiment_name(launcher.experiment_id)
        address.check_experiment_name(experiment)
        from evaltrack._tracking.server import require_recent_server

        tracker().experiments()  # a refused login shows before a journal is made
        require_recent_server(tracker())
        identity = identity_of(prepared)

        def finished_study() -> "StoredRun | None":
            from evaltrack._tracking import tags

            wanted = {tags.IDENTITY: digest(identity), tags.COMPLETE: "true"}
            return next(tracker().search(tracker().experiments_named(experiment), wanted), None)

        reused = {}
        if options.reuse:
            from evaltrack._commands.reuse import Earlier

            with Earlier(tracker(), prepared, started_workers) as earlier:
                if not launcher and (same := earlier.same_study(experiment, digest(identity))):
                    return same
                reused = earlier.models()
        workers = Workers() if len(reused) == len(prepared.study.models) else started_workers()
        attempt = begin_attempt(
            [address.shown, experiment], identity, options.resume, finished_study
        )
        if not isinstance(attempt, Attempt):
            from evaltrack._commands.finished import as_it_ended

            note("This study has already finished, so nothing is run again.")
            return as_it_ended(tracker(), attempt, options, prepared.study.scoring.metric)

        def begin_log() -> "StudyLog":
            from evaltrack._commands.study_log import StudyLog

            log = StudyLog(tracker(), experiment, prepared, attempt, digest(identity), reused)
            logging.enter_context(log.writer)
            log.begin(launcher)
            return log

        with kept_on_failure(attempt.journal, attempt.resumed), contextlib.ExitStack() as logging:
            try:
                schedule = Schedule(prepared.study, attempt.journal, workers, without=reused)
                log = begin_log()
                with Progress(schedule.total, schedule.already_done) as progress:
                    for complete in schedule.start(progress.advance):
                        log.add(complete)
            finally:
                workers.stop()
            comparison = log.finish()
        if not log.writer.error:
            attempt.journal.discard()
        return comparison
