"""A model's results as tables for people. evaltrack never reads them back."""

import numpy as np
import pandas as pd

from evaltrack._comparison.assessment import Assessment
from evaltrack._metrics.counts import per_class
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.scored import Scored
from evaltrack._spreadsheet import csv_bytes

CURVE = "learning_curve.csv"


def model_sheets(assessment: Assessment) -> dict[str, bytes]:
    record, scored = assessment.record, assessment.scored_rows
    tables = {
        "folds.csv": assessment.cv and _folds(assessment, assessment.cv),
        CURVE: record.curve,
        "active_learning_curve.csv": record.active_curve,
        "tuning.csv": record.tuning and record.tuning.candidates,
        "tuning_folds.csv": record.tuning and record.tuning.choices,
    }
    if scored and scored.rows.has_classes:
        tables["confusion.csv"] = confusion_table(scored)
        tables["classes.csv"] = pd.DataFrame({"label": scored.rows.labels, **per_class(scored)})
        tables["fold_confusions.csv"] = assessment.cv and _fold_confusions(assessment.cv)
    return {name: csv_bytes(table) for name, table in tables.items() if table is not None}


def confusion_table(scored: Scored) -> pd.DataFrame:
    table = pd.DataFrame(scored.confusion(), columns=list(scored.rows.labels))
    table.insert(0, "actual \\ predicted", scored.rows.labels, allow_duplicates=True)
    if (unanswered := scored.unanswered()).any():
        table.insert(table.shape[1], "(no answer)", unanswered, allow_duplicates=True)
    return table


def _folds(assessment: Assessment, cv: CrossValidation) -> pd.DataFrame:
    splits, train = cv.splits, assessment.record.train
    table = pd.DataFrame(
        {
            "repeat": [fold.repeat for fold in splits.folds],
            "fold": [fold.index for fold in splits.folds],
            "train_rows": [splits.train_size(fold) for fold in splits.folds],
            "test_rows": splits.fold_sizes,
            **{name: cv.fold_values(metric) for name, metric in assessment.scoring.metrics.items()},
        }
    )
    return table if train is None else table.join(train.add_prefix("train/"))


def _fold_confusions(cv: CrossValidation) -> pd.DataFrame:
    rows, splits = cv.pooled.rows, cv.splits
    shape = (splits.repeats, splits.folds_per_repeat, len(rows.labels), len(rows.labels))
    places = (*splits.fold_numbers, rows.y_true, cv.pooled.y_pred)
    cells, of_row = np.unique(np.ravel_multi_index(places, shape), return_inverse=True)
    counts = np.bincount(of_row, rows.weights)
    repeat, fold, y_true, predicted = np.unravel_index(cells, shape)
    columns = {"actual": rows.shown(y_true), "predicted": rows.shown(predicted), "count": counts}
    return pd.DataFrame({"repeat": repeat, "fold": fold, **columns})
