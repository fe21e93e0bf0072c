"""The baselines. They see the target, and `per-key` one column, so they need no features.

- `chance` predicts a random class. Its expected error with n classes is 1 − 1/n.
- `frequency` predicts the commonest class of the training rows, and `mean` their mean.
- `per-key` predicts the commonest class, or the mean, among training rows with the same value of
  `--baseline-by`. For a new key or a tie it predicts the overall one.
- `best-constant` predicts the one class that scores best on the training rows. It is added with
  costs, with `precision`, `recall` or `f1`, or with your own metric of labels for up to ten
  classes. For `mae` on numbers it predicts their median. `compare` adds it too.

Leaving one row out would tip a constant baseline against that row, so under leave-one-out they are
fitted once, on all training rows.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from evaltrack._data.names import fold_name
from evaltrack._data.rows import Rows
from evaltrack._digest import digest
from evaltrack._metrics.metric import Metric, divided
from evaltrack._metrics.predictions import Predictions
from evaltrack._metrics.scored import Scored
from evaltrack._metrics.scoring import Scoring
from evaltrack._splits.structure import random_stream
from evaltrack._splits.table import Splits

CHANCE, BEST_CONSTANT = "chance", "best-constant"

Predictor = Callable[[np.ndarray], Predictions]


def baseline_configs(rows: Rows, scoring: Scoring, key_column: str | None) -> dict[str, str]:
    """The names of the baselines that this scoring calls for, with their fingerprints."""
    settings: dict[str, list[object]] = (
        {CHANCE: [], "frequency": []} if rows.has_classes else {"mean": []}
    )
    if key_column is not None:
        settings["per-key"] = [fold_name(key_column)]
    if scoring.costs is not None or scoring.metric.favours_a_constant:
        settings[BEST_CONSTANT] = [scoring.metric.key, scoring.positive, scoring.costs]
        settings[BEST_CONSTANT] += scoring.order
    return {name: digest(name, *values) for name, values in settings.items()}


def fit_baseline(
    name: str,
    train: np.ndarray,
    splits: Splits,
    scoring: Scoring,
    keys: np.ndarray | None = None,
    seed: int = 0,
) -> Predictor:
    rows, classes = splits.rows, len(splits.rows.labels)
    if keys is not None and name == "per-key":
        return _per_key(rows[train], keys[train], keys)
    leaves_one_out = rows.groups is None and len(train) == len(splits.training) - 1
    # The one row that is left out would tip the baseline against itself.
    seen = rows[splits.training if leaves_one_out and not splits.design.scores_each_fold else train]
    if seen.train_only.any() and not seen.train_only.all():  # they would skew the class shares
        seen = seen[~seen.train_only]
    if not rows.has_classes:
        value = (
            _best_number(seen, scoring.metric) if name == BEST_CONSTANT else seen.mean(seen.y_true)
        )
        return lambda asked: Predictions(np.full(len(asked), value))
    shares = seen.class_totals() / len(seen)
    if name == CHANCE:
        guesses = random_stream(seed, "chance").integers(classes, size=len(rows), dtype=np.int32)
        shares = np.full(classes, 1 / classes)
    else:
        best = _best_constant(seen, scoring.metric) if name == BEST_CONSTANT else shares.argmax()
        guesses = np.full(len(rows), best, np.int32)
    return lambda asked: Predictions(guesses[asked], np.tile(shares, (len(asked), 1)), True)


def _best_constant(rows: Rows, metric: Metric) -> int:
    """Of equally good constants, the commonest."""
    constants = (Predictions(np.full(len(rows), code)) for code in range(len(rows.labels)))
    utility = [metric.sign * metric.value(Scored(rows, predicted)) for predicted in constants]
    best = np.nan_to_num(utility, nan=-np.inf).round(12)
    return int(np.where(best == best.max(), rows.class_totals(), -1).argmax())


def _best_number(rows: Rows, metric: Metric) -> float:
    """The median or the mean, whichever scores better."""
    median = np.quantile(rows.y_true, 0.5, weights=rows.weights, method="inverted_cdf")

    def utility(value: float) -> float:
        return metric.sign * metric.value(Scored(rows, Predictions(np.full(len(rows), value))))

    return float(max(median, rows.mean(rows.y_true), key=utility))


def _per_key(seen: Rows, seen_keys: np.ndarray, keys: np.ndarray) -> Predictor:
    size, weights = (
        keys.max() + 1,
        np.ones(len(seen)) if seen.weights is None else seen.relative_weights,
    )
    totals = np.bincount(seen_keys, weights, size)
    if not seen.has_classes:
        sums = np.bincount(seen_keys, seen.y_true * weights, size)
        means = divided(sums, totals, seen.mean(seen.y_true))
        return lambda rows: Predictions(means[keys[rows]])
    overall = seen.class_totals() / len(seen)
    counts = sparse.csr_array((weights, (seen_keys, seen.y_true)), (size, len(overall)))

    def predict(rows: np.ndarray) -> Predictions:
        # One more row, split by the overall shares, settles ties and keys never seen.
        shares = (counts[keys[rows]].toarray() + overall) / (totals[keys[rows], None] + 1)
        return Predictions(shares.argmax(axis=1).astype(np.int32), shares, True)

    return predict
