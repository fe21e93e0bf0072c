"""What a run that evaltrack did not make holds, and what would make it comparable."""

import itertools
import shlex

from evaltrack._errors import examples
from evaltrack._tracking import tags
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker

ONE_LINE = "`evaltrack.log_predictions(y_true, y_pred, name=…)`"
_MOST_ASKED = 5  # metrics, for their steps


def steps_of(tracker: Tracker, run: StoredRun, key: str) -> list[tuple[int, float]]:
    return sorted((own.step, own.value) for own in tracker.client.get_metric_history(run.id, key))


def what_it_holds(tracker: Tracker, run: StoredRun, is_foreign: bool = False) -> str:
    """For an error's message. `is_foreign` says that --foreign has been tried."""
    subject = f"The run {run} was not made by evaltrack, and holds"
    if run.is_genai or tags.LOGGED in run.tags:
        what = "a GenAI evaluation" if run.is_genai else "logged predictions"
        flag = ", without --foreign" * is_foreign
        return (
            f"{subject} {what}. Give it to `evaltrack compare` or `gate`, with others like "
            f"it{flag}."
        )
    held, ways = [], []
    if run.metrics:
        held.append(f"the metrics {examples(sorted(run.metrics))}")
    if not is_foreign and (key := _fold_metric(tracker, run)):
        held.append(f"several values of {key!r}")
        ways.append(
            "If those are folds' scores: "
            f"`evaltrack compare {run.id[:8]} RUN --foreign --metric {shlex.quote(key)}`."
        )
    outputs = tracker.client.get_run(run.id).outputs
    for model in outputs.model_outputs[-1:] if outputs else ():
        held.append("a model")
        ways.append(
            f"To test its model on labelled rows: `evaltrack score DATA models:/{model.model_id}`."
        )
    ways.append(f"To make such runs comparable, add {ONE_LINE} where they are scored.")
    return f"{subject} {' and '.join(held) or 'no metric'}, but no predictions. {' '.join(ways)}"


def _fold_metric(tracker: Tracker, run: StoredRun) -> str | None:
    children = list(
        itertools.islice(tracker.search([run.experiment_id], {tags.PARENT: run.id}, page=2), 2)
    )
    if len(children) > 1 and (shared := sorted(children[0].metrics.keys() & children[1].metrics)):
        return next((key for key in shared if "fold" not in key.lower()), shared[0])
    asked = sorted(run.metrics)[:_MOST_ASKED]
    return next((key for key in asked if len(steps_of(tracker, run, key)) > 1), None)
