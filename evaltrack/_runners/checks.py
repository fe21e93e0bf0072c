"""Warnings about a study, known before any fit."""

from collections.abc import Iterator

import numpy as np

from evaltrack._data.checks import check_dataset
from evaltrack._errors import examples
from evaltrack._models.estimators import steps_of, weights_argument
from evaltrack._runners.study import Study
from evaltrack._splits.table import Splits
from evaltrack._warnings import Caution, Notice


def study_notices(study: Study) -> tuple[Notice, ...]:
    """What could flatter any model of this study."""
    splits, dataset = study.splits, study.dataset
    cuts = ((splits.train(fold), fold.test) for fold in splits.folds if fold.repeat == 0)
    return (
        *dataset.notices,
        *check_splits(splits),
        *check_dataset(dataset, splits.is_held_out, cuts),
        *_own_searches(study),
        *_already_fitted(study),
        *_unweighted_fits(study),
    )


def _unweighted_fits(study: Study) -> list[Notice]:
    names = [
        model.name
        for model in study.models
        if study.splits.rows.weights is not None
        and not all(weights_argument(steps_of(each.estimator)[-1]) for each in model.candidates)
    ]
    message = (
        f"The weights cannot reach the `fit` of {examples(names)}, which takes no sample_weight. "
        "It is fitted without them, and scored with them."
    )
    return [Caution.UNWEIGHTED_FIT(message)] if names else []


def _already_fitted(study: Study) -> list[Notice]:
    fitted = [model.name for model in study.models if model.already_fitted]
    message = (
        f"A part of {examples(fitted)} was fitted before this study. If it saw any of these rows, "
        "its scores are flattering: give it unfitted."
    )
    return [Caution.ALREADY_FITTED(message)] if fitted else []


def _own_searches(study: Study) -> list[Notice]:
    """evaltrack cannot reach into the inner folds of a user's own search."""
    searches = {
        model.name: type(step.cv).__name__
        for model in study.models
        if not model.baseline
        for step in steps_of(model.candidates[0].estimator)
        if hasattr(step, "cv") and type(step).__name__.endswith("SearchCV")
    }
    notices = []
    if searches and study.bootstrap:
        message = (
            f"{examples(searches)} searches anew in each bootstrap resample, where copies of a row "
            "straddle its inner folds and favour overfitted settings. Use tune(…) instead."
        )
        notices.append(Caution.SEARCH_IN_BOOTSTRAP(message))
    needed = "Time" if study.splits.rows.times is not None else "Group"
    blind = [name for name, splitter in searches.items() if needed not in splitter]
    if blind and (study.splits.rows.times is not None or study.splits.rows.groups is not None):
        message = (
            f"The inner folds of {examples(blind)} ignore the {needed.lower()} column. Its score "
            "is honest, but its settings may be poorly chosen. Use tune(…) instead."
        )
        notices.append(Caution.SEARCH_IGNORES_DESIGN(message))
    return notices


def check_splits(splits: Splits) -> Iterator[Notice]:
    training, held_out = splits.rows[splits.training], splits.held_out_rows
    needed = splits.folds_per_repeat if splits.has_fold_spread else 2
    if training.has_classes:
        counts = np.bincount(training.y_true, minlength=len(training.labels))
        if rare := training.shown(np.flatnonzero(counts < needed)).tolist():
            yield Caution.RARE_CLASS(
                f"{len(rare)} of {len(counts)} classes {'has' if len(rare) == 1 else 'have'} fewer "
                f"than {needed} training rows ({examples(rare)}), too few to be learnt and tested "
                "in every fold. Label more of them, merge them, or use fewer folds.",
            )
    if not splits.test_file:  # which is taken as it comes, and so can only be checked
        return
    if held_out.groups is not None and (
        shared := np.isin(np.unique(held_out.groups), np.asarray(training.groups)).sum()
    ):
        yield Caution.TEST_OVERLAP(
            f"{shared:,} groups appear in both the data and the test file. Unless the test "
            "file numbers its groups anew, the held-out score is flattering: remove them.",
        )
    if training.times is not None and (early := np.sum(held_out.times <= training.times.max())):
        yield Caution.TEST_OVERLAP(
            f"{early:,} test rows are no later than the last training row, so the held-out "
            "score is no forecast. Remove them from the test file.",
        )
