"""Two estimates of the class shares among rows that nobody has coded.

Probabilities, margins or bare answers first become calibrated probabilities. That is done by a
softmax with one temperature and an offset for each class, fitted to coded rows that did not train
the model.

**Adjusted shares** are the mix of classes whose mean probabilities come closest to the corpus's, by
least squares. The interval is from 500 Bayesian resamples of the coded rows, or of their groups. It
allows for the luck of the corpus's rows, and for the saved model being sharper than the folds'
models. Its upper end is at least as high as it would be if shares could be negative. Its lower end
is as low as another class's rise would take it. Where the coded rows look like a random sample, it
also holds the prediction-powered interval.

**Prediction-powered shares** (Angelopoulos and others 2023) start from the sample's own. They are
moved by the gap between the corpus's mean probabilities and the sample's, times the weight between
0 and 1 that gives the least variance. The interval is Wilson's, for as many rows as that variance
is worth.

Both intervals are rounded outwards to whole rows. Where some rows only train, the rest are no
longer like the sample. The estimate then lies midway between two accounts of how they differ, and
the interval holds both.

**How well it works.**

```text
python benchmarks/corpus.py spam.csv USCongress.csv --cache FOLDER
```

Each of 36 seeds, none of which shaped the methods, draws 500, 1,000 or 2,000 rows to be the coded
ones. It fits a linear SVM and a logistic regression on five folds, each as a refit and as an
ensemble. The other rows are the corpus, from which 1,500 are drawn with random class shares where
the table says "shifted". The trials of one seed are not independent, so read a coverage to about ±4
points.

The rival of the adjusted shares is counting the predictions. That of the prediction-powered shares
is the sample alone. Errors are means, in points.

| Shares | Data | The interval covers | Error | The rival's | Ratio |
|---|---|---|---|---|---|
| Adjusted, shifted | spam.csv | 94% | 1.03 | 7.39 | 0.14 |
| | USCongress.csv | 98% | 1.58 | 2.73 | 0.58 |
| The same by classes alone | spam.csv | 98% | 1.66 | 7.39 | 0.22 |
| | USCongress.csv | 98% | 1.96 | 2.73 | 0.72 |
| Prediction-powered | spam.csv | 97% | 0.38 | 1.05 | 0.36 |
| | USCongress.csv | 96% | 0.47 | 0.61 | 0.77 |
| The same with a model that knows nothing | spam.csv | 94% | 1.05 | 1.05 | 1.00 |
| | USCongress.csv | 95% | 0.61 | 0.61 | 1.00 |

The adjusted interval covers less often for USCongress.csv's largest class (90%), and for the
refitted logistic regression on spam.csv (89%). With only held-out rows to learn the confusions
from, the ratio on USCongress.csv is 0.89, so run the study with folds.

Adjusted shares are wrong if people took the hard rows away and the study does not know it. So they
are refused if the uncoded rows have under half as many hard ones as their mix of classes explains,
by over four standard errors. Hard means as unsure as the least sure quarter of the coded rows. That
refused none of 1,152 sound corpora, 99% of those that lacked their hardest quarter, and only 1% of
those that lacked a tenth. It needs a model with scores.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from evaltrack._corpus.checked import Checked, weights_of
from evaltrack._corpus.mixes import Mixes, class_mix
from evaltrack._data.rows import Rows
from evaltrack._metrics.estimate import effective_count, wilson
from evaltrack._metrics.metric import divided
from evaltrack._metrics.scored import Units

DRAWS = 500
TAIL = 0.025
_LEARNING = 0.15  # how much sharper a model may get for each e-fold of its training rows
FEWEST_ROWS = 3  # of a class, to say anything of its confusions


class Resamples:
    """A Bayesian bootstrap of a study's rows, in which a group counts as one."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.units = rows, Units.independent(rows)
        self.weights = weights_of(rows)
        self._draws = np.random.default_rng(0).exponential(size=(self.units.count, DRAWS))

    def totals(self, places: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Draws by columns: the sums of `values`, which has a line for each of `places`."""
        cells = (self.units.of_row[places], np.arange(len(places)))
        of_unit = sparse.csr_array((np.ones(len(places)), cells), (self.units.count, len(places)))
        present = np.unique(cells[0])
        return np.asarray(self._draws[present].T @ (of_unit[present] @ values))

    def widening(self, places: np.ndarray) -> float:
        """A bootstrap of few units is too sure of itself."""
        count = max(
            effective_count(np.bincount(self.units.of_row[places], self.weights[places])), 2
        )
        by_t = stats.t.isf(TAIL, count - 1) / stats.norm.isf(TAIL)
        return float(by_t * np.sqrt((count + 1) / (count - 1)))


@dataclass(frozen=True, eq=False)
class Confusions:
    """The model's mean probabilities on each class of the coded rows, and their resamples."""

    matrix: np.ndarray  # the mean probabilities, with a column for each actual class
    draws: np.ndarray  # the same in each resample
    counts: np.ndarray  # the rows behind each column

    @classmethod
    def of(
        cls, checked: Checked, y_proba: np.ndarray, weights: np.ndarray, resamples: Resamples
    ) -> "Confusions":
        classes, rng = y_proba.shape[1], np.random.default_rng(1)
        matrix, counts = np.full((classes, classes), 1 / classes), np.zeros(classes)
        # Each class gets one more row, which may go anywhere: ten rows without a mistake do not
        # show that there are none.
        draws = rng.gamma(1 / classes, size=(DRAWS, classes, classes)) + 1e-12
        for label in np.unique(checked.rows.y_true):
            own = checked.rows.y_true == label
            counts[label] = effective_count(weights[own])
            parts = y_proba[own] * (weights[own] / weights[own].sum())[:, None]
            matrix[:, label] = parts.sum(axis=0)
            draws[:, :, label] += counts[label] * resamples.totals(checked.places[own], parts)
        # The saved model learnt from more rows than those whose answers these are.
        draws **= np.exp(_LEARNING * np.log(checked.growth) * rng.normal(size=(DRAWS, 1, 1)))
        return cls(matrix, draws / draws.sum(axis=1, keepdims=True), counts)

    @cached_property
    def told_apart(self) -> np.ndarray:
        """Whether the model surely gives each class a higher probability on its own rows."""
        known = self.counts >= FEWEST_ROWS
        if known.sum() < 2:
            return np.zeros(len(known), bool)
        draws = self.draws
        lead = np.diagonal(draws, axis1=1, axis2=2) - draws[:, :, known].mean(axis=2)
        overall = lead[:, known].mean(axis=1)
        # Of many classes, one would pass by luck.
        beats_chance = overall.mean() > 3 * overall.std()
        return np.asarray(known & beats_chance & (np.quantile(lead, TAIL, axis=0) > 0))

    @cached_property
    def inverse(self) -> np.ndarray:
        """For the classes that are told apart."""
        return np.asarray(np.linalg.pinv(self.matrix[:, self.told_apart]))

    @cached_property
    def mixes(self) -> Mixes:
        """Of the classes that are known, under each resample."""
        known = self.counts > 0
        return Mixes(self.draws if known.all() else self.draws[:, :, known])


class ShareIntervals(NamedTuple):
    """Each class's estimated share, with its interval."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def joined(self, *others: "ShareIntervals") -> "ShareIntervals":
        """With an interval that holds under the assumptions of any of them."""
        lows, highs = zip(*((each.low, each.high) for each in (self, *others)), strict=True)
        return ShareIntervals(self.value, np.min(lows, axis=0), np.max(highs, axis=0))

    def between(self, other: "ShareIntervals") -> "ShareIntervals":
        """The same, where neither's assumptions are the likelier."""
        return self.joined(other)._replace(value=(self.value + other.value) / 2)


class Uncoded(NamedTuple):
    """The rows whose shares are to be estimated."""

    y_proba: np.ndarray
    copies: np.ndarray  # how often each row's text occurs: copies are right or wrong together
    coded: np.ndarray  # for each class, the rows beside these whose code is known

    @property
    def effective_rows(self) -> np.ndarray:
        """For each class, the number of independent rows that the whole counts as."""
        mass = self.y_proba + 1e-12
        return np.asarray(len(mass) * mass.sum(axis=0) / (self.copies @ mass))

    def left_of(self, shares: np.ndarray) -> np.ndarray:
        """These rows' shares, if the corpus has `shares`. Its coded rows may be a skewed part."""
        # Where these rows are the fewer, the full correction would magnify the coded ones' luck.
        count = max(len(self.y_proba), self.coded.sum())
        return np.asarray(shares + (self.coded.sum() * shares - self.coded) / count)


def adjusted(confusions: Confusions, rows: Uncoded, widening: float) -> ShareIntervals:
    """The mix of classes that would give these rows' mean probabilities."""
    known, mean = confusions.counts > 0, rows.y_proba.mean(axis=0)
    value, draws = np.zeros(len(mean)), np.zeros((DRAWS, len(mean)))
    value[known] = class_mix(confusions.matrix[:, known], mean)
    # The new rows of a class scatter about its mean as the coded ones do.
    present = value + 1 / (len(rows.y_proba) + 1) / len(mean)
    scatter = confusions.draws @ np.sqrt((confusions.counts + 2) * present / rows.effective_rows)
    means = mean + np.roll(scatter, 1, axis=0) - scatter.mean(axis=0)
    draws[:, known] = confusions.mixes.of(means, value[known])
    low, middle, high = np.quantile(draws, [TAIL, 0.5, 1 - TAIL], axis=0)
    # Noise pulls the estimate to the middle, and the draws once more. Allow for either direction.
    pull = value - middle
    below = np.maximum(value - low - 2 * np.minimum(pull, 0), 0)
    above = np.maximum(high - value + 2 * np.maximum(pull, 0), 0)
    told = confusions.told_apart
    # A share that is held at 0 does not move in the draws, so its reach is also taken without that.
    free = (means - confusions.draws @ value) @ confusions.inverse.T
    reach = np.ptp(np.quantile(free, [TAIL, 1 - TAIL], axis=0), axis=0) / 2
    above[told] = np.maximum(above[told], reach)
    low, high = (value - widening * below).clip(0), (value + widening * above).clip(max=1)
    if len(value) == 2:  # one share is the rest of the other
        low, high = np.minimum(low, 1 - high[::-1]), np.maximum(high, 1 - low[::-1])
    # What another class may gain, all the rest may lose. Else a share held at 1 would be certain.
    kept = np.where(told & (value < 1), (1 - high) / np.maximum(1 - value, 1e-12), 1)
    low = np.minimum(low, value * np.where(np.eye(len(value)), 1, kept).min(axis=1))
    return ShareIntervals(value, np.where(told, low, 0), np.where(told, high, 1))


def sample_shares(resamples: Resamples, places: np.ndarray) -> np.ndarray:
    rows = resamples.rows
    totals = np.bincount(rows.y_true[places], resamples.weights[places], len(rows.labels))
    return divided(totals, np.full(len(totals), totals.sum()))


def of_sample(resamples: Resamples, places: np.ndarray, others: int) -> ShareIntervals:
    """The shares of so many other rows, by the sample alone. Of an empty one they are unknown."""
    own, units = sample_shares(resamples, places), resamples.units.of_row[places]
    count = effective_count(np.bincount(units))
    count /= 1 + count / others
    return ShareIntervals(own, *wilson(np.nan_to_num(own) * count, count))


def prediction_powered(
    confusions: Confusions, rows: Uncoded, resamples: Resamples, places: np.ndarray
) -> tuple[ShareIntervals, float]:
    """The shares of the sample at `places`, moved by how the probabilities differ on these rows.

    Also the largest such difference in standard errors, which is small if the sample is random.
    """
    own, weights = sample_shares(resamples, places), resamples.weights[places]
    classes, count = len(own), effective_count(weights)
    truth = np.eye(classes)[resamples.rows.y_true[places]] * (weights / weights.sum())[:, None]
    owns = count * resamples.totals(places, truth)
    owns += np.random.default_rng(2).gamma(1 / classes, size=owns.shape)
    owns /= owns.sum(axis=1, keepdims=True)
    # Class by class, so that coded rows with no out-of-fold answer count as well.
    expected = np.einsum("dij,dj->di", confusions.draws, owns)
    apart = expected - expected.mean(axis=0)
    # The weight of least variance, which is 0 for a model that knows nothing.
    trust = np.clip((apart * owns).sum() / max((apart**2).sum(), 1e-300), 0, 1)
    start = rows.left_of(own)
    gap = rows.y_proba.mean(axis=0) - confusions.matrix @ start
    value = (start + trust * gap).clip(0)
    value /= value.sum()
    both = (1 + count / rows.effective_rows) * resamples.widening(places) ** 2
    variance = (owns - trust * expected).var(axis=0) * both
    # A class of few rows cannot show much gain over counting them.
    most = count / both * np.maximum(count * np.minimum(own, 1 - own), 1)
    spread = np.maximum(value * (1 - value), 1 / (count + 4))
    effective_rows = np.minimum(spread / (variance + 1e-300), most)
    strain = np.abs(gap) / np.sqrt(apart.var(axis=0) * both + 1 / count**2)
    low, high = wilson(value * effective_rows, effective_rows)
    return ShareIntervals(value, low.clip(max=value), high.clip(value)), float(strain.max())


def in_whole_rows(estimate: ShareIntervals, count: int) -> ShareIntervals:
    """The intervals, widened to whole rows of a class among `count`."""
    value, low, high = estimate
    return ShareIntervals(
        value, np.floor(low * count + 1e-9) / count, np.ceil(high * count - 1e-9) / count
    )
