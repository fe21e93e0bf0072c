"""Scores that a system lacks, which may not make a winner in silence.

Systems are compared on the items that all of them have a score for. `--blank wrong` instead counts
an empty cell, or a failed row, as the worst score: 0 for a share, and otherwise the worst that was
seen. In the JSON a model has `answers` (the scores that count, repeats included), `missing`,
`failed` and `absent` (repeats with no line), and each scorer is a metric of `held_out`.

`failed` counts the rows on which a scorer or `predict_fn` failed, those that a scorer passed over
in only some runs, and a table's empty repeats. Failures are seldom random, so:

- `compare` asks for `--blank wrong` or `--blank skip` if a winner would be none with them, or with
  any empty cells, as the worst score.
- It refuses a win that depends on absent repeats, where a system has fewer lines for some items
  than for others, unless you give `--blank skip`.
- An item that has no line at all is taken as not asked. But `compare` refuses if the
  other systems do worse on those items (p < 0.01), and a win or the first place depends on leaving
  them out. That misses omissions which are few, or of items that are hard for no other system.
- A gate must pass both without the failures, and with them as the worst score, unless you give
  `--blank`. If the candidate lacks other rows or repeats, it must pass, guards and all, even if it
  had lost all of those, unless you give `--blank skip`. That includes items which a third system of
  its table lacked. With `--weight` no item may be lacking, as its weight is not stored.

The rules for absent items hold for logged predictions too.
"""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaltrack import stats
from evaltrack._errors import InputError
from evaltrack._external.omissions import are_hard
from evaltrack._options.groups import CompareOptions


@dataclass(frozen=True, eq=False)
class MissingScores:
    """Its tables are of systems by items."""

    name: str  # of the score
    systems: Sequence[str]
    means: np.ndarray  # of the scores that there are; NaN for none
    scored: np.ndarray  # how many lines have a score
    empty: np.ndarray  # and how many have none
    worst: float
    higher_is_better: bool

    def require_rule(self, options: CompareOptions) -> None:
        """Refuse a winner that would be none, were the missing scores counted as the worst."""
        if options.blank == "skip" or not (self.empty.any() or np.ptp(self.scored, axis=1).any()):
            return
        with_empty, lines = self._with_worst(self.empty), self.scored + self.empty
        if not options.blank and self.empty.any():
            everyone, choosy = range(len(self.systems)), self._choosy(self.empty)
            for claim in self._lost_claims(self.means, with_empty, everyone, choosy, options.alpha):
                raise InputError(
                    f"{claim} only if the rows with no {self.name!r} are left out. If those are "
                    "bad answers, give --blank wrong. If the scorer is to blame, give --blank skip."
                )
        shown = with_empty if options.blank else self.means
        absent, as_worst = (
            lines.max(axis=1, keepdims=True) - lines,
            self.empty * bool(options.blank),
        )
        repeats = absent * (lines > 0)  # of items that it was surely asked
        uneven, with_repeats = (
            np.flatnonzero(repeats.any(axis=1)),
            self._with_worst(repeats + as_worst),
        )
        for claim in self._lost_claims(shown, with_repeats, uneven, (), options.alpha):
            raise InputError(
                f"{claim} only if the items' absent repeats are left out. If it failed on those, "
                "record the worst score for each. If they were never run, give --blank skip."
            )
        choosy, with_absent = self._choosy(absent), self._with_worst(absent + as_worst)
        for claim in self._lost_claims(shown, with_absent, choosy, choosy, options.alpha):
            raise InputError(
                f"{claim} only if the items for which it has no {self.name!r} at all are left "
                "out, and the other systems find those hard. If it failed on them, record the "
                "worst score for each. If it was not asked them, give --blank skip."
            )

    def _choosy(self, lacking: np.ndarray) -> list[int]:
        """The systems that lack scores where the others do worse."""
        return [n for n, own in enumerate(lacking) if own.any() and are_hard(own, self._others(n))]

    def _with_worst(self, counts: np.ndarray) -> np.ndarray:
        """The means, with so many of the worst score added."""
        sums, lines = np.nan_to_num(self.means) * self.scored, self.scored + counts
        return np.asarray((sums + self.worst * counts) / np.where(lines, lines, np.nan))

    def _others(self, system: int) -> np.ndarray:
        """Each item's mean loss in the other systems."""
        others = np.ma.masked_invalid(np.delete(self.means, system, axis=0))
        return np.asarray(others.mean(axis=0).filled(np.nan) * (-1 if self.higher_is_better else 1))

    def _lost_claims(
        self,
        shown: np.ndarray,
        counted_in: np.ndarray,
        winners: Iterable[int],
        leaders: Container[int],
        alpha: float,
    ) -> Iterator[str]:
        """The wins of `winners`, and a first place among `leaders`, that hold only as `shown`."""
        sign = 1 if self.higher_is_better else -1
        shown, counted_in = (sign * x[:, ~np.isnan(x).any(axis=0)] for x in (shown, counted_in))

        def beats(means: np.ndarray, a: int, b: int) -> bool:
            leads = np.mean(means[a] - means[b]) > 0
            return bool(leads and stats.rows_test(means[a], means[b]).p < alpha)

        for a, b in itertools.product(winners, range(len(shown))):
            if beats(shown, a, b) and not beats(counted_in, a, b):
                yield f"{self.systems[a]!r} beats {self.systems[b]!r}"
        first, means = int(shown.mean(axis=1).argmax()), counted_in.mean(axis=1)
        if first in leaders and means[first] < means.max():
            yield f"{self.systems[first]!r} ranks first"
