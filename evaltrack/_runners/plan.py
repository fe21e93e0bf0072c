"""Which fits a study needs, and how they are bundled into tasks."""

from collections.abc import Iterable, Iterator

from evaltrack._models.model import Model
from evaltrack._runners.study import INNER_FOLDS, Fit, Search, Study
from evaltrack._runners.task import CandidateChoice, Task
from evaltrack._splits.table import Splits


def fits_of(study: Study, number: int) -> Iterator[Fit]:
    model = study.models[number]
    if (
        study.scores_held_out
        or study.out_of_bag
        or (study.keeps == "final" and not model.baseline)
        or (study.scoring.decision.is_learnt and not model.baseline)  # to record its threshold
        or not study.splits.folds
    ):
        yield Fit(number, "final")
    yield from (Fit(number, "cv", fold) for fold in range(len(study.splits.folds)))
    for fold in range(len(study.curve_folds)):
        if study.curve_base == "whole":
            yield Fit(number, "whole", fold)
        yield from (Fit(number, "curve", fold, size) for size in study.curve_sizes(fold))
        if study.active_learning and not model.baseline:
            yield Fit(number, "active", fold)
    yield from (Fit(number, "out_of_bag", draw) for draw in range(study.left_out_refits))
    if study.scores_held_out:
        yield from (Fit(number, "bootstrap", replicate) for replicate in range(study.bootstrap))


def searches(study: Study, fit: Fit) -> bool:
    """Whether the fit chooses tuned values itself. A tuned model's other fits wait for that."""
    model = study.models[fit.model]
    alone = fit.purpose == "final" and not study.splits.folds and model.final_choice is None
    return model.tuned and (fit.purpose in ("cv", "whole") or alone)


def weight(study: Study, fit: Fit) -> int:
    """How many times an estimator is fitted for it."""
    model = study.models[fit.model]
    if model.baseline:
        return 0
    if fit.purpose == "active":
        return len(study.curve_sizes(fit.number)) * with_inner_fits(study)
    return (1 + searches(study, fit) * _search_fits(study, model)) * with_inner_fits(study)


def with_inner_fits(study: Study) -> int:
    return 1 + INNER_FOLDS * study.scoring.needs_inner_folds


def _search_fits(study: Study, model: Model) -> int:
    """The most that one search takes."""
    inner = INNER_FOLDS * (not study.splits.design.tunes_on_test_rows)
    return len(model.candidates) * (inner + (not model.raced))


def fits_of_a_candidate(splits: Splits) -> int:
    """The fewest that `count_fits` has for one."""
    return max(1, len(splits.folds)) * (1 if splits.design.tunes_on_test_rows else INNER_FOLDS)


def count_fits(study: Study) -> int:
    """An upper estimate, by arithmetic, since a study may be too large to list."""
    curve_folds = range(len(study.curve_folds))
    points = sum(len(study.curve_sizes(fold)) for fold in curve_folds)
    bases = max(1, len(study.splits.folds)) + len(curve_folds) * (study.curve_base == "whole")
    each = 1 + bases + points * (1 + study.active_learning) + study.bootstrap + study.out_of_bag
    models = [model for model in study.models if not model.baseline]
    tuning = sum(bases * _search_fits(study, model) for model in models if model.tuned)
    return (each * max(1, len(models)) + tuning) * with_inner_fits(study)


def bundle(study: Study, fits: Iterable[tuple[Fit, CandidateChoice]]) -> list[Task]:
    """Baselines, then the refit as the longest, then fold by fold, so that logging keeps pace."""
    tasks: dict[tuple[object, ...], list[tuple[Fit, CandidateChoice]]] = {}
    for fit, choice in fits:
        model = study.models[fit.model]
        if model.baseline:
            shared = "baselines"
        else:
            chosen = choice.chosen if isinstance(choice, Search) else choice or 0
            shared = next(iter(model.candidates[chosen].step_keys), str(fit.model))
        stage = (
            -1
            if model.baseline
            else {"final": 0, "bootstrap": 2, "out_of_bag": 2}.get(fit.purpose, 1)
        )
        place = (stage, fit.number, fit.purpose == "curve", fit.purpose, -fit.size, shared)
        tasks.setdefault(place, []).append((fit, choice))
    return [tuple(tasks[place]) for place in sorted(tasks)]
