"""Real tables and real learners. A study draws its rows from a table, which gives the truth."""

import functools
import itertools
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from calibration_findings import Line, Model, assessment_of, findings, scoring_of
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import ComplementNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scoring import find_metric
from evaltrack._options.study import SplitOptions
from evaltrack._splits.make import make_splits
from evaltrack._splits.table import Splits

ROWS = 400
DESIGNS: dict[str, dict[str, float]] = {
    "5 folds": {"folds": 5},
    "10 folds": {"folds": 10},
    "5×2 folds": {"folds": 5, "repeats": 2},
    "validation": {"validation": 0.25, "held_out": 0.25},
}
Learners = dict[str, Callable[[], Any]]

CLASSIFIERS: Learners = {
    "logistic": lambda: LogisticRegression(solver="liblinear"),
    "full tree": DecisionTreeClassifier,
    "tree of depth 2": lambda: DecisionTreeClassifier(max_depth=2),
    "naive Bayes": GaussianNB,
}
OF_TEXT: Learners = {
    "multinomial Bayes": lambda: MultinomialNB(alpha=0.1),
    "complement Bayes": ComplementNB,
    "tree of depth 8": lambda: DecisionTreeClassifier(max_depth=8),
}
REGRESSORS: Learners = {
    "ridge": Ridge,
    "lasso": lambda: Lasso(0.02),
    "tree of depth 4": lambda: DecisionTreeRegressor(max_depth=4),
}


@dataclass(frozen=True)
class Table:
    file: str
    target: int | str
    metrics: tuple[str, ...]
    learners: Learners
    features: list[Any] | None = None  # None: all the other columns
    reading: dict[str, Any] | None = None


_TWO_CLASSES = ("error_rate", "f1", "roc_auc")
TABLES = {
    "adult": Table(
        "tabular/adult.data",
        14,
        _TWO_CLASSES,
        CLASSIFIERS
        | {"unconverged network": lambda: MLPClassifier((8,), max_iter=5, learning_rate_init=0.02)},
        [0, 4, 5, 6, 7, 9, 10, 11, 12],
        {"header": None, "skipinitialspace": True, "nrows": 6000},
    ),
    "telco": Table(
        "tabular/telco-churn.csv",
        "Churn",
        _TWO_CLASSES,
        CLASSIFIERS | {"forest of 8": lambda: RandomForestClassifier(8)},
        ["tenure", "MonthlyCharges", "Contract", "InternetService", "PaymentMethod", "TechSupport"],
    ),
    "bank": Table(
        "tabular/bank.csv",
        "y",
        _TWO_CLASSES,
        CLASSIFIERS | {"15 neighbours": lambda: KNeighborsClassifier(15)},
        reading={"sep": ";"},
    ),
    "spam": Table(
        "text/spam.csv",
        "v1",
        _TWO_CLASSES,
        OF_TEXT | {"logistic": lambda: LogisticRegression(C=30, solver="liblinear")},
        ["v2"],
        {"encoding": "latin-1"},
    ),
    "bills": Table("text/USCongress.csv", "major", ("error_rate", "f1_macro"), OF_TEXT, ["text"]),
    "power plant": Table(
        "tabular/Folds5x2_pp.xlsx",
        "PE",
        ("rmse", "mae"),
        REGRESSORS
        | {
            "nearly the same lasso": lambda: Lasso(0.021),
            "5 neighbours": lambda: KNeighborsRegressor(algorithm="brute"),
        },
        reading={"engine": "calamine"},
    ),
    "houses": Table(
        "tabular/house-prices.csv",
        "SalePrice",
        ("rmse", "mae", "r2"),
        REGRESSORS | {"forest of 8": lambda: RandomForestRegressor(8)},
        ["OverallQual", "GrLivArea", "YearBuilt", "TotalBsmtSF", "GarageCars", "LotArea"],
    ),
    "wages": Table("CPS1988.csv", "wage", ("rmse", "mae"), REGRESSORS),
}
_TOPICS = 5  # the commonest; the rest are one class


@functools.cache
def population(name: str, path: Path) -> tuple[Any, np.ndarray]:
    """The features, and the classes' codes or the standardised numbers."""
    table = TABLES[name]
    read = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    frame = read(path, **table.reading or {})
    y, x = frame.pop(table.target), frame[table.features or frame.columns]
    if "rmse" in table.metrics:
        y = stats.zscore(y.to_numpy(float))
    else:
        common = y.isin(y.value_counts().index[:_TOPICS])
        y = np.unique(y.astype(str).where(common, "other"), return_inverse=True)[1].astype(np.int32)
    if table.file.startswith("text"):
        return TfidfVectorizer(max_features=1500).fit_transform(x.iloc[:, 0]), y
    numbers = x.select_dtypes("number")
    words = x.drop(columns=numbers.columns)
    dummies = [pd.get_dummies(words).to_numpy(float)] if words.shape[1] else []
    return np.hstack([stats.zscore(numbers.to_numpy(float)), *dummies]), y


def rows_of(y: np.ndarray, classes: int) -> Rows:
    return Rows("y", tuple(map(str, range(classes))), np.arange(classes), y, np.arange(len(y)))


def splits_of(rows: Rows, seed: int, **options: Any) -> Splits:
    x = np.zeros((len(rows), 1))
    dataset = Dataset("drawn", rows, x, x, {}, len(rows), 0, None, {}, {}, "", (), ())
    return make_splits(dataset, SplitOptions(**{"held_out": 0, **options}, seed=seed))


def true_values(y: np.ndarray, answers: np.ndarray) -> dict[str, float]:
    """The metrics of some fits on a whole table, combined as those of folds are.

    `answers` has a line for each fit: numbers, or each class's probability.
    """
    if answers.ndim == 2:
        squares, errors = np.mean((answers - y) ** 2), np.abs(answers - y).mean()
        return {"rmse": np.sqrt(squares), "mae": errors, "r2": 1 - squares / y.var()}
    classes, y_pred = answers.shape[2], answers.argmax(axis=2)
    counts = np.bincount((y * classes + y_pred).ravel(), minlength=classes**2).reshape(classes, -1)
    f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
    found = {"error_rate": np.mean(y_pred != y), "f1": f1[1], "f1_macro": f1.mean()}
    if classes == 2:
        ranks, positives = stats.rankdata(answers[:, :, 1], axis=1), int(y.sum())
        found["roc_auc"] = (ranks[:, y == 1].mean() - (positives + 1) / 2) / (len(y) - positives)
    return found


@dataclass(frozen=True)
class Fits:
    """One study's fits, which do not depend on how they are then tested.

    Beside the designs, "refit" is the fit on all the rows, and "holdout" the validation design's
    final fit.
    """

    rows: Rows
    seed: int  # of the splits
    answers: dict[tuple[str, str], np.ndarray]  # by design and learner, on the tested rows
    truths: dict[tuple[str, str], dict[str, float]]


def fit_study(name: str, path: Path, seed: int, trial: int) -> Fits:
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), trial])
    x, y = population(name, path)
    drawn, classes = rng.integers(len(y), size=ROWS), int(y.max() + 1) * (y.dtype.kind == "i")
    fits = Fits(rows_of(y[drawn], classes), int(rng.integers(2**31)), {}, {})

    @functools.cache  # the first repeat is the design of five folds
    def answer(learner: str, train: tuple[int, ...]) -> np.ndarray:
        model, rows = TABLES[name].learners[learner](), drawn[list(train)]
        if hasattr(model, "random_state"):
            model.random_state = int(rng.integers(2**31))
        model.fit(x[rows], y[rows])
        return model.predict_proba(x) if classes else model.predict(x)

    splits = {design: splits_of(fits.rows, fits.seed, **own) for design, own in DESIGNS.items()}
    plans = {key: [(own.train(f), f.test) for f in own.folds] for key, own in splits.items()}
    plans["holdout"] = [(splits["validation"].training, splits["validation"].held_out)]
    plans["refit"] = [(np.arange(ROWS), np.arange(0))]
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, warnings.catch_warnings(action="ignore"):
        for learner, (design, plan) in itertools.product(TABLES[name].learners, plans.items()):
            answers = np.array([answer(learner, tuple(train)) for train, _ in plan])
            fits.truths[design, learner] = true_values(y, answers)
            tested = [own[drawn[test]] for own, (_, test) in zip(answers, plan, strict=True)]
            fits.answers[design, learner] = np.concatenate(tested)
    return fits


def study_findings(name: str, fits: Fits) -> Iterator[Line]:
    """Of each design and metric. The validation design's final fits make the holdout."""
    learners, rows = TABLES[name].learners, fits.rows

    def predicted(design: str, learner: str) -> Predictions:
        own = fits.answers[design, learner]
        return Predictions(own.argmax(axis=1), own, True) if rows.has_classes else Predictions(own)

    for design, options in DESIGNS.items():
        splits, holds_out = splits_of(rows, fits.seed, **options), "held_out" in options
        for metric in TABLES[name].metrics:
            scoring, models, finals = scoring_of(rows, find_metric(metric)), [], []
            for learner in learners:
                held_out = predicted("holdout", learner) if holds_out else None
                own = assessment_of(
                    splits, scoring, cv=predicted(design, learner), held_out=held_out
                )
                refit = fits.truths["holdout" if holds_out else "refit", learner][metric]
                models.append(Model(learner, own, fits.truths[design, learner][metric], refit))
                finals.append(Model(learner, own, refit, refit))
            yield from ({"design": design, "metric": metric} | x for x in findings(models, "cv"))
            for line in findings(finals, "held_out") if holds_out else ():
                yield {"design": "holdout", "metric": metric} | line
