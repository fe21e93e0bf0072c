"""`compare --predictions`: a table with the true labels and a column for each system."""

import dataclasses
import os

import numpy as np

from evaltrack._commands.blanks import (
    asked_of_all,
    require_no_stand_in,
    require_rule_if_it_matters,
    skipped_notice,
)
from evaltrack._commands.given import baseline_records, compared, log_compared, reading_options
from evaltrack._commands.scores import model_named
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.significance.table import find_test
from evaltrack._data.load import Use, load_dataset
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._metrics.scoring import choose_scoring
from evaltrack._models.spec import check_name
from evaltrack._options.commands import CompareOptions, ScoringOptions
from evaltrack._options.recorded import absolute_source, command_line, recorded_options
from evaltrack._publishing.report_file import save_report
from evaltrack._record.answers import (
    blank_answers,
    read_answers,
    refuse_marked_answers,
    with_ratings,
)
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.designs.one_split import Given
from evaltrack._splits.table import Splits
from evaltrack._tracking.address import Launcher, chosen_experiment, locate
from evaltrack._tracking.connection import connected
from evaltrack._warnings import Caution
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
    dataset = load_dataset(options.predictions, None, reading, Use(answers=True))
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
    table, blank = dataset.table, blank_answers(dataset)
    about_rows = [n for n in dataset.notices if n.code != Caution.SIMILAR_CATEGORIES.code]
    if options.blank == "skip" and blank.any(axis=None):
        asked = asked_of_all(blank)
        about_rows.append(skipped_notice(blank, len(asked)))
        rows, table, blank = rows.renumbered(asked), table.iloc[asked], blank.iloc[asked]
    refuse_marked_answers(rows, table, reading)
    usual, given = choose_scoring(rows, ScoringOptions()).positive, rows.labels
    rows = with_ratings(rows, table, options.merge_labels)
    if added := [label for label in rows.labels if label not in given]:
        message = (
            f"Only systems gave {examples(added)}, which count as classes, and as wrong. If one "
            "stands for no answer, give it to --missing."
        )
        about_rows.append(Caution.UNSEEN_LABELS(message))
    if usual is not None and options.positive is None and len(rows.labels) > 2:
        options = dataclasses.replace(options, positive=given[usual])
    scoring = choose_scoring(rows, options)
    if options.decide is not None or scoring.metric.needs:
        wanted = "--decide" if options.decide is not None else scoring.metric.name
        raise InputError(f"{wanted} needs scores, and a table of answers has none.")
    splits = Splits(Given(), rows, np.ones(len(rows), bool), (), stratified=False)
    find_test(options.test).require_fit(splits, scoring.metric)
    is_file = isinstance(options.predictions, str | os.PathLike)
    data = DataFacts.of(dataset, absolute_source(options.predictions) if is_file else None)
    shared = (splits, scoring, data, recorded_options(options))

    records = []
    for name, said, notices in read_answers(table, blank, rows, options.merge_labels):
        check_name(name)
        config = digest("answers", name, said.values)
        records.append(
            Record(
                name, None, config, False, *shared, notices=(*about_rows, *notices), held_out=said
            )
        )
    if options.blank is None and blank.any(axis=None):
        require_rule_if_it_matters(records, blank)
    for record in records:
        require_no_stand_in(record)
    records += baseline_records(*shared)
    model_named(options.against, [record.name for record in records])
    return records
