"""Searches that the driver conducts, so that their candidates can keep every worker busy."""

import contextlib
import math
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evaltrack._models import answers
from evaltrack._runners.journal import Journal
from evaltrack._runners.study import Fit, Search, Study
from evaltrack._runners.tuning import Contest

_BUSY_ENOUGH = 0.8
_TASKS_FOR_A_WORKER = 2  # candidates differ in cost, so one each would end unevenly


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
