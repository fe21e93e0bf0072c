"""Record a comparison as a run, and say where it is."""

from collections.abc import Mapping
from typing import Any

from evaltrack._comparison.comparison import Comparison
from evaltrack._publishing import layout
from evaltrack._publishing.report_file import save_report
from evaltrack._tracking import dashboard
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Writer


def located(
    comparison: Comparison, tracker: Tracker, experiment_id: str, run: StoredRun | None = None
) -> Comparison:
    """With the store and the experiment in its provenance, and the run that holds it, if any."""
    address, folder = tracker.address, run and tracker.local_folder(run)
    return comparison.placed(
        experiment=tracker.experiment_name(experiment_id),
        experiment_id=experiment_id,
        ui_url=dashboard.runs_url(address.shown, experiment_id) if address.is_server else None,
        store_flags=address.flags,
        run_id=run and run.id,
        report_file=folder and str(folder / layout.REPORT),
    )


def write_comparison(
    writer: Writer,
    key: str,
    comparison: Comparison,
    options: Mapping[str, Any],
    report: str | None = None,
) -> Comparison:
    """The run is finished only after everything else that the writer was given."""
    comparison = located(comparison, writer.tracker, writer.experiment_id, writer.run(key))
    comparison = save_report(comparison, report)
    content = layout.comparison_content(comparison, options)
    writer.drain()
    writer.write(key, content)
    # The printed link needs these views. A comparison leaves those of the last study alone.
    if key == "study" or not writer.tracker.has_tag(
        writer.experiment_id, dashboard.LEADERBOARD_TAG
    ):
        metric = comparison.metric
        wanted = dashboard.experiment_tags(
            metric.name, metric.higher_is_better, comparison.ranked_on
        )
        writer.tag_experiment(wanted)
    writer.drain()
    return comparison
