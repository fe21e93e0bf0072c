"""The ways of running a study without evaltrack: `ways.py WAY KIND DATA SPLITS`.

loop           a hand-written MLflow loop, with a child run and a confusion figure for each fold
alone          scikit-learn in one process, with nothing tracked
floor          features once a fold for all models, a process for each core, nothing tracked
full-floor     the floor, also predicting each fold's training rows and the held-out rows
default-floor  the fits and predictions of evaltrack's defaults, with curves and final models
"""

import pickle
import sys
from typing import Any

import joblib
import models
import numpy as np
import pandas as pd
from sklearn import metrics


def scores(actual: Any, predicted: Any) -> dict[str, float]:
    return {
        "error_rate": 1 - metrics.accuracy_score(actual, predicted),
        "f1_macro": metrics.f1_score(actual, predicted, average="macro"),
    }


def fit_and_predict(kind: str, name: str, X: Any, y: Any, train: Any, test: Any) -> Any:
    return models.build(kind, name).fit(X.iloc[train], y[train]).predict(X.iloc[test])


def alone(kind: str, X: Any, y: Any, cuts: list) -> None:
    for name in models.NAMES[kind]:
        for train, test in cuts:
            scores(y[test], fit_and_predict(kind, name, X, y, train, test))


def loop(kind: str, X: Any, y: Any, cuts: list) -> None:
    import matplotlib.pyplot as plt
    import mlflow

    *folds, (training, held_out) = cuts
    mlflow.set_experiment("loop")
    for name in models.NAMES[kind]:
        with mlflow.start_run(run_name=name):
            for number, (train, test) in enumerate(folds):
                with mlflow.start_run(run_name=f"fold {number}", nested=True):
                    predicted = fit_and_predict(kind, name, X, y, train, test)
                    mlflow.log_metrics(scores(y[test], predicted))
                    shown = metrics.ConfusionMatrixDisplay.from_predictions(y[test], predicted)
                    mlflow.log_figure(shown.figure_, "confusion.png")
                    plt.close(shown.figure_)
            predicted = fit_and_predict(kind, name, X, y, training, held_out)
            mlflow.log_metrics(scores(y[held_out], predicted))


def floor(kind: str, X: Any, y: Any, cuts: list, full: bool = False) -> None:
    held_out = cuts[-1][1]

    def one(train: Any, test: Any) -> list:
        pipelines = [models.build(kind, name) for name in models.NAMES[kind]]
        features = pipelines[0][0]
        fitted = features.fit_transform(X.iloc[train])
        asked = [features.transform(X.iloc[test])]
        if full and len(test) != len(held_out):
            asked += [fitted, features.transform(X.iloc[held_out])]
        estimators = [pipeline[-1].fit(fitted, y[train]) for pipeline in pipelines]
        return [scores(y[test], list(map(each.predict, asked))[0]) for each in estimators]  # noqa: RUF015

    joblib.Parallel(-1)(joblib.delayed(one)(*cut) for cut in reversed(cuts))


def answers(estimator: Any, features: Any) -> Any:
    """Its scores are needed anyway, and the classes follow from them."""
    scores = (getattr(estimator, "predict_proba", None) or estimator.decision_function)(features)
    return estimator.classes_[scores.argmax(axis=1) if scores.ndim > 1 else (scores > 0) * 1]


def default_floor(kind: str, X: Any, y: Any, cuts: list, sizes: list[int]) -> None:
    *folds, (training, held_out) = cuts

    def one(seen: Any, *parts: Any, is_kept: bool = False) -> Any:
        pipelines = [models.build(kind, name) for name in models.NAMES[kind]]
        features = pipelines[0][0]
        fitted = features.fit_transform(X.iloc[seen])
        asked = [fitted if rows is seen else features.transform(X.iloc[rows]) for rows in parts]
        estimators = [pipeline[-1].fit(fitted, y[seen]) for pipeline in pipelines]
        found = [
            metrics.accuracy_score(y[rows], answers(estimator, own))
            for estimator in estimators
            for rows, own in zip(parts, asked, strict=True)
        ]
        return found, is_kept and pickle.dumps((features, estimators))

    fit = joblib.delayed(one)
    jobs = [fit(training, held_out, is_kept=True)]
    for train, test in folds:
        jobs.append(fit(train, train, test, held_out))
        order = mixed(train, y)
        jobs += [fit(np.sort(order[:size]), train, test) for size in reversed(sizes)]
    joblib.Parallel(-1, batch_size=1)(jobs)


def mixed(rows: Any, y: Any) -> Any:
    """In a random order whose every beginning has each class, and about its share."""
    shuffled = pd.Series(y[rows], rows).sample(frac=1, random_state=0)
    classes = shuffled.groupby(shuffled)
    return (classes.cumcount() / classes.transform("size")).sort_values(kind="stable").index.values


def main(way: str, kind: str, data: str, splits: str) -> None:
    X = pd.read_csv(data)
    y = X.pop("y").to_numpy()
    cuts, sizes = joblib.load(splits)
    if way == "default-floor":
        default_floor(kind, X, y, cuts, sizes)
    elif way == "full-floor":
        floor(kind, X, y, cuts, full=True)
    else:
        {"loop": loop, "alone": alone, "floor": floor}[way](kind, X, y, cuts)


if __name__ == "__main__":
    main(*sys.argv[1:])
