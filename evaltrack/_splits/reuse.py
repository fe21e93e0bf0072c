"""`--splits-from`: an earlier run's splits, on the same rows or on data that has grown."""

import dataclasses

import numpy as np
import pandas as pd

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._splits import by_group
from evaltrack._splits.design import leave_one_out
from evaltrack._splits.structure import Structure, dealt_folds, random_stream, time_folds
from evaltrack._splits.table import Fold, Splits

_UNPLACED = -2


def reuse_splits(earlier: Splits, dataset: Dataset, seed: int) -> Splits:
    if earlier.test_file != bool(dataset.test_rows):
        need = "needs" if earlier.test_file else "cannot take"
        raise InputError(f"--splits-from {need} --test-data here, as in the run that it names.")
    splits = dataclasses.replace(
        earlier,
        target=dataset.target,
        rows=dataset.rows,
        groups=earlier.groups if dataset.groups is None else dataset.groups,
        ids=dataset.ids,
    )
    if earlier.ids is None or dataset.ids is None:
        _require_same_targets(earlier, dataset)
    elif not np.array_equal(earlier.ids, dataset.ids):
        splits = _grown(earlier, splits, dataset, seed)
    _require_structure(splits, dataset)
    return splits


def _require_same_targets(earlier: Splits, dataset: Dataset) -> None:
    then, now = earlier.target, dataset.target
    if len(earlier.rows) != len(dataset):
        difference = f"it had {len(earlier.rows):,} labelled rows and this has {len(dataset):,}"
    elif then.labels != now.labels or not np.array_equal(then.values, now.values):
        difference = "the targets differ, or the rows are in another order"
    else:
        return
    raise InputError(
        f"--splits-from cannot match the rows of that run: {difference}. To follow rows through "
        "changes, both studies need --id."
    )


def _require_structure(splits: Splits, dataset: Dataset) -> None:
    """The earlier splits know nothing of a group or time column that is new."""
    cuts = [(splits.train(fold), fold.test) for fold in splits.folds[:100]]
    if len(splits.held_out) and not splits.test_file:
        cuts.append((splits.training, splits.held_out))
    groups, times = dataset.groups, dataset.times
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in cuts):
        raise InputError("The splits of that run part a group. Leave out --splits-from or --group.")
    if times is not None and any(times[a].max() >= times[b].min() for a, b in cuts):
        raise InputError(
            "The splits of that run do not follow time. Leave out --splits-from or --time."
        )


def _grown(earlier: Splits, splits: Splits, dataset: Dataset, seed: int) -> Splits:
    """Known rows keep their part and fold; new rows are dealt by the same design."""
    before = pd.Index(earlier.ids).get_indexer(pd.Index(dataset.ids))
    if (before < 0).all():
        raise InputError("--splits-from finds none of that run's ids in this data.")
    if earlier.design == "custom":
        raise InputError("--splits-from cannot deal new rows by a splitter that it does not have.")
    if earlier.groups is not None and dataset.groups is None:
        raise InputError("--splits-from needs --group to place new rows, as in that run.")
    if earlier.design == "time" and dataset.times is None:
        raise InputError("--splits-from needs --time to place new rows, as in that run.")
    structure = Structure.of(dataset, earlier.stratified)
    rng = random_stream(seed, "growth")
    everything = np.arange(len(dataset))

    def carried(places: np.ndarray, rows: np.ndarray) -> np.ndarray:
        known = np.where(before[rows] < 0, _UNPLACED, places[before[rows]])
        return _follow_neighbours(known, structure, rows)

    def side(earlier_side: np.ndarray, share: float, rows: np.ndarray) -> np.ndarray:
        places = carried(earlier_side.astype(int), rows)
        new = rows[places == _UNPLACED]
        size = round(share * len(new))
        return np.union1d(
            rows[places == 1], structure.set_aside(new, size, rng) if size else new[:0]
        )

    if earlier.test_file:
        is_held_out = everything >= len(dataset) - dataset.test_rows
        if (is_held_out != earlier.is_held_out[before])[before >= 0].any():
            raise InputError("Rows have moved between the data and the test file since that run.")
    else:
        held_out = side(earlier.is_held_out, earlier.is_held_out.mean(), everything)
        is_held_out = np.isin(everything, held_out)
    training = everything[~is_held_out]

    folds: list[Fold] = []
    if earlier.design == "loo":
        known_first = np.where(before < 0, len(earlier.rows) + everything, before)
        by_row = structure.groups is None
        folds = (
            dealt_folds(training, known_first[training])
            if by_row
            else leave_one_out(structure, training)
        )
    elif earlier.design == "validation":
        share = len(earlier.tested) / len(earlier.training)
        folds = [Fold(0, 0, side(_places(earlier, 0) == 0, share, training))]
    elif earlier.design == "time":
        folds = time_folds(training, carried(_places(earlier, 0), training))
    elif earlier.design == "k-fold":
        for repeat in range(earlier.repeats):
            places = carried(_places(earlier, repeat), training)
            _deal_the_rest(places, structure, training, earlier.folds_per_repeat, rng)
            folds += dealt_folds(training, places, repeat)
    lost_a_fold = earlier.design != "loo" and len(folds) != len(earlier.folds)
    if lost_a_fold or not all(len(fold.test) for fold in folds):
        raise InputError("So many of that run's rows are gone that one of its folds is empty.")
    return dataclasses.replace(splits, is_held_out=is_held_out, folds=tuple(folds))


def _places(splits: Splits, repeat: int) -> np.ndarray:
    """The fold that tests each row in one repeat, or -1."""
    places = np.full(len(splits.rows), -1)
    for fold in splits.folds:
        if fold.repeat == repeat:
            places[fold.test] = fold.index
    return places


def _follow_neighbours(places: np.ndarray, structure: Structure, rows: np.ndarray) -> np.ndarray:
    """A new row joins the known rows of its time, or of its group."""
    known = pd.Series(places).where(places != _UNPLACED)
    if structure.eras is not None:
        by_era = known.groupby(structure.eras[rows]).max().ffill().bfill()
        known = known.fillna(pd.Series(by_era.loc[structure.eras[rows]].to_numpy()))
    elif structure.groups is not None:
        known = known.fillna(known.groupby(structure.groups[rows]).transform("first"))
    return np.array(known.fillna(_UNPLACED), dtype=int)


def _deal_the_rest(
    places: np.ndarray, structure: Structure, rows: np.ndarray, count: int, rng: np.random.Generator
) -> None:
    new = places == _UNPLACED
    if not new.any():
        return
    classes = structure.classes[rows]
    taken = np.zeros((count, classes.max() + 1))
    np.add.at(taken, (places[~new], classes[~new]), 1)
    units = rows if structure.groups is None else structure.groups[rows]
    places[new] = by_group.deal(units[new], classes[new], count, rng, taken=taken)
