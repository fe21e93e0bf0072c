"""How doubtful each cross-validated label is, to all the models together.

Each model's log probabilities, margins or bare answers are standardised. A softmax of their
weighted sum is fitted to the labels, allowing for a share of labels that are random. Each model has
three weights, for its low, middle and high scores, so a model that adds nothing counts for nothing.
The doubt is the chance that a row is among the random ones and has the wrong label. Repeats are
averaged, and row weights are ignored. For regression, `suggested` is the weighted mean of the
models that errs least.

A label is disputed if its doubt is above 0.5. The summary speaks up when 2% of the labels, and at
least 10, are disputed. The JSON's `labels_to_check` has the cross-validated `rows`, how many were
`examined`, and how many are `doubtful` (null for regression). Where there are over 10,000 rows, the
count is estimated from a random 10,000, but `review` ranks them all.

`review` lists no held-out row, and none that only trains, so it refuses `--folds 0`. With
`--validation` it lists the validation rows. With `--time` it leaves out the earliest rows, which no
fold tests. With `--repeats` a model's column has its first answer. An import that you name is
joined by all the models on its splits. The models cannot learn a class with very few rows, so those
rows look doubtful.

**How well it works.**

```text
python benchmarks/review.py USCongress.csv NYTimes.csv spam.csv --cache FOLDER
```

It swaps 10% of the labels at random, runs the default models on the text, and measures the average
precision at finding the swaps. cleanlab 2.9 gets the best of its three label-quality scores, chosen
with hindsight. These are means over five seeds that the method was not tuned on.

| Data | `review` | cleanlab, A | cleanlab, B | Swapped rows | Disputed rows | Of those, swapped |
|---|---|---|---|---|---|---|
| USCongress.csv | 0.860 | 0.830 | 0.830 | 354 | 254 | 87% |
| NYTimes.csv | 0.613 | 0.411 | 0.569 | 251 | 66 | 79% |
| spam.csv | 0.977 | 0.977 | 0.977 | 447 | 440 | 95% |

In A, cleanlab has the best model that gives probabilities. In B, it has the model that suits it
best.

`review` leads on every seed of the first two. spam.csv is a tie: over 20 seeds both have 0.979, and
`review` leads on 9. Where the models are weak, as on NYTimes.csv, most wrong labels stay below 0.5.
Real mistakes are harder to find than random ones, and a mistake that is made consistently is
learnt, and not found.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse, special

from evaltrack._metrics.predictions import Predictions
from evaltrack._splits.table import Splits

DOUBTFUL = 0.5
_MOST_ROWS, _LEAST_ROWS = 5000, 200  # that the few weights are fitted on
_MOST_CELLS = 400_000
_LEAST_PROBABILITY = 1e-6  # a tree's 0 is no certainty
_NOISE = (0.01, 0.4)
# Standardised scores get a weight in each stretch: a model may be good only at ruling out.
_STRETCHES = tuple(itertools.pairwise((-10.0, 0.0, 1.5, 10.0)))


@dataclass(frozen=True, eq=False)
class Doubts:
    """The arrays have the most doubtful row first."""

    positions: np.ndarray  # among the rows of the splits
    suggested: np.ndarray
    doubt: np.ndarray  # the chance that the label is a slip; for regression, the residual's size
    rows: int  # that were cross-validated: the arrays may hold a sample of them
    has_classes: bool

    @property
    def is_sample(self) -> bool:
        return len(self.doubt) < self.rows

    @property
    def doubtful(self) -> int | None:
        """How many of `rows` have a label that is more likely wrong than right."""
        return round(np.mean(self.doubt > DOUBTFUL) * self.rows) if self.has_classes else None


def find_doubts(
    splits: Splits, predicted: Sequence[Predictions], most: int | None = None
) -> Doubts:
    """The doubts about all tested rows, or `most` of them. `predicted` follow `splits.tested`."""
    tested, count = splits.tested, len(splits.rows.labels)
    rows = len(splits.first_tests)
    if most and rows > most:
        drawn = np.random.default_rng(0).choice(tested[splits.first_tests], most, replace=False)
        kept = np.flatnonzero(np.isin(tested, drawn))
        tested, predicted = tested[kept], [each[kept] for each in predicted]
    positions, row, tests = np.unique(tested, return_inverse=True, return_counts=True)
    over_repeats = sparse.csr_array((1 / tests[row], (row, np.arange(len(row)))))
    y_true = splits.rows.latest[positions]
    if count:
        chances, noise = _pooled_probabilities(y_true[row], predicted, count)
        chances = over_repeats @ chances
        given, slip = chances[np.arange(len(y_true)), y_true], noise / count
        suggested = chances.argmax(axis=1)
        doubt = (slip * (1 - given) / (slip + (1 - noise) * given)).clip(0, 1)
    else:
        suggested = over_repeats @ _pooled_values(y_true[row], predicted)
        doubt = np.abs(y_true - suggested)
    order = np.argsort(-doubt, kind="stable")
    return Doubts(positions[order], suggested[order], doubt[order], rows, bool(count))


def _pooled_probabilities(
    y_true: np.ndarray, predicted: Sequence[Predictions], count: int
) -> tuple[np.ndarray, float]:
    """Each row's chances of the `count` classes, and the share of labels that look random."""
    sample = _sample(len(y_true), len(predicted) * count)
    spreads = [float(_scores(each[sample], count).std()) or 1 for each in predicted]

    def stretches(each: Predictions, spread: float) -> list[np.ndarray]:
        scores = _scores(each, count) / spread
        return [scores.clip(*ends) for ends in _STRETCHES]

    known = [
        stretches(each[sample], spread) for each, spread in zip(predicted, spreads, strict=True)
    ]
    weights, offsets, noise = _fit(y_true[sample], np.concatenate(known))
    total = np.repeat(offsets[:, None], len(y_true), axis=1)
    for each, spread, own in zip(
        predicted, spreads, weights.reshape(len(predicted), -1), strict=True
    ):
        if own.any():
            total += np.tensordot(own, stretches(each, spread), 1)
    return special.softmax(total, axis=0).T, noise


def _pooled_values(y_true: np.ndarray, predicted: Sequence[Predictions]) -> np.ndarray:
    """The weighted mean of the predicted numbers that errs least."""
    sample = _sample(len(y_true), len(predicted))
    errors = np.array([each.y_pred[sample] - y_true[sample] for each in predicted]).T
    # A slip of the decimal point, which every model misses, must not choose the weights.
    limit = np.quantile(np.abs(errors), 0.9, axis=0).min() or 1
    errors /= np.maximum(np.abs(errors).min(axis=1, keepdims=True), limit)
    # The last line asks for a sum of 1. Scaled to that sum, the solution is the constrained one.
    lines = np.vstack([errors / np.sqrt(len(errors)), np.ones(len(predicted))])
    weights = optimize.nnls(lines, np.append(np.zeros(len(errors)), 1))[0]
    weighted = zip(weights / weights.sum(), predicted, strict=True)
    return np.sum([weight * each.y_pred for weight, each in weighted if weight], axis=0)


def _sample(rows: int, width: int) -> np.ndarray:
    size = min(rows, _MOST_ROWS, max(_MOST_CELLS // width, _LEAST_ROWS))
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def _scores(predicted: Predictions, count: int) -> np.ndarray:
    """Classes by rows, centred in each row: margins, log probabilities, or else a vote."""
    if predicted.y_score is None:
        scores = (predicted.y_pred == np.arange(count)[:, None]).astype(float)
    else:
        scores = np.array(predicted.y_score.T, float, order="C")
    if predicted.probabilities:
        scores = np.log(scores + _LEAST_PROBABILITY)
    if not (known := np.isfinite(scores)).all():  # such as a class that a fold never saw
        least, most = (scores[known].min(), scores[known].max()) if known.any() else (0, 0)
        scores = np.nan_to_num(scores, nan=least, neginf=least, posinf=most)
    return scores - scores.mean(axis=0)


def _fit(y_true: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A weight for each table of scores and an offset for each class, by penalised likelihood.

    A fitted share of the labels is taken to be random, so that wrong ones do not flatten the rest.
    """
    tables, count, rows = scores.shape
    flat, own = scores.reshape(tables, -1), (y_true, np.arange(rows))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        noise, free = parameters[-1], parameters[:-1]
        logits = (free[:tables] @ flat).reshape(count, rows) + free[tables:, None]
        chances = special.softmax(logits, axis=0)
        given = chances[own]
        likelihood = (1 - noise) * given + noise / count
        share = (1 - noise) * given / likelihood
        pull = chances * share
        pull[own] -= share
        slopes = np.append(flat @ pull.ravel(), pull.sum(axis=1)) + free
        slopes = np.append(slopes, np.sum((given - 1 / count) / likelihood))
        return (free @ free / 2 - np.log(likelihood).sum()) / rows, slopes / rows

    start = np.concatenate([np.full(tables, len(_STRETCHES) / tables), np.zeros(count), [0.05]])
    # No weight is negative: a left-out row would otherwise give its label away by its absence.
    bounds = [(0, None)] * tables + [(None, None)] * count + [_NOISE]
    settings = {"maxiter": 80, "ftol": 1e-7}
    found = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings
    ).x
    return found[:tables], found[tables:-1], float(found[-1])
