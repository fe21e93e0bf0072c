"""Choose among a model's candidates, never on the rows that will score the choice."""

import contextlib
import dataclasses
import math
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from evaltrack._metrics.folds import CrossValidation
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring
from evaltrack._models import answers
from evaltrack._models.model import Model
from evaltrack._record.record import Searched
from evaltrack._runners.journal import Journal
from evaltrack._runners.racing import Race, Tried, best_of
from evaltrack._runners.study import INNER_FOLDS, Fit, Search, Study
from evaltrack._runners.training import TrainingSet
from evaltrack._splits.designs import KFold
from evaltrack._splits.structure import random_stream
from evaltrack._splits.table import Splits

OUTER = -1  # among the numbers of the inner folds: the fit's own fold
_BUSY_ENOUGH = 0.8
_TASKS_FOR_A_WORKER = 2  # candidates differ in cost, so one each would end unevenly


class Contest:
    """One fit's search. It names the trials that it needs, wherever they are then run."""

    def __init__(self, study: Study, fit: Fit) -> None:
        self.study, self.fit, self.model = study, fit, study.models[fit.model]
        self.rows = study.training_rows(fit)
        self.tried: Tried = {}
        self._everyone = range(len(self.model.candidates))
        self._inner = None if study.splits.design.tunes_on_test_rows else self._inner_splits()
        self._race = None
        if self.model.raced and self._inner:
            self._race = Race(self._inner, study.scoring.metric, len(self._everyone), self.tried)

    def _inner_splits(self) -> Splits:
        study = self.study
        count = min(INNER_FOLDS, study.structure.most_folds(self.rows))
        if count < 2:
            raise ValueError("A training set has too few rows, groups or times for inner folds.")
        rng = random_stream(study.seed, "inner", self.fit.number)
        folds = study.structure.folds(self.rows, count, rng)
        return dataclasses.replace(study.splits, design=KFold(), folds=tuple(folds))

    @property
    def _folds(self) -> list[int]:
        inner = range(len(self._inner.folds) if self._inner else 0)
        return [*[OUTER] * (self.fit.purpose == "cv"), *inner]

    def wanted(self) -> dict[int, list[int]]:
        """By fold, the candidates that can be tried now. Empty once the search is over."""
        if self._race:
            return self._race.wanted()
        untried = {n: [c for c in self._everyone if (n, c) not in self.tried] for n in self._folds}
        return {fold: choices for fold, choices in untried.items() if choices}

    @property
    def is_hopeless(self) -> bool:
        """One candidate may fail, but not all of them."""
        if self._race:
            return not self._race.starters
        return any(
            all(self.tried.get((fold, choice), True) is None for choice in self._everyone)
            for fold in self._folds
        )

    def run(
        self, fold: int, choices: Sequence[int], outer: TrainingSet | None = None
    ) -> BaseException | None:
        """Try them on one fold, where they share their leading steps. Gives the last failure."""
        study, failure = self.study, None
        if fold == OUTER or self._inner is None:
            training = outer or TrainingSet(study, self.rows)
            test = study.splits.folds[self.fit.number].test
        else:
            inner = self._inner.folds[fold]
            training, test = TrainingSet(study, inner.train(self.rows)), inner.test
        for choice in choices:
            try:
                predicted = training.fit_or_constant(self.model, choice).predict(test)
                kept = predicted if study.scoring.metric.needs else Predictions(predicted.y_pred)
                self.tried[fold, choice] = kept
            except (Exception, SystemExit) as error:
                self.tried[fold, choice], failure = None, error
        return failure

    def outcome(self) -> Search:
        scoring = self.study.scoring
        if self._race:
            scores, folds_run = self._race.scores(), self._race.folds_run()
            return Search(self._race.winner, scores, [], folds_run)
        by_fold = {n: [self.tried[n, choice] for choice in self._everyone] for n in self._folds}
        on_test = by_fold.pop(OUTER, [])
        if self._inner is None:
            scores = candidate_scores(self.study.splits, [on_test], scoring)
        else:
            scores = candidate_scores(self._inner, list(by_fold.values()), scoring)
        return Search(best_of(scores, scoring.metric), scores, on_test)


def search(training: TrainingSet, fit: Fit) -> Search:
    """The whole search, in this process."""
    contest = Contest(training.study, fit)
    while wanted := contest.wanted():
        for fold, choices in wanted.items():
            failure = contest.run(fold, choices, training)
            if failure and contest.is_hopeless:
                raise failure
    return contest.outcome()


def candidate_scores(
    splits: Splits, by_fold: Sequence[Sequence[Any]], scoring: Scoring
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


class Trials(NamedTuple):
    """A task: some candidates of one search, on one of its folds."""

    fit: Fit
    fold: int
    choices: tuple[int, ...]


def _key(fit: Fit, fold: int, choice: int) -> str:
    return f"{fit.key}.trial.{fold}.{choice}"


def run_trials(study: Study, task: Trials, keep: Callable[[str, bytes], None]) -> None:
    contest = Contest(study, task.fit)
    with answers.configured(study.config), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        contest.run(task.fold, task.choices)
    for (fold, choice), predicted in contest.tried.items():
        keep(_key(task.fit, fold, choice), pickle.dumps(predicted))


def would_idle(searches: int, workers: int) -> bool:
    """Whether workers would wait, if each search were one task."""
    return searches < _BUSY_ENOUGH * math.ceil(searches / workers) * workers


class SharedSearches:
    """Searches that the driver conducts, so that their candidates keep every worker busy."""

    def __init__(self, study: Study, journal: Journal, fits: Sequence[Fit], workers: int) -> None:
        self._journal, self._workers = journal, workers
        self.contests: dict[Fit, Contest] = {}
        for fit in fits:
            with contextlib.suppress(ValueError):  # a worker will meet it again, and report it
                self.contests[fit] = Contest(study, fit)

    def next_tasks(self) -> list[Trials]:
        """Empty once all the searches are over."""
        kept = self._journal.kept()
        batches = [each for contest in self.contests.values() for each in self._due(contest, kept)]
        trials = sum(len(batch.choices) for batch in batches)
        longest = max(1, trials // (_TASKS_FOR_A_WORKER * self._workers))
        return [
            batch._replace(choices=batch.choices[start : start + longest])
            for batch in batches
            for start in range(0, len(batch.choices), longest)
        ]

    def _due(self, contest: Contest, kept: set[str]) -> Iterator[Trials]:
        """Takes in the trials that have finished, in this attempt or before a resume."""
        fit, candidates = contest.fit, contest.model.candidates
        while finished := {
            (fold, choice): key
            for fold, choices in contest.wanted().items()
            for choice in choices
            if (key := _key(fit, fold, choice)) in kept
        }:
            contest.tried.update(
                {t: pickle.loads(self._journal.get(k)) for t, k in finished.items()}
            )
        if not contest.is_hopeless:
            for fold, choices in contest.wanted().items():
                # Neighbours land in one task, and there they share their leading steps.
                yield Trials(
                    fit, fold, tuple(sorted(choices, key=lambda c: candidates[c].step_keys))
                )

    def outcomes(self) -> list[tuple[Fit, Search | None]]:
        """None where every candidate failed: a worker then searches again, to say why."""
        return [
            (fit, None if contest.is_hopeless else contest.outcome())
            for fit, contest in self.contests.items()
        ]
