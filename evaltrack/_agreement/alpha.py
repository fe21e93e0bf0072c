"""Krippendorff's alpha, and its interval.

The interval is from a Bayesian bootstrap of the rows (Rubin 1981). Its lower end has one imagined
row in dispute, and its upper end one on which all agree. For a plain share that gives Clopper and
Pearson's interval, so twenty rows without a dispute do not show that there are none.

Alpha equals the `krippendorff` package's, and the kappas scikit-learn's. The intervals are for
these coders, on more such rows.

A coder stands out by a one-sided t-test over the rows, with Holm's correction. The others'
agreement is that on the same rows where those have two more coders, and else on the other rows.

The JSON of `agreement` has these keys:

- `alpha`: Krippendorff's alpha: its `value`, `low`, `high` and `level`.
- `agreement`: How often two people agree, averaged over the `shared` rows, which have several
  codes.
- `pairs`: For `a` and `b`, on the `rows` that they share: their `agreement`, Cohen's `kappa` and,
  if ordered, `weighted_kappa`.
- `classes`: For each `label`: how often another person gave it too (`agreement`), and its `alpha`
  against the rest.
- `coders`: Each one's `agreement` with the others, and the `others`' with each other.
- `stands_out`, `alpha_without`: The coder who is furthest behind beyond chance, if any; and alpha
  without that one.
- `disputed`, `ties`: The counts of such rows.

**How well it works.**

```text
python benchmarks/coders.py FOLDER --part alpha --part systems --trials 250
```

Each trial draws rows from the codes that students and crowd workers gave to Dutch headlines (van
Atteveldt, van der Velden and Boukes 2021). The whole table gives the truth. A cell's figure is good
to about ±3 points.

| How often | On average | At worst |
|---|---|---|
| Alpha's interval covers, with 30 to 300 rows | 96% | 92%, with 30 rows |
| One of the crowd, as a system, is `better` or `worse`, with 50 or 300 rows | 2.3% | 4.0% |
| A system that is a whole margin worse is called `as_good` | 1.9% | 3.6% |
| One of several equal coders stands out | 1.1% | 4.4% |
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from evaltrack._metrics.estimate import Estimate
from evaltrack._metrics.metric import divided

DRAWS = 4000
TAIL = 0.025
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Patterns:
    """Rows with two codes or more. Those with the same codes are one pattern."""

    counts: sparse.csr_array  # patterns by classes, in their order: how many people chose each
    rows: np.ndarray  # how many have each pattern
    answers: np.ndarray  # a system's class, or all 0
    is_ordinal: bool

    @classmethod
    def of(
        cls, counts: sparse.csr_array, is_ordinal: bool, answers: np.ndarray | None = None
    ) -> "Patterns":
        """`counts` and `answers` have a line for each row."""
        paired = np.flatnonzero(counts.sum(axis=1) > 1)
        counts = counts[paired]
        answers = np.zeros(len(paired), int) if answers is None else answers[paired]
        # As keys, so that neither the rows' order nor their number of codes matters.
        keys = counts @ np.random.default_rng(0).integers(2**62, size=counts.shape[1]) + answers
        _, first, rows = np.unique(keys, return_index=True, return_counts=True)
        return cls(counts[first], rows, answers[first], is_ordinal)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.asarray(self.counts.sum(axis=1))

    def alpha(self, weights: np.ndarray) -> np.ndarray:
        """For each line of `weights`, which say how many rows have each pattern."""
        totals, m = weights @ self.counts, self.sizes
        if self.is_ordinal:
            sums, squares = (self.counts @ _ranks(totals).T ** power for power in (1, 2))
            apart = 2 * (m * squares.T - sums.T**2)
        else:
            apart = m**2 - (self.counts * self.counts).sum(axis=1)
        observed = (weights * apart / (m - 1)).sum(axis=1)
        return 1 - divided(observed / totals.sum(axis=1), self._by_chance(totals, totals))

    def alpha_with_system(self, weights: np.ndarray) -> np.ndarray:
        """Over the pairs of the system's answer and each person's code."""
        totals, m = weights @ self.counts, self.sizes
        said = sparse.csr_array((m, (np.arange(len(m)), self.answers)), self.counts.shape)
        if self.is_ordinal:
            ranks = _ranks(totals)
            sums, squares = (self.counts @ ranks.T**power for power in (1, 2))
            own = ranks[:, self.answers]
            apart = squares.T - 2 * own * sums.T + m * own**2
        else:
            apart = m - (self.counts * said).sum(axis=1) / m
        observed = (weights * apart).sum(axis=1) / totals.sum(axis=1)
        return 1 - divided(observed, self._by_chance(totals + weights @ said, totals))

    def _by_chance(self, totals: np.ndarray, people: np.ndarray) -> np.ndarray:
        """The mean distance of two of these codes. `people`'s set the ordinal scale."""
        n = totals.sum(axis=1)
        if self.is_ordinal:
            ranks = _ranks(people)
            centred = ranks - (totals * ranks).sum(axis=1, keepdims=True) / n[:, None]
            apart = 2 * n * (totals * centred**2).sum(axis=1)
        else:
            apart = (totals * (n[:, None] - totals)).sum(axis=1)
        return np.where(apart > 1e-9 * n, divided(apart, n * (n - 1)), 0)

    def with_row(
        self,
        second: float,
    ) -> "Patterns":
        """With a row of the usual size, in which up to `second` people chose the second class.

        The two classes are the commonest or, if there is an order, its ends.
        """
        totals = self.rows @ self.counts
        among = np.flatnonzero(totals)[[0, -1]] if self.is_ordinal else np.arange(len(totals))
        first, other = among[np.argsort(-totals[among], kind="stable")[:2]]
        size = int(np.median(np.repeat(self.sizes, self.rows)))
        line = np.zeros((1, self.counts.shape[1]), int)
        line[0, other] = min(second, size)
        line[0, first] = size - line[0, other]
        return replace(
            self,
            counts=sparse.vstack([self.counts, sparse.csr_array(line)], format="csr"),
            rows=np.append(self.rows, 1),
            answers=np.append(self.answers, first),
        )

    def resampled(self, measure: "Measure", draws: int = DRAWS) -> np.ndarray:
        rng, step = np.random.default_rng(1), max(1, _CELLS_AT_ONCE // max(self.counts.shape))
        sizes = [(min(step, draws - start), len(self.rows)) for start in range(0, draws, step)]
        return np.concatenate([measure(self, rng.gamma(self.rows, size=own)) for own in sizes])

    def value(self, measure: "Measure") -> float:
        return float(measure(self, self.rows[None].astype(float))[0]) if len(self.rows) else np.nan


Measure = Callable[[Patterns, np.ndarray], np.ndarray]


def _ranks(totals: np.ndarray) -> np.ndarray:
    """Each class's middle rank among the codes. Krippendorff's ordinal distance is their gap."""
    return np.asarray(totals.cumsum(axis=1) - totals / 2)


def alpha_of(patterns: Patterns, draws: int = DRAWS) -> Estimate:
    if np.isnan(value := patterns.value(Patterns.alpha)):
        return Estimate(value, reason="the rows with two codes have only one class")
    low, high = (
        float(np.nanquantile(patterns.with_row(second).resampled(Patterns.alpha, draws), tail))
        for second, tail in ((1, TAIL), (np.inf, 1 - TAIL))
    )
    return Estimate(value, max(min(low, value), -1), max(high, value))
