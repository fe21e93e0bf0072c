"""`score`: fitted models on newly labelled rows, with no training."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._commands.fitted import Answer, Fitted, find_fitted, with_their_classes
from evaltrack._commands.given import baseline_records, compared, log_compared, reading_options
from evaltrack._commands.of_runs import metric_notices
from evaltrack._commands.scores import model_named
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.promise import broken_promise
from evaltrack._comparison.significance.table import find_test
from evaltrack._data.labels import match_label
from evaltrack._data.load import load_dataset
from evaltrack._data.names import distinct_names, pair_columns
from evaltrack._data.new_rows import as_written
from evaltrack._data.rows import Rows
from evaltrack._data.sources import ReadOnce, is_named, is_sparse, read_source
from evaltrack._errors import InputError, Notice, examples, redact
from evaltrack._messages import note
from evaltrack._metrics.relabelling import relabelled
from evaltrack._metrics.scoring import Scoring, choose_scoring
from evaltrack._options.commands import ScoringOptions
from evaltrack._options.reading import DataOptions
from evaltrack._options.recorded import absolute_source, command_line, recorded_options
from evaltrack._options.score import ScoreOptions
from evaltrack._publishing.report_file import save_report
from evaltrack._record.record import DataFacts, Record
from evaltrack._splits.designs.one_split import Given
from evaltrack._splits.table import Splits
from evaltrack._tracking import tags
from evaltrack._tracking.address import Launcher, chosen_experiment, locate
from evaltrack._tracking.connection import connected
from evaltrack._tracking.finder import Finder
from evaltrack._tracking.tracker import Tracker
from evaltrack._words import counted

_ABOUT_THE_ROWS = ("missing-target", "similar-labels")


def score_models(
    data: Any, y: Any, references: Sequence[str], options: ScoreOptions, launcher: Launcher | None
) -> Comparison:
    address = locate(options.tracking_uri, launcher.folder if launcher else None)
    with connected(address, may_create=not options.no_log) as tracker:
        name = chosen_experiment(options.experiment)
        name = name or (tracker.experiment_name(launcher.experiment_id) if launcher else None)
        models = find_fitted(_finder(tracker, name), list(references))
        named = {each.reference: each.name for each in models}
        against = model_named(
            named.get(str(options.against)) or options.against, list(named.values())
        )
        options = dataclasses.replace(options, against=against)
        records = _records(tracker, data, y, models, options)
        source = records[0].data.source or "DATA"
        command = command_line(["score", source, *map(redact, references)], records[0].options)
        if options.no_log:
            return save_report(compared(records, options).placed(command=command), options.report)
        homes = [launcher.experiment_id] if launcher else []
        homes += [each.run.experiment_id for each in models if each.run and not name]
        home = homes[0] if homes else tracker.experiment_for_writing(name or records[0].data.name)
        sources = {each.name: {tags.SCORED: each.run.id} for each in models if each.run}
        title = f"scores on {records[0].data.name}"
        return log_compared(tracker, home, title, records, options, command, launcher, sources)


def _finder(tracker: Tracker, experiment: str | None) -> Finder:
    """The experiment is where the scores go, so it may be new, and the models elsewhere."""
    named = tracker.experiments_named(experiment)
    has_studies = named and Finder(tracker, named).newest_study_in(named)
    return Finder(tracker, named if has_studies else ())


def _records(
    tracker: Tracker, data: Any, y: Any, models: list[Fitted], options: ScoreOptions
) -> list[Record]:
    source = absolute_source(data) if is_named(data) else None
    data = ReadOnce(data) if is_named(data) else data
    first = next((each.record for each in models if each.record), None)
    reading = reading_options(options)
    if first is not None:
        spelling = {
            key: first.options.get(key) for key in ("decimal", "date_order", "merge_labels")
        }
        reading = _filled(reading, **spelling, task=first.splits.rows.task)
    written = pd.DataFrame(index=range(data.shape[0] if is_sparse(data) else 0))
    if not is_sparse(data):
        written = as_written(read_source(data, reading))
    if first is not None:
        reading = _with_its_columns(reading, first, written, has_y=y is not None)
    dataset = load_dataset(data, y, reading)
    for line in (f"Read {counted(len(dataset), 'labelled row')}.", *dataset.notes):
        note(line)
    answers = {each.name: each.answer(tracker, data, dataset, written, options) for each in models}
    rows, said = dataset.rows, {name: answer.said for name, answer in answers.items()}
    if odd := [name for name, each in answers.items() if bool(each.labels) != rows.has_classes]:
        raise InputError(f"{examples(odd)} was not made for {rows.task}. See --target and --task.")
    if rows.has_classes:
        rows, codes = with_their_classes(rows, answers, reading.merge_labels)
        said = {
            name: relabelled(each, codes[name], len(rows.labels)) for name, each in said.items()
        }
    scoring = choose_scoring(rows, options, _carried(first, rows, options) if first else None)
    splits = Splits(Given(), rows, np.ones(len(rows), bool), (), stratified=False)
    find_test(options.test).require_fit(splits, scoring.metric)
    facts = DataFacts.of(dataset, source)
    shared = (splits, scoring, facts, recorded_options(options))
    general = [notice for notice in dataset.notices if notice.code in _ABOUT_THE_ROWS]
    general += metric_notices(first, scoring, options) if first else []
    records = []
    for model in models:
        record = Record(model.name, None, model.config, False, *shared, held_out=said[model.name])
        notices = (*general, *_notices(model, answers[model.name], record, options))
        params = {"model.uri": redact(model.reference)}
        records.append(dataclasses.replace(record, notices=notices, params=params))
    return records + baseline_records(*shared)


def _filled(options: DataOptions, **values: Any) -> DataOptions:
    unset = {key: value for key, value in values.items() if getattr(options, key) in (None, False)}
    return dataclasses.replace(options, **{key: value for key, value in unset.items() if value})


def _with_its_columns(
    options: DataOptions, record: Record, written: pd.DataFrame, has_y: bool
) -> DataOptions:
    """The columns that steered the study steer its check too, where the data has them."""
    roles = {key: name for key, name in record.data.roles.items() if key != "baseline_by"}
    present = pair_columns(list(roles.values()), distinct_names(written.columns))
    taken: dict[str, Any] = {key: present[name] for key, name in roles.items() if name in present}
    taken = {key: name for key, name in taken.items() if getattr(options, key) is None}
    for role, column in taken.items():
        note(f"Taking {column!r} as --{role}, as the study of {record.name!r} did.")
    target: dict[str, Any] = (
        {} if has_y or options.target else {"target": record.splits.rows.target}
    )
    return dataclasses.replace(options, **taken, **target)


def _carried(record: Record, rows: Rows, options: ScoreOptions) -> Scoring:
    """Its study's metric, positive class and costs, for the classes of these rows."""
    then, labels = record.scoring, record.splits.rows.labels
    places = [match_label(label, labels) for label in rows.labels]
    costs = None
    if then.costs is not None and None not in places:
        costs = then.costs[np.ix_(np.array(places), np.array(places))]
    elif then.costs is not None and options.costs is None:
        new = [label for label, place in zip(rows.labels, places, strict=True) if place is None]
        raise InputError(f"The costs of {record.name!r} lack {examples(new)}. Give --costs.")
    positive = places.index(then.positive) if then.positive in set(places) - {None} else None
    if positive is None:
        positive = choose_scoring(rows, ScoringOptions()).positive
    return dataclasses.replace(then, positive=positive, costs=costs)


def _notices(model: Fitted, answer: Answer, now: Record, options: ScoreOptions) -> Iterator[Notice]:
    rows, then = now.splits.rows, model.record
    if answer.seen:
        yield Notice(
            "seen-rows",
            f"{answer.seen:,} of these {len(rows):,} rows trained {model.name!r}, so its score "
            "flatters it. Score only rows that it has not seen.",
        )
    if then is None:
        return
    if (then.splits.rows.weights is None) != (rows.weights is None):
        note(f"{model.name!r} is not held to its earlier score, whose rows had other weights.")
        return
    positive = now.scoring.positive
    asked = dataclasses.replace(
        options,
        metric=now.scoring.metric,
        lower_is_better=False,
        positive=None if positive is None else rows.labels[positive],
    )
    try:
        earlier = Assessment(then, choose_scoring(then.splits.rows, asked, then.scoring))
    except InputError as error:
        note(f"{model.name!r} is not held to its earlier score. {error}")
        return
    if notice := broken_promise(earlier, Assessment(now), model.form):
        yield notice
