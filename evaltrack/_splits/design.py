"""Turn the split options into a table of splits."""

from typing import Any

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError, Notice, examples
from evaltrack._options.commands import DEFAULT_FOLDS, DEFAULT_HELD_OUT, SplitOptions
from evaltrack._splits.structure import Structure, dealt_folds, random_stream
from evaltrack._splits.table import Design, Fold, Splits


def make_splits(dataset: Dataset, options: SplitOptions) -> Splits:
    stratified = not options.no_stratify
    is_held_out = _held_out(dataset, options)
    training = np.flatnonzero(~is_held_out)
    if dataset.target.labels and len(np.unique(dataset.target.values[training])) < 2:
        raise InputError("Only one class is left to train on. Hold out fewer rows, or add data.")
    design, folds = _folds(dataset, Structure.of(dataset, stratified), training, options)
    if design != "time" and len(folds) == len(training) == sum(len(fold.test) for fold in folds):
        design = "loo" if folds[-1].repeat == 0 else design
    return Splits(
        design,
        dataset.target,
        dataset.rows,
        is_held_out,
        tuple(folds),
        dataset.groups,
        dataset.ids,
        stratified=stratified and dataset.times is None,
        test_file=dataset.test_rows > 0,
    )


def _held_out(dataset: Dataset, options: SplitOptions) -> np.ndarray:
    everything = np.arange(len(dataset))
    if dataset.test_rows:
        return everything >= len(dataset) - dataset.test_rows
    amount = DEFAULT_HELD_OUT if options.held_out is None else options.held_out
    mask = np.zeros(len(dataset), bool)
    if amount:
        # The folds' options never move the held-out set, unless it is the only split there is.
        structure = Structure.of(dataset, not (options.no_stratify and options.folds == 0))
        rng = random_stream(options.seed, "held_out")
        mask[_set_aside(structure, everything, amount, len(dataset), rng, "--held-out")] = True
    return mask


def _set_aside(
    structure: Structure,
    rows: np.ndarray,
    amount: float,
    whole: int,
    rng: np.random.Generator,
    flag: str,
) -> np.ndarray:
    size = max(1, round(amount * whole)) if amount < 1 else int(amount)
    if size > len(rows) - 2:
        raise InputError(
            f"{flag} {amount:g} takes {size:,} of {len(rows):,} rows, and leaves too few to "
            f"train on. {'Add more rows' if size == 1 else 'Give a share such as 0.2'}."
        )
    aside = structure.set_aside(rows, size, rng)
    if len(aside) == len(rows):
        raise InputError(f"{flag} cannot set any rows aside: {_obstacle(structure, rows)}.")
    return aside


def _obstacle(structure: Structure, rows: np.ndarray) -> str:
    most = structure.most_folds(rows)
    if structure.eras is None:
        unit = "row" if structure.groups is None else "group"
        return f"there {'is' if most == 1 else 'are'} only {most:,} {unit}{'s' * (most != 1)}"
    if structure.groups is None:
        return f"the rows have only {most + 1:,} distinct time{'s' * (most != 0)}"
    return (
        f"the groups overlap in time, which leaves {most:,} places to cut without parting one "
        "(use --group or --time alone)"
    )


def _folds(
    dataset: Dataset, structure: Structure, training: np.ndarray, options: SplitOptions
) -> tuple[Design, list[Fold]]:
    if options.validation:
        rng = random_stream(options.seed, "folds")
        whole = len(dataset) - dataset.test_rows
        test = _set_aside(structure, training, options.validation, whole, rng, "--validation")
        return "validation", [Fold(0, 0, test)]
    count = DEFAULT_FOLDS if options.folds is None else options.folds
    if count == 0:
        return "holdout", []
    if not isinstance(count, int | str):
        return "custom", _custom_folds(count, dataset, structure, training)
    most = structure.most_folds(training)
    if most < (2 if count == "loo" else int(count)):
        advice = f" Use --folds {most} or fewer." if most > 1 else ""
        raise InputError(
            f"--folds {count} is too many: outside the held-out set "
            f"{_obstacle(structure, training)}.{advice}"
        )
    if count == "loo":
        return "loo", leave_one_out(structure, training)
    if count == len(training) and options.repeats > 1:
        raise InputError("A fold for every row is leave-one-out, which has no --repeats.")
    folds = [
        fold
        for repeat in range(options.repeats)
        for fold in structure.folds(
            training, int(count), random_stream(options.seed, "folds", repeat), repeat
        )
    ]
    return ("k-fold" if structure.eras is None else "time"), folds


def leave_one_out(structure: Structure, training: np.ndarray) -> list[Fold]:
    return dealt_folds(
        training, training if structure.groups is None else structure.groups[training]
    )


def _custom_folds(
    splitter: Any, dataset: Dataset, structure: Structure, training: np.ndarray
) -> list[Fold]:
    """The splits of a scikit-learn splitter, made on the rows outside the held-out set."""
    groups = None if dataset.groups is None else dataset.groups[training]
    table = dataset.table
    features = table.iloc[training] if hasattr(table, "iloc") else table[training]
    cuts = []
    try:
        for train, test in splitter.split(features, dataset.target.values[training], groups):
            train, test = np.sort(training[train]), np.unique(training[test])
            _check_cut(structure, train, test)
            is_rest = np.array_equal(train, Fold(0, 0, test).train(training))
            cuts.append((test, None if is_rest else train))
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"The splitter {type(splitter).__name__} failed: {error}") from error
    if not cuts:
        raise InputError(f"The splitter {type(splitter).__name__} gave no splits.")
    per_repeat = _folds_per_repeat([test for test, _ in cuts], training)
    return [Fold(*divmod(number, per_repeat), *cut) for number, cut in enumerate(cuts)]


def _check_cut(structure: Structure, train: np.ndarray, test: np.ndarray) -> None:
    if not (len(train) and len(test)):
        raise ValueError("one side of a split is empty.")
    if np.isin(test, train).any():
        raise ValueError("it trains on rows that it tests.")
    groups, eras = structure.groups, structure.eras
    if groups is not None and np.isin(groups[test], groups[train]).any():
        raise ValueError("it parts a group. Use a group splitter such as GroupKFold.")
    if eras is not None and eras[train].max() >= eras[test].min():
        raise ValueError("it trains on rows that are not earlier than those it tests.")


def _folds_per_repeat(tests: list[np.ndarray], training: np.ndarray) -> int:
    """k where the splits are repeats of k folds; else they count as one long repeat."""
    count = int(np.searchsorted(np.cumsum([len(test) for test in tests]), len(training))) + 1
    regular = len(tests) % count == 0 and all(
        np.array_equal(np.sort(np.concatenate(tests[start : start + count])), training)
        for start in range(0, len(tests), count)
    )
    return count if regular else len(tests)


def check_splits(splits: Splits, dataset: Dataset) -> list[Notice]:
    return [*_rare_classes(splits), *_test_file_overlap(splits, dataset)]


def _rare_classes(splits: Splits) -> list[Notice]:
    labels = splits.target.labels
    if not labels:
        return []
    needed = splits.folds_per_repeat if splits.has_fold_spread else 2
    counts = np.bincount(splits.target.values[splits.training], minlength=len(labels))
    rare = [label for label, count in zip(labels, counts, strict=True) if count < needed]
    if not rare:
        return []
    return [
        Notice(
            "rare-class",
            f"{len(rare)} of {len(labels)} classes {'has' if len(rare) == 1 else 'have'} fewer "
            f"than {needed} training rows ({examples(rare)}), too few to be learnt and tested in "
            "every fold. Label more of them, merge them, or use fewer folds.",
        )
    ]


def _test_file_overlap(splits: Splits, dataset: Dataset) -> list[Notice]:
    """A test file is taken as it comes, so its groups and times can only be checked."""
    notices = []
    training, held_out = splits.training, splits.held_out
    if splits.test_file and dataset.groups is not None:
        shared = len(np.intersect1d(dataset.groups[training], dataset.groups[held_out]))
        if shared:
            message = (
                f"{shared:,} groups appear in both the data and the test file. Unless the test "
                "file numbers its groups anew, the held-out score is flattering: remove them."
            )
            notices.append(Notice("test-overlap", message))
    if splits.test_file and dataset.times is not None:
        early = int((dataset.times[held_out] <= dataset.times[training].max()).sum())
        if early:
            message = (
                f"{early:,} test rows are no later than the last training row, so the held-out "
                "score is no forecast. Remove them from the test file."
            )
            notices.append(Notice("test-overlap", message))
    return notices
