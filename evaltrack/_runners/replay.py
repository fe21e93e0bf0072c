"""Whether a model still does what its record says, found by making a few of its fits again.

No hash of code can tell: a fit may read any file, setting or service.

**For `--reuse`**, two fits are made again, unless the model is a preset and the metric is not your
own. They are the last fold (or enough folds for 20 rows), and the fit that scored the held-out set.
The model is reused only if their predictions, and the fold's score on its training rows, are the
recorded ones.

**`finalize` and `register`** make the same check of any model, on at least 100 rows, so that a
refit does not get the scores of another model. They refuse unless one of these holds:

- **The model answers as it did.** At most one row, or 1% of them, has another class or a score that
  moved by 1% of the scores' deviation. In a regression, no row moved by 1% of the errors'
  deviation.
- **The model differs from fit to fit, but scores as it did.** Up to ten folds and the held-out fit
  are repeated, twice or for 16 fits. A t-test at 0.5% must find no gap between their scores and the
  recorded ones.

A change to a learner that is not deterministic passes if it is small beside the learner's own
variation. The check fits the candidates that were chosen, and not the rest of a search.

**How well it works.**

```text
python benchmarks/refit_check.py --trials 15 titanic-train.csv:Survived \\
    winequality-red.csv:quality spam.csv:v1
```

This runs five folds on up to 1,500 rows, with seeds that the check was not set on, and then spoils
what the model learns from. The table gives how many refits were refused, by how far the error rate
rose.

| Learner | Unchanged | Up to 0.05 | 0.05 to 0.1 | More |
|---|---|---|---|---|
| Logistic regression | 0 of 45 | 24 of 24 | 36 of 36 | 30 of 30 |
| A forest, a random tree and SGD, with no seed | 0 of 135 | 4 of 12 | 73 of 84 | 174 of 174 |
"""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evaltrack._errors import RunError
from evaltrack._metrics.predictions import Predictions, joined
from evaltrack._models.answers import UNSEEN_MARGIN
from evaltrack._record.record import Record
from evaltrack._runners.journal import Journal
from evaltrack._runners.model_fits import ModelFits
from evaltrack._runners.study import Fit, Study
from evaltrack._runners.workers import Workers
from evaltrack.stats._result import t_quantile

_ROWS_FOR_IDENTITY = 20  # so that answers do not agree by luck
_ROWS_FOR_SCORE = 100
_ROUNDING = 1e-6  # of the spread of the scores, or of a regression's errors
_SLIGHT = 0.01  # of that spread, and of the rows: what another machine may change
_REPEATS = 2  # that must agree for a learner to count as deterministic
# For one that is not.
_FOLDS = 10
_FITS = 16
_LEVEL = 0.005  # low, since a model that is refused by mistake costs a whole study

Fits = tuple[tuple[Fit, int], ...]  # each with its candidate


class Replayed(NamedTuple):
    """The results of the same few fits, then or now."""

    predicted: Predictions
    scores: np.ndarray  # of each fit
    spread: float
    train: list[float]  # each fit's score on its own rows, which sees those and the metric's code


class Replay:
    """A check of a record, by making some of its fits again."""

    def __init__(self, study: Study, journal: Journal, workers: Workers) -> None:
        self._study, self._journal, self._workers = study, journal, workers
        self._made: dict[Fits, Replayed] = {}
        workers.load(study, journal)

    def is_identical(self, number: int, record: Record) -> bool:
        """For taking the record in place of all the fits. RunError if a fit fails."""
        if not (fits := self._fits(number, record, _ROWS_FOR_IDENTITY)):
            return False
        if fits not in self._made:
            self._made[fits] = self._fitted(fits)
        then, now = self._recorded(fits, record), self._made[fits]
        same_train = np.allclose(then.train, now.train, _ROUNDING, 0, equal_nan=True)
        return same_train and not _differing(then, now, _ROUNDING)

    def change(self, number: int, record: Record) -> str | None:
        """How the model has changed, if by more than its own fits differ from one another."""
        if not (fits := self._fits(number, record, _ROWS_FOR_SCORE)):
            return None
        then, now = self._recorded(fits, record), self._fitted(fits)
        rows, differing = len(then.predicted.y_pred), _differing(then, now, _SLIGHT)
        # A class may hang on a tie. A single number can move a score by any amount.
        if differing <= (max(1, _SLIGHT * rows) if record.splits.rows.has_classes else 0):
            return None
        if any(_differing(now, self._fitted(fits), _ROUNDING) for _ in range(_REPEATS)):
            return self._shift(number, record)
        return (
            f"Fitted again on the same rows, it answers otherwise for {differing:,} of {rows:,}. "
            + self._scores_in_words(then.scores, now.scores)
        )

    def _shift(self, number: int, record: Record) -> str | None:
        """A t-test of the recorded fits' scores against those of several more rounds of them."""
        fits = self._fits(number, record, _ROWS_FOR_SCORE, _FOLDS)
        rounds = max(2, math.ceil(_FITS / len(fits)))
        then = self._recorded(fits, record).scores
        now = np.array([self._fitted(fits).scores for _ in range(rounds)])
        gaps, within = then - now.mean(axis=0), now.var(axis=0, ddof=1).mean()
        # One recorded fit may have gone astray, as none of the new ones did.
        variance = max(within * (1 + 1 / rounds), gaps.var(ddof=1) if len(fits) > 1 else 0)
        limit = t_quantile(len(fits) * (rounds - 1), 1 - _LEVEL / 2)
        if abs(gaps.mean()) <= limit * math.sqrt(variance / len(fits)):
            return None
        return f"Its fits vary, but not by this much. {self._scores_in_words(then, now)}"

    def _scores_in_words(self, then: np.ndarray, now: np.ndarray) -> str:
        return (
            f"In the fits that were repeated, its {self._study.scoring.metric.title} is "
            f"{now.mean():.3g}, where the record has {then.mean():.3g}."
        )

    def _fits(self, number: int, record: Record, rows: int, folds: int = 1) -> Fits:
        """The last folds that test so many rows, and the fit that scored the held-out set.

        In time order, only the last fold meets all the training rows.
        """
        fits, tuning, sizes = [], record.tuning, record.splits.fold_sizes
        if record.cv is not None:
            count = max(folds, int(np.searchsorted(np.cumsum(sizes[::-1]), rows)) + 1)
            for place in range(len(sizes))[-count:]:
                fits.append((Fit(number, "cv", place), tuning.choice_of(place) if tuning else 0))
        if record.held_out is not None:
            fits.append((Fit(number, "final"), tuning.final if tuning else 0))
        return tuple(fits)

    def _fitted(self, fits: Fits) -> Replayed:
        for report in list(self._workers.run([(each,) for each in fits], lambda _: None)):
            if failure := report[0][1]:
                raise RunError(f"The refit failed: {failure.private}")
        own = ModelFits(self._study, self._journal, fits[0][0].model)
        results = [own.of(fit.purpose, fit.number) for fit, _ in fits]
        parts = [part for each in results if (part := each.test or each.held_out)]
        name = self._study.scoring.metric.name
        train = [each.train[name] for each in results if each.test and each.train]
        return self._outcome(fits, parts, train)

    def _recorded(self, fits: Fits, record: Record) -> Replayed:
        folds = [fit.number for fit, _ in fits if fit.purpose == "cv"]
        starts = [0, *np.cumsum(record.splits.fold_sizes)]
        parts = [record.cv[starts[n] : starts[n + 1]] for n in folds] if record.cv else []
        parts += [record.held_out] if record.held_out else []
        train = [] if record.train is None else record.train[record.scoring.metric.name][folds]
        return self._outcome(fits, parts, list(train))

    def _outcome(self, fits: Fits, parts: list[Predictions], train: list[float]) -> Replayed:
        splits, predicted, scores, errors = self._study.splits, joined(parts), [], []
        for (fit, _), part in zip(fits, parts, strict=True):
            rows = splits.folds[fit.number].test if fit.purpose == "cv" else splits.held_out
            errors.append(part.y_pred - splits.rows.y_true[rows])
            if math.isnan(score := self._study.score(part, rows)):  # the plainest loss stands in
                score = np.mean(errors[-1] != 0 if splits.rows.has_classes else errors[-1] ** 2)
            scores.append(score)
        by_class = predicted.y_score
        spread = np.concatenate(errors) if by_class is None else by_class[by_class > UNSEEN_MARGIN]
        return Replayed(predicted, np.array(scores), float(spread.std()), train)


@contextlib.contextmanager
def replaying(study: Study, workers: Workers) -> Iterator[Replay]:
    """The fits are thrown away. `workers` can then be given another study."""
    journal = Journal.start("replay", {})
    try:
        yield Replay(dataclasses.replace(study, keeps=None, out_of_bag=0), journal, workers)
    finally:
        journal.discard()


def _differing(one: Replayed, other: Replayed, tolerance: float) -> int:
    """How many rows have another class, or a number or score that differs beyond `tolerance`."""
    a, b, reach = one.predicted, other.predicted, tolerance * one.spread
    is_number = a.y_pred.dtype.kind == "f"
    same = np.isclose(a.y_pred, b.y_pred, 1e-12, reach) if is_number else a.y_pred == b.y_pred
    if a.y_score is not None and b.y_score is not None:
        same &= np.isclose(a.y_score, b.y_score, 1e-12, reach).all(axis=1)
    return int((~same).sum())
