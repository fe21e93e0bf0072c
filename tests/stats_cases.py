"""Seeded predictions, plain references for the metrics, and records made without a tracker."""

import warnings

import numpy as np
from scipy import special
from sklearn import metrics as sk

from evaltrack._comparison.assessment import Assessment
from evaltrack._comparison.intervals import interval_on_rows
from evaltrack._comparison.of_records import compare_records
from evaltrack._data.rows import Rows
from evaltrack._metrics.estimate import Estimate, within_range
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._metrics.table import built_in_metrics
from evaltrack._options.groups import VerdictOptions
from evaltrack._record.record import DataFacts, Record
from evaltrack._report.report import Report
from evaltrack._splits.make import DESIGNS
from evaltrack._splits.structure import Fold, Structure, dealt_folds
from evaltrack._splits.table import Splits


def rows_of(actual, classes, **known):
    labels = tuple(map(str, range(classes)))
    return Rows("y", labels, np.arange(classes), actual, np.arange(len(actual)), **known)


def scored_of(actual, predicted, classes, **known):
    return Scored(rows_of(actual, classes, **known), predicted)


def scoring_for(classes, metric=None, costs=None):
    metric = built_in_metrics()[metric or ("error_rate" if classes else "rmse")]
    return Scoring.of(rows_of(np.zeros(1), classes), metric, 1 if classes == 2 else None, costs)


def guesses(rng, actual, classes, skill=1.0, scores="probabilities"):
    margins = rng.normal(size=(len(actual), classes)) + skill * np.eye(classes)[actual]
    if scores == "tied":
        margins = margins.round()
    predicted = margins.argmax(axis=1)
    if scores in ("margins", "none"):
        return Predictions(predicted, margins if scores == "margins" else None)
    return Predictions(predicted, special.softmax(margins, axis=1), True)


def reference(name, actual, predicted, scoring, weights=None, labels=None):
    """scikit-learn's value, or NaN where the metric is undefined."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if "accuracy" in scoring.metrics:
            return _of_classes(name, actual, predicted, scoring, weights, labels)
        return _of_numbers(name, actual, predicted.y_pred, weights)


def _of_numbers(name, y, predicted, weights):
    counted = slice(None) if weights is None else weights > 0
    if name in ("r2", "correlation") and not np.ptp(y[counted]):
        return np.nan
    if name == "correlation":
        table = np.cov(y - y[0], predicted - predicted[0], aweights=weights)
        return (
            table[0, 1] / np.sqrt(table.diagonal()).prod() if np.ptp(predicted[counted]) else np.nan
        )
    function = {
        "mse": sk.mean_squared_error,
        "rmse": sk.root_mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
    }[name]
    return function(y, predicted, sample_weight=weights)


def _of_classes(name, y, predicted, scoring, weights, labels):
    y_pred, scores = predicted.y_pred, predicted.y_score
    classes = 0 if scores is None else scores.shape[1]
    counted = slice(None) if weights is None else weights > 0
    occurring, appearing = np.unique(y[counted]), np.union1d(y[counted], y_pred[counted])
    weighted = {"sample_weight": weights}
    if name in ("roc_auc", "average_precision"):
        if scores is None or len(occurring) < 2:
            return np.nan
        function = sk.roc_auc_score if name == "roc_auc" else sk.average_precision_score
        ranked = [1] if classes == 2 else occurring
        return np.mean([function(y == code, scores[:, code], **weighted) for code in ranked])
    if name in ("log_loss", "brier") and not predicted.probabilities:
        return np.nan
    if name == "log_loss":
        return sk.log_loss(y, scores, labels=range(classes), **weighted)
    if name == "brier":
        if classes == 2:
            return sk.brier_score_loss(y == 1, scores[:, 1], pos_label=True, **weighted)
        return np.average(((scores - np.eye(classes)[y]) ** 2).sum(axis=1), weights=weights)
    if name == "cost":
        return np.average(scoring.costs[y, y_pred], weights=weights)
    if name == "mcc" and len(occurring) < 2:
        return np.nan
    stem, _, average = name.partition("_")
    if stem in ("precision", "recall", "f1"):
        if not average and 1 not in (occurring if stem == "recall" else appearing):
            return np.nan
        function = getattr(sk, f"{stem}_score")
        labels = appearing if labels is None else labels
        return function(y, y_pred, labels=labels, average=average or "binary", **weighted)
    if name == "balanced_accuracy" and labels is not None:
        return sk.recall_score(y, y_pred, labels=labels, average="macro", **weighted)
    function = {
        "error_rate": sk.zero_one_loss,
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "kappa": sk.cohen_kappa_score,
        "mcc": sk.matthews_corrcoef,
    }[name]
    return function(y, y_pred, **weighted)


def splits_of(actual, classes, folds, repeats=1, groups=None, **known):
    """`folds` is a number, "loo", "validation", or 0 to hold out the second half."""
    rows = np.arange(len(actual))
    structure = Structure(actual if classes else np.zeros_like(rows), groups)
    later = rows >= len(rows) // 2
    if folds == "loo":
        design, made = "loo", dealt_folds(rows, rows if groups is None else groups)
    elif folds == "validation":
        design, made = "validation", [Fold(0, 0, rows[later])]
    elif folds == 0:
        design, made = "holdout", []
    else:
        rng = np.random.default_rng(0)
        design = "k-fold"
        made = [fold for r in range(repeats) for fold in structure.folds(rows, folds, rng, r)]
    known = rows_of(actual, classes, groups=groups, **known)
    return Splits(DESIGNS[design], known, later & (folds == 0), tuple(made))


def targets_of(splits):
    """The targets that a model's predictions follow."""
    return splits.rows.y_true[splits.tested if splits.folds else splits.held_out]


def assessed(name, splits, scoring, predicted, baseline=False, roles=None, test=None, **parts):
    parts["cv" if splits.folds else "held_out"] = predicted
    facts = DataFacts("data", None, "", {}, {}, roles or {})
    return Assessment(
        Record(
            name=name,
            config=name,
            baseline=baseline,
            splits=splits,
            scoring=scoring,
            data=facts,
            options={},
            **parts,
        ),
        test=test,
    )


def compared(splits, metric, predictions, baselines=(), roles=None, test=None, **options):
    """The JSON document for predictions by name."""
    scoring = scoring_for(len(splits.rows.labels), metric)
    assessments = [
        assessed(name, splits, scoring, predicted, name in baselines, roles, test)
        for name, predicted in predictions.items()
    ]
    return Report(compare_records(assessments, VerdictOptions(**options))).document(
        every_metric=False
    )


def estimate_on_rows(metric, scored):
    value = metric.value(scored)
    return Estimate(value, *within_range(metric, value, *interval_on_rows(scored, metric, value)))


def fold_starts(splits):
    return np.cumsum(splits.fold_sizes) - splits.fold_sizes


def wrong_on(actual, rows):
    """Two-class predictions that miss exactly these rows."""
    predicted = actual.copy()
    predicted[rows] = 1 - predicted[rows]
    return Predictions(predicted)
