"""A record as the files of a model run, and back."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._errors import Notice
from evaltrack._metrics.scoring import Scoring
from evaltrack._record import parquet
from evaltrack._record.assessment import Assessment
from evaltrack._record.record import FORMAT, DataFacts, Origin, Record, Tuning
from evaltrack._splits.table import Splits
from evaltrack._spreadsheet import csv_bytes

FACTS = "record.json"
SPLITS = "splits.parquet"
PREDICTIONS = "predictions.parquet"
CURVE = "learning_curve.csv"

Fetch = Callable[[str], Path]


def record_files(assessment: Assessment) -> dict[str, bytes]:
    """Everything but the splits, which a study's models share, and the figures."""
    record = assessment.record
    files = {
        FACTS: json.dumps(_facts(record), indent=1, ensure_ascii=False, allow_nan=False).encode(),
        PREDICTIONS: parquet.write_predictions(record),
    }
    tables = {
        "folds.csv": fold_table(assessment),
        CURVE: record.curve,
        "active_learning_curve.csv": record.active_curve,
        "tuning.csv": record.tuning and record.tuning.candidates,
        "tuning_folds.csv": record.tuning and record.tuning.choices,
    }
    rows, labels = assessment.scored_rows, record.scoring.labels
    if labels and rows is not None:
        tables["confusion.csv"] = confusion_table(rows.confusion(), labels)
        tables["classes.csv"] = pd.DataFrame({"label": labels, **rows.per_class()})
        tables["fold_confusions.csv"] = _fold_confusions(assessment)
    return files | {name: csv_bytes(table) for name, table in tables.items() if table is not None}


def confusion_table(counts: np.ndarray, labels: tuple[str, ...]) -> pd.DataFrame:
    table = pd.DataFrame(counts, columns=list(labels))
    table.insert(0, "actual \\ predicted", labels, allow_duplicates=True)
    return table


def fold_table(assessment: Assessment) -> pd.DataFrame | None:
    cv, record = assessment.cv, assessment.record
    if cv is None:
        return None
    splits = record.splits
    table = pd.DataFrame(
        {
            "repeat": [fold.repeat for fold in splits.folds],
            "fold": [fold.index for fold in splits.folds],
            "train_rows": [splits.train_size(fold) for fold in splits.folds],
            "test_rows": np.diff(splits.fold_bounds),
            **{name: cv.fold_values(metric) for name, metric in cv.scoring.metrics.items()},
        }
    )
    return table if record.train is None else table.join(record.train.add_prefix("train/"))


def _fold_confusions(assessment: Assessment) -> pd.DataFrame | None:
    cv, splits = assessment.cv, assessment.record.splits
    if cv is None:
        return None
    labels = np.array(splits.target.labels, object)
    shape = (splits.repeats, splits.folds_per_repeat, len(labels), len(labels))
    number = np.repeat(np.arange(len(splits.folds)), np.diff(splits.fold_bounds))
    cells = (number * len(labels) + cv.actual) * len(labels) + cv.predicted.values
    cells, counts = np.unique(cells, return_counts=True)
    repeat, fold, actual, predicted = np.unravel_index(cells, shape)
    return pd.DataFrame(
        {
            "repeat": repeat,
            "fold": fold,
            "actual": labels[actual],
            "predicted": labels[predicted],
            "count": counts,
        }
    )


def _plain(table: pd.DataFrame | None) -> dict[str, list[Any]] | None:
    """A table as JSON holds it, to the last digit."""
    if table is None:
        return None
    cells = table.astype(object).where(table.notna(), None)
    return {str(name): column.tolist() for name, column in cells.items()}


def _table(columns: dict[str, list[Any]] | None) -> pd.DataFrame | None:
    if columns is None:
        return None
    return pd.DataFrame(
        {name: [np.nan if x is None else x for x in cells] for name, cells in columns.items()}
    )


def _facts(record: Record) -> dict[str, Any]:
    splits, scoring, tuning = record.splits, record.scoring, record.tuning
    predicted = record.cv or record.held_out
    score_kind = None
    if predicted is not None and predicted.scores is not None:
        score_kind = "probabilities" if predicted.probabilities else "margins"
    return {
        "format": FORMAT,
        "name": record.name,
        "spec": record.spec,
        "config": record.config,
        "baseline": record.baseline,
        "params": record.params,
        "task": splits.target.task,
        "target": splits.target.name,
        "labels": scoring.labels,
        "positive": None if scoring.positive is None else scoring.labels[scoring.positive],
        "metric": scoring.metric_name,
        "costs": None if scoring.costs is None else scoring.costs.tolist(),
        "decide": "min-cost" if scoring.min_cost else None,
        "scores": score_kind,
        "sealed": record.sealed,
        "splits": {name: getattr(splits, name) for name in ("design", "stratified", "test_file")},
        "options": record.options,
        "data": dataclasses.asdict(record.data),
        "warnings": [dataclasses.asdict(notice) for notice in record.notices],
        "train": _plain(record.train),
        "curve": _plain(record.curve),
        "active_curve": _plain(record.active_curve),
        "tuning": tuning
        and {
            "final": tuning.final,
            "candidates": _plain(tuning.candidates),
            "choices": _plain(tuning.choices),
        },
    }


def read_facts(fetch: Fetch) -> dict[str, Any]:
    return dict(json.loads(fetch(FACTS).read_bytes()))


def read_record(facts: dict[str, Any], splits: Splits, fetch: Fetch, origin: Origin) -> Record:
    labels, tuning = tuple(facts["labels"]), facts["tuning"]
    scoring = Scoring(
        labels,
        facts["metric"],
        None if facts["positive"] is None else labels.index(facts["positive"]),
        None if facts["costs"] is None else np.array(facts["costs"], float),
        facts["decide"] == "min-cost",
    )
    return Record(
        **{key: facts[key] for key in ("name", "spec", "config", "baseline", "params", "sealed")},
        splits=splits,
        scoring=scoring,
        data=DataFacts(**facts["data"]),
        options=facts["options"],
        notices=tuple(Notice(**notice) for notice in facts["warnings"]),
        train=_table(facts["train"]),
        curve=_table(facts["curve"]),
        active_curve=_table(facts["active_curve"]),
        tuning=tuning
        and Tuning(_table(tuning["candidates"]), tuning["final"], _table(tuning["choices"])),
        origin=origin,
        **parquet.read_predictions(fetch(PREDICTIONS), splits, facts["scores"] == "probabilities"),
    )
