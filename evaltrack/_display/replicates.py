"""The paired bootstrap replicates that a utility plot shows.

The plots set the chosen model against the runner-up, the next rival that it does not beat, and the
strongest baseline. Their panels show both models' distributions, the paired replicates, and the
differences with their interval. A plot gives no verdict, and the share of wins is no p-value. Its
title names the bootstrap:

- **Refit**, if both models ran with `--bootstrap`. The spread shows how much the training sample
  matters. The interval resamples the held-out rows too.
- **Refit, on left-out training rows**: the same while sealed. The spread also shows which rows each
  draw left out, and the interval is from the training rows alone.
- **Test-row**, otherwise: on the held-out rows, or else the out-of-fold rows. The spread shows how
  much the test sample matters. The interval is that of the pair's test on those rows.

With `--group` whole groups are resampled. The plot counts them, and warns below 20.
"""

from dataclasses import dataclass

import numpy as np

from evaltrack._comparison.significance.evidence import Basis
from evaltrack._comparison.significance.rows import RowsTest
from evaltrack._data.rows import Rows
from evaltrack._display import wording
from evaltrack._display.leaderboard import Leaderboard, PairView
from evaltrack._metrics.bootstrap import refit_values
from evaltrack._words import counted

_FEW_GROUPS = 20


@dataclass(frozen=True)
class Replicates:
    """Utilities, so that more is better. The interval is that of `one` − `other`."""

    kind: str
    meaning: str
    one: np.ndarray
    other: np.ndarray
    interval: tuple[float, float]

    @property
    def ties(self) -> float:
        return float(np.mean(np.abs(self.one - self.other) <= self._rounding))

    @property
    def wins(self) -> float:
        """The share of them in which `one` is ahead."""
        return float(np.mean(self.one - self.other > self._rounding))

    @property
    def _rounding(self) -> float:
        return 1e-12 * float(np.abs(self.one).max())


def paired_replicates(board: Leaderboard, match: PairView) -> Replicates | None:
    one, other, metric = match.one.assessment, match.other.assessment, board.metric
    if one is None or other is None:
        return None
    refits = match.pair.findings.refits
    if refits and one.bootstrap and other.bootstrap:
        a, b = refit_values(metric, one.bootstrap), refit_values(metric, other.bootstrap)
        kind, ends = "Refit bootstrap", match.sign * np.array([refits.low, refits.high])
        splits = one.record.splits
        training = splits.rows[splits.training]
        meaning = f"refits on resamples of the {_units(training, 'training rows')}, each scored on "
        if one.refits_left_out:
            kind += ", on left-out training rows"
            meaning += "the training rows that its draw left out. The held-out set is not used."
            meaning += _few_groups(training)
        else:
            meaning += (
                f"the {_units(splits.held_out_rows, 'held-out rows')}. The spread shows how much "
                "the training sample matters; the interval resamples the held-out rows too."
                + _few_groups(splits.held_out_rows)
            )
    else:
        if one.held_out and other.held_out:
            first, second, on = one.held_out, other.held_out, Basis.HELD_OUT
        elif one.cv and other.cv:
            first, second, on = one.cv.first, other.cv.first, Basis.OUT_OF_FOLD
        else:
            return None
        gap = metric.value(first) - metric.value(second)
        evidence = RowsTest().on_held_out(first, second, gap, metric, board.comparison.alpha)
        evidence = evidence.possible_for(metric)
        a, b = metric.replicates(first), metric.replicates(second)
        kind, ends = "Test-row bootstrap", np.array([evidence.low, evidence.high])
        units = _units(first.rows, wording.tested_rows(on, one.record.splits))
        meaning = (
            f"resamples of the {units}, with no refit. The spread shows how much the test sample "
            f"matters, and ignores training variation.{_few_groups(first.rows)}"
        )
        if first.rows.are_items:
            kind, meaning = "Item bootstrap", f"resamples of the {units}.{_few_groups(first.rows)}"
        if one.record.seeds or other.record.seeds:
            meaning += " Scores are means over the seeds, whose luck only the interval allows for."
    a, b = a[: len(b)], b[: len(a)]
    both = np.isfinite(a) & np.isfinite(b)
    if not both.any():
        return None
    low, high = np.sort(metric.sign * ends)
    return Replicates(kind, meaning, metric.sign * a[both], metric.sign * b[both], (low, high))


def _units(rows: Rows, called: str) -> str:
    """What a resample draws."""
    if rows.groups is None:
        return f"{len(rows):,} {called}"
    return f"{counted(len(np.unique(rows.groups)), 'group')} of {len(rows):,} {called}"


def _few_groups(rows: Rows) -> str:
    if rows.groups is None or len(np.unique(rows.groups)) >= _FEW_GROUPS:
        return ""
    return " Warning: with so few groups, the spread is unreliable and likely too narrow."
