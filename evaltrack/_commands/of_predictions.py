"""`compare --predictions`: a table with the true labels and a column for each system."""

import dataclasses
import os

import numpy as np

from evaltrack._commands.given import baseline_records, compared, log_compared, reading_options
from evaltrack._commands.scores import model_named
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.significance.table import find_test
from evaltrack._data.load import load_dataset
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._metrics.scoring import choose_scoring
from evaltrack._models.spec import check_name
from evaltrack._options.commands import CompareOptions
from evaltrack._options.recorded import absolute_source, command_line, recorded_options
from evaltrack._publishing.report_file import save_report
from evaltrack._record.answers import read_answers
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.designs.one_split import Given
from evaltrack._splits.table import Splits
from evaltrack._tracking.address import Launcher, chosen_experiment, locate
from evaltrack._tracking.connection import connected
from evaltrack._words import counted

_MOST_SYSTEMS = 200


def compare_predictions(options: CompareOptions, launcher: Launcher | None) -> Comparison:
    records = _records(options)
    command, data = command_line(["compare"], records[0].options), records[0].data
    if options.no_log:
        return save_report(compared(records, options).placed(command=command), options.report)
    address = locate(options.tracking_uri, launcher.folder if launcher else None)
    with connected(address, may_create=True) as tracker:
        name = chosen_experiment(next(iter(options.experiment), None)) or data.name
        experiment_id = launcher.experiment_id if launcher else tracker.experiment_for_writing(name)
        title = f"predictions in {data.name}"
        return log_compared(tracker, experiment_id, title, records, options, command, launcher)


def _records(options: CompareOptions) -> list[Record]:
    # What the rows are cut by is no system's answer.
    reading = dataclasses.replace(reading_options(options), drop=(*options.drop, *options.by))
    dataset = load_dataset(options.predictions, None, reading, answers=True)
    if not dataset.rows.has_classes:
        dataset = load_dataset(
            options.predictions, None, dataclasses.replace(reading, task="regression")
        )
    rows, systems = dataset.rows, list(dataset.kinds)
    if len(systems) > _MOST_SYSTEMS:
        raise InputError(
            f"The table has {len(systems):,} columns of answers; the limit is {_MOST_SYSTEMS}."
        )
    for line in (
        f"Read {counted(len(rows), 'row')}, with the answers of {examples(systems, 20)}.",
        *dataset.notes,
    ):
        note(line)
    scoring = choose_scoring(rows, options)
    if options.decide is not None or scoring.metric.needs:
        asked = "--decide" if options.decide is not None else scoring.metric.name
        raise InputError(f"{asked} needs scores, and a table of answers has none.")
    splits = Splits(Given(), rows, np.ones(len(rows), bool), (), stratified=False)
    find_test(options.test).require_fit(splits, scoring.metric)
    is_file = isinstance(options.predictions, str | os.PathLike)
    data = DataFacts.of(dataset, absolute_source(options.predictions) if is_file else None)
    shared = (splits, scoring, data, recorded_options(options))
    about_rows = [notice for notice in dataset.notices if notice.code != "similar-categories"]

    records = []
    for name, said, notices in read_answers(dataset, options.merge_labels):
        check_name(name)
        config = digest("answers", name, said.values)
        records.append(
            Record(
                name, None, config, False, *shared, notices=(*about_rows, *notices), held_out=said
            )
        )
    records += baseline_records(*shared)
    model_named(options.against, [record.name for record in records])
    return records
