"""What `score` and `compare --predictions` share: rows on which nothing was trained."""

from typing import Any

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.baselines import baseline_configs, fit_baseline
from evaltrack._options.declare import declarations
from evaltrack._options.groups import CompareOptions, ScoreOptions
from evaltrack._options.reading import DataOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.table import Splits

UntrainedOptions = CompareOptions | ScoreOptions


def reading_options(options: UntrainedOptions) -> DataOptions:
    keys = [key for key in declarations(DataOptions) if hasattr(options, key)]
    return DataOptions(**{key: getattr(options, key) for key in keys})


def baseline_records(
    splits: Splits, scoring: Scoring, data: DataFacts, recorded: dict[str, Any]
) -> list[Record]:
    """The baselines. With no other rows to learn from they see these, which only flatters them."""
    records, rows = [], splits.held_out
    for name, config in baseline_configs(splits.rows, scoring, None).items():
        predicted = fit_baseline(name, rows, splits, scoring)(rows)
        records.append(
            Record(name, None, config, True, splits, scoring, data, recorded, held_out=predicted)
        )
    return records


def compared(
    records: list[Record], options: UntrainedOptions, against: str | None, command: str
) -> Comparison:
    assessments = assessed(records, records[0].scoring, options)
    reference = next((each for each in assessments if each.record.name == against), None)
    return compare_records(assessments, options, reference).placed(command=command)
