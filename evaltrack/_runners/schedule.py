"""Run what is left of a study, and say when a fold or a model is complete."""

import collections
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from evaltrack._runners import plan
from evaltrack._runners.journal import Journal
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.study import Fit, Study
from evaltrack._runners.task import Report, Task
from evaltrack._runners.workers import Workers


@dataclass(frozen=True)
class Complete:
    """A model's fold with its curve; or, with no fold, the model itself."""

    model_fits: ModelFits
    fold: int | None = None
    failure: str | None = None


class Schedule:
    def __init__(self, study: Study, journal: Journal, workers: Workers) -> None:
        self._study, self._workers = study, workers
        self._model_fits = [ModelFits(study, journal, n) for n in range(len(study.models))]
        fits = [fit for n in range(len(study.models)) for fit in plan.fits_of(study, n)]
        kept = journal.kept()
        self._done = [fit for fit in fits if fit.key in kept]
        self._missing = [fit for fit in fits if fit.key not in kept]
        self._open = collections.Counter(unit for fit in fits for unit in self._units(fit))
        self._failed: set[int] = set()
        self.total = sum(plan.weight(study, fit) for fit in fits)
        self.already_done = sum(plan.weight(study, fit) for fit in self._done)
        if self._missing:
            workers.load(study, journal)

    def start(self, advance: Callable[[int], None]) -> Iterator[Complete]:
        """The workers begin at once; the caller reads on when it is ready."""
        self._advance = advance
        first = [fit for fit in self._missing if not self._waits(fit)]
        return self._completions(
            self._run((fit, None if plan.searches(self._study, fit) else 0) for fit in first)
        )

    def _waits(self, fit: Fit) -> bool:
        return self._study.models[fit.model].tuned and not plan.searches(self._study, fit)

    def _run(self, fits: Iterable[tuple[Fit, int | None]]) -> Iterator[Report]:
        tasks = plan.bundle(self._study, fits)
        return self._workers.run(tasks, self._tick) if tasks else iter(())

    def _tick(self, task: Task) -> None:
        self._advance(sum(plan.weight(self._study, fit) for fit, _ in task))

    def _completions(self, first: Iterator[Report]) -> Iterator[Complete]:
        yield from self._settle([(fit, None) for fit in self._done])
        for report in first:
            yield from self._settle(report)
        chosen: list[tuple[Fit, int | None]] = []
        for fit in filter(self._waits, self._missing):
            try:
                if fit.model not in self._failed:
                    chosen.append((fit, self._model_fits[fit.model].choice_for(fit)))
            except ValueError as error:
                yield from self._settle([(fit, str(error))])
        for report in self._run(chosen):
            yield from self._settle(report)

    def _units(self, fit: Fit) -> list[tuple[int, int | None]]:
        """What the fit is a part of: its fold, if it has one, and its model."""
        on_curve = fit.purpose == "curve" and self._study.curve_base == "cv"
        own_fold = [(fit.model, fit.number)] if fit.purpose == "cv" or on_curve else []
        return [*own_fold, (fit.model, None)]

    def _settle(self, report: Report) -> Iterator[Complete]:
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
