"""The baselines. They see the target, and `per-key` one column, so they need no features."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from evaltrack._data.names import fold_name
from evaltrack._digest import digest
from evaltrack._metrics import totals
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._metrics.scoring import Scoring
from evaltrack._record.record import Record
from evaltrack._splits.structure import random_stream
from evaltrack._splits.table import Splits

BEST_CONSTANT = "best-constant"

Predictor = Callable[[np.ndarray], Predictions]


def baseline_configs(scoring: Scoring, key_column: str | None) -> dict[str, str]:
    """The names of the baselines that this scoring calls for, with their fingerprints."""
    settings: dict[str, list[object]] = {"mean": []}
    if scoring.labels:
        settings = {"chance": [], "frequency": []}
    if key_column is not None:
        settings["per-key"] = [fold_name(key_column)]
    if scoring.costs is not None or scoring.metric.needs == "two classes":
        settings[BEST_CONSTANT] = [scoring.metric_name, scoring.positive, scoring.costs]
    return {name: digest(name, *values) for name, values in settings.items()}


def fit_baseline(
    name: str,
    train: np.ndarray,
    splits: Splits,
    scoring: Scoring,
    keys: np.ndarray | None = None,
    seed: int = 0,
) -> Predictor:
    if splits.design == "loo" and name != "per-key" and _leaves_one_out(train, splits):
        train = splits.training  # or the row left out would tip the baseline against itself
    target, classes = splits.target.values, len(scoring.labels)
    if name == "per-key":
        assert keys is not None
        return _per_key(target, keys, train, classes)
    if name == "mean":
        mean = target[train].mean()
        return lambda rows: Predictions(np.full(len(rows), mean))
    shares = np.bincount(target[train], minlength=classes) / len(train)
    if name == "chance":
        guesses = random_stream(seed, "chance").integers(classes, size=len(target), dtype=np.int32)
        shares = np.full(classes, 1 / classes)
    else:
        constant = shares.argmax() if name == "frequency" else _best_constant(shares, scoring)
        guesses = np.full(len(target), constant, np.int32)
    return lambda rows: Predictions(guesses[rows], np.tile(shares, (len(rows), 1)), True)


def best_constant_record(others: Sequence[Record], scoring: Scoring, config: str) -> Record:
    """The baseline from the splits alone. It leaves the held-out rows alone if the others do."""
    like, splits = others[0], others[0].splits

    def predict(train: np.ndarray, test: np.ndarray) -> Predictions:
        return fit_baseline(BEST_CONSTANT, train, splits, scoring)(test)

    by_fold = [predict(splits.train(fold), fold.test) for fold in splits.folds]
    unsealed = any(record.held_out for record in others)
    return Record(
        BEST_CONSTANT,
        None,
        config,
        True,
        splits,
        scoring,
        like.data,
        like.options,
        cv=joined(by_fold) if by_fold else None,
        held_out=predict(splits.training, splits.held_out) if unsealed else None,
    )


def _leaves_one_out(train: np.ndarray, splits: Splits) -> bool:
    return splits.groups is None and len(train) == len(splits.training) - 1


def _best_constant(shares: np.ndarray, scoring: Scoring) -> int:
    metric, classes = scoring.metric, len(shares)
    if metric.needs in ("scores", "probabilities"):
        return int(shares.argmax())
    # A line of sums for each constant, from one row of each class, weighted by its share.
    actual, utility = np.arange(classes), []
    for constant in range(classes):
        said = Predictions(np.full(classes, constant))
        sums = shares @ totals.tabulate(actual, said, scoring, actual, classes)
        utility.append(metric.sign * totals.from_sums(metric.name, sums[None], scoring)[0])
    best = np.nan_to_num(utility, nan=-np.inf).round(12)
    return int(np.where(best == best.max(), shares, -1).argmax())


def _per_key(target: np.ndarray, keys: np.ndarray, train: np.ndarray, classes: int) -> Predictor:
    size = keys.max() + 1
    seen = np.bincount(keys[train], minlength=size)
    if not classes:
        sums = np.bincount(keys[train], target[train], size)
        means = np.where(seen, sums / np.maximum(seen, 1), target[train].mean())
        return lambda rows: Predictions(means[keys[rows]])
    overall = np.bincount(target[train], minlength=classes) / len(train)
    counts = sparse.csr_array((np.ones(len(train)), (keys[train], target[train])), (size, classes))

    def predict(rows: np.ndarray) -> Predictions:
        # One more row, split by the overall shares, settles ties and keys never seen.
        shares = (counts[keys[rows]].toarray() + overall) / (seen[keys[rows], None] + 1)
        return Predictions(shares.argmax(axis=1).astype(np.int32), shares, True)

    return predict
