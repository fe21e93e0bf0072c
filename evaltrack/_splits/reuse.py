"""`--splits-from`: an earlier run's splits, on the same rows or on data that has grown."""

import dataclasses

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._data.rows import Rows
from evaltrack._errors import InputError
from evaltrack._splits.make import require_past, require_testable
from evaltrack._splits.structure import Growth, Structure, random_stream
from evaltrack._splits.table import Splits, training_rows


def reuse_splits(earlier: Splits, dataset: Dataset, seed: int) -> Splits:
    if not len(earlier.training):
        raise InputError("That run only scored predictions, so it has no splits to train on.")
    if earlier.test_file != bool(dataset.test_rows):
        need = "needs" if earlier.test_file else "cannot take"
        raise InputError(f"--splits-from {need} --test-data here, as in the run that it names.")
    then, now = earlier.rows, dataset.rows
    if then.ids is None or now.ids is None:
        _require_same_targets(then, now)
    if then.ids is None or now.ids is None or np.array_equal(then.ids, now.ids):
        _require_still_train_only(then.train_only, now.train_only)
        splits = earlier.of_rows(now)
    else:
        splits = _grown(earlier, dataset, seed)
    require_past(splits)
    if now.train_only[np.append(splits.tested, splits.held_out)].any():
        raise InputError(
            "The splits of that run test rows that are no random ones, and may only train. Leave "
            "out --splits-from."
        )
    _require_structure(splits, now)
    return splits


def _require_same_targets(then: Rows, now: Rows) -> None:
    if len(then) != len(now):
        difference = f"it had {len(then):,} labelled rows and this has {len(now):,}"
    elif then.labels != now.labels or not np.array_equal(then.y_true, now.y_true):
        difference = "the targets differ, or the rows are in another order"
    else:
        return
    raise InputError(
        f"--splits-from cannot match the rows of that run: {difference}. To follow rows through "
        "changes, both studies need --id."
    )


def _require_still_train_only(then: np.ndarray, now: np.ndarray) -> None:
    if count := np.sum(then & ~now):
        raise InputError(
            f"That run only trained on {count:,} of these rows, and has no fold for them. Mark "
            "them with --train-only, or leave out --splits-from."
        )


def _require_structure(splits: Splits, rows: Rows) -> None:
    """The earlier splits know nothing of a group or time column that is new."""
    cuts = [(splits.train(fold), fold.test) for fold in splits.folds[:100]]
    if len(splits.held_out) and not splits.test_file:
        cuts.append((splits.training, splits.held_out))
    groups, times = rows.groups, rows.times
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in cuts):
        raise InputError("The splits of that run part a group. Leave out --splits-from or --group.")
    if times is not None and any(times[a].max() >= times[b].min() for a, b in cuts):
        raise InputError(
            "The splits of that run do not follow time. Leave out --splits-from or --time."
        )


def _grown(earlier: Splits, dataset: Dataset, seed: int) -> Splits:
    """Known rows keep their part and fold; new rows are dealt by the same design."""
    rows, everything = dataset.rows, np.arange(len(dataset))
    require_testable(dataset)
    before = pd.Index(earlier.rows.ids).get_indexer(pd.Index(rows.ids))
    if (before < 0).all():
        raise InputError("--splits-from finds none of that run's ids in this data.")
    _require_still_train_only(earlier.rows.train_only[before] & (before >= 0), rows.train_only)
    if earlier.rows.groups is not None and rows.groups is None:
        raise InputError("--splits-from needs --group to place new rows, as in that run.")
    structure = Structure.of(rows, earlier.stratified)
    growth = Growth(before, structure, random_stream(seed, "growth"))
    if earlier.test_file:
        is_held_out = everything >= len(rows) - dataset.test_rows
        if (is_held_out != earlier.is_held_out[before])[before >= 0].any():
            raise InputError("Rows have moved between the data and the test file since that run.")
    else:
        share = earlier.is_held_out[~earlier.rows.train_only].mean()
        held_out = growth.set_aside(earlier.is_held_out, share, structure.testable(everything))
        is_held_out = np.isin(everything, held_out)
    training = training_rows(rows, is_held_out, earlier.test_file)
    folds = earlier.design.grown_folds(earlier, growth, structure.testable(training))
    folds = structure.with_train_only(folds, training)
    lost_a_fold = earlier.design.scores_each_fold and len(folds) != len(earlier.folds)
    if lost_a_fold or not all(len(fold.test) for fold in folds):
        raise InputError("So many of that run's rows are gone that one of its folds is empty.")
    return dataclasses.replace(earlier, rows=rows, is_held_out=is_held_out, folds=tuple(folds))
