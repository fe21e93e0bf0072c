"""Which runs a leaderboard lists: those that can be ranked together, with each baseline once."""

import collections
import contextlib
import itertools
from collections.abc import Iterable

from evaltrack._data.names import fold_name
from evaltrack._digest import digest
from evaltrack._errors import EvaltrackError
from evaltrack._record.record import Record
from evaltrack._tracking import tags
from evaltrack._tracking.loader import load_record
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import FAILURES, Tracker
from evaltrack._tracking.views import View

_NEWEST = 8


def view_key(record: Record) -> str:
    """Records that share it can be paired, and their scores mean the same."""
    data = record.data
    # Equal splits do not show that the rows are the same ones. Equal ids do, or equal data.
    rows = data.column_hashes.get(fold_name(data.roles.get("id", ""))) if "id" in data.roles else ""
    target = fold_name(record.splits.rows.target)
    facts = [target, rows or data.fingerprint, record.splits.fingerprint, record.scoring.measure]
    facts += [str(record.scoring.metric.sign)] * record.splits.rows.are_items
    return digest(*facts)[:16]


def unlisted(key: str) -> str:
    """The tag's value for a run that the view has already, such as a baseline."""
    return f"{key} (repeated)"


def unlist(tracker: Tracker, experiment_id: str, key: str) -> None:
    for run in list(tracker.search([experiment_id], {tags.VIEW: key, tags.KIND: tags.STANDING})):
        tracker.client.set_tag(run.id, tags.VIEW, unlisted(key))


def leader(tracker: Tracker, experiment_id: str, view: View) -> StoredRun | None:
    """The first model in the view's table, other than a baseline."""
    wanted = (
        f"tags.`{tags.VIEW}` = '{view.key}' AND tags.`{tags.BASELINE}` = 'false' "
        "AND attributes.status = 'FINISHED'"
    )
    order = f"metrics.`{view.ranking_key}` {'DESC' if view.higher_is_better else 'ASC'}"
    runs = tracker.client.search_runs([experiment_id], wanted, max_results=1, order_by=[order])
    return next((run for run in map(StoredRun.of, runs) if view.ranking_key in run.metrics), None)


def settle(tracker: Tracker, experiment_id: str, record: Record) -> None:
    """Bring the view of `record` up to date."""
    on_splits, key = {tags.SPLITS: record.splits.fingerprint}, view_key(record)
    try:
        strays = list(tracker.search([experiment_id], on_splits, f"tags.`{tags.VIEW}` IS NULL"))
    except FAILURES:  # servers up to 3.10 have no such filter
        strays = [
            run for run in tracker.search([experiment_id], on_splits) if tags.VIEW not in run.tags
        ]
    for runs in _grouped(strays, tags.ATTEMPT):
        _place(tracker, runs)
    listed, others = (
        tracker.search([experiment_id], {tags.VIEW: value, tags.BASELINE: "true"}, page=page)
        for value, page in ((key, 1000), (unlisted(key), _NEWEST))
    )
    own = [*listed, *itertools.islice(others, _NEWEST)]  # older ones have had their turn
    for runs in _grouped(own, tags.CONFIG):
        # The one with most to show. Studies that end together must make the same choice.
        shown = min(runs, key=lambda r: (bool(r.defect), -len(r.metrics), r.started, r.id))
        for run in runs:
            if run.tags[tags.VIEW] != (value := key if run is shown else unlisted(key)):
                tracker.client.set_tag(run.id, tags.VIEW, value)


def _place(tracker: Tracker, runs: list[StoredRun]) -> None:
    """For a study that named no view, as those of some earlier releases did not."""
    models = [run for run in runs if run.tags[tags.KIND] == "model" and not run.defect]
    if models:
        with contextlib.suppress(EvaltrackError):  # its files are gone
            key = view_key(load_record(tracker, models[0]))
            for run in runs:
                tracker.client.set_tag(run.id, tags.VIEW, key)


def _grouped(runs: Iterable[StoredRun], tag: str) -> Iterable[list[StoredRun]]:
    groups = collections.defaultdict(list)
    for run in runs:
        groups[run.tags.get(tag)].append(run)
    return groups.values()
