"""Record a comparison as a run, and say where it is."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Run

from evaltrack._comparison.comparison import Comparison, Provenance
from evaltrack._tracking import dashboard, layout, tags
from evaltrack._tracking.address import Launcher
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Writer


def place_of(tracker: Tracker, experiment_id: str) -> Provenance:
    address = tracker.address
    return Provenance(
        experiment=tracker.experiment_name(experiment_id),
        experiment_id=experiment_id,
        ui_url=address.shown if address.is_server else None,
        store_flags=address.flags,
    )


def local_report(tracker: Tracker, run: Run) -> str | None:
    folder = tracker.local_folder(run)
    return None if folder is None else str(folder / layout.REPORT)


def provenance(writer: Writer, key: str, command: str | None, report: str | None) -> Provenance:
    run = writer.run(key)
    return dataclasses.replace(
        place_of(writer.tracker, writer.experiment_id),
        run_id=writer.run_id(key),
        command=command,
        report_file=report or (None if run is None else local_report(writer.tracker, run)),
    )


def write_comparison(
    writer: Writer,
    key: str,
    comparison: Comparison,
    options: Mapping[str, Any],
    report: str | None = None,
) -> None:
    """The run is finished only after everything else that the writer was given."""
    content = layout.comparison_content(comparison, options)
    if report:
        Path(report).write_bytes(content.files[layout.REPORT])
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


def publish(
    tracker: Tracker,
    comparison: Comparison,
    options: Mapping[str, Any],
    report: str | None,
    launcher: Launcher | None,
) -> Comparison:
    """Log the comparison in the experiment that its provenance names, or as the launcher's run."""
    known = comparison.provenance
    experiment_id = launcher.experiment_id if launcher else str(known.experiment_id)
    with Writer(tracker, experiment_id) as writer:
        name = f"comparison on {comparison.metric.name}"
        adopted = launcher.run_id if launcher else None
        writer.open("comparison", name, {tags.KIND: "comparison"}, adopt=adopted)
        comparison = with_provenance(
            comparison, provenance(writer, "comparison", known.command, report)
        )
        write_comparison(writer, "comparison", comparison, options, report)
    if writer.error:
        raise writer.error
    return comparison


def with_provenance(comparison: Comparison, place: Provenance) -> Comparison:
    """Move the comparison to `place`, keeping what it knows of its models."""
    known = comparison.provenance
    place = dataclasses.replace(
        place, saved_models=known.saved_models, held_out_looks=known.held_out_looks
    )
    return dataclasses.replace(comparison, provenance=place)
