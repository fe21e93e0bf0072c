"""The class shares of a corpus, or of a part of it. Rows that are coded count by their code.

With `--same-population`, a value of `--by` is prediction-powered if the file holds the coded sample
and 30 of its rows have that value. Otherwise it is adjusted. In `estimate`, a value with fewer than
30 coded rows gets the shares of those rows alone, as the `method` `sample`. If every row is in the
study, the `method` is `coded`.

Each pair of values is tested in each class. Of more than 25 values, each is tested against the
next. A difference joins the two intervals (Zou and Donner 2008), each widened by Wilson's interval
for its number of rows. So two groups that differ only by the luck of their rows are not told apart.

The JSON of `predict` and `estimate` has these keys:

- `shares`: `value`, `low`, `high` and `counted` for each label, and `sample` if it is
  prediction-powered.
- `method`, `coded`, `blank`: The method; how many rows count by their codes; how many had nothing
  to read.
- `segments`: `shares`, `method`, `coded` and `rows` for each `by` and `value`.
- `differences`: For each `by`, `a`, `b` and `label`: the share in `a` less that in `b` as
  `difference`, with `low`, `high`, `p`, and `p_holm` among that column's tests.

**Special cases.**

- A row is *coded* if it is in the study, or if it has a value in a target column that is partly
  filled. `--min-accuracy`, `--next` and `--sample` skip all those, copies of a text too. `--shares`
  uses only the study's codes. Each code counts for one row, unless the corpus has far more copies
  of its text than the study had.
- A row with nothing to read gets no code, and is in no share and no sheet. That is one whose
  features are all empty, or whose text is, where the model mostly reads text. In a table whose
  study had such rows, the model has learnt them, and answers. A served model answers every row.
- A study's `--weight` counts in the shares only if it acts as a survey weight: the coded rows look
  like the corpus with the weights, and not without them. If the corpus does not show which is so, a
  prediction-powered interval covers both readings.
- The model's mistakes are learnt from `--test-data` in place of the folds if the model's answers on
  it are unlike theirs, and more like the corpus's. Both are used if it came from `--sample`.
- A model whose folds chose other settings than the saved one is judged by its classes alone, which
  widens the intervals. Run it again with its final values fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from evaltrack._corpus import estimators
from evaltrack._corpus.checked import Checked, Softmax
from evaltrack._corpus.estimators import Confusions, Resamples, ShareIntervals, Uncoded
from evaltrack._data.rows import NO_ANSWER, Rows
from evaltrack._metrics.metric import divided
from evaltrack._metrics.predictions import Predictions, sureness
from evaltrack._splits.table import Splits

ADJUSTED, POWERED, SAMPLE, CODED = "adjusted", "prediction-powered", "sample", "coded"
MOST_CLASSES = 200  # the resamples grow with their square
FEWEST_IN_PART = 30  # coded rows, for a part to be a sample of its own
_MOST_MISSING = 0.1  # of the sample; with more, those that were found may be a skewed part of it
_MANY_COPIES = 2.0
_MOST_TAKEN = 0.5
_HARD = 0.25  # the share of the coded rows that counts as hard
STRAINED = 4.0  # standard errors
_UNLIKE = 3.0  # standard errors


@dataclass(frozen=True, eq=False)
class Corpus:
    """A model's answers on a corpus, and which of its rows the study has."""

    predicted: Predictions
    places: np.ndarray  # each row's among the study's, or -1; a further copy has -1
    texts: np.ndarray | None = None  # keys that copies of a text share
    coded_texts: np.ndarray | None = None  # the same for the study's rows

    @cached_property
    def has_copy(self) -> np.ndarray | None:
        """For each of the study's rows, whether another has its text."""
        if self.coded_texts is None:
            return None
        return np.asarray(pd.Index(self.coded_texts).duplicated(keep=False))

    @cached_property
    def copy_ratio(self) -> float:
        """The odds that an uncoded row is a copy of a coded one ÷ those that a coded row is."""
        if self.texts is None or self.coded_texts is None or self.has_copy is None:
            return 1.0
        return _odds(np.isin(self.texts[self.places < 0], self.coded_texts)) / _odds(self.has_copy)

    def with_copies_placed(self) -> "Corpus":
        """Cross-validation cannot stand for far more copies than it had, so they take the code."""
        if self.texts is None or self.coded_texts is None or self.copy_ratio <= _MANY_COPIES:
            return self
        distinct, first = np.unique(self.coded_texts, return_index=True)
        originals = np.append(first, -1)[pd.Index(distinct).get_indexer(self.texts)]
        return replace(self, places=np.where(self.places < 0, originals, self.places))


@dataclass(frozen=True, eq=False)
class Shares:
    """The class shares of some rows, and how they were estimated."""

    rows: int
    coded: int
    method: str
    counted: np.ndarray  # of the predictions
    estimate: ShareIntervals
    sample: np.ndarray | None = None  # the coded sample's own shares, where it is a random one
    strain: float = 0.0  # how unlike that sample the rows look, in standard errors


class ShareEstimator:
    """An estimator of a corpus's shares, under one assumption about its coded rows."""

    def __init__(
        self, rows: Rows, checked: Checked, corpus: Corpus, sample: np.ndarray | None = None
    ) -> None:
        """`rows` are the study's. Those at `sample` were drawn at random from the corpus."""
        self.rows, self.checked, self.corpus = rows, checked, corpus.with_copies_placed()
        self.resamples = Resamples(rows)
        self.sample = None if sample is None else sample[self.resamples.weights[sample] > 0]

    @cached_property
    def whole(self) -> Shares:
        return self._shares(np.arange(len(self.corpus.places)), self.sample)

    @property
    def strain(self) -> float:
        return self.whole.strain

    def part(self, positions: np.ndarray) -> Shares:
        return self._shares(positions, self.sample_in(positions))

    def sample_in(self, positions: np.ndarray) -> np.ndarray | None:
        """The whole sample says nothing of one part's shares, so it needs coded rows of its own."""
        if (
            self.sample is None
            or np.isin(self.sample, self.corpus.places).mean() < 1 - _MOST_MISSING
        ):
            return None
        own = np.intersect1d(self.sample, self.corpus.places[positions])
        return own if len(own) >= FEWEST_IN_PART else None

    @property
    def told_apart(self) -> np.ndarray:
        return self._confusions.told_apart

    @property
    def lacks_hard_rows(self) -> bool:
        """Whether the uncoded rows are far easier than their mix of classes explains.

        That is so if people were given the hard ones, and the study does not know it.
        """
        checked, rest = self.checked, np.flatnonzero(self.corpus.places < 0)
        if not len(rest) or self.rows.train_only.any() or not self._balanced.by_scores:
            return False
        sure, weights, classes = sureness(checked.predicted), self._weights, len(self.rows.labels)
        cut, y_true = np.quantile(sure, _HARD), checked.rows.y_true
        hard, rows = (
            np.bincount(y_true, own, classes) for own in (weights * (sure < cut), weights)
        )
        mix = self._adjusted(rest).value
        by_class, rows = divided(hard, rows, 0), np.maximum(rows, 1)
        expected, found = mix @ by_class, np.mean(sureness(self.corpus.predicted[rest]) < cut)
        variance = mix**2 @ (by_class * (1 - by_class) / rows) + expected / len(rest)
        return bool(found < min(expected / 2, expected - STRAINED * np.sqrt(variance)))

    def _shares(self, positions: np.ndarray, sample: np.ndarray | None) -> Shares:
        classes, places = len(self.rows.labels), self.corpus.places[positions]
        answers = self.corpus.predicted.y_pred[positions]
        counted = np.bincount(answers[answers != NO_ANSWER], minlength=classes) / len(places)
        coded = np.bincount(self.rows.y_true[places[places >= 0]], minlength=classes)
        rest, strain = positions[places < 0], 0.0
        chosen = places[(places >= 0) & self.rows.train_only[places]]
        if not len(rest):
            method, found = CODED, ShareIntervals(*np.zeros((3, classes)))
        elif sample is None:
            method, found = ADJUSTED, self._adjusted(rest)
        else:
            method = POWERED
            found, strain = self._powered(rest, sample, coded, self.rows.y_true[chosen])
        found = estimators.in_whole_rows(found, max(len(rest), 1))
        whole = ShareIntervals(*((coded + len(rest) * each) / len(places) for each in found))
        if method == CODED:  # by the codes from before any review, and reaching to those after
            moved = np.bincount(self.rows.latest[places[places >= 0]], minlength=classes) - coded
            whole = whole.joined(
                ShareIntervals(*((e + moved / len(places)).clip(0, 1) for e in whole))
            )
        own = None if sample is None else estimators.sample_shares(self.resamples, sample)
        return Shares(len(places), int(coded.sum()), method, counted, whole, own, strain)

    def _adjusted(self, rest: np.ndarray) -> ShareIntervals:
        widening = self.resamples.widening(self.checked.places)
        uncoded = self._uncoded(rest, self._balanced, np.zeros(len(self.rows.labels)))
        first, *others = (estimators.adjusted(own, uncoded, widening) for own in self._readings)
        return first.between(others[0]) if others else first

    @cached_property
    def _readings(self) -> list[Confusions]:
        """If a model took the hardest rows away, the rest lie between two kinds of coded rows.

        Those are all of them; and all but as many of the hardest, had this model chosen.
        """
        taken, left = self.rows.train_only.sum(), np.sum(self.corpus.places < 0)
        if not taken or self.checked.predicted.y_score is None:
            return [self._confusions]
        sure = sureness(self.checked.predicted)
        is_easy = sure >= np.quantile(sure, min(taken / (taken + left), _MOST_TAKEN))
        return [self._confusions, self._confusions_of(is_easy, self._balanced)]

    def _powered(
        self, rest: np.ndarray, sample: np.ndarray, coded: np.ndarray, chosen: np.ndarray
    ) -> tuple[ShareIntervals, float]:
        """`chosen` has the codes of the corpus's train-only rows.

        If they were picked by the model's answers, the answers on the rest show it. If by their
        class, the rest lack as many of that class. The interval allows for both.
        """
        confusions = self._confusions_of(np.isin(self.checked.places, sample), self._as_sampled)
        one_hot = np.eye(len(coded))[chosen]
        by_answers = self._uncoded(rest, self._as_sampled, coded - one_hot.sum(axis=0))

        def powered(rows: Uncoded) -> tuple[ShareIntervals, float]:
            return estimators.prediction_powered(confusions, rows, self.resamples, sample)

        found, strain = powered(by_answers)
        if not len(chosen):
            return found, strain
        by_class, strain_by_class = powered(by_answers._replace(coded=coded))
        put_back = by_answers._replace(
            y_proba=np.vstack([by_answers.y_proba, one_hot]),
            copies=np.append(by_answers.copies, np.ones(len(chosen))),
        )
        return found.between(by_class), min(strain, strain_by_class, powered(put_back)[1])

    def _uncoded(self, positions: np.ndarray, softmax: Softmax, coded: np.ndarray) -> Uncoded:
        texts = positions if self.corpus.texts is None else self.corpus.texts[positions]
        codes = pd.factorize(texts)[0]
        return Uncoded(
            softmax.of(self.corpus.predicted[positions]), np.bincount(codes)[codes], coded
        )

    @cached_property
    def _balanced(self) -> Softmax:
        return Softmax.fit(self.checked, self.corpus.predicted, balanced=True)

    @cached_property
    def _as_sampled(self) -> Softmax:
        return Softmax.fit(self.checked, self.corpus.predicted, balanced=False)

    @cached_property
    def _confusions(self) -> Confusions:
        return self._confusions_of(np.ones(len(self.checked), bool), self._balanced)

    def _confusions_of(self, which: np.ndarray, softmax: Softmax) -> Confusions:
        checked = self.checked[which]
        return Confusions.of(
            checked, softmax.of(checked.predicted), self._weights[which], self.resamples
        )

    @cached_property
    def _weights(self) -> np.ndarray:
        """A text with a coded copy is easy, so such rows count no more than in the uncoded ones."""
        weights, has_copy = self.checked.weights, self.corpus.has_copy
        if has_copy is None:
            return weights
        ratio = min(self.corpus.copy_ratio, 1)
        return np.where(has_copy[self.checked.places], weights * ratio, weights)


class SampleEstimator(ShareEstimator):
    """One that assumes nothing but a random sample. A machine may err otherwise in each part."""

    uses_machine = True

    def sample_in(self, positions: np.ndarray) -> np.ndarray:
        return (places := self.corpus.places[positions])[places >= 0]

    def _shares(self, positions: np.ndarray, sample: np.ndarray | None) -> Shares:
        found = super()._shares(positions, sample)
        is_alone = found.method == POWERED and self._stands_alone(found.coded)
        return replace(found, method=SAMPLE) if is_alone else found

    def _stands_alone(self, coded: int) -> bool:
        return coded < FEWEST_IN_PART or not self.uses_machine

    def _powered(
        self, rest: np.ndarray, sample: np.ndarray, coded: np.ndarray, chosen: np.ndarray
    ) -> tuple[ShareIntervals, float]:
        if self._stands_alone(len(sample)):
            return estimators.of_sample(self.resamples, sample, len(rest)), 0.0
        return super()._powered(rest, sample, coded, chosen)


def _odds(flags: np.ndarray) -> float:
    return float((flags.sum() + 1) / ((~flags).sum() + 1))


@dataclass(frozen=True)
class Survey:
    """The estimators that a corpus calls for, and what choosing them has shown."""

    main: ShareEstimator
    others: Sequence[ShareEstimator] = ()
    weights: str | None = None  # how the study's are taken
    looks_random: bool = True

    @classmethod
    def of(cls, splits: Splits, checked: Checked, corpus: Corpus, is_sampled: bool) -> "Survey":
        """For a study. `is_sampled` says that its rows were drawn at random from the corpus."""
        weights, ways = _weightings(splits, checked, corpus, is_sampled)
        looks_random = ways[0].strain <= STRAINED
        if not (is_sampled and looks_random):
            # A class may look otherwise in one year or party, which a random sample would show.
            as_random = ways if is_sampled or looks_random else []
            ways = [ShareEstimator(ways[0].rows, ways[0].checked, corpus), *as_random]
        return cls(ways[0], ways[1:], weights, looks_random)

    def shares(self, positions: np.ndarray | None = None) -> Shares:
        """Of the rows at `positions`, or of all. The interval holds under each estimator."""
        first = self.main.whole if positions is None else self.main.part(positions)
        others = [
            way.whole if positions is None else way.part(positions)
            for way in self.others
            if positions is None or way.sample_in(positions) is not None
        ]
        return replace(first, estimate=first.estimate.joined(*(o.estimate for o in others)))


def _random_rows(splits: Splits, checked: Checked) -> np.ndarray:
    """A test file may be of another population than the data, so it counts as `checked` does."""
    rows = splits.rows
    is_random = ~rows.train_only & (True if rows.is_blank is None else ~rows.is_blank)
    if splits.test_file:
        is_random &= np.isin(splits.is_held_out, splits.is_held_out[checked.places])
    return np.flatnonzero(is_random)


def _weightings(
    splits: Splits, checked: Checked, corpus: Corpus, is_sampled: bool
) -> tuple[Literal["sampling", "either", "unused"] | None, list[ShareEstimator]]:
    """How the study's weights are taken, and the estimators for that, the likelier first.

    Weights may undo an uneven sample, or say how much each row matters. Only the first count here.
    The corpus shows which they are. Where it cannot, both ways are given.
    """
    sample = _random_rows(splits, checked)
    plain_rows, plain_checked = (
        replace(each, weights=None) for each in (splits.rows, checked.rows)
    )
    plain = ShareEstimator(plain_rows, replace(checked, rows=plain_checked), corpus, sample)
    if splits.rows.weights is None:
        return None, [plain]
    weighted = ShareEstimator(splits.rows, checked[checked.weights > 0], corpus, sample)
    if weighted.strain < _UNLIKE < plain.strain:
        return "sampling", [weighted]
    if is_sampled and weighted.strain < _UNLIKE:
        return "either", sorted([plain, weighted], key=lambda way: way.strain)
    return "unused", [plain]
