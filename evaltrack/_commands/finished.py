"""What `--resume` gives for a study that has nothing left to do."""

import dataclasses

from evaltrack._commands.of_runs import recall_study
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._errors import RunError
from evaltrack._metrics.metric import Metric
from evaltrack._options.commands import VerdictOptions
from evaltrack._publishing.layout import TRACEBACK
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker


def as_it_ended(
    tracker: Tracker, study: StoredRun, options: VerdictOptions, metric: Metric
) -> Comparison:
    """With its failed models, which a comparison of stored runs leaves out."""
    comparison = recall_study(tracker, study, options, metric)
    own, have_failed = {tags.STUDY: study.id}, "attributes.status = 'FAILED'"
    failed = [
        Entry(run.name, run.id, run.is_baseline, failure=_reason(tracker, run))
        for run in tracker.search([study.experiment_id], own, have_failed)
    ]
    return dataclasses.replace(comparison, entries=(*comparison.entries, *reversed(failed)))


def _reason(tracker: Tracker, run: StoredRun) -> str:
    try:
        return tracker.fetch(run, TRACEBACK).read_text("utf-8", "replace").splitlines()[0]
    except (OSError, RunError, IndexError):
        return "Its traceback is gone."
