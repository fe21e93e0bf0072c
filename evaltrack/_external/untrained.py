"""What `score` and `compare --predictions` share: rows on which nothing was trained."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.of_records import assessed, compare_records, model_named
from evaltrack._comparison.significance.table import find_test
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.baselines import baseline_configs, fit_baseline
from evaltrack._options.declare import declarations
from evaltrack._options.groups import CompareOptions, ScoreOptions
from evaltrack._options.reading import DataOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.designs import Given
from evaltrack._splits.table import Splits

UntrainedOptions = CompareOptions | ScoreOptions


def reading_options(options: UntrainedOptions) -> DataOptions:
    keys = [key for key in declarations(DataOptions) if hasattr(options, key)]
    return DataOptions(**{key: getattr(options, key) for key in keys})


def compared(
    records: list[Record], options: UntrainedOptions, against: str | None, command: str
) -> Comparison:
    model_named(against, [record.name for record in records])
    assessments = assessed(records, records[0].scoring, options)
    reference = next((each for each in assessments if each.record.name == against), None)
    return compare_records(assessments, options, reference).placed(command=command)


class Untrained:
    """Rows that are only scored, of which it makes the records."""

    def __init__(
        self, rows: Rows, scoring: Scoring, data: DataFacts, recorded: dict[str, Any]
    ) -> None:
        self._splits = Splits(Given(), rows, np.ones(len(rows), bool), (), stratified=False)
        self._scoring, self._data, self._recorded = scoring, data, recorded
        find_test(recorded.get("test")).require_fit(self._splits, scoring.metric)

    def record(self, name: str, config: str, predicted: Predictions, **more: Any) -> Record:
        return Record(
            name=name,
            config=config,
            splits=self._splits,
            scoring=self._scoring,
            data=self._data,
            options=self._recorded,
            held_out=predicted,
            **more,
        )

    def baselines(self) -> Iterator[Record]:
        """With no other rows to learn from they see these, which only flatters them."""
        splits, rows = self._splits, self._splits.held_out
        for name, config in baseline_configs(splits.rows, self._scoring, None).items():
            predicted = fit_baseline(name, rows, splits, self._scoring)(rows)
            yield self.record(name, config, predicted, baseline=True)
