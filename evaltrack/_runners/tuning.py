"""Choose among a model's candidates, never on the rows that will score the choice."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring
from evaltrack._models.model import Model
from evaltrack._record.record import Searched
from evaltrack._runners.study import INNER_FOLDS, Search, Study
from evaltrack._runners.training import TrainingSet
from evaltrack._splits.designs.k_fold import KFold
from evaltrack._splits.structure import random_stream
from evaltrack._splits.table import Splits


def search(training: TrainingSet, model: Model, number: int, test: np.ndarray | None) -> Search:
    """Choose by inner folds, or by the validation rows. `test` also scores every candidate."""
    study = training.study
    on_test = [] if test is None else _try_each(training, model, test)
    if study.splits.design.tunes_on_test_rows:
        scores = candidate_scores(study.splits, [on_test], study.scoring)
    else:
        scores = _inner_scores(study, training.rows, model, number)
    return Search(best_of(scores, study.scoring), scores, on_test)


def _inner_scores(study: Study, rows: np.ndarray, model: Model, number: int) -> list[float]:
    count = min(INNER_FOLDS, study.structure.most_folds(rows))
    if count < 2:
        raise ValueError("A training set has too few rows, groups or times for inner folds.")
    folds = study.structure.folds(rows, count, random_stream(study.seed, "inner", number))
    by_fold = [_try_each(TrainingSet(study, fold.train(rows)), model, fold.test) for fold in folds]
    inner = dataclasses.replace(study.splits, design=KFold(), folds=tuple(folds))
    return candidate_scores(inner, by_fold, study.scoring)


def _try_each(training: TrainingSet, model: Model, test: np.ndarray) -> list[Predictions | None]:
    """Each candidate's predictions. One may fail, but not all of them."""
    results: list[Predictions | None] = []
    for choice in range(len(model.candidates)):
        try:
            said = training.fit_or_constant(model, choice).predict(test)
            results.append(
                said if training.study.scoring.metric.needs else Predictions(said.values)
            )
        except Exception:
            if choice == len(model.candidates) - 1 and not any(results):
                raise
            results.append(None)
    return results


def candidate_scores(
    splits: Splits, by_fold: Sequence[Sequence[Predictions | None]], scoring: Scoring
) -> list[float]:
    """Each candidate's cross-validated score; NaN if it failed on any fold."""
    return [
        CrossValidation(splits, joined(folds)).value(scoring.metric) if all(folds) else math.nan
        for folds in zip(*by_fold, strict=True)
    ]


def searched(model: Model) -> tuple[Searched, ...]:
    """Where each candidate lies along each argument, if the model has ranges."""
    settings = [candidate.setting for candidate in model.candidates]
    return tuple(
        Searched(
            name,
            [setting[name].value if name in setting else None for setting in settings],
            any(setting[name].log for setting in settings if name in setting),
        )
        for name in dict.fromkeys(name for setting in settings for name in setting)
    )


def best_of(scores: Sequence[float], scoring: Scoring) -> int:
    """Ties go to the candidate that is listed first, as does a metric that none has."""
    utility = [float(f"{scoring.metric.sign * score:.12g}") for score in scores]
    return int(np.nan_to_num(utility, nan=-np.inf).argmax())
