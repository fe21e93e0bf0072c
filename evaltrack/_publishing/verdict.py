"""A leaderboard's latest verdict: whose it is, and why the table may be led by another model."""

import time

from evaltrack._comparison.comparison import Comparison
from evaltrack._display.text import markdown, shortened
from evaltrack._report import board_cells, notes
from evaltrack._tracking import tags
from evaltrack._tracking.listing import leader
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.views import View, save_view


def save_verdict(
    tracker: Tracker, experiment_id: str, view: View, started: int, comparison: Comparison
) -> None:
    verdict = notes.latest_verdict(comparison, f"{_name(tracker.user)}, {_when(time.time())}")
    first = leader(tracker, experiment_id, view) if view.is_own else None
    if first and _is_ahead(first, view, comparison):
        verdict += f" {_left_out(first, comparison)}"
    save_view(tracker, experiment_id, view, started, verdict)


def _is_ahead(run: StoredRun, view: View, comparison: Comparison) -> bool:
    """Whether it was not compared, and scores better than every model that was."""
    if any(entry.run_id == run.id for entry in comparison.entries):
        return False
    estimates = (e.estimate(comparison.ranked_on, comparison.metric) for e in comparison.models)
    score, sign = run.metrics[view.ranking_key], 1 if view.higher_is_better else -1
    return all(sign * (score - e.value) > 1e-9 * abs(score) for e in estimates if e and e.defined)


def _left_out(run: StoredRun, comparison: Comparison) -> str:
    link = notes.run_link(run.experiment_id, run.id)
    whose = f"{_name(run.origin.user)}, {_when(run.started / 1000)}"
    return (
        f"This verdict leaves out the table's best model, [{_name(run.name)}]({link}) ({whose})."
        + _difference(run, comparison)
    )


def _difference(run: StoredRun, comparison: Comparison) -> str:
    """How the run differs from the compared model of its name, or else from the best one."""
    records = [entry.assessment.record for entry in comparison.models if entry.assessment]
    namesake = next((record for record in records if record.name == run.name), None)
    theirs = run.tags.get(tags.COLUMNS)
    ours = board_cells.columns(namesake or records[0]) if records else None
    that = " That is another run of the same name. It" if namesake else " That one"
    if theirs and ours and theirs != ours:
        return f"{that} has other columns ({markdown(theirs)}) than here ({markdown(ours)})."
    if namesake and run.tags.get(tags.CONFIG) != namesake.config:
        return f"{that} has other settings or columns."
    return f"{that} made other predictions." if namesake else ""


def _name(text: str) -> str:
    return markdown(shortened(text, 40))


def _when(seconds: float) -> str:
    return time.strftime("%d %b %Y %H:%M UTC", time.gmtime(seconds))
