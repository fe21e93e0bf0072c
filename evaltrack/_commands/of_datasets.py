"""Rank the models of recorded runs over several data sets."""

import dataclasses

import pandas as pd

from evaltrack._commands import selection as select
from evaltrack._commands.of_runs import metric_notices, scoring_of
from evaltrack._commands.outputs import check_outputs
from evaltrack._commands.scores import model_named
from evaltrack._commands.selection import Selection
from evaltrack._comparison.comparison import Comparison
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._comparison.of_records import assessed, compare_records
from evaltrack._errors import InputError, examples
from evaltrack._messages import note
from evaltrack._options.commands import CompareOptions
from evaltrack._tracking.loader import load_records
from evaltrack._tracking.stored_run import StoredRun
from evaltrack._tracking.tracker import Tracker


def compare_over_datasets(
    tracker: Tracker, selection: Selection, options: CompareOptions
) -> tuple[Comparison, list[StoredRun]]:
    if options.by:
        raise InputError("--by needs runs on one data set, and these are on several.")
    groups = select.by_dataset(selection.runs)
    if len(groups) < 2:
        raise InputError("--datasets needs runs on two data sets or more. Name each --experiment.")
    rows: dict[str, dict[str, float]] = {}
    pairs, asked, notices = {}, options, list(selection.notices)
    for runs in groups:
        records = load_records(tracker, runs)
        check_outputs(options, *(file for record in records for file in record.inputs))
        scoring = scoring_of(records, asked)
        notices += [] if rows else metric_notices(records[0], scoring, options)
        asked = dataclasses.replace(asked, metric=scoring.metric)
        within = compare_records(assessed(records, scoring, options), options)
        title = within.title if within.title not in rows else f"{within.title} ({runs[0].id[:8]})"
        estimates = {c.name: c.estimate(within.ranked_on, within.metric) for c in within.models}
        rows[title] = {name: estimate.value for name, estimate in estimates.items() if estimate}
        pairs[title] = list(within.pairs)
    scores = pd.DataFrame.from_dict(rows, orient="index")
    if lonely := list(scores.columns[scores.count() < 2]):
        note(f"Left out, as they ran on one data set only: {examples(lonely)}.")
        scores = scores.drop(columns=lonely)
    against = model_named(options.against, list(scores.columns))
    comparison = compare_datasets(scores, scoring.metric, options, against, pairs)
    return comparison.warned(*notices), [
        run for runs in groups for run in runs if run.name in scores
    ]
