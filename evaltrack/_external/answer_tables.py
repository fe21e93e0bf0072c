"""A table of `compare --predictions`: the true labels, and a column for each system."""

import dataclasses
import os
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evaltrack import _limits
from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.of_records import model_named
from evaltrack._data.load import Use, load_dataset
from evaltrack._data.rows import NO_ANSWER
from evaltrack._digest import digest
from evaltrack._errors import InputError, examples
from evaltrack._external.answer_scores import (
    from_arrays,
    of_each_class,
    of_one_class,
    score_columns,
)
from evaltrack._external.answers import (
    blank_answers,
    read_answers,
    refuse_marked_answers,
    with_ratings,
)
from evaltrack._external.untrained import Untrained, reading_options
from evaltrack._messages import note
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import choose_scoring, find_metric
from evaltrack._metrics.supplied import SuppliedMetric
from evaltrack._models.spec import check_name
from evaltrack._options.groups import CompareOptions, ScoringOptions
from evaltrack._options.recorded import absolute_source, recorded_options
from evaltrack._record.record import DataFacts, Record
from evaltrack._warnings import Caution, Notice
from evaltrack._words import counted


def answer_records(options: CompareOptions) -> list[Record]:
    """A record for each system, and for the baselines."""
    data, y, by_class = options.predictions, options.target, dict[str, pd.DataFrame]()
    if isinstance(data, Mapping):
        data, by_class = from_arrays(data, y)
    # What the rows are cut by is no system's answer.
    reading = reading_options(options)
    reading = dataclasses.replace(reading, target=None, drop=(*options.drop, *options.by))
    dataset = load_dataset(data, y, reading, Use(answers=True))
    if not dataset.rows.has_classes:
        dataset = load_dataset(data, y, dataclasses.replace(reading, task="regression"))
    rows, systems = dataset.rows, list(dataset.kinds)
    if len(systems) > _limits.SYSTEMS:
        raise InputError(
            f"The table has {len(systems):,} columns of answers; the limit is {_limits.SYSTEMS}."
        )
    for line in (
        f"Read {counted(len(rows), 'row')}, with the answers of {examples(systems, 20)}.",
        *dataset.notes,
    ):
        note(line)
    table, blank = dataset.table, blank_answers(dataset)
    by_class = {name: own.iloc[rows.numbers] for name, own in by_class.items() if name in table}
    about_rows = [n for n in dataset.notices if n.code != Caution.SIMILAR_CATEGORIES.code]
    if options.blank == "skip" and blank.any(axis=None):
        asked = asked_of_all(blank)
        about_rows.append(skipped_notice(blank, len(asked)))
        rows, table, blank = rows.renumbered(asked), table.iloc[asked], blank.iloc[asked]
        by_class = {name: own.iloc[asked] for name, own in by_class.items()}
    table = table.drop(columns=[*by_class])
    numbers = score_columns(table.mask(blank), rows, _needs_scores(options), bool(by_class))
    table = table.drop(columns=[*numbers])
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
    if (options.decide is not None or scoring.metric.needs) and len(table.columns) == len(systems):
        wanted = "--decide" if options.decide is not None else scoring.metric.name
        raise InputError(f"{wanted} needs scores or probabilities, and these answers are classes.")
    is_file = isinstance(options.predictions, str | os.PathLike)
    data = DataFacts.of(dataset, absolute_source(options.predictions) if is_file else None)
    untrained = Untrained(rows, scoring, data, recorded_options(options))

    is_named = options.positive is not None
    scored = {name: of_each_class(name, own, rows) for name, own in by_class.items()}
    scored |= {
        name: of_one_class(name, own, rows, scoring, is_named) for name, own in numbers.items()
    }
    answers = {name: (scoring.decided(own), list[Notice]()) for name, own in scored.items()}
    for name, predicted, notices in read_answers(
        table, blank[[*table]], rows, options.merge_labels
    ):
        answers[name] = predicted, notices
    records = []
    for name in systems:
        check_name(name)
        predicted, notices = answers[name]
        scores = [] if predicted.y_score is None else [predicted.y_score]
        config = digest("answers", name, predicted.y_pred, *scores)
        records.append(untrained.record(name, config, predicted, notices=(*about_rows, *notices)))
    if options.blank is None and blank.any(axis=None):
        require_rule_if_it_matters(records, blank)
    for record in records:
        require_no_stand_in(record)
    records += untrained.baselines()
    model_named(options.against, [record.name for record in records])
    return records


def _needs_scores(options: CompareOptions) -> bool:
    return options.metric is not None and bool(find_metric(options.metric).needs)


def asked_of_all(blank: pd.DataFrame) -> np.ndarray:
    asked = np.flatnonzero(~blank.any(axis=1))
    if len(asked) < 2:
        raise InputError(
            f"--blank skip leaves {counted(len(asked), 'row')} that every system has answered. "
            f"Give some of {examples(blank.columns[blank.any()])} to --drop."
        )
    return asked


def skipped_notice(blank: pd.DataFrame, left: int) -> Notice:
    return Caution.SKIPPED_ROWS(
        f"{len(blank) - left:,} of the {len(blank):,} rows have no answer from "
        f"{examples(blank.columns[blank.any()])}, and are left out. Every system is scored on the "
        f"{left:,} that remain.",
    )


def require_rule_if_it_matters(records: list[Record], blank: pd.DataFrame) -> None:
    """Ask for --blank if skipping moves a score by its margin, or by half and past another."""
    metric = records[0].scoring.metric
    as_wrong, skipped, margins = np.zeros((3, len(records)))
    for n, record in enumerate(records):
        assessment, answered = Assessment(record), np.flatnonzero(~blank[record.name])
        whole, scored = assessment.estimate("held_out", metric), assessment.held_out
        assert whole is not None and scored is not None
        as_wrong[n], margins[n] = whole.value, np.nan_to_num((whole.high - whole.low) / 2)
        skipped[n] = metric.on_some(scored, answered) if blank[record.name].any() else whole.value
    passes = (np.sign(as_wrong[:, None] - as_wrong) != np.sign(skipped[:, None] - skipped)).any(1)
    if (np.abs(skipped - as_wrong) > margins / (1 + passes)).any():
        name = blank.sum().idxmax()
        raise InputError(
            f"{name!r} has no answer in {blank[name].sum():,} of the {len(blank):,} rows, and the "
            "result depends on what that means. If it was asked and gave none, give --blank wrong. "
            "If it was not asked, give --blank skip, which leaves those rows out for all."
        )


def require_no_stand_in(record: Record) -> None:
    """Refuse missing answers if the user's metric minds which number stands in for them."""
    rows, predicted, metric = record.splits.rows, record.held_out, record.scoring.metric
    assert predicted is not None
    is_open = predicted.y_pred == NO_ANSWER
    if (
        not (isinstance(metric, SuppliedMetric) and is_open.any())
        or rows.native_labels.dtype.kind not in "if"
    ):
        return
    far = np.append(rows.native_labels, rows.native_labels.max() + 1000)
    other = dataclasses.replace(rows, labels=(*rows.labels, str(far[-1])), native_labels=far)
    answers = Predictions(np.where(is_open, len(rows.labels), predicted.y_pred))
    values = metric.value(Scored(rows, predicted)), metric.value(Scored(other, answers))
    if not np.isclose(*values, equal_nan=True):
        raise InputError(
            f"{metric.name} measures how far off an answer is, and {record.name!r} has no number "
            f"in {counted(int(is_open.sum()), 'row')}. Fill them in, or leave them empty and give "
            "--blank skip."
        )
