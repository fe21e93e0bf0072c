"""A task: the fits that share one training set and their first step. This runs in a worker."""

import dataclasses
import math
import pickle
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from evaltrack._metrics.predictions import Predictions, closest_calls_first
from evaltrack._metrics.scored import Scored
from evaltrack._models import answers
from evaltrack._models.credentials import acquired_secrets, pickled_without, variables_for
from evaltrack._models.model import Model
from evaltrack._runners import tuning
from evaltrack._runners.failures import Failure, explained
from evaltrack._runners.study import Fit, FitResult, Search, Study
from evaltrack._runners.training import Fitted, TrainingSet
from evaltrack._runners.tuning import Trials, run_trials

# A fit's candidate, or the search that chose it. None: search for it.
CandidateChoice = int | Search | None
Task = tuple[tuple[Fit, CandidateChoice], ...] | Trials
TaskOutcome = list[tuple[Fit, Failure | None]]  # each fit with its failure, if any
Keep = Callable[[str, bytes], None]
Point = tuple[float, ...]


def run_task(study: Study, task: Task, keep: Keep) -> TaskOutcome:
    """Each result goes to `keep` as soon as it exists."""
    if isinstance(task, Trials):
        run_trials(study, task, keep)
        return []
    first = task[0][0]
    training = TrainingSet(
        study, study.training_rows(first), first.purpose in ("final", "bootstrap")
    )
    report: TaskOutcome = []
    for fit, choice in task:
        try:
            with answers.configured(study.config):
                result, fitted = _run_fit(training, fit, choice)
        except (Exception, SystemExit) as error:
            report.append((fit, explained(error, study.models[fit.model], study.dataset)))
            continue
        if fitted is not None and fitted.steps and fit.purpose == study.keeps:
            keep(fit.model_key, _pickled(fitted, study, fit))
        if fitted is not None and fitted.seconds is not None:
            result = _timed(training, fit, fitted, result)
        keep(fit.key, pickle.dumps(result))
        report.append((fit, None))
    return report


def _timed(training: TrainingSet, fit: Fit, fitted: Fitted, result: FitResult) -> FitResult:
    """After all else, so that the further call changes nothing in a model that keeps state."""
    study, result = training.study, dataclasses.replace(result, fit_seconds=fitted.seconds)
    if (fit.purpose, fit.number) != ("cv" if study.splits.folds else "final", 0):
        return result
    with answers.configured(study.config), warnings.catch_warnings(action="ignore"):
        seconds = training.predict_seconds(fitted)
    encoding = study.encoding_seconds if study.models[fit.model].encoded else 0
    return dataclasses.replace(result, predict_seconds=seconds, encoding_seconds=encoding)


def _pickled(fitted: Fitted, study: Study, fit: Fit) -> bytes:
    """Empty if the model cannot be pickled, which costs it only its saving."""
    steps = [s if isinstance(s, int) else answers.Configured(s, study.config) for s in fitted.steps]
    try:
        model, harmless = study.models[fit.model], {*study.dataset.kinds, *study.splits.rows.labels}
        acquired = {} if model.is_built_in else acquired_secrets(steps, harmless)
        secrets = model.secrets | {k: v for k, v in acquired.items() if k not in model.secrets}
        return pickled_without(variables_for(secrets, model.config), steps)
    except Exception:
        return b""


def _run_fit(
    training: TrainingSet, fit: Fit, choice: CandidateChoice
) -> tuple[FitResult, Fitted | None]:
    model = training.study.models[fit.model]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        choice = tuning.search(training, fit) if choice is None else choice
        search, chosen = (None, choice) if isinstance(choice, int) else (choice, choice.chosen)
        if fit.purpose == "curve":
            point, _ = curve_point(training, model, chosen, fit.number)
            return FitResult(points=(point,)), None
        if fit.purpose == "active":
            return active_curve(training, model, chosen, fit.number), None
        if fit.purpose == "out_of_bag":
            rows = training.study.left_out_of(fit.number)
            predicted = training.fit_or_constant(model, chosen).predict(rows) if len(rows) else None
            return FitResult(test=predicted), None
        test = _test_rows(training.study, fit)
        warnings.simplefilter("always", ConvergenceWarning)
        fitted = training.fit_or_constant(model, chosen)
        return _scored(training, fit, fitted, test, search, converged=not caught), fitted


def _test_rows(study: Study, fit: Fit) -> np.ndarray | None:
    if fit.purpose in ("final", "bootstrap"):
        return None
    return (study.splits.folds if fit.purpose == "cv" else study.curve_folds)[fit.number].test


def _scored(
    training: TrainingSet,
    fit: Fit,
    fitted: Fitted,
    test: np.ndarray | None,
    search: Search | None,
    converged: bool,
) -> FitResult:
    study, splits = training.study, training.study.splits
    on_test = None if test is None else fitted.predict(test)
    votes = fit.purpose == "cv" and len(splits.folds) > 1
    on_held_out = None
    if study.scores_held_out and (votes or test is None):
        on_held_out = fitted.predict(splits.held_out)
    train = None
    if test is not None or (fit.purpose == "final" and not splits.folds):
        train = study.scoring.values(
            Scored(splits.rows[training.rows], fitted.predict(training.rows))
        )
    on_training = (
        fitted.predict(training.rows) if fit.purpose == "final" and study.out_of_bag else None
    )
    threshold = fitted.deciding.threshold
    return FitResult(
        *(on_test, on_held_out, train, on_training),
        search=search,
        converged=converged,
        threshold=threshold.value if threshold and threshold.tuned else None,
        fell_short=fitted.deciding.fell_short,
    )


def curve_point(
    seen: TrainingSet, model: Model, choice: int, number: int
) -> tuple[Point, Predictions | None]:
    """The point, and the predictions for all the fold's training rows."""
    study = seen.study
    fold = study.curve_folds[number]
    train = study.splits.train(fold)
    gap = (len(seen.rows), math.nan, math.nan, math.nan)
    try:
        fitted = seen.fit(model, choice)
        on_train, on_test = fitted.predict(train), fitted.predict(fold.test)
    except Exception:  # a size too small for the model leaves a gap
        return gap, None
    if fitted.deciding.fell_short:
        return gap, on_train
    on_seen = on_train[np.searchsorted(train, seen.rows)]
    scores = map(study.score, (on_train, on_seen, on_test), (train, seen.rows, fold.test))
    return (len(seen.rows), *scores), on_train


def active_curve(whole: TrainingSet, model: Model, choice: int, number: int) -> FitResult:
    """Grow by the training rows with the smallest margin between their two best classes."""
    study, points = whole.study, []
    queue = study.curve_order(number)
    taken = queue[:0]
    for size in study.curve_sizes(number):
        count = size - len(taken)
        taken, queue = np.concatenate([taken, queue[:count]]), queue[count:]
        point, on_train = curve_point(TrainingSet(study, np.sort(taken)), model, choice, number)
        points.append(point)
        if on_train is not None and on_train.y_score is not None:
            queue = queue[closest_calls_first(on_train.y_score[np.searchsorted(whole.rows, queue)])]
    return FitResult(points=tuple(points))
