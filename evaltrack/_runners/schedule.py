"""Run what is left of a study, and say when a fold or a model is complete."""

import collections
import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from evaltrack._runners import plan
from evaltrack._runners.failures import Failure, explained
from evaltrack._runners.journal import Journal
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.study import Fit, Study
from evaltrack._runners.task import CandidateChoice, Task, TaskOutcome
from evaltrack._runners.tuning import SharedSearches, Trials, would_idle
from evaltrack._runners.workers import Workers


@dataclass(frozen=True)
class Complete:
    """A model's fold with its curve; or, with no fold, the model itself."""

    model_fits: ModelFits
    fold: int | None = None
    failure: Failure | None = None


class Schedule:
    """The fits that a study still needs, but for the models numbered in `without`."""

    def __init__(
        self, study: Study, journal: Journal, workers: Workers, without: Container[int] = ()
    ) -> None:
        self._study, self._journal, self._workers = study, journal, workers
        numbers = range(len(study.models))
        self._model_fits = [ModelFits(study, journal, n) for n in numbers]
        fits = [fit for n in numbers if n not in without for fit in plan.fits_of(study, n)]
        kept = journal.kept()
        self._done = [fit for fit in fits if fit.key in kept]
        self._missing = [fit for fit in fits if fit.key not in kept]
        self._open = collections.Counter(unit for fit in fits for unit in self._units(fit))
        self._failed: set[int] = set()
        self._trials: collections.Counter[Fit] = collections.Counter()  # that were ticked off
        self.total = sum(plan.weight(study, fit) for fit in fits)
        self.already_done = sum(plan.weight(study, fit) for fit in self._done)
        if self._missing:
            workers.load(study, journal)

    def start(self, advance: Callable[[int, int], None]) -> Iterator[Complete]:
        """The workers begin at once; the caller reads on when it is ready.

        `advance` is told how many fits were made, and how many a race has spared.
        """
        study, count, self._advance = self._study, self._workers.count, advance
        searching = [fit for fit in self._missing if plan.searches(study, fit)]
        idle = would_idle(len({(fit.purpose, fit.number) for fit in searching}), count)
        shared = SharedSearches(study, self._journal, searching if idle else (), count)
        trials = self._run(shared.next_tasks()) if shared.contests else None
        first = self._fit(
            (fit, None if plan.searches(study, fit) else 0)
            for fit in self._missing
            if not self._waits(fit) and fit not in shared.contests
        )
        reports = itertools.chain(self._conduct(shared, trials) if trials else (), first)
        return self._completions(reports)

    def _waits(self, fit: Fit) -> bool:
        return self._study.models[fit.model].tuned and not plan.searches(self._study, fit)

    def _conduct(
        self, shared: SharedSearches, trials: Iterator[TaskOutcome]
    ) -> Iterator[TaskOutcome]:
        yield from trials
        while tasks := shared.next_tasks():
            yield from self._run(tasks)
        yield from self._fit(shared.outcomes())

    def _fit(self, fits: Iterable[tuple[Fit, CandidateChoice]]) -> Iterator[TaskOutcome]:
        return self._run(plan.bundle(self._study, fits))

    def _run(self, tasks: Sequence[Task]) -> Iterator[TaskOutcome]:
        return self._workers.run(tasks, self._tick) if tasks else iter(())

    def _tick(self, task: Task) -> None:
        each = plan.with_inner_fits(self._study)
        if isinstance(task, Trials):
            self._trials[task.fit] += each * len(task.choices)
            self._advance(each * len(task.choices), 0)
            return
        most = sum(plan.weight(self._study, fit) - self._trials[fit] for fit, _ in task)
        spared = each * sum(self._model_fits[fit.model].spared(fit) for fit, _ in task)
        self._advance(most - spared, spared)

    def _completions(self, first: Iterator[TaskOutcome]) -> Iterator[Complete]:
        yield from self._settle([(fit, None) for fit in self._done])
        for report in first:
            yield from self._settle(report)
        chosen: list[tuple[Fit, CandidateChoice]] = []
        for fit in filter(self._waits, self._missing):
            try:
                if fit.model not in self._failed:
                    chosen.append((fit, self._model_fits[fit.model].choice_for(fit)))
            except ValueError as error:
                failure = explained(error, self._study.models[fit.model], self._study.dataset)
                yield from self._settle([(fit, failure)])
        for report in self._fit(chosen):
            yield from self._settle(report)

    def _units(self, fit: Fit) -> list[tuple[int, int | None]]:
        """What the fit is a part of: its fold, if it has one, and its model."""
        on_curve = fit.purpose == "curve" and self._study.curve_base == "cv"
        own_fold = [(fit.model, fit.number)] if fit.purpose == "cv" or on_curve else []
        return [*own_fold, (fit.model, None)]

    def _settle(self, report: TaskOutcome) -> Iterator[Complete]:
        for fit, failure in report:
            if fit.model in self._failed:
                continue
            if failure is not None:
                self._failed.add(fit.model)
                yield Complete(self._model_fits[fit.model], failure=failure)
                continue
            for unit in self._units(fit):
                self._open[unit] -= 1
                if not self._open[unit]:
                    yield Complete(self._model_fits[fit.model], unit[1])
