"""Turn the split options into a table of splits."""

import numpy as np

from evaltrack._data.dataset import Dataset
from evaltrack._errors import InputError
from evaltrack._options.commands import DEFAULT_HELD_OUT, SplitOptions
from evaltrack._splits.designs.custom import Custom
from evaltrack._splits.designs.k_fold import KFold, TimeFolds
from evaltrack._splits.designs.leave_one_out import LeaveOneOut
from evaltrack._splits.designs.one_split import Given, Holdout, Validation
from evaltrack._splits.structure import Structure, random_stream
from evaltrack._splits.table import Splits, training_rows

# The first that the options ask for is taken.
DESIGNS = {
    design.name: design
    for design in (Validation(), Holdout(), Given(), LeaveOneOut(), Custom(), TimeFolds(), KFold())
}


def make_splits(dataset: Dataset, options: SplitOptions) -> Splits:
    rows, is_held_out = dataset.rows, _held_out(dataset, options)
    training = training_rows(rows, is_held_out)
    if len(training) < 2 and rows.ready is not None:
        raise InputError("The gap leaves no rows to train on before the held-out set. Shorten it.")
    if rows.has_classes and len(np.unique(rows.actual[training])) < 2:
        raise InputError("Only one class is left to train on. Hold out fewer rows, or add data.")
    for part, among in (("training", ~is_held_out), ("held-out", is_held_out)):
        if rows.weights is not None and among.any() and not rows.weights[among].any():
            raise InputError(f"Every {part} row has the weight 0. Leave out the rows that have it.")
    design = next(each for each in DESIGNS.values() if each.is_asked_for(options, rows))
    folds = design.folds(dataset, training, options)
    if len(folds) == len(training) == sum(len(f.test) for f in folds) and not folds[-1].repeat:
        design = DESIGNS[LeaveOneOut.name]
    stratified = not options.no_stratify and rows.times is None
    splits = Splits(design, rows, is_held_out, tuple(folds), stratified, dataset.test_rows > 0)
    require_past(splits)
    return splits


def require_past(splits: Splits) -> None:
    if splits.rows.ready is not None and not all(map(splits.train_size, splits.folds)):
        raise InputError("The gap leaves a split no rows to train on. Shorten it.")


def _held_out(dataset: Dataset, options: SplitOptions) -> np.ndarray:
    everything = np.arange(len(dataset))
    amount = DEFAULT_HELD_OUT if options.held_out is None else options.held_out
    if dataset.test_rows or not amount:
        return everything >= len(dataset) - dataset.test_rows
    # The folds' options never move the held-out set, unless it is the only split there is.
    structure = Structure.of(dataset.rows, not (options.no_stratify and options.folds == 0))
    rng = random_stream(options.seed, "held_out")
    aside = structure.set_aside_for("--held-out", amount, len(dataset), everything, rng)
    return np.isin(everything, aside)
