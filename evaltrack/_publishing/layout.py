"""What each kind of run holds.

A study or a comparison has these files for people to read:

- `report.html`, and its figures as `figures/*.svg`. A model's are named by its place and name, as
  in `confusion-1-logistic.svg`.
- `leaderboard.csv`: The ranking metric on each part, with intervals, unrounded.
- `leaderboard.md`, `leaderboard.tex`: The summary's table. The LaTeX needs no package.
- `disagreements.csv`: The rows on which the two best differ; for regression, the 100 furthest
  apart.

A model has `confusion.svg` or `residuals.svg`, on its out-of-fold or else its held-out rows, and
`learning_curve.svg`. A fold has the same for itself. A tuned model has `tuning.svg`, with each
candidate's score and how often it was chosen. With two classes, costs and scores, a model has
`cost_threshold.svg`.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from evaltrack._analyses.forecast import forecast_of
from evaltrack._comparison.assessment import PARTS, Assessment, Part
from evaltrack._comparison.comparison import Comparison, Entry
from evaltrack._metrics.bootstrap import refit_values
from evaltrack._metrics.counts import per_class
from evaltrack._metrics.curves import by_size
from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._record import formats
from evaltrack._record.record import Record
from evaltrack._report import board_cells, notes
from evaltrack._report.page import report_html
from evaltrack._report.report import Report
from evaltrack._spreadsheet import csv_bytes
from evaltrack._tracking import tags
from evaltrack._tracking.writer import Content
from evaltrack._version import current_versions

MOST_FOLD_RUNS = 50
REPORT = "report.html"
TRACEBACK = "traceback.txt"
Metrics = Iterator[tuple[str, float, int]]
CURVE = "learning_curve.csv"


def _defined(values: Mapping[str, float], prefix: str = "") -> Metrics:
    named = ((prefix + tags.metric_key(key), x) for key, x in values.items())
    return ((key, float(x), 0) for key, x in named if math.isfinite(x))


def _series(key: str, values: Any, steps: Any = None) -> Metrics:
    steps = range(len(values)) if steps is None else steps
    return ((key, float(x), int(n)) for x, n in zip(values, steps, strict=True) if math.isfinite(x))


def fold_content(
    title: str,
    scored: Scored,
    scoring: Scoring,
    train: Mapping[str, float],
    curve: pd.DataFrame | None,
) -> Content:
    from evaltrack._figures.gallery import as_files, fold_charts

    content = Content(
        tags={tags.NOTE: notes.fold_note(title, scored, scoring.metric)},
        metrics=[*_defined(scoring.values(scored)), *_defined(train, "train/")],
        files=as_files(fold_charts(title, scoring.in_order(scored), curve, scoring.metric)),
    )
    if scored.rows.has_classes:
        content.files["confusion.csv"] = csv_bytes(confusion_table(scoring.in_order(scored)))
    if curve is not None:
        content.files[CURVE] = csv_bytes(curve)
    return content


def model_content(
    assessment: Assessment, baseline: Assessment | None, splits_file: bytes
) -> Content:
    from evaltrack._figures.gallery import as_files, model_charts

    record = assessment.record
    content = Content(
        description=notes.model_note(assessment),
        params=_model_params(record),
        metrics=list(_model_metrics(assessment)),
        files={
            formats.SPLITS: splits_file,
            **as_files(model_charts(assessment, baseline, forecast_of(assessment).steps)),
            **formats.record_files(record),
            **model_sheets(assessment),
        },
    )
    content.tags |= _board_tags(assessment)
    if record.held_out is not None and not record.baseline:
        content.tags[tags.LOOKED] = "true"
    return content


def standing_content(comparison: Comparison, entry: Entry) -> Content:
    """A model's scores in one comparison of other tools' runs."""
    assert entry.assessment is not None
    content = Content(
        tags=_board_tags(entry.assessment),
        metrics=list(_model_metrics(entry.assessment)),
        description=notes.standing_note(entry.assessment, comparison),
    )
    for other in comparison.beside:
        if estimate := other.entry(entry.name).estimate(other.ranked_on, other.metric):
            content.metrics += _defined({other.metric.name: estimate.value}, f"{other.ranked_on}/")
    if len(comparison.could_be_best) > 1 and entry.name in comparison.could_be_best:
        content.tags[tags.COULD_BE_BEST] = str(comparison.could_be_best[entry.name]).lower()
    return content


def _board_tags(assessment: Assessment) -> dict[str, str]:
    """A model's line in its leaderboard."""
    parts: list[Part] = ["held_out"] if assessment.cv is None else ["cv", "held_out"]
    scores = (board_cells.score(assessment, part) for part in parts)
    cells = dict(zip((tags.SCORE, tags.HELD_OUT_SCORE), scores, strict=False))
    cells[tags.COLUMNS] = board_cells.columns(assessment.record)
    return {tag: text for tag, text in cells.items() if text}


def failure_content(record: Record) -> Content:
    traceback = record.failure or ""
    return Content(
        description=notes.failure_note(record.name, traceback),
        params=_model_params(record),
        files={TRACEBACK: traceback.encode(errors="replace")},
    )


def _model_params(record: Record) -> dict[str, str]:
    versions = {f"version.{name}": version for name, version in current_versions().items()}
    params = {**record.params, "study.design": record.splits.describe(), **versions}
    if record.spec:
        params["model.spec"] = record.spec
    if record.tuning is not None:
        params["model.tuned"] = record.tuning.candidates["values"][record.tuning.final]
    return params


def _model_metrics(assessment: Assessment) -> Metrics:
    record, cv = assessment.record, assessment.cv
    scoring, metric = assessment.scoring, assessment.scoring.metric
    if cv is not None:
        yield from _defined({name: cv.value(each) for name, each in scoring.metrics.items()}, "cv/")
        if record.splits.design.scores_each_fold:
            yield from _series(f"by_fold/{metric.name}", cv.fold_values(metric))
    yield from ((key, x, 0) for key, x in vars(record.footprint).items() if x is not None)
    if record.train is not None:
        yield from _defined(record.train.mean().to_dict(), "train/")
    for part in ("held_out", "held_out_ensemble"):
        if (scored := getattr(assessment, part)) is not None:
            yield from _defined(scoring.values(scored), f"{part}/")
    for scored_part in PARTS[:3]:
        if estimate := assessment.estimate(scored_part, metric):
            ends = {f"{metric.name}_low": estimate.low, f"{metric.name}_high": estimate.high}
            yield from _defined(ends, f"{scored_part}/")
    yield from _series(f"by_replicate/{metric.name}", refit_values(metric, assessment.bootstrap))
    for curve, lines in ((record.curve, ("test", "train")), (record.active_curve, ("test",))):
        if curve is not None:
            means = by_size(curve).mean().round({"size": 0})
            for line in lines:
                name = line if curve is record.curve else "active"
                yield from _series(f"by_size/{name}/{metric.name}", means[line], means["size"])
    if record.tuning is not None:
        scores = record.tuning.candidates["score"]
        yield from _defined({metric.name: scores[record.tuning.final]}, "tuning/")
        yield from _series(f"tuning/by_candidate/{metric.name}", scores)


def _option_params(options: Mapping[str, Any]) -> dict[str, str]:
    """`mlflow run` logs its own parameters under their plain names."""
    return {f"study.{key}": str(value) for key, value in options.items()}


def unfinished_content(
    options: Mapping[str, Any], command: str | None, view_link: str | None
) -> Content:
    """A study's run until it ends, which it never does if its process is killed outright."""
    note = notes.unfinished_note(command, view_link=view_link)
    return Content(description=note, params=_option_params(options))


def comparison_content(
    report: Report, options: Mapping[str, Any], view_link: str | None = None
) -> Content:
    """What a study's run holds, and a comparison's alike."""
    comparison = report.comparison
    run_ids = [c.run_id for c in comparison.entries if c.run_id]
    content = Content(
        description=notes.study_note(report, view_link),
        tags={
            tags.METRIC: comparison.metric.name,
            tags.COMPARED: ",".join(run_ids[:150]),
        },
        params=_option_params(options),
        files=report.files(),
    )
    content.files[REPORT] = report_html(report).encode()
    content.files["comparison.json"] = report.json(every_metric=False).encode()
    if comparison.models and comparison.models[0].run_id:
        content.tags[tags.BEST] = comparison.models[0].run_id
    return content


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
        tables["confusion.csv"] = confusion_table(assessment.scoring.in_order(scored))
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
