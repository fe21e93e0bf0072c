"""`compare --scores`: a table of scores, with no tracker. Nothing here imports mlflow."""

import dataclasses
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

from evaltrack._comparison.comparison import Comparison, Provenance
from evaltrack._comparison.datasets import compare_datasets
from evaltrack._comparison.of_scores import compare_scores
from evaltrack._data.names import fold_name
from evaltrack._data.read import read_table
from evaltrack._errors import InputError, examples, suggest
from evaltrack._messages import note
from evaltrack._metrics.table import METRICS, Metric
from evaltrack._options.commands import CompareOptions
from evaltrack._options.recorded import command_line, recorded_options

_DATASET = ("dataset", "datasetid")
_SPLIT = ("split", "fold", "repeat", "unnamed:0")
_LOSS = re.compile(r"(?<![a-z])(loss|err|error|r?mse|mae|mape|cost|brier|perplexity)(?![a-z])")
_MOST_MODELS = 200


def compare_table(options: CompareOptions) -> Comparison:
    table = read_table(options.scores, options, as_text=(*_DATASET, *_SPLIT))
    for line in table.notes:
        note(line)
    keys = {fold_name(name): name for name in table.frame if fold_name(name) in _DATASET + _SPLIT}
    scores = table.frame.drop(columns=list(keys.values()))
    _check_scores(scores, table.kinds)
    datasets = _dataset_names(table.frame[[keys[key] for key in _DATASET if key in keys]])
    places = table.frame[[keys[key] for key in _SPLIT if key in keys]].assign(dataset=datasets)
    if places.shape[1] > 1 and (doubled := places[places.duplicated()]).size:
        raise InputError(
            f"The table has {len(doubled):,} lines that repeat a data set and split, first "
            f"{examples(filter(None, doubled.iloc[0]))}. Give each line a split of its own, or "
            "each data set a `dataset_id`."
        )
    scores = scores.astype(float)
    metric, against = bare_metric(options, scores), model_named(options.against, list(scores))
    if datasets.nunique() > 1:
        comparison = _over_datasets(scores, datasets, metric, against, options)
    else:
        if options.test_ratio is None:
            raise InputError(
                "Give --test-ratio, the test rows ÷ training rows of a split: 1/9 for ten folds, "
                "1/4 for five. If each line is a data set, name its column `dataset` instead."
            )
        is_file = isinstance(options.scores, str | os.PathLike)
        title = Path(options.scores).name if is_file else "scores"
        comparison = compare_scores(title, scores, metric, options.test_ratio, options, against)
    place = Provenance(command=command_line(["compare"], recorded_options(options)))
    return with_report(dataclasses.replace(comparison, provenance=place), options.report)


def _check_scores(scores: pd.DataFrame, kinds: dict) -> None:
    for name, column in scores.items():
        if kinds[name] != "number" and column.notna().any():
            odd = column[pd.to_numeric(column, errors="coerce").isna()].dropna()
            raise InputError(
                f"The column {name!r} is taken as a model, but holds more than scores: "
                f"{examples(odd.unique(), 3)}. Only `dataset` and `split` may hold names."
            )
        if np.isinf(column.astype(float)).any():
            raise InputError(f"The column {name!r} holds an infinite score. Empty that cell.")
    if not 2 <= scores.shape[1] <= _MOST_MODELS:
        raise InputError(
            f"A table of scores needs a column for each of 2 to {_MOST_MODELS} models, and this "
            f"has {scores.shape[1]:,}."
        )


def _dataset_names(columns: pd.DataFrame) -> pd.Series:
    """Where a name and an id are both given, the id tells data sets of one name apart."""
    if not columns.shape[1]:
        return pd.Series("", index=columns.index)
    if columns.isna().any(axis=None):
        raise InputError("Some lines of the table name no data set. Fill in every line.")
    name, key = columns.iloc[:, 0], columns.iloc[:, -1]
    return name.where(key.groupby(name).transform("nunique") == 1, name + " (" + key + ")")


def _over_datasets(
    scores: pd.DataFrame,
    datasets: pd.Series,
    metric: Metric,
    against: str | None,
    options: CompareOptions,
) -> Comparison:
    groups = scores.groupby(datasets, sort=False)
    within = {}
    if options.test_ratio is not None:
        within = {
            name: list(
                compare_scores(name, own, metric, options.test_ratio, options, against).pairs
            )
            for name, own in groups
            if len(own) > 1
        }
    # Means over different splits could not be compared.
    complete = scores.where(scores.notna().all(axis=1), axis=0)
    means = complete.groupby(datasets, sort=False).mean()
    return compare_datasets(means, metric, options, against, within)


def bare_metric(options: CompareOptions, scores: pd.DataFrame) -> Metric:
    """What is known of scores that evaltrack did not compute."""
    name = options.metric or "score"
    lowest, highest = scores.min(axis=None), scores.max(axis=None)
    known = METRICS.get(re.sub(r"^(test|val|valid|cv)[_/]", "", name.lower()))
    if known is not None and known.higher_is_better and options.lower_is_better:
        raise InputError(f"Higher is better for {name}, so leave out --lower-is-better.")
    if known is not None and known.low <= lowest and highest <= known.high:
        return dataclasses.replace(known, name=name, form="mean")
    is_loss = bool(_LOSS.search(name.lower())) and "neg" not in name.lower()
    higher = not (options.lower_is_better or is_loss)
    if not options.lower_is_better:
        note(
            "Taking higher scores as better; see --lower-is-better."
            if higher
            else f"Taking {name} as a loss."
        )
    is_share = lowest >= 0 and highest <= 1 and (higher or not is_loss)
    return Metric(name, name, higher, 0, 1) if is_share else Metric(name, name, higher)


def model_named(name: str | None, names: list[str]) -> str | None:
    if name is not None and name not in names:
        raise InputError(f"--against names no model here: {name!r}. {suggest(name, names)}")
    return name


def with_report(comparison: Comparison, report: str | None) -> Comparison:
    """Write the report of a comparison that is not logged."""
    if report is None:
        return comparison
    from evaltrack._report.artifacts import comparison_files

    place = dataclasses.replace(comparison.provenance, report_file=report)
    comparison = dataclasses.replace(comparison, provenance=place)
    Path(report).write_bytes(comparison_files(comparison)["report.html"])
    return comparison
