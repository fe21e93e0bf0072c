"""Turn the split options into a table of splits.

**The held-out set** is taken first, stratified by class. Every class with two rows or more is on
both sides if the size allows, and a class's only row trains. The set depends on the target, the
group and time columns, the seed, its size and the data's earlier versions. Features, models, and
folds that are not in time order never move it. The rows of `--test-data` are numbered after the
data's.

- **k folds.** Each class's shuffled rows are dealt in turn, so sizes differ by one row at most, and
  a rare class is a warning and no error. Regression is not stratified. `--no-stratify` applies to
  the folds, or with `--folds 0` to the one split there is. Repeats keep the same held-out set.
- **Leave-one-out** has pooled metrics and no fold runs. With `--group`, one group is left out at a
  time.
- **A validation split** is recorded as a single fold. Like `--held-out`, its share is of all the
  data's rows.
- **Groups.** No group straddles the held-out set, a fold, an inner fold or a bootstrap draw. Sizes
  are as even as the groups allow.
- **Time.** The latest rows are held out, and the rest is cut into k + 1 blocks with equal times
  together. Fold j trains on blocks 0 to j and tests on the next. With `--group`, cuts fall only
  where no group spans them. A training set with a single class, as in an early block, predicts that
  class.
- **A scikit-learn splitter** splits the rows outside the held-out set. One that parts a group or
  trains on the future is refused.
- **Your own splits** are positions among all the rows as given. Held-out and unlabelled rows leave
  both sides, and `held_out=0` holds none out. The same checks apply.
- **`--splits-from`** carries over the earlier run's id, group and time columns and its gap. A new
  row joins its group or its period, or else is dealt by the same design.

Splits that only ever move forward through the rows, as `TimeSeriesSplit`'s do, make the rows' order
that of time. The last rows are then held out, and the inner folds and the tests follow time too. A
single such split does so only if neighbouring rows have alike targets.
"""

from typing import NamedTuple

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._messages import note
from evaltrack._options.study import DEFAULT_FOLDS, DEFAULT_HELD_OUT, SplitOptions
from evaltrack._splits.designs import (
    Custom,
    Given,
    Holdout,
    Items,
    KFold,
    LeaveOneOut,
    TimeFolds,
    Validation,
)
from evaltrack._splits.structure import Growth, Structure, random_stream
from evaltrack._splits.table import Splits, training_rows

# The first that the options ask for is taken.
DESIGNS = {
    design.name: design
    for design in (
        *(Validation(), Holdout(), Given(), Items(), LeaveOneOut()),
        *(Custom(), TimeFolds(), KFold()),
    )
}
_FEWEST_TESTABLE = 10  # rows, beside some that only train
MORE_RANDOM_ROWS = "To draw more: evaltrack predict RUN CORPUS --sample N --output FILE."


class Placed(NamedTuple):
    """For each row, whether earlier versions of the data had it, and whether they held it out."""

    is_known: np.ndarray
    was_held_out: np.ndarray


def make_splits(dataset: Dataset, options: SplitOptions, earlier: Placed | None = None) -> Splits:
    require_testable(dataset)
    rows, test_file = dataset.rows, dataset.test_rows > 0
    is_held_out = fresh = _held_out(dataset, options)
    if earlier is not None and (kept := _kept_held_out(dataset, options, earlier)) is not None:
        is_held_out = kept
    elif earlier is not None and rows.revised is not None:
        raise InputError(
            "Labels were changed after a review, so the rows of its sheet cannot be held out, and "
            f"the others make no held-out set{' of whole groups' * (rows.groups is not None)}. "
            f"Give --held-out 0, or add random rows. {MORE_RANDOM_ROWS}"
        )
    training = training_rows(rows, is_held_out, test_file)
    if len(training) < 2 and rows.ready is not None:
        raise InputError("The gap leaves no rows to train on before the held-out set. Shorten it.")
    if rows.has_classes and len(np.unique(rows.y_true[training])) < 2:
        raise InputError("Only one class is left to train on. Hold out fewer rows, or add data.")
    for part, among in (("training", ~is_held_out), ("held-out", is_held_out)):
        if rows.weights is not None and among.any() and not rows.weights[among].any():
            raise InputError(f"Every {part} row has the weight 0. Leave out the rows that have it.")
    design = next(each for each in DESIGNS.values() if each.is_asked_for(options, rows))
    structure = Structure.of(rows)
    testable = structure.testable(training)
    if len(testable) < min(len(training), _rows_for_folds(options)):
        if not is_held_out.any():
            raise InputError(
                f"Only {len(testable):,} of these rows are random ones, too few for the folds. "
                f"{MORE_RANDOM_ROWS}"
            )
        note("Too few training rows are random ones for folds, so only the held-out set scores.")
        design = DESIGNS[Holdout.name]
    folds = structure.with_train_only(design.folds(dataset, testable, options), training)
    if (
        folds
        and len(folds) == len(testable) == sum(len(f.test) for f in folds)
        and not folds[-1].repeat
    ):
        design = DESIGNS[LeaveOneOut.name]
    stratified = not options.no_stratify and rows.times is None
    carried = not np.array_equal(is_held_out, fresh)
    splits = Splits(design, rows, is_held_out, tuple(folds), stratified, test_file, carried)
    require_past(splits)
    return splits


def _rows_for_folds(options: SplitOptions) -> int:
    if options.validation or not isinstance(options.folds, int | None):
        return 3
    return DEFAULT_FOLDS if options.folds is None else options.folds


def require_testable(dataset: Dataset) -> None:
    train_only = dataset.rows.train_only
    if count := train_only[len(dataset) - dataset.test_rows :].sum():
        raise InputError(
            f"{count:,} rows of the test data are no random ones: a model chose them, or "
            "--train-only marks them. They may only train, so move them to the data."
        )
    if train_only.any() and (count := np.sum(~train_only)) < _FEWEST_TESTABLE:
        raise InputError(
            f"{train_only.sum():,} of these {len(dataset):,} rows may only train, since a model "
            f"chose them or --train-only marks them, which leaves {count or 'none'} to score. Add "
            f"the rows that were drawn at random. {MORE_RANDOM_ROWS}"
        )


def require_past(splits: Splits) -> None:
    if splits.rows.ready is not None and not all(map(splits.train_size, splits.folds)):
        raise InputError("The gap leaves a split no rows to train on. Shorten it.")


def _held_out(dataset: Dataset, options: SplitOptions) -> np.ndarray:
    everything, amount = np.arange(len(dataset)), held_out_amount(options.held_out)
    if dataset.test_rows or not amount:
        return everything >= len(dataset) - dataset.test_rows
    structure, rng = _structure(dataset, options), random_stream(options.seed, "held_out")
    testable = structure.testable(everything)
    aside = structure.set_aside_for("--held-out", amount, len(testable), testable, rng)
    return np.isin(everything, aside)


def held_out_amount(given: float | None) -> float:
    return DEFAULT_HELD_OUT if given is None else given


def _structure(dataset: Dataset, options: SplitOptions) -> Structure:
    """The folds' options never move the held-out set, unless it is the only split there is."""
    return Structure.of(dataset.rows, not (options.no_stratify and options.folds == 0))


def _kept_held_out(dataset: Dataset, options: SplitOptions, earlier: Placed) -> np.ndarray | None:
    """Known rows keep their side, and new ones add their share. None if that is no split."""
    everything, structure = np.arange(len(dataset)), _structure(dataset, options)
    before, rng = np.where(earlier.is_known, everything, -1), random_stream(options.seed, "growth")
    amount, testable = held_out_amount(options.held_out), structure.testable(everything)
    aside = Growth(before, structure, rng).set_aside(
        earlier.was_held_out, amount * (amount < 1), testable
    )
    others = np.setdiff1d(testable, aside)
    parts_a_group = np.isin(structure.units(aside), structure.units(others)).any()
    return np.isin(everything, aside) if len(aside) and not parts_a_group else None
