"""The coded rows, each with the answer of a model that it did not train, on one scale."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special, stats

from evaltrack._data.rows import Rows, Selection
from evaltrack._metrics.predictions import Predictions, joined, sureness
from evaltrack._record.record import Record
from evaltrack._splits.table import Splits

_UNLIKE = 1e-4  # the p-value below which folds are taken to have scales of their own
_FEW_REVISED = 0.02  # of the training rows
_LEAST_PROBABILITY = 1e-6
_WIDEST_GAP = 50.0  # a class that a fit never saw has a margin of minus a million
_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class Checked:
    """Coded rows, each with the answer of a model that it did not train."""

    rows: Rows
    predicted: Predictions
    places: np.ndarray  # among the study's rows
    same_scale: bool = True  # whether a score means here what it does in the saved model
    growth: float = 1.0  # the saved model's training rows ÷ those of the models that answered

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Checked":
        return replace(
            self, rows=self.rows[which], predicted=self.predicted[which], places=self.places[which]
        )

    @property
    def weights(self) -> np.ndarray:
        return weights_of(self.rows)


def weights_of(rows: Rows) -> np.ndarray:
    weights = rows.relative_weights
    return np.ones(len(rows)) if weights is None else weights


def checked_rows(
    record: Record, form: str, with_held_out: bool, new: Predictions, despite_review: bool = False
) -> Checked | None:
    """Each row once, however often it was tested. `form` is the saved model's.

    `new` are its answers on the corpus. Without folds, the held-out rows are all there is. So
    they are after a large review, unless the rows are wanted `despite_review`, for their codes.
    """
    splits = record.splits
    final = len(splits.rows) if form == "all" else len(splits.training)
    places, parts, trained, same_scale = [], [], [], True
    uses_folds = despite_review or not is_much_revised(splits)
    if record.cv is not None and len(splits.tested) and uses_folds:
        tests, same_scale = _tests_like_the_saved_model(record, record.cv, form)
        sizes = np.repeat([splits.train_size(fold) for fold in splits.folds], splits.fold_sizes)
        places, parts, trained = [splits.tested[tests]], [record.cv[tests]], [sizes[tests]]
    held_out = record.held_out
    if form == "ensemble" and record.held_out_ensemble is not None:
        held_out = record.held_out_ensemble
    if held_out is not None and splits.test_file:
        selection = splits.held_out_rows.selection
        with_held_out = selection is not None and np.mean(selection == Selection.SAMPLED) > 0.5
        if parts and same_scale and _is_closer(held_out, parts[0], new):
            places, parts, trained = [], [], []
    if held_out is not None and (with_held_out or not parts):
        places.append(splits.held_out)
        parts.append(held_out)
        trained.append(np.full(len(splits.held_out), len(splits.training)))
    if not parts:
        return None
    growth = float(np.exp(np.log(final / np.concatenate(trained)).mean()))
    place = np.concatenate(places)
    checked = Checked(splits.rows[place], joined(parts), place, same_scale, growth)
    return checked if checked.rows.is_blank is None else checked[~checked.rows.is_blank]


def is_much_revised(splits: Splits) -> bool:
    """Whether so many labels changed in a review that the folds' models err otherwise."""
    return splits.rows.history["revised"] > _FEW_REVISED * len(splits.training)


def _is_closer(tested: Predictions, folded: Predictions, new: Predictions) -> bool:
    """Whether a test file is unlike the data, and it is the one that is like the corpus."""
    if not len(new.y_pred) or any(each.y_score is None for each in (tested, folded, new)):
        return False
    ours, theirs, wanted = map(sureness, (tested, folded, new))
    apart = [stats.ks_2samp(own, wanted, method="asymp").statistic for own in (ours, theirs)]
    return bool(apart[0] < apart[1] and stats.ks_2samp(ours, theirs, method="asymp").pvalue < 0.01)


def _tests_like_the_saved_model(
    record: Record, predicted: Predictions, form: str
) -> tuple[np.ndarray, bool]:
    """Positions among the folds' tests, and whether their scores are on the saved model's scale."""
    splits, tuning = record.splits, record.tuning
    if tuning is None:
        return splits.first_tests, _folds_agree(splits, predicted)
    # Other settings give scores of another size, and make other mistakes.
    choices, final = tuning.choices, tuning.candidates["values"].iloc[tuning.final]
    agreeing = choices[choices["chosen"] & (choices["values"] == final)]
    alike = set(zip(agreeing["repeat"], agreeing["fold"], strict=True))
    is_alike = np.array([(fold.repeat, fold.index) in alike for fold in splits.folds])
    tests = np.flatnonzero(np.repeat(is_alike, splits.fold_sizes))
    tests = tests[np.unique(splits.tested[tests], return_index=True)[1]]
    if is_alike.all() or (form != "ensemble" and 2 * len(tests) >= len(splits.first_tests)):
        return tests, True
    return splits.first_tests, False


def _folds_agree(splits: Splits, predicted: Predictions) -> bool:
    """An estimator may choose its own settings. Groups and periods would differ anyway."""
    is_random = splits.has_fold_spread and splits.rows.groups is None and splits.rows.times is None
    if predicted.y_score is None or not is_random or np.ptp(sure := sureness(predicted)) == 0:
        return True
    return bool(stats.kruskal(*np.split(sure, np.cumsum(splits.fold_sizes)[:-1])).pvalue > _UNLIKE)


@dataclass(frozen=True, eq=False)
class Softmax:
    """Any model's answers as probabilities: one temperature, and an offset for each class.

    The estimates stay right if the probabilities are poor. Good ones only make them tighter.
    """

    sharpness: float
    offsets: np.ndarray
    by_scores: bool  # otherwise by the predicted class alone

    @classmethod
    def fit(cls, checked: Checked, predicted: Predictions, balanced: bool) -> "Softmax":
        """The fit for the saved model's `predicted`. `balanced` takes classes as equally common."""
        own, y_true, classes = checked.predicted, checked.rows.y_true, len(checked.rows.labels)
        by_scores = checked.same_scale and own.y_score is not None and predicted.y_score is not None
        by_scores = by_scores and own.probabilities == predicted.probabilities
        gaps, weights = _gaps(own, classes, by_scores), checked.weights
        truth = np.eye(classes)[y_true]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(point[0] * gaps + point[1:], axis=1)
            off = (np.exp(logs) - truth) * weights[:, None]
            penalty = _SHRINKAGE * np.append(0.01 * point[0], 0.1 * point[1:])
            value = -weights @ logs[np.arange(len(y_true)), y_true] + penalty @ point / 2
            slope = np.append((off * gaps).sum(), off.sum(axis=0)) + penalty
            return value / len(y_true), slope / len(y_true)

        bounds = [(0.01, None)] + [(None, None)] * classes
        start = np.append(1.0, np.zeros(classes))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        offsets = found[1:] - balanced * np.log(np.bincount(y_true, weights, classes) + 1)
        return cls(found[0], offsets, by_scores)

    def of(self, predicted: Predictions) -> np.ndarray:
        gaps = _gaps(predicted, len(self.offsets), self.by_scores)
        return np.asarray(special.softmax(self.sharpness * gaps + self.offsets, axis=1))


def _gaps(predicted: Predictions, classes: int, by_scores: bool) -> np.ndarray:
    """How far each class lies behind the row's best."""
    if not by_scores or predicted.y_score is None:
        # The last line is for no answer, which favours no class.
        return np.vstack([np.eye(classes) - 1, np.zeros(classes)])[predicted.y_pred]
    scores = predicted.y_score.astype(float)
    if predicted.probabilities:
        scores = np.log(scores + _LEAST_PROBABILITY)
    return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -_WIDEST_GAP))
