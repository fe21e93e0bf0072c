"""What `score` and `compare --predictions` share: rows on which nothing was trained."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.baselines import baseline_configs, fit_baseline
from evaltrack._options.commands import CompareOptions
from evaltrack._options.declare import declarations
from evaltrack._options.reading import DataOptions
from evaltrack._options.score import ScoreOptions
from evaltrack._publishing.publish import write_comparison
from evaltrack._publishing.records import write_records
from evaltrack._record.formats import format_of
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.table import Splits
from evaltrack._tracking.address import Launcher
from evaltrack._tracking.tracker import Tracker
from evaltrack._tracking.writer import Writer

Options = CompareOptions | ScoreOptions


def reading_options(options: Options) -> DataOptions:
    keys = [key for key in declarations(DataOptions) if hasattr(options, key)]
    return DataOptions(**{key: getattr(options, key) for key in keys})


def baseline_records(
    splits: Splits, scoring: Scoring, data: DataFacts, recorded: dict[str, Any]
) -> list[Record]:
    """With no other rows to learn from, they see these: that can only flatter them."""
    records, rows = [], splits.held_out
    for name, config in baseline_configs(splits.rows, scoring, None).items():
        said = fit_baseline(name, rows, splits, scoring)(rows)
        records.append(
            Record(name, None, config, True, splits, scoring, data, recorded, held_out=said)
        )
    return records


def compared(records: list[Record], options: Options) -> Comparison:
    assessments = assessed(records, records[0].scoring, options)
    against = next((each for each in assessments if each.record.name == options.against), None)
    return compare_records(assessments, options, against)


def log_compared(
    tracker: Tracker,
    experiment_id: str,
    title: str,
    records: list[Record],
    options: Options,
    command: str,
    launcher: Launcher | None,
    own_tags: Mapping[str, Mapping[str, str]] | None = None,
) -> Comparison:
    first, adopted = records[0], launcher.run_id if launcher else None
    version = format_of(first.splits, first.scoring)
    with Writer(tracker, experiment_id, dict(options.tag), version=version) as writer:
        runs = write_records(writer, title, records, options.test, adopted, own_tags)
        pairs = zip(records, runs, strict=True)
        records = [dataclasses.replace(record, origin=run.origin) for record, run in pairs]
        comparison = compared(records, options).placed(command=command)
        comparison = write_comparison(writer, "study", comparison, first.options, options.report)
    if writer.error:
        raise writer.error
    return comparison
